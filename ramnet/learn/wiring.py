"""Choosing the tuples of the counting methods: given, drawn at random, or searched by mutual information."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from scipy.special import xlogy

from ramnet import limits
from ramnet.errors import InputError
from ramnet.integers import exact
from ramnet.learn.beam import Scored, Wires, beams
from ramnet.network import Array

POOL_FACTOR = 3
"""Each searched tuple is chosen from its own random pool, this many times its size, or all would be the same."""


def random_tuples(n_positions: int, size: int, count: int | None, rng: np.random.Generator) -> list[Wires]:
    """A random partition, whose last tuple may be shorter; or `count` tuples, each drawn on its own."""
    if count is None:
        order = rng.permutation(n_positions).tolist()
        return [tuple(order[start : start + size]) for start in range(0, n_positions, size)]
    limits.check_whole("the number of tuples", count, 1, limits.MAX_NODES)
    return [tuple(rng.choice(n_positions, min(size, n_positions), replace=False).tolist()) for _ in range(count)]


def given_tuples(mapping: Sequence[Sequence[int]], n_positions: int) -> list[Wires]:
    tuples = [exact(each, "a tuple of the mapping") for each in mapping]
    if not tuples or any(t.ndim != 1 or not t.size or t.min() < 0 or t.max() >= n_positions for t in tuples):
        raise InputError(f"the mapping must be a list of lists of indices from 0 to {n_positions - 1}.")
    return [tuple(each.tolist()) for each in tuples]


def informative_tuple(
    symbols: Array, targets: Array, pool: Wires, size: int, width: int, siblings: int | None
) -> Wires:
    """The tuple, grown by beam search, whose address says most about the class. `symbols` is (positions, rows)."""
    n_classes = int(targets.max()) + 1
    x_log_x = xlogy(np.arange(len(targets) + 1), np.arange(len(targets) + 1))

    def expand(parent: Wires) -> Iterator[Scored]:
        cells = np.zeros(len(targets), dtype=np.int64)
        for position in parent:
            cells = cells * (int(symbols[position].max()) + 1) + symbols[position]
        cells = np.unique(cells, return_inverse=True)[1]
        n_cells = int(cells.max()) + 1
        keys = cells * n_classes + targets
        for position in pool:
            if position not in parent:
                values = symbols[position].astype(np.int64)
                n_keys = (int(values.max()) + 1) * n_cells * n_classes
                joint = np.bincount(values * (n_cells * n_classes) + keys, minlength=n_keys).reshape(-1, n_classes)
                # Minus the entropy of the class given the address, times the rows; the rest is the same for all.
                yield float(x_log_x[joint].sum() - x_log_x[joint.sum(axis=1)].sum()), (*parent, position)

    *_, last = islice(beams((), expand, width, siblings), size)
    return last[0][1]
