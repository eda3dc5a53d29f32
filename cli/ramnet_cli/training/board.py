"""`train --board`: fitting again, smaller, until the model is within what the board holds."""

import math
from bisect import bisect_left
from statistics import median_high
from typing import Any

import numpy as np

from ramnet import Network, SignalFrontEnd
from ramnet.learn.estimator import NetworkEstimator
from ramnet.stages import DenseTable
from ramnet_boards import choose, find_board, fullness
from ramnet_cli.console import say
from ramnet_cli.front_end_summary import FrontEndSummary
from ramnet_cli.training.run import Fitted, TrainingRun

MOST_FITS = 6
AIM = 0.98
"""The share of the board that a new fit aims at, since its nodes will not be quite the same as the last one's."""
FRONT_END_SHARE = 0.85
"""A front end that takes more of the board than this, with one node behind it, is made smaller before the nodes are."""
LONG_TUPLE = 6
"""Beyond this many wires it is the tables that take the room, and one wire fewer halves them."""


class BoardLimit:
    """A board, by the name that the user gave. An unknown one is refused."""

    def __init__(self, name: str) -> None:
        self._board = find_board(name)

    def fit_within(self, run: TrainingRun, learner: NetworkEstimator, fitted: Fitted) -> Fitted:
        """`fitted` if it fits. Otherwise the estimates say how large the next fit may be, so that one usually does."""
        for _ in range(MOST_FITS):
            share = fullness(fitted.network, self._board)
            if share <= 1:
                return fitted
            if run.is_interrupted:
                say(f"note: this model does not fit the {self._board.name}")
                return fitted
            if not (smaller := self._smaller(fitted.network, learner.get_params(), share)):
                break
            changes = ", ".join(f"{value:,} {_UNITS[name]}" for name, value in smaller.items())
            say(f"{fitted.network.n_nodes:,} nodes do not fit the {self._board.name}; training again with {changes}")
            learner.set_params(**smaller)
            fitted = run.fit()
        choose(fitted.network, self._board)  # If it does not fit, this says what overflows.
        return fitted

    def _smaller(self, network: Network, settings: dict[str, Any], share: float) -> dict[str, int]:
        least = fullness(_with_nodes(network, 1), self._board)
        if least > FRONT_END_SHARE and isinstance(settings["front_end"], SignalFrontEnd):
            summary = FrontEndSummary.of(network)
            assert summary is not None
            scale = max(min(0.7 / least, 0.7), 0.25)
            return {
                "front_end__max_values": max(int(len(summary.values) * scale), 1),
                "front_end__max_operations": max(int(summary.operations_a_step * scale), 1),
            }
        tuple_size = median_high(len(node.wires) for node in network.nodes)
        is_dense = isinstance(network.nodes[0].table, DenseTable)
        if is_dense and tuple_size > LONG_TUPLE and "tuple_size" in settings and not settings.get("alphabet"):
            fewer = math.ceil(math.log2(min(share, 2**tuple_size)))
            return {"tuple_size": max(tuple_size - fewer, LONG_TUPLE)}
        if least > 1:
            return {}
        n_nodes = self._most_nodes(network)
        for name in "n_nodes", "n_tuples":
            if name in settings:
                if n_nodes < len(network.classes) and name == "n_nodes":
                    return {}
                # Left to choose, a method would make up for fewer tuples with longer ones.
                return {name: n_nodes} | ({"tuple_size": tuple_size} if name == "n_tuples" else {})
        each = len(network.encoder) / len(np.unique(network.encoder.sources))
        n_thresholds = int(each * n_nodes / network.n_nodes)
        return {"thresholds": n_thresholds} if n_thresholds else {}

    def _most_nodes(self, network: Network) -> int:
        """How many nodes like this network's there is room for."""
        counts = range(1, len(network.nodes))
        return max(bisect_left(counts, True, key=lambda n: fullness(_with_nodes(network, n), self._board) > AIM), 1)


_UNITS = {
    "n_nodes": "nodes",
    "n_tuples": "nodes",
    "tuple_size": "wires a node",
    "thresholds": "thresholds a column",
    "front_end__max_values": "values from the front end",
    "front_end__max_operations": "operations a step",
}


def _with_nodes(network: Network, count: int) -> Network:
    """With only so many of its nodes, from all along their list."""
    chosen = np.linspace(0, len(network.nodes) - 1, count).round().astype(int)
    return network.replace(nodes=[network.nodes[index] for index in chosen])
