"""Solving for inputs that address the entries of a node that reads the encoder."""

import math

import numpy as np

from ramnet.network import Array, Node
from ramnet.stages import SparseTable
from ramnet_sim.vectors.cells import Cells, cells_by_source
from ramnet_sim.vectors.space import Goals, Space

Groups = dict[int, tuple[list[int], Cells]]
"""For each value that a node tests: the places of those wires, and their cells."""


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
    if isinstance(node.table, SparseTable) and choices.shape[1] < count:
        hits = choices_for(groups, node.table.keys)
        if complete:
            reachable = hits.shape[1] + (count > hits.shape[1])
        choices = np.hstack([choices, hits])
    addresses = np.zeros(choices.shape[1], dtype=np.uint64)
    for (places, cells), chosen in zip(groups.values(), choices, strict=True):
        addresses |= _address_parts(places, cells)[chosen]
    read = node.table.rows_read(addresses)
    rows, first = np.unique(read, return_index=True)
    if complete and len(addresses) == count:
        reachable = len(rows)
    choices = choices[:, np.unique(first[~np.isin(rows, hit)] // read.shape[1])[:limit]]
    return goals_for(space, groups, choices), reachable


def _address_parts(places: list[int], cells: Cells) -> Array:
    """The bits that each of a value's cells gives to the address."""
    parts = [sum(bit << place for bit, place in zip(outcome, places, strict=True)) for outcome in cells.outcomes]
    return np.array(parts, dtype=np.uint64)


def choices_for(groups: Groups, addresses: Array) -> Array:
    """(values, addresses): the cell of each value that makes each address. Those that none can make are left out."""
    choices, can_be_made = [], np.ones(len(addresses), dtype=bool)
    for places, cells in groups.values():
        parts, wanted = _address_parts(places, cells), addresses & np.uint64(sum(1 << place for place in places))
        order = parts.argsort()
        choices.append(order[parts.searchsorted(wanted, sorter=order).clip(max=len(parts) - 1)])
        can_be_made &= parts[choices[-1]] == wanted
    return np.array(choices)[:, can_be_made]


def outcome_goals(space: Space, limit: int) -> list[Goals]:
    """A goal for everything that the encoder can put out, if that takes no more than `limit`."""
    groups = cells_by_source(space.network, space.network.used_bits.tolist())
    sizes = [len(cells.ranges) for _, cells in groups.values()]
    return [goals_for(space, groups, _every_choice(sizes))] if math.prod(sizes) <= limit else []


def _every_choice(sizes: list[int]) -> Array:
    """(values, combinations): every way to choose one of so many cells for each value."""
    return np.array([np.arange(math.prod(sizes)) // math.prod(sizes[:i]) % size for i, size in enumerate(sizes)])


def goals_for(space: Space, groups: Groups, choices: Array) -> Goals:
    tables = [np.array(cells.ranges, dtype=space.dtype) for _, cells in groups.values()]
    ranges = np.stack([table[chosen] for table, chosen in zip(tables, choices, strict=True)], axis=1)
    return Goals(list(groups), ranges[:, :, 0], ranges[:, :, 1])
