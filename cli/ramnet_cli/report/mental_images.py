"""Mental images (DRASiW): what each discriminator's tables hold, read back onto the inputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ramnet import Network, Test
from ramnet.explaining.conditions import value_words
from ramnet.network import Array
from ramnet.network.labels import Label
from ramnet.stages import BestCluster, DenseTable, SparseTable
from ramnet.stages.encoder import set_members
from ramnet_cli.report.charts import share_picture

COUNTING_METHODS = "ntuple", "cluswisard"
"""Their entries say what was seen. Other methods' say what tells classes apart, or are hashed."""
MOST_CLASSES, MOST_CLUSTERS, MOST_ROWS = 32, 16, 20


@dataclass(frozen=True)
class MentalImages:
    """Either `pictures` or `rows` are given, for the first classes and the first clusters of each."""

    labels: Sequence[Label]
    has_clusters: bool
    is_cut: bool
    """Whether classes or clusters are left out."""
    pictures: list[list[str]]
    """For each class, a picture for each cluster."""
    rows: list[tuple[str, list[str]]]
    """The inputs that differ most: a name and, for each class, a strip with a shade for each cluster."""
    n_rows: int
    """How many there were to choose from."""

    @classmethod
    def of(cls, network: Network, image_shape: Sequence[int] | None) -> Self | None:
        """None for a model that has none."""
        if not _has_images(network):
            return None
        output, schema = network.output, network.schema
        clusters = output.clusters if isinstance(output, BestCluster) else [[i] for i in range(len(network.classes))]
        shown = [own[:MOST_CLUSTERS] for own in clusters[:MOST_CLASSES]]
        names, inputs, shades = _by_input(network, bit_shares(network))
        pictures, rows = [], []
        if image_shape and math.prod(image_shape) == schema.n_columns:
            pixels = np.take(schema.positions, inputs) // math.prod(image_shape[2:])
            n_pixels = math.prod(image_shape[:2])
            n_read = np.bincount(pixels, minlength=n_pixels).clip(min=1)

            def drawn(column: int) -> str:
                return share_picture(
                    (np.bincount(pixels, shades[:, column], n_pixels) / n_read).reshape(image_shape[:2])
                )

            pictures = [list(map(drawn, own)) for own in shown]
        else:
            chosen = np.sort(np.argsort(-shades[:, np.concatenate(shown)].std(axis=1), kind="stable")[:MOST_ROWS])
            rows = [(names[row], [share_picture(shades[row, own][None]) for own in shown]) for row in chosen]
        has_clusters = max(map(len, clusters)) > 1
        return cls(network.classes[:MOST_CLASSES], has_clusters, shown != clusters, pictures, rows, len(names))


def _has_images(network: Network) -> bool:
    reads_inputs = not (network.front_end or network.hidden or network.encoder.projection)
    is_counted = network.task == "classification" and network.notes.get("method") in COUNTING_METHODS
    return (
        is_counted and reads_inputs and all(isinstance(node.table, DenseTable | SparseTable) for node in network.nodes)
    )


def bit_shares(network: Network) -> Array:
    """(bits, discriminators): the share of the addresses in the tables that have each bit set, weighed by entry."""
    n_discriminators = network.n_scores // max(network.nodes[0].table.levels, 1)
    ones, totals = np.zeros((2, len(network.encoder), n_discriminators))
    for node in network.nodes:
        table = node.table.kept
        matrix, columns = table.matrix, node.classes[: table.n_columns]
        rows = np.flatnonzero(matrix[: len(table.keys) if isinstance(table, SparseTable) else None].any(axis=1))
        addresses = table.keys[rows] if isinstance(table, SparseTable) else rows.astype(np.uint64)
        is_set = addresses >> np.arange(len(node.wires), dtype=np.uint64)[:, None] & 1
        entries = matrix[rows].astype(np.float32)
        ones[np.ix_(node.wires, columns)] += is_set.astype(np.float32) @ entries
        totals[np.ix_(node.wires, columns)] += entries.sum(axis=0)
    return np.asarray(ones / totals.clip(min=1))


def _by_input(network: Network, shares: Array) -> tuple[list[str], list[int], Array]:
    """Names, inputs, and (names, discriminators) shades. A number's thresholds share a name, and give their mean."""
    rules, titles, tests = network.schema.inputs, network.schema.titles, list(network.encoder)
    bits: dict[tuple[int, str], list[int]] = {}
    for bit in network.used_bits.tolist():
        source, test, operand = tests[bit]
        name, rule = titles[source], rules[source]
        if test == Test.BIT:
            name += f", bit {operand}"
        elif test != Test.ABOVE:
            members = [operand] if test == Test.EQUAL else set_members(operand)
            name += " is " + " or ".join(value_words(rule, member) for member in members)
        elif rule.missing is None and operand == rule.ceiling:
            name += " is missing"
        bits.setdefault((source, name), []).append(bit)
    keys = sorted(bits)
    shades = np.array([shares[bits[key]].mean(axis=0) for key in keys])
    return [name for _, name in keys], [source for source, _ in keys], shades
