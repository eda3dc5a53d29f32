"""`train --board`: fitting again, smaller, until the model is within what the board holds."""

import math
from bisect import bisect_left
from statistics import median_high
from typing import Any

import numpy as np

from ramnet import ImageFrontEnd, InputError, Network, SignalFrontEnd
from ramnet.front_ends.images.front_end import FEWEST_TAPS
from ramnet.learn.estimator import NetworkEstimator
from ramnet.stages import BloomTable, Convolutions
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
FEWEST_BLOOM_ENTRIES = 64
NODES_A_COLUMN = 2
"""With fewer, a signed detector watches several columns in one node, whose table is then far larger."""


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
            settings = learner.get_params()
            smaller = self._smaller(fitted.network, settings, share)
            if all(settings[name] == value for name, value in smaller.items()):
                break
            changes = ", ".join(_WORDS[name].format(value) for name, value in smaller.items())
            say(f"{fitted.network.n_nodes:,} nodes do not fit the {self._board.name}; training again with {changes}")
            learner.set_params(**smaller)
            try:
                fitted = run.fit()
            except InputError as error:
                say(f"note: {error}")
                break
        choose(fitted.network, self._board)  # If it does not fit, this says what overflows.
        return fitted

    def _smaller(self, network: Network, settings: dict[str, Any], share: float) -> dict[str, int]:
        """The settings to change: those of the front end, else of the tables, else the number of nodes."""
        least, can_change_front_end = fullness(_with_nodes(network, 1), self._board), _has_open_front_end(settings)
        if least > FRONT_END_SHARE and can_change_front_end:
            return _smaller_front_end(network, max(min(0.7 / least, 0.7), 0.25))
        if tables := _smaller_tables(network, settings, share):
            return tables
        if network.hidden:
            return {
                "n_nodes": max(int(len(network.nodes) * AIM / share), len(network.classes)),
                "n_hidden_nodes": int(settings["n_hidden_nodes"] * AIM / share),
            }
        if least > 1:
            return {}
        n_nodes, n_values = self._most_nodes(network), len(network.value_ranges)
        if network.task == "anomaly" and settings["entry_bits"] != 1 and n_nodes < NODES_A_COLUMN * n_values:
            if can_change_front_end and network.schema.is_signal:
                return {"n_nodes": n_nodes, "front_end__max_values": max(n_nodes // NODES_A_COLUMN, 1)}
            if settings["entry_bits"] is None:
                return {"entry_bits": 1, "tuple_size": settings["tuple_size"] or LONG_TUPLE}
        if "n_nodes" in settings:
            return {"n_nodes": n_nodes}
        if "n_tuples" in settings:  # Left to choose, the method would make up for fewer tuples with longer ones.
            return {"n_tuples": n_nodes} | ({} if settings.get("alphabet") else {"tuple_size": _tuple_size(network)})
        each = len(network.encoder) / len(np.unique(network.encoder.sources))
        return {"thresholds": max(int(each * n_nodes / network.n_nodes), 1)}

    def _most_nodes(self, network: Network) -> int:
        """How many nodes like this network's there is room for."""
        counts = range(1, len(network.nodes))
        return max(bisect_left(counts, True, key=lambda n: fullness(_with_nodes(network, n), self._board) > AIM), 1)


_WORDS = {
    "n_nodes": "{:,} nodes",
    "n_hidden_nodes": "{:,} hidden nodes",
    "n_tuples": "{:,} nodes",
    "tuple_size": "{} wires a node",
    "entry_bits": "{}-bit entries",
    "n_entries": "{:,} entries a table",
    "thresholds": "{:,} thresholds a column",
    "front_end__max_values": "{:,} values from the front end",
    "front_end__max_operations": "{:,} operations a step",
    "front_end__max_taps": "{:,} taps",
}


def _has_open_front_end(settings: dict[str, Any]) -> bool:
    """Whether the learner chooses a front end, and was not given a finished one by `--like`."""
    return isinstance(settings["front_end"], SignalFrontEnd | ImageFrontEnd)


def _smaller_front_end(network: Network, scale: float) -> dict[str, int]:
    if isinstance(network.front_end, Convolutions):
        return {"front_end__max_taps": max(int(network.front_end.n_taps * scale), FEWEST_TAPS)}
    summary = FrontEndSummary.of(network)
    assert summary is not None
    return {
        "front_end__max_values": max(int(len(summary.values) * scale), 1),
        "front_end__max_operations": max(int(summary.operations_a_step * scale), 1),
    }


def _smaller_tables(network: Network, settings: dict[str, Any], share: float) -> dict[str, int]:
    """Large tables are halved as often as it takes, which loses less than giving up most of the nodes would."""
    halvings, table = math.ceil(math.log2(min(share, 2**32))), network.nodes[0].table
    if isinstance(table, BloomTable):
        entries = max(table.n_rows >> halvings, FEWEST_BLOOM_ENTRIES)
        return {"n_entries": entries} if entries < table.n_rows else {}
    wires = _tuple_size(network)
    if wires <= LONG_TUPLE or "tuple_size" not in settings or settings.get("alphabet"):
        return {}
    return {"tuple_size": max(wires - halvings, LONG_TUPLE)}


def _tuple_size(network: Network) -> int:
    return median_high(len(node.wires) for node in network.nodes)


def _with_nodes(network: Network, count: int) -> Network:
    """With only so many of its nodes, from all along their list."""
    chosen = np.linspace(0, len(network.nodes) - 1, count).round().astype(int)
    return network.replace(nodes=[network.nodes[index] for index in chosen])
