"""The settings that are searched. Each has a ladder of values, and a trial's neighbours are one rung away."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ramnet.errors import InputError
from ramnet.front_ends.images.front_end import FEWEST_TAPS, UNTRAINED_TAPS
from ramnet.front_ends.images.plans import default_taps, plan_layers
from ramnet.front_ends.signal import DEFAULT_VALUES, NORMAL_VALUES
from ramnet.learn.methods import METHODS, METHODS_BY_TASK
from ramnet.network import Array, Schema
from ramnet.stages.convolutions import POOL
from ramnet.windows import Windows

Ladder = tuple[int | None, ...]
"""Rising values. None, the last, leaves the setting to the method."""
Ladders = dict[str, dict[str, Ladder]]
"""By method, and then by setting."""

NODES_A_CLASS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512)
FIRST_NODES_A_CLASS = (1, 2, 4, 8, 16)
THRESHOLDS = (1, 3, 7, 15)
FRONT_END_LADDERS: dict[str, Ladder] = {
    "max_values": (*(DEFAULT_VALUES // share for share in (16, 8, 4, 2)), DEFAULT_VALUES, 2 * DEFAULT_VALUES),
    "max_operations": (4, 16, 64, 256, 1024, None),
}
"""Their rungs are far apart, since each pair of them takes a front end of its own."""
FRONT_END_SETTINGS = (*FRONT_END_LADDERS, "max_taps")
ONLY_IF_NAMED = {"cluswisard"}
"""Its many scores make a core several times as large as others that are as accurate."""
_LETTERS = {
    "n_nodes": "n", "tuple_size": "t", "thresholds": "th", "n_entries": "e", "weight_bits": "w",
    "entry_bits": "b", "max_values": "v", "max_operations": "o", "max_taps": "f", "max_clusters": "c",
}  # fmt: skip


@dataclass(frozen=True)
class Trial:
    """A method, and the settings that it is given.

    Parameters
    ----------
    method : str
        As for `ramnet train --method`.
    n_nodes, tuple_size, thresholds, n_entries, weight_bits : int, optional
        The estimator's parameters of these names. None leaves one to the method.
    max_values, max_operations : int, optional
        For a signal, those of its `SignalFrontEnd`.
    entry_bits : int, optional
        The estimator's. 1 gives 1-bit tables, and more gives signed entries.
    max_taps : int, optional
        For images that are convolved, that of their `ImageFrontEnd`.
    max_clusters : int, optional
        ClusWiSARD's, for each class.

    Examples
    --------
    >>> from ramnet_hdl.explore import Trial
    >>> Trial("learned", n_nodes=416, tuple_size=6).name
    'learned-n416-t6'
    """

    method: str
    n_nodes: int | None = None
    tuple_size: int | None = None
    thresholds: int | None = None
    n_entries: int | None = None
    weight_bits: int | None = None
    max_values: int | None = None
    max_operations: int | None = None
    entry_bits: int | None = None
    max_taps: int | None = None
    max_clusters: int | None = None

    @property
    def settings(self) -> dict[str, int]:
        return {name: value for name in _LETTERS if (value := getattr(self, name)) is not None}

    @property
    def name(self) -> str:
        """Such as `learned-n416-t6`."""
        return "-".join([self.method, *(f"{_LETTERS[name]}{value}" for name, value in self.settings.items())])

    @staticmethod
    def is_name(text: str) -> bool:
        return bool(re.fullmatch(rf"({'|'.join(METHODS)})(-({'|'.join(_LETTERS.values())})\d+)*", text))

    def but(self, **changes: int | None) -> "Trial":
        return Trial(self.method, **{**self.settings, **changes})


class SearchSpace:
    """The trials of `methods`, or of the usual ones, that make sense for these (rows, inputs) integers, or windows."""

    def __init__(self, integers: Array | Windows, schema: Schema, methods: Sequence[str] = ()) -> None:
        known = METHODS_BY_TASK[schema.task]
        for method in set(methods) - set(known):
            raise InputError(f"the method {method!r} is unknown for {schema.task}. Use one of {', '.join(known)}.")
        self._is_signal = len(integers.shape) == 3 and not schema.image_shape
        # A limit that no column reaches would only repeat the method's own choice.
        steps = len(integers) if len(integers.shape) == 3 else _most_steps(np.asarray(integers))
        thresholds = (*(count for count in THRESHOLDS if count < steps), None)
        n_values, front_end = len(schema.inputs), dict[str, int]()
        if shape := schema.image_shape:
            taps = UNTRAINED_TAPS if schema.task == "anomaly" else default_taps(shape[2])
            n_values, front_end = _n_values(shape, taps), {"max_taps": taps}
        elif self._is_signal:
            n_values = NORMAL_VALUES if schema.task == "anomaly" else DEFAULT_VALUES
            front_end = {"max_values": n_values}
        if schema.classes:
            self._ladders, trials = _for_classes(len(schema.classes), thresholds)
        elif schema.targets:
            self._ladders, trials = _for_values(len(schema.targets), thresholds)
        else:
            self._ladders, trials = _for_anomalies(n_values)
        if shape:
            rungs = (taps // 64, taps // 16, taps // 4, taps // 2, taps, 2 * taps)
            for ladders in self._ladders.values():
                ladders["max_taps"] = tuple(rung for rung in rungs if rung >= FEWEST_TAPS)
        tried = methods or known.keys() - ONLY_IF_NAMED
        self._first = [trial.but(**front_end) for trial in trials if trial.method in tried]

    def first(self) -> list[Trial]:
        """A start for every method, the quickest first."""
        return self._first

    def doubled(self, trial: Trial) -> Iterator[Trial]:
        """The trial with twice its nodes, if there is one."""
        if trial.n_nodes and 2 * trial.n_nodes in self._ladders[trial.method]["n_nodes"]:
            yield trial.but(n_nodes=2 * trial.n_nodes)

    def neighbours(self, trial: Trial, operations: float = 0) -> Iterator[Trial]:
        """`operations` are those of the trial's front end, if it has one, for each step of a window."""
        ladders = self._ladders[trial.method]
        if self._is_signal:
            # A lower limit that its front end already meets would save nothing.
            limits, own = FRONT_END_LADDERS["max_operations"], trial.max_operations
            useful = tuple(each for each in limits if not each or each < operations or (own and each >= own))
            ladders = ladders | FRONT_END_LADDERS | {"max_operations": useful}
        for name, ladder in ladders.items():
            rung = ladder.index(getattr(trial, name))
            yield from (
                trial.but(**{name: ladder[other]}) for other in (rung + 1, rung - 1) if 0 <= other < len(ladder)
            )


