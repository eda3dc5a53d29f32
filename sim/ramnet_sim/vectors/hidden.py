"""Solving for inputs that address the entries of nodes behind a hidden layer, with a SAT solver."""

from collections.abc import Sequence
from itertools import count

import numpy as np
from pysat.solvers import Solver

from ramnet.network import Array, Network, Node
from ramnet.stages import DenseTable, SparseTable
from ramnet_sim.vectors.cells import cells_by_source
from ramnet_sim.vectors.space import Goals, Space

MOST_CLAUSES = 200_000
MOST_QUESTIONS = 20_000
MOST_CONFLICTS = 1000


def hidden_goals(space: Space, hit: Sequence[Sequence[Array]], limit: int) -> tuple[list[Goals], int]:
    """Goals for up to `limit` rows that are not `hit` behind the first layer, and the entries shown unreachable."""
    network = space.network
    if not network.hidden or not _fits(network):
        return [], 0
    numbers, groups = count(1), cells_by_source(network, network.used_bits.tolist())
    if not all(cells.complete for _, cells in groups.values()):
        return [], 0
    layers = [[next(numbers) for _ in range(size)] for size in network.layer_inputs]
    choices = [[next(numbers) for _ in cells.ranges] for _, cells in groups.values()]
    found, unreachable = list[list[tuple[int, int]]](), 0
    with Solver(name="glucose4") as solver:
        for (places, cells), variables in zip(groups.values(), choices, strict=True):
            solver.add_clause(variables)
            for chosen, outcome in zip(variables, cells.outcomes, strict=True):
                for bit, value in zip(network.used_bits[places], outcome, strict=True):
                    solver.add_clause([-chosen, layers[0][bit] if value else -layers[0][bit]])
        for depth, layer in enumerate(network.hidden):
            for node, output in zip(layer, layers[depth + 1], strict=True):
                for row, entry in enumerate(node.table.entries):
                    solver.add_clause(
                        [-each for each in _at(node, row, layers[depth])] + [output if entry else -output]
                    )
        questions = (
            (node, address, layers[depth])
            for depth, layer in enumerate(network.layers)
            for node, rows in zip(layer, hit[depth], strict=True)
            if depth and node.table.n_rows <= MOST_QUESTIONS
            for address in _unread_addresses(node, rows)
        )
        for _, (node, address, inputs) in zip(range(MOST_QUESTIONS), questions, strict=False):
            solver.conf_budget(MOST_CONFLICTS)
            answer = solver.solve_limited(_at(node, address, inputs))
            unreachable += node.table.n_columns * (answer is False)
            if answer and len(found) < limit:
                model = solver.get_model()
                picks = [next(i for i, each in enumerate(variables) if model[each - 1] > 0) for variables in choices]
                found.append([cells.ranges[pick] for (_, cells), pick in zip(groups.values(), picks, strict=True)])
    ranges = np.array(found, dtype=space.dtype).reshape(len(found), len(groups), 2)
    return [Goals(list(groups), ranges[:, :, 0], ranges[:, :, 1])], unreachable


def _unread_addresses(node: Node, rows_read: Array) -> list[int]:
    """The address of each other row that has just one."""
    table = node.table
    if isinstance(table, SparseTable):
        return list(np.delete(table.keys, rows_read[rows_read < len(table.keys)]).tolist())
    return list(np.setdiff1d(np.arange(table.n_rows), rows_read).tolist()) if isinstance(table, DenseTable) else []


def _fits(network: Network) -> bool:
    nodes = [node for layer in network.hidden for node in layer]
    return (
        all(isinstance(node.table, DenseTable) for node in nodes)
        and sum(node.table.size for node in nodes) <= MOST_CLAUSES
    )


def _at(node: Node, row: int, inputs: Sequence[int]) -> list[int]:
    """The literals that say that a node's address is `row`."""
    return [inputs[wire] if row >> place & 1 else -inputs[wire] for place, wire in enumerate(node.wires)]
