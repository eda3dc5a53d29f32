"""Letting a classifier answer "unknown" where no class leads enough."""

from collections.abc import Sequence

import numpy as np

from ramnet.errors import InputError
from ramnet.network import Array, Model, Network, Node, as_network
from ramnet.network.columns import Table
from ramnet.network.labels import Label
from ramnet.stages import ClearLead, HighestScore
from ramnet.stages.clear_lead import UNKNOWN
from ramnet.threads import chunks


def allow_unknown(network: Model, X: Table, rate: float) -> Network:
    """The network that answers "unknown" for the samples that it is least sure of, up to this share of them.

    The margin is the widest that keeps to the rate on `X`, less one row, so that the rate also holds on average for
    new rows. If `X` has too few rows to show so low a rate, the margin is 0, and no sample is unknown.

    Parameters
    ----------
    network : Network, or a fitted estimator
        A classifier in which the highest score wins. If it has a margin already, that is set anew.
    X : array or DataFrame
        Raw columns of rows that the network has not learned. They need no labels.
    rate : float
        From 0 to below 1.

    Returns
    -------
    Network
        Its output is `ClearLead`, and the margin is its last bias.

    Examples
    --------
    >>> from ramnet import Network, Schema, allow_unknown
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[-9, 1, 8, 9]], votes=[1])
    >>> rows = [[0, 0], [1, 0], [0, 1], [1, 1]]
    >>> allow_unknown(network, rows * 10, 0.3).predict(rows).tolist()
    ['no', 'unknown', 'yes', 'yes']
    """
    network = as_network(network)
    return limit_unknown(network, network.schema.convert(X).integers, rate)


def limit_unknown(network: Network, integers: Array, rate: float) -> Network:
    """`allow_unknown`, for rows that the schema has converted."""
    check_unknown_rate(rate)
    check_class_names(network.classes)
    if not isinstance(network.output, HighestScore | ClearLead):
        raise InputError(
            f'"unknown" needs a lead of one class\'s score over the others, which the {network.output.kind} output '
            "does not have. Leave out --unknown, or use another distance or method."
        )
    leads = [np.empty(0, dtype=np.int64)]
    for rows in chunks(len(integers), 8192):
        merits = network.output.merits(network.engine.scores(integers[rows]))
        leads.append(np.diff(np.partition(merits.astype(np.int64), -2, axis=1)[:, -2:]).ravel())
    allowed = int(rate * (len(integers) + 1)) - 1
    margin = 0 if allowed < 0 else int(np.sort(np.concatenate(leads))[allowed])
    nodes = network.nodes if isinstance(network.output, ClearLead) else list(map(_with_margin_column, network.nodes))
    bias = [*network.bias[: len(network.classes)].tolist(), margin]
    return network.replace(nodes=nodes, bias=bias, output=ClearLead()).with_notes(unknown_rate=rate)


def check_unknown_rate(rate: float) -> None:
    if not 0 <= rate < 1:
        raise InputError(f'the rate of "unknown" is {rate}. Give a fraction from 0 to below 1, such as 0.05.')


def check_class_names(classes: Sequence[Label]) -> None:
    if UNKNOWN in classes:
        raise InputError(f"a class is named {UNKNOWN!r}, like the answer. Rename the class, or leave out --unknown.")


def _with_margin_column(node: Node) -> Node:
    """A table with a column for each score needs one, of zeros, for the margin."""
    if node.vote is not None:
        return node
    return Node(node.wires, node.table.with_entries(np.pad(node.table.matrix, [(0, 0), (0, 1)])))
