"""`train --like`: settings from an earlier model, so that the new one fits a reloadable core that was made from it."""

import math
from pathlib import Path
from typing import Any

from ramnet import InputError, Network
from ramnet.learn.base import NetworkClassifier
from ramnet.learn.methods import DEFAULT_METHOD, METHODS
from ramnet.stages import BloomTable, Tanimoto
from ramnet_cli.console import say
from ramnet_cli.training.run import TrainingRun
from ramnet_hdl import Options
from ramnet_hdl.folded import Capacity

LEARNED_TUPLE_SIZES = range(2, 9)
ENCODER_SETTINGS = {"thresholds", "spacing", "calibration", "project"}


class EarlierModel:
    """`method` and `settings` are those that the user gave, with the gaps filled in from the model at `path`."""

    def __init__(self, path: Path, method: str | None, given: dict[str, Any]) -> None:
        self._path, self._network, self._given = path, Network.load(path), given
        noted = self._network.notes.get("method")
        own_method = noted if isinstance(noted, str) and noted in METHODS else DEFAULT_METHOD
        self.method = own_method if method is None else method
        self._same_method = self.method == own_method
        self.settings = self._taken() | given

    def _taken(self) -> dict[str, Any]:
        network, method = self._network, self.method
        tables = [node.table for node in network.nodes]
        n_nodes, tuple_size = len(network.nodes), max(len(node.wires) for node in network.nodes)
        hashed = [table for table in tables if isinstance(table, BloomTable)]
        taken: dict[str, Any] = {"front_end": network.front_end} if network.front_end else {}
        if method == "template" and isinstance(network.output, Tanimoto):
            taken["distance"] = "tanimoto"
        if method == "bayes" and (entry_bits := max(table.entry_bits for table in tables)) > 1:
            taken["weight_bits"] = min(entry_bits, 24)
        if method == "bayes" and self._same_method:
            taken["tuple_size"] = tuple_size
        if method == "bloom" and hashed:
            taken |= {"n_entries": hashed[0].n_rows, "n_hashes": len(hashed[0].hashes), "tuple_size": tuple_size}
        if method == "ntuple" and not hashed:
            bits_a_symbol = max(self._given.get("alphabet", 2) - 1, 1).bit_length()
            taken["tuple_size"] = max(tuple_size // bits_a_symbol, 1)
        if method == "learned" and not hashed and tuple_size >= LEARNED_TUPLE_SIZES[0]:
            taken["tuple_size"] = min(tuple_size, LEARNED_TUPLE_SIZES[-1])
            taken["n_nodes"] = max(n_nodes, len(network.classes))
        # Tuples that only share out the bits are as many as the new bits need: see `fit_within`.
        shared_out = n_nodes == math.ceil(len(network.encoder) / tuple_size)
        if method in ("ntuple", "bloom") and self._same_method and not shared_out:
            taken["n_nodes"] = n_nodes
        return taken

    def fit_within(self, run: TrainingRun, learner: NetworkClassifier) -> Network:
        """Fit, and once more with fewer nodes if the new rows gave more thresholds and so more nodes than before."""
        network = run.fit()
        if len(network.nodes) > len(self._network.nodes) and (fewer := self._fewer_nodes()):
            learner.set_params(**fewer)
            network = run.fit()
        self._say_if_it_does_not_fit(network)
        return network

    def _fewer_nodes(self) -> dict[str, Any]:
        if not self._same_method or self._given.keys() & {"n_nodes", "tuple_size"}:
            return {}
        if self.method in ("ntuple", "bloom"):
            return {"n_tuples": len(self._network.nodes)}
        if self.method in ("bayes", "template") and not self._given.keys() & ENCODER_SETTINGS:
            say(f"note: keeping the thresholds of {self._path}, since new ones would need more nodes")
            return {"thresholds": self._network.encoder}
        return {}

    def _say_if_it_does_not_fit(self, network: Network) -> None:
        try:
            capacity = Capacity.of(self._network, Options(arch="folded", reloadable=True))
        except InputError:
            return  # No reloadable core can have been made from it.
        try:
            capacity.check(network)
        except InputError as error:
            say(f"note: a reloadable core that was sized for {self._path} alone cannot take this model: {error}")
