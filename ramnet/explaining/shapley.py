"""Sharing out among the columns the difference between a sample's scores and a background's: Shapley values.

Columns are switched from a background row's values to the sample's, one at a time, and each is credited with the change
that it makes. In any order, the changes add up to the whole difference. A Shapley value is their mean over orders.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from ramnet.network import Array, Network, Node
from ramnet.threads import chunks

MOST_EXACT = 8
"""Up to this many columns, every order counts. With more, each background row gets a random order and its reverse."""
MOST_STEPS = 2048
"""More columns than this are switched a few at a time, which share the change equally."""
CHUNK_CELLS = 1 << 22

Payoff = Callable[[Array, Array], Array]
"""Each case's result, from a (cases, columns) mask of what has the sample's value, and each case's background row."""


def by_node(network: Network, sample: Array, background: Array, direction: Array) -> Array:
    """(background rows, inputs) shares of `scores @ direction`, where the voting nodes read the columns' own bits.

    Shapley values add, and a node depends on few columns, so each is worked out by itself.
    """
    bits, rng = network.encoder.apply(np.concatenate([sample[None], background])), np.random.default_rng(0)
    shares = np.zeros(background.shape)
    for node in network.nodes:
        if (factors := direction[node.classes]).any():
            columns, column_of_wire = np.unique(network.encoder.sources[list(node.wires)], return_inverse=True)
            payoff = _node_payoff(node, node.addresses(bits), column_of_wire, factors)
            shares[:, columns] += shapley_values(payoff, len(columns), len(background), rng)
    return shares


def _node_payoff(node: Node, addresses: Array, column_of_wire: Array, factors: Array) -> Payoff:
    """`addresses` has the sample's, and then each background row's."""
    wires_of_column = np.zeros(column_of_wire.max() + 1, dtype=np.uint64)
    np.add.at(wires_of_column, column_of_wire, 1 << np.arange(len(node.wires), dtype=np.uint64))

    def payoff(masks: Array, rows: Array) -> Array:
        switched = masks @ wires_of_column
        return np.asarray(node.table.read(addresses[0] & switched | addresses[1:][rows] & ~switched) @ factors)

    return payoff


def by_network(network: Network, sample: Array, background: Array, quantity: Callable[[Array], Array]) -> Array:
    """(background rows, inputs) shares of any `quantity` of the inputs, for any network with no front end."""
    columns, shares = columns_read(network), np.zeros(background.shape)

    def payoff(masks: Array, rows: Array) -> Array:
        mixed = background[rows]
        mixed[:, columns] = np.where(masks, sample[columns], mixed[:, columns])
        return quantity(mixed)

    if len(columns):
        shares[:, columns] = shapley_values(
            payoff, len(columns), len(background), np.random.default_rng(0), len(sample)
        )
    return shares


def columns_read(network: Network) -> Array:
    """The inputs on which some node depends, in a network with no front end."""
    values, projection = np.unique(network.encoder.sources[network.used_bits]), network.encoder.projection
    return values if projection is None else np.flatnonzero(projection.matrix[values].any(axis=0))


def shapley_values(payoff: Payoff, n_columns: int, n_rows: int, rng: np.random.Generator, width: int = 1) -> Array:
    """(rows, columns) shares. A case takes `payoff` about `width` numbers of memory."""
    cases_at_once = max(CHUNK_CELLS // max(n_columns, width), 1)

    def payoffs(masks_of: Callable[[Array, Array], Array], n_walks: int, n_steps: int) -> Array:
        parts = (
            np.divmod(np.arange(part.start, part.stop), n_steps) for part in chunks(n_walks * n_steps, cases_at_once)
        )
        return np.concatenate([payoff(masks_of(walk, step), walk % n_rows) for walk, step in parts]).reshape(
            -1, n_steps
        )

    if n_columns <= MOST_EXACT:
        subsets, coefficients = _subsets(n_columns)
        values = payoffs(lambda _, subset: subsets[subset], n_rows, len(subsets))
        return np.asarray((values - values[:, :1]) @ coefficients)
    n_steps = min(n_columns, MOST_STEPS)
    steps = rng.permuted(np.tile(np.arange(n_columns) % n_steps, (n_rows, 1)), axis=1)
    steps = np.concatenate([steps, n_steps - 1 - steps]).astype(np.int16)
    changes = np.diff(payoffs(lambda walk, step: steps[walk] < step[:, None], 2 * n_rows, n_steps + 1), axis=1)
    changes = changes / [np.bincount(each) for each in steps]
    return np.asarray(np.take_along_axis(changes, steps, axis=1).reshape(2, n_rows, -1).mean(axis=0))


@cache
def _subsets(n: int) -> tuple[Array, Array]:
    """Every (2**n, n) subset, and what its payoff adds to each column's Shapley value."""
    subsets = (np.arange(1 << n)[:, None] >> np.arange(n) & 1).astype(bool)
    # The share of all orders in which a column comes straight after a given set of k others.
    after = np.array([1 / (n * math.comb(n - 1, k)) for k in range(n)] + [0])
    sizes = subsets.sum(axis=1, keepdims=True)
    return subsets, np.where(subsets, after[sizes - 1], -after[sizes])
