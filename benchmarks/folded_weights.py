"""Fits the weights of the folded core's LUT estimate to Yosys: `python -m benchmarks.folded_weights`.

Run it when the core or Yosys changes, and copy its rows to the columns of `LUTS` in folded/inventory.py.
"""

import random
from collections.abc import Mapping, Sequence
from typing import get_args

import numpy as np
from scipy.optimize import nnls

from benchmarks.measuring import table
from ramnet import Encoder, Input, Network, Node, Schema
from ramnet_hdl import Options, estimate, folded, synthesize
from ramnet_hdl.folded.inventory import LUTS, Inventory
from ramnet_hdl.options import Family

DESIGNS = 8
"""For each family."""
PULL = 0.2
"""Doubling a weight costs as much as this error in one design, so what the designs leave open stays as it is."""


def random_design(seed: int, family: Family) -> tuple[Network, Options]:
    """The seed picks the kind of node and of core in turn, and the sizes at random."""
    choose, rng = random.Random(f"{family} {seed}").choice, np.random.default_rng(seed)
    kind = ("voting", "shared", "signed", "voting", "hashed", "shared", "voting")[seed % 7]
    trainable = kind == "shared" and seed % 2 == 1
    n_classes, n_inputs, widths = choose([2, 3, 5, 10, 16]), choose([6, 12, 24, 48]), choose([[8], [8], [16], [4, 12]])
    inputs = tuple(Input(f"x{index}", bits=choose(widths)) for index in range(n_inputs))
    schema = Schema(inputs, tuple(range(n_classes)))
    encoder = Encoder.thermometer([sorted(rng.choice(rule.highest, 4, replace=False)) for rule in schema.inputs])
    n_wires = {"signed": choose([1, 2]), "hashed": choose([12, 20])}.get(kind, choose([4, 5, 6, 7]))

    def node(index: int) -> Node:
        wires = rng.choice(len(encoder), n_wires, replace=False)
        if kind == "voting":
            return Node(wires, rng.integers(0, 2, 1 << n_wires), vote=index % n_classes)
        if kind == "hashed":
            return Node(wires, rng.integers(0, 2, (128, n_classes)), hashes=rng.integers(0, 128, (2, n_wires)))
        return Node(wires, rng.integers(*((-8, 8) if kind == "signed" else (0, 2)), (1 << n_wires, n_classes)))

    network = Network(schema, encoder, [node(i) for i in range(choose([20, 40, 60]) * (4 if kind == "voting" else 1))])
    return network, Options(
        arch="folded",
        family=family,
        lanes=choose([1, 1, 2, 3, 4, 6]),
        bus_width=choose([8, 8, 32, 64, None]),
        scores=choose([False, False, True]),
        reloadable=seed % 3 == 0,
        trainable=trainable,
        counter_bits=choose([1, 4, 8]) if trainable else None,
    )


def fitted_row(
    weights: Mapping[str, Sequence[float]], family: Family, shares: list[list[float]], targets: list[float]
) -> list[str]:
    """A family's new weights, and the worst error before and after. `shares` are each design's parts over its LUTs."""
    present = np.array(list(weights.values()))[:, get_args(Family).index(family)]
    fitted, _ = nnls(np.vstack([shares, np.diag(PULL / present)]), [*targets, *[PULL] * len(weights)])
    errors = [f"{np.abs(np.array(shares) @ each - targets).max():.0%}" for each in (present, fitted)]
    return [family, *(f"{weight:.3g}" for weight in fitted), *errors]


def row(family: Family) -> list[str]:
    shares, targets = [], []
    for network, options in (random_design(seed, family) for seed in range(DESIGNS)):
        luts, parts = synthesize(network, options).resources.luts, Inventory(network, options).parts
        edge = estimate(network, options).luts - folded.estimate(network, options).luts
        shares.append([parts[part] / luts for part in LUTS])
        targets.append(1 - edge / luts)
    return fitted_row(LUTS, family, shares, targets)


def main() -> None:
    table(["Family", *LUTS, "Worst error before", "And after"], map(row, get_args(Family)))


if __name__ == "__main__":
    main()
