"""The settings that are searched. Each has a ladder of values, and a trial's neighbours are one rung away."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ramnet.errors import InputError
from ramnet.learn.methods import METHODS
from ramnet.network import Array

Ladder = tuple[int | None, ...]
"""Rising values. None, the last, leaves the setting to the method."""

NODES_A_CLASS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512)
FIRST_NODES_A_CLASS = (1, 2, 4, 8, 16)
THRESHOLDS = (1, 3, 7, 15)
_LETTERS = {"n_nodes": "n", "tuple_size": "t", "thresholds": "th", "n_entries": "e", "weight_bits": "w"}


@dataclass(frozen=True)
class Trial:
    """A method, and the settings that it is given.

    Parameters
    ----------
    method : str
        As for `ramnet train --method`.
    n_nodes, tuple_size, thresholds, n_entries, weight_bits : int, optional
        The estimator's parameters of these names. None leaves one to the method.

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
    """The trials of `methods` (all by default) that make sense for these (rows, inputs) integers."""

    def __init__(self, integers: Array, n_classes: int, methods: Sequence[str] = ()) -> None:
        for method in set(methods) - set(METHODS):
            raise InputError(f"the method {method!r} is unknown. Use one of {', '.join(METHODS)}.")
        self._methods, self._n_classes = methods or list(METHODS), n_classes
        # A limit that no column reaches would only repeat the method's own choice.
        sample = np.sort(integers[:: max(len(integers) // 1000, 1)], axis=0)
        steps = int((sample[1:] != sample[:-1]).sum(axis=0).max())
        thresholds = (*(count for count in THRESHOLDS if count < steps), None)
        self._ladders: dict[str, dict[str, Ladder]] = {
            "learned": {
                "n_nodes": tuple(n_classes * count for count in NODES_A_CLASS),
                "tuple_size": (2, 3, 4, 5, 6, 7, 8),
                "thresholds": thresholds,
            },
            "ntuple": {"tuple_size": (2, 4, 6, 8, 10, 12, 14, 16), "thresholds": thresholds},
            "bayes": {"tuple_size": (1, 2, 4, 6), "weight_bits": (3, 4, 6, 8), "thresholds": thresholds},
            "bloom": {"n_entries": (16, 64, 256, 1024, 4096), "tuple_size": (8, 12, 20, 28), "thresholds": thresholds},
            "template": {"thresholds": thresholds},
        }

    def first(self) -> list[Trial]:
        """A start for every method, the quickest first."""
        trials = [
            Trial("bayes", tuple_size=1, weight_bits=4),
            Trial("template"),
            Trial("ntuple", tuple_size=6),
            Trial("ntuple", tuple_size=10),
            Trial("bloom", tuple_size=20, n_entries=256),
            *(Trial("learned", self._n_classes * count, size) for count in FIRST_NODES_A_CLASS for size in (4, 6)),
        ]
        return [trial for trial in trials if trial.method in self._methods]

    def doubled(self, trial: Trial) -> Iterator[Trial]:
        """The trial with twice its nodes, if there is one."""
        if trial.n_nodes and 2 * trial.n_nodes in self._ladders[trial.method]["n_nodes"]:
            yield trial.but(n_nodes=2 * trial.n_nodes)

    def neighbours(self, trial: Trial) -> Iterator[Trial]:
        for name, ladder in self._ladders[trial.method].items():
            rung = ladder.index(getattr(trial, name))
            yield from (
                trial.but(**{name: ladder[other]}) for other in (rung + 1, rung - 1) if 0 <= other < len(ladder)
            )
