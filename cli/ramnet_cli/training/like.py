"""`train --like`: settings from an earlier model, so that the new one fits a reloadable core that was made from it."""

import math
from pathlib import Path
from statistics import median_high
from typing import Any

from ramnet import InputError, Network, Test
from ramnet.learn.estimator import NetworkEstimator
from ramnet.learn.methods import METHODS_BY_TASK
from ramnet.stages import BestCluster, Bleaching, BloomTable, ClearLead, SparseTable, Tanimoto, Value
from ramnet_cli.console import say
from ramnet_cli.training.run import Fitted, TrainingRun
from ramnet_hdl import Options
from ramnet_hdl.folded import Capacity

LEARNED_TUPLE_SIZES = range(2, 9)
TUPLE_METHODS = "ntuple", "bloom", "cluswisard"
ENCODER_SETTINGS = {"thresholds", "spacing", "calibration", "project"}


class EarlierModel:
    """`method` and `settings` are those that the user gave, with the gaps filled in from the model at `path`."""

    def __init__(self, path: Path, method: str | None, given: dict[str, Any]) -> None:
        self._path, self._network, self._given = path, Network.load(path), given
        noted = self._network.notes.get("method")
        methods = METHODS_BY_TASK[self._network.task]
        own_method = noted if isinstance(noted, str) and noted in methods else next(iter(methods))
        self.method = own_method if method is None else method
        self._same_method = self.method == own_method
        known = methods[self.method]().get_params().keys() | {"n_nodes"} if self.method in methods else set()
        self.settings = {name: value for name, value in self._taken().items() if name in known} | given

    def unknown_rate(self) -> float | None:
        """The rate that the model was given, if it may answer "unknown"."""
        if not isinstance(self._network.output, ClearLead):
            return None
        if not isinstance(rate := self._network.notes.get("unknown_rate"), int | float):
            raise InputError(f'{self._path} may answer "unknown", but does not say how often. Give --unknown RATE.')
        return rate

    def _taken(self) -> dict[str, Any]:
        network, method = self._network, self.method
        tables = [node.table for node in network.nodes]
        n_nodes, tuple_size = len(network.nodes), max(len(node.wires) for node in network.nodes)
        hashed = [table for table in tables if isinstance(table, BloomTable)]
        taken: dict[str, Any] = {"front_end": network.front_end} if network.front_end else {}
        entry_bits = _entry_bits(network)
        if isinstance(network.output, Value):
            taken |= {"fraction_bits": network.output.fraction_bits, "entry_bits": min(max(entry_bits, 2), 16)}
        if network.task == "anomaly":
            # The few nodes that watch the columns' ranges are larger than the settings say.
            usual_bits = median_high(table.entry_bits for table in tables)
            taken |= {"n_nodes": n_nodes, "entry_bits": max(usual_bits, min(entry_bits, 2))}
            taken["tuple_size"] = median_high(len(node.wires) for node in network.nodes)
            if isinstance(rate := network.notes.get("max_false_alarm"), int | float):
                taken["max_false_alarm"] = rate
            return taken
        if method == "template" and isinstance(network.output, Tanimoto):
            taken["distance"] = "tanimoto"
        if method == "bayes" and entry_bits > 1:
            taken["weight_bits"] = min(entry_bits, 24)
        if method == "bayes" and self._same_method:
            taken["tuple_size"] = tuple_size
        if method == "bloom" and hashed:
            taken |= {"n_entries": hashed[0].n_rows, "n_hashes": len(hashed[0].hashes), "tuple_size": tuple_size}
        if any(isinstance(table, SparseTable) for table in tables):
            taken["tables"] = "sparse"
        if isinstance(network.output, BestCluster):
            taken["max_clusters"] = max(map(len, network.output.clusters))
        may_bleach_samples = method == "ntuple" and self._given.get("bleach") in (None, "sample")
        if isinstance(network.output, Bleaching) and may_bleach_samples:
            taken |= {"bleach": "sample", "bleach_levels": network.output.levels}
        if method in ("ntuple", "cluswisard") and not hashed:
            bits_a_symbol = max(self._given.get("alphabet", 2) - 1, 1).bit_length()
            taken["tuple_size"] = max(tuple_size // bits_a_symbol, 1)
        if method == "learned" and not hashed:
            taken["tuple_size"] = min(max(tuple_size, LEARNED_TUPLE_SIZES[0]), LEARNED_TUPLE_SIZES[-1])
            taken["n_nodes"] = max(n_nodes, len(network.classes or network.schema.targets))
            taken.setdefault("entry_bits", min(entry_bits, 16))
            taken["max_sets"] = int((network.encoder.tests[network.used_bits] == Test.MEMBER).sum())
            if network.hidden and self._given.get("entry_bits", taken["entry_bits"]) == 1:
                # A hidden node of one wire only passes a bit on, and the learner adds those itself.
                taken["n_hidden_nodes"] = sum(len(node.wires) > 1 for layer in network.hidden for node in layer)
        # Tuples that only share out the bits are as many as the new bits need: see `fit_within`.
        shared_out = n_nodes == math.ceil(len(network.encoder) / tuple_size)
        if method in TUPLE_METHODS and self._same_method and not shared_out:
            taken["n_nodes"] = n_nodes
        return taken

    def fit_within(self, run: TrainingRun, learner: NetworkEstimator, fitted: Fitted) -> Fitted:
        """`fitted`, or a fit with fewer nodes if the new rows gave more thresholds and so more nodes than before."""
        if len(fitted.network.nodes) > len(self._network.nodes) and (fewer := self._fewer_nodes()):
            learner.set_params(**fewer)
            fitted = run.fit()
        if fitted.network.task == "anomaly" and "entry_bits" not in self._given:
            fitted = self._within_width(run, learner, fitted)
        self._say_if_it_does_not_fit(fitted.network)
        return fitted

    def _within_width(self, run: TrainingRun, learner: NetworkEstimator, fitted: Fitted) -> Fitted:
        """A detector's widest entries pass its threshold, so they shrink only when the other entries do."""
        while (bits := learner.get_params()["entry_bits"]) > 2 and not run.is_interrupted:
            if (excess := _entry_bits(fitted.network) - _entry_bits(self._network)) <= 0:
                break
            learner.set_params(entry_bits=max(bits - excess, 2))
            fitted = run.fit()
        return fitted

    def _fewer_nodes(self) -> dict[str, Any]:
        if not self._same_method or self._network.task == "anomaly" or self._given.keys() & {"n_nodes", "tuple_size"}:
            return {}
        if self.method in TUPLE_METHODS:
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


def _entry_bits(network: Network) -> int:
    return max(node.table.entry_bits for node in network.nodes)