def _for_classes(n_classes: int, thresholds: Ladder) -> tuple[Ladders, list[Trial]]:
    """Each method's ladders, and the first trials."""
    ladders: Ladders = {
        "learned": {
            "n_nodes": tuple(n_classes * count for count in NODES_A_CLASS),
            "tuple_size": (2, 3, 4, 5, 6, 7, 8),
            "thresholds": thresholds,
            "entry_bits": (1, 4, 8),
        },
        "ntuple": {"tuple_size": (2, 4, 6, 8, 10, 12, 14, 16), "thresholds": thresholds},
        "bayes": {"tuple_size": (1, 2, 4, 6), "weight_bits": (3, 4, 6, 8), "thresholds": thresholds},
        "bloom": {"n_entries": (16, 64, 256, 1024, 4096), "tuple_size": (8, 12, 20, 28), "thresholds": thresholds},
        "template": {"thresholds": thresholds},
        "cluswisard": {"max_clusters": (2, 4, 8, 16), "tuple_size": (4, 6, 8, 10, 12), "thresholds": thresholds},
    }
    return ladders, [
        Trial("bayes", tuple_size=1, weight_bits=4),
        Trial("template"),
        Trial("ntuple", tuple_size=6),
        Trial("ntuple", tuple_size=10),
        Trial("bloom", tuple_size=20, n_entries=256),
        Trial("cluswisard", tuple_size=6, max_clusters=4),
        *(Trial("learned", n_classes * count, size, entry_bits=1) for count in FIRST_NODES_A_CLASS for size in (4, 6)),
        *(Trial("learned", n_classes * count, 6, entry_bits=8) for count in (4, 16)),
    ]


def _for_values(n_targets: int, thresholds: Ladder) -> tuple[Ladders, list[Trial]]:
    shared: dict[str, Ladder] = {"entry_bits": (4, 6, 8, 12), "thresholds": thresholds}
    nodes = tuple(n_targets * count for count in NODES_A_CLASS)
    ladders: Ladders = {
        "learned": {"n_nodes": nodes, "tuple_size": (2, 3, 4, 5, 6, 7, 8), **shared},
        "ntuple": {"tuple_size": (2, 4, 6, 8, 10, 12), **shared},
    }
    return ladders, [
        *(Trial("ntuple", tuple_size=size, entry_bits=8) for size in (6, 10)),
        *(Trial("learned", n_targets * count, size, entry_bits=8) for count in (4, 16, 64) for size in (4, 6)),
    ]


def _for_anomalies(n_columns: int) -> tuple[Ladders, list[Trial]]:
    """A detector needs some nodes to watch the columns' ranges. It places its own thresholds."""
    counts = (count << doublings for doublings in range(20) for count in (4, 6))
    nodes = tuple(count for count in counts if 2 * count > n_columns)[:14]
    ladders: Ladders = {"ntuple": {"n_nodes": nodes, "tuple_size": (3, 4, 5, 6, 8, 10), "entry_bits": (1, 2, 3, 4, 6)}}
    return ladders, [
        Trial("ntuple", nodes[6], 10, entry_bits=1),
        *(Trial("ntuple", count, size, entry_bits=4) for count in nodes[1:6:2] for size in (4, 6)),
    ]


def _n_values(shape: tuple[int, int, int], n_taps: int) -> int:
    """Of the convolutions that images of this shape get. It refuses those that are too small."""
    (height, width, _), plans = shape, plan_layers(*shape, n_taps)
    for plan in plans:
        height, width = ((side - plan.size + 1) // POOL for side in (height, width))
    return height * width * plans[-1].filters


def _most_steps(integers: Array) -> int:
    """The most thresholds that any column has room for, by a sample of the rows."""
    sample = np.sort(integers[:: max(len(integers) // 1000, 1)], axis=0)
    return int((sample[1:] != sample[:-1]).sum(axis=0).max())
