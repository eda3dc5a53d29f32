"""Small trained designs for the LUT estimates: those that they are fitted to, and those that judge them.

The two lists share no data set. Whoever changes an estimate after looking at a held-out design moves that design to
`FITTED`, and holds out a new one.
"""

import hashlib
from typing import Any, NamedTuple

from benchmarks import datasets, models, signals
from ramnet import (
    BayesClassifier,
    BloomClassifier,
    ImageFrontEnd,
    LearnedNTupleClassifier,
    LearnedNTupleRegressor,
    Network,
    NTupleClassifier,
    NTupleDetector,
    SignalFrontEnd,
    TemplateClassifier,
)
from ramnet.learn.estimator import NetworkEstimator
from ramnet_hdl import Options
from ramnet_hdl.options import Family

MOST_ROWS, MOST_WINDOWS = 2000, 400
"""Training on more would take longer, and make no other kind of core."""


class Design(NamedTuple):
    data: str
    learner: NetworkEstimator
    fields: dict[str, Any]
    """Of the core's options."""

    def __str__(self) -> str:
        fields = (name if value is True else f"{name} {value}" for name, value in self.fields.items())
        return ", ".join([self.data, self.learner.method, *fields])

    def core(self, family: Family, folder: str) -> tuple[Network, Options]:
        """The model is trained once, and kept in build/models."""
        path = models.path(f"estimates-{hashlib.sha256(repr(self[:2]).encode()).hexdigest()[:12]}")
        if not path.exists():
            self._train(folder).save(path)
        network = Network.load(path)
        return network, Options().for_network(network, family=family, **self.fields)

    def _train(self, folder: str) -> Network:
        if self.data in signals.SETS:
            (X, y, _), most = signals.load(self.data, folder).train, MOST_WINDOWS
        else:
            (X, y, _, _), most = datasets.load(self.data, folder), MOST_ROWS
        kept = slice(None, None, -(-len(X) // most))
        return self.learner.fit(X[kept], None if y is None else y[kept]).network_


def _learned(n_nodes: int, entry_bits: int = 1, **parameters: Any) -> LearnedNTupleClassifier:
    return LearnedNTupleClassifier(n_nodes, entry_bits=entry_bits, **parameters)


def _listener(window: int, n_values: int, n_operations: int) -> LearnedNTupleClassifier:
    front_end = SignalFrontEnd(window, max_values=n_values, max_operations=n_operations)
    return _learned(24, tuple_size=4, front_end=front_end)


def _viewer(side: int, n_taps: int) -> LearnedNTupleClassifier:
    return _learned(30, tuple_size=4, front_end=ImageFrontEnd((side, side), max_taps=n_taps))


PLAIN, FOLDED = {"interface": "plain"}, {"arch": "folded"}

FITTED = [
    Design("digits", _learned(60), {"bus_width": 64}),
    Design("digits", _learned(80), PLAIN | {"encoder": False}),
    Design("digits", NTupleClassifier(tuple_size=4, n_tuples=10), PLAIN),
    Design("uci/ecoli", BayesClassifier(weight_bits=3), {"scores": True, "bus_width": 32}),
    Design("uci/wine", _learned(60, tuple_size=4), {"levels": 1}),
    Design("uci/iris", BloomClassifier(), {"bus_width": 32}),
    Design("uci/wine", TemplateClassifier(), PLAIN | {"levels": 3}),
    Design("uci/vehicle", _learned(48), {"interface": "axi-lite", "scores": True}),
    Design("uci/iris", NTupleClassifier(tuple_size=6), {"levels": 4, "bus_width": 8}),
    Design("regression/energy", LearnedNTupleRegressor(8), {"bus_width": 16}),
    Design("anomaly/annthyroid", NTupleDetector(12), {}),
    Design("noisy-tables/adult", _learned(8, 5), PLAIN),
    Design("uci/iris", BloomClassifier(), PLAIN | {"encoder": False}),
    Design("uci/satimage", _learned(60), {"interface": "wishbone"}),
    Design("regression/energy", LearnedNTupleRegressor(12, tuple_size=4), PLAIN),
    Design("uci/vehicle", NTupleClassifier(tuple_size=5, n_tuples=16), PLAIN | {"levels": 3}),
    Design("digits", _learned(60), FOLDED | {"lanes": 2, "bus_width": 8}),
    Design("uci/iris", BloomClassifier(), FOLDED | {"bus_width": 8}),
    Design("uci/wine", TemplateClassifier(), FOLDED | {"lanes": 2}),
    Design("uci/vehicle", _learned(48), FOLDED),
    Design("uci/iris", NTupleClassifier(tuple_size=4), FOLDED | {"trainable": True, "lanes": 2, "bus_width": 64}),
    Design("uci/iris", BayesClassifier(), FOLDED | {"reloadable": True, "interface": "wishbone"}),
    Design("digits", _learned(60), FOLDED | {"reloadable": True, "bus_width": 32, "scores": True}),
    Design("regression/energy", LearnedNTupleRegressor(8), FOLDED | {"lanes": 3, "bus_width": 16}),
    Design("noisy-tables/adult", _learned(8, 5), FOLDED | {"interface": "axi-lite"}),
    Design("noisy-tables/adult", _learned(8, 5), FOLDED | {"bus_width": 32}),
    Design("anomaly/annthyroid", NTupleDetector(12), FOLDED | {"bus_width": 8}),
    Design("bearings", _listener(256, 8, 8), {"voting": "folded"}),
    Design("bearings", _listener(256, 8, 8), PLAIN | {"interval": 1}),
    Design("bearings", _listener(256, 16, 24), {"scores": True}),
    Design("digits", _viewer(8, 60), {"interval": 1}),
    Design("digits", _viewer(8, 60), {"interval": 20, "voting": "folded", "downscale": 3}),
    Design("mnist", _learned(100, image_shape=(28, 28)), PLAIN),
    Design("mnist", _learned(100, image_shape=(28, 28)), FOLDED | {"bus_width": 8, "scores": True}),
    Design("activity", _listener(128, 12, 16), {"bus_width": 16}),
    Design("activity", _listener(128, 12, 16), {"interval": 2, "voting": "folded"}),
]

HELD_OUT = [
    Design("uci/vowel", _learned(66), {"bus_width": 32}),
    Design("uci/shuttle", _learned(42, tuple_size=5), PLAIN | {"levels": 4}),
    Design("noisy-tables/phoneme", _learned(12, 4), {"interface": "wishbone"}),
    Design("noisy-tables/wa-churn", NTupleClassifier(tuple_size=5), {"scores": True, "bus_width": 8, "levels": 3}),
    Design("regression/concrete", LearnedNTupleRegressor(10), PLAIN | {"levels": 1}),
    Design("anomaly/thyroid", NTupleDetector(16), {"bus_width": 16}),
    Design("fashion-mnist", _learned(100, image_shape=(28, 28)), PLAIN),
    Design("noisy-tables/phoneme", BayesClassifier(), {}),
    Design("uci/vowel", _learned(44, n_hidden_nodes=24), PLAIN),
    Design("uci/vowel", _learned(66), FOLDED | {"lanes": 3, "bus_width": 16}),
    Design("uci/shuttle", _learned(42, tuple_size=5), FOLDED),
    Design("noisy-tables/phoneme", NTupleClassifier(tuple_size=4), FOLDED | {"trainable": True, "bus_width": 8}),
    Design("regression/concrete", LearnedNTupleRegressor(10), FOLDED | {"reloadable": True, "interface": "axi-lite"}),
    Design("anomaly/thyroid", NTupleDetector(16), FOLDED | {"lanes": 2, "bus_width": 32}),
    Design("fashion-mnist", _learned(100, image_shape=(28, 28)), FOLDED | {"bus_width": 8, "scores": True}),
    Design("heartbeats", _listener(768, 12, 16), {"bus_width": 16}),
    Design("heartbeats", _listener(768, 12, 16), {"interval": 2, "voting": "folded"}),
    Design("fashion-mnist", _viewer(28, 100), {"interval": 4, "framing": "video"}),
]
