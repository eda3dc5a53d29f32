"""What the page says about the model: its margins, the inputs that it reads, and what its tables hold."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ramnet import Network, Node
from ramnet.front_ends.responses import value_shares
from ramnet.network import Array
from ramnet.network.labels import Label
from ramnet.stages import BestCluster, Bleaching, DenseTable, FrontEnd, NodeTable
from ramnet_cli.report.charts import Histogram, picture

MOST_PICTURES = 32
WEIGHED_WIRES = 8
"""Longer tuples have tables too sparse for an average over addresses to mean much."""


@dataclass(frozen=True)
class Margins:
    """How far the winning class is ahead of the next, by the output's merits."""

    histogram: Histogram
    """Of the right predictions, and of the wrong ones."""
    ties: int
    cuts: list[tuple[int, float, float]]
    """A least margin, the share of rows that reach it, and the accuracy on those."""
    unit: str
    """What follows the word "margin" on the page."""

    @classmethod
    def of(cls, merits: Array, right: Array) -> Self:
        scale, unit = (1000, " in thousandths") if merits.dtype.kind == "f" else (1, "")
        second, first = np.partition(merits, -2, axis=1)[:, -2:].astype(np.float64).T
        margins = np.ceil((first - second) * scale).astype(np.int64)  # Up, so that only a tie has a margin of 0.
        least = np.unique([0, *np.quantile(margins, [0.02, 0.05, 0.1, 0.25, 0.5], method="higher") + 1]).tolist()
        cuts = [(cut, float(kept.mean()), float(right[kept].mean())) for cut in least if (kept := margins >= cut).any()]
        histogram = Histogram.of(margins[right], margins[~right], span=(0, int(margins.max())))
        return cls(histogram, int((margins == 0).sum()), cuts, unit)


@dataclass(frozen=True)
class Usage:
    """How much the first layer makes of each input: by its wires' influence if `weighed`, else by their number."""

    weighed: bool
    ranked: list[tuple[str, int, float]]
    """The inputs that are read, the most used first: name, wires, and share of all use."""
    unread: list[str]
    profile: Histogram
    """Use, in thousandths, against the input's place on the port."""
    picture: str | None
    class_pictures: list[tuple[Label, str]]

    @classmethod
    def of(cls, network: Network, image_shape: Sequence[int] | None) -> Self:
        schema, (weighed, counts) = network.schema, wires_and_use(network)
        if isinstance(network.front_end, FrontEnd):
            counts = _passed_back(counts, value_shares(network.front_end, len(schema.inputs)))
        wires, by_class = counts[:, 0].astype(int), counts[:, 1:]
        shares = by_class.sum(axis=1) / (by_class.sum() or 1)

        whole, parts = None, []
        if image_shape and math.prod(image_shape) == schema.n_columns:

            def drawn(values: Array) -> str:
                pixels = np.bincount(schema.positions, values, schema.n_columns)
                return picture(pixels.reshape(*image_shape[:2], -1).sum(axis=2))

            whole = drawn(shares)
            if differs_by_class(network, by_class):
                parts = list(zip(network.classes, map(drawn, by_class.T[: len(network.classes)]), strict=True))
        names = [rule.name for rule in schema.inputs] if network.front_end else schema.titles
        rows = list(zip(names, wires.tolist(), shares.tolist(), strict=True))
        ranked = sorted((row for row in rows if row[1]), key=lambda row: -row[2])
        profile = Histogram.of(np.arange(len(rows)), weights=1000 * shares)
        return cls(weighed, ranked, [name for name, count, _ in rows if not count], profile, whole, parts)


def wires_and_use(network: Network) -> tuple[bool, Array]:
    """Whether use is weighed; and for each input or front end's value, its wires and then its use by each score.

    Where a class has several scores, use is the number of wires, and has one column.
    """
    encoder, has_several = network.encoder, isinstance(network.output, BestCluster | Bleaching)
    weighed = not network.hidden and not has_several and all(map(_can_be_weighed, network.nodes))
    counts = np.zeros((len(network.value_ranges), 2 if has_several else 1 + network.n_scores))
    for node in network.layers[0]:
        sources, classes = encoder.sources[list(node.wires)], np.array([0] if has_several else node.classes)
        np.add.at(counts[:, 0], sources, 1)
        np.add.at(counts, np.ix_(sources, 1 + classes), influence(node, len(network.classes)) if weighed else 1)
    if encoder.projection is not None:
        counts = _passed_back(counts, np.abs(encoder.projection.matrix.astype(np.float64)))
    return weighed, counts


def differs_by_class(network: Network, by_class: Array) -> bool:
    """Whether this use by each score is worth a picture for each class."""
    return not network.hidden and len(network.classes) <= MOST_PICTURES and bool((by_class != by_class[:, :1]).any())


def _passed_back(counts: Array, weights: Array) -> Array:
    """The wires and use of a stage's inputs, from those of its outputs and its (outputs, inputs) weights."""
    return np.column_stack([(weights.T > 0) @ counts[:, 0], weights.T @ counts[:, 1:]])


def _can_be_weighed(node: Node) -> bool:
    return isinstance(node.table, DenseTable) and len(node.wires) <= WEIGHED_WIRES


def influence(node: Node, n_classes: int | None = None) -> Array:
    """(wires, the node's classes): how far flipping a wire moves the vote, on average over all addresses.

    Only the first `n_classes` columns of a table that has several are classes, if that is given.
    """
    table = node.table.matrix.astype(np.float64)
    if (classes := table[:, :n_classes]).shape[1] > 1:
        classes -= classes.mean(axis=1, keepdims=True)  # What moves all classes alike decides nothing.
    addresses = np.arange(len(table))
    return np.array([np.abs(table - table[addresses ^ 1 << wire]).mean(axis=0) for wire in range(len(node.wires))])


@dataclass(frozen=True)
class Fullness:
    """The share of ones in the 1-bit tables."""

    share: float
    constant: int
    """Tables that are all zeros or all ones, and so tell nothing."""
    histogram: Histogram
    """Nodes by percentage."""
    n_keys: int
    """The addresses that sparse tables hold."""


def fullness(network: Network) -> Fullness | None:
    nodes = [node for layer in network.layers for node in layer if node.table.one_bit]
    if not nodes:
        return None
    ones = np.array([_n_ones(node.table) for node in nodes], dtype=np.int64)
    sizes = np.array([node.table.size for node in nodes])
    constant = int(((ones == 0) | (ones == sizes)).sum())
    n_keys = sum(node.n_keys for node in nodes)
    return Fullness(float(ones.sum() / sizes.sum()), constant, Histogram.of(100 * ones // sizes, span=(0, 99)), n_keys)


def _n_ones(table: NodeTable) -> int:
    """A bleached table's count is the number of levels at which it gives a one."""
    return int(np.bitwise_count(table.stored).sum() if table.counts is None else table.counts.entries.sum())


def entries(network: Network) -> Histogram | None:
    """The values in the tables of signed entries."""
    counts: Counter[int] = Counter()
    for node in network.nodes:
        if not node.table.one_bit:
            values, times = np.unique(node.table.stored, return_counts=True)
            counts.update(dict(zip(values.tolist(), times.tolist(), strict=True)))
    return Histogram.of(np.array(list(counts)), weights=np.array(list(counts.values()))) if counts else None
