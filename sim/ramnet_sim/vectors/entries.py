"""Solving for inputs that address the entries of a node that reads the encoder."""

import math

import numpy as np

from ramnet.network import Array, Node
from ramnet_sim.vectors.cells import Cells, cells_by_source
from ramnet_sim.vectors.space import Goals, Space


def entry_goals(space: Space, node: Node, hit: Array, limit: int) -> tuple[Goals, int]:
    """Goals for up to `limit` rows of the node's table besides those `hit`, and a bound on the rows that can be.

    Wires that test different values are independent, so an address can be made if each value has a cell for its part.
    """
    groups = cells_by_source(space.network, node.wires)
    sizes = [len(cells.ranges) for _, cells in groups.values()]
    count, complete = math.prod(sizes), all(cells.complete for _, cells in groups.values())
    reachable = min(count, node.table.n_rows) if complete else node.table.n_rows
    if count <= 4 * limit:
        choices = _every_choice(sizes)
    else:
        choices = space.rng.integers(np.array(sizes)[:, None], size=(len(sizes), limit))
    addresses = np.zeros(choices.shape[1], dtype=np.uint64)
    for (places, cells), chosen in zip(groups.values(), choices, strict=True):
        parts = [sum(bit << place for bit, place in zip(outcome, places, strict=True)) for outcome in cells.outcomes]
        addresses |= np.array(parts, dtype=np.uint64)[chosen]
    read = node.table.rows_read(addresses)
    rows, first = np.unique(read, return_index=True)
    if complete and len(addresses) == count:
        reachable = len(rows)
    choices = choices[:, np.unique(first[~np.isin(rows, hit)] // read.shape[1])[:limit]]
    return _goals(space, groups, choices), reachable


def outcome_goals(space: Space, limit: int) -> list[Goals]:
    """A goal for everything that the encoder can put out, if that takes no more than `limit`."""
    groups = cells_by_source(space.network, space.network.used_bits.tolist())
    sizes = [len(cells.ranges) for _, cells in groups.values()]
    return [_goals(space, groups, _every_choice(sizes))] if math.prod(sizes) <= limit else []


def _every_choice(sizes: list[int]) -> Array:
    """(values, combinations): every way to choose one of so many cells for each value."""
    return np.array([np.arange(math.prod(sizes)) // math.prod(sizes[:i]) % size for i, size in enumerate(sizes)])


def _goals(space: Space, groups: dict[int, tuple[list[int], Cells]], choices: Array) -> Goals:
    tables = [np.array(cells.ranges, dtype=space.dtype) for _, cells in groups.values()]
    ranges = np.stack([table[chosen] for table, chosen in zip(tables, choices, strict=True)], axis=1)
    return Goals(list(groups), ranges[:, :, 0], ranges[:, :, 1])
