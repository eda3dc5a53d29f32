"""Cutting recordings where steps are missing, and settling their sampling rate."""

from typing import NamedTuple

import numpy as np

from ramnet.data.labels import some
from ramnet.data.signals.clock import Clock, main_clock
from ramnet.data.signals.recordings import Recordings
from ramnet.data.signals.request import Contents
from ramnet.errors import InputError
from ramnet.network import Array

STATED_TOLERANCE, MEASURED_TOLERANCE = 1.01, 1.15
"""The ratios up to which two rates are the same: as files state them, and as a logger's clock shows them."""


class Rate(NamedTuple):
    hertz: float
    tolerance: float = STATED_TOLERANCE

    def check(self, name: str, expected: float, whose: str, remedy: str) -> None:
        if not 1 / self.tolerance <= self.hertz / expected <= self.tolerance:
            raise InputError(f"{name} has a sampling rate of {self.hertz:g} Hz, but {whose} {expected:g} Hz. {remedy}.")


def unbroken(contents: Contents) -> tuple[Recordings, list[str]]:
    """The recordings as stretches in which no step is missing, and a note for each reason that they were cut for."""
    whole, missing, main = contents.recordings, contents.missing, main_clock(contents.clocks)
    if missing.all():
        raise InputError(f"{contents.name} has no step with a value in every channel. Leave out the empty channels.")
    breaks = {f"at {what}": np.setdiff1d(steps, whole.bounds) for what, steps in contents.breaks.items()}
    for clock in contents.clocks:
        # Beside a clock, a counter that goes back has only wrapped around, and a second clock adds nothing.
        if main is None or clock is main or not clock.is_time:
            breaks[f"at a jump in the clock, column {clock.title}"] = clock.jumps(
                whole.bounds, backwards=main in (None, clock)
            )
    notes = [
        f"{contents.name}: cut {_times(len(steps))} {why} ({_places(whole, steps)})"
        for why, steps in breaks.items()
        if len(steps)
    ]
    if count := int(missing.sum()):
        gaps = np.flatnonzero(np.diff(missing.astype(np.int8), prepend=0) > 0)
        notes.append(
            f"{contents.name}: cut {_times(len(gaps))} at missing values, leaving out {count:,} "
            f"{'step' if count == 1 else 'steps'} ({_places(whole, gaps)})"
        )
    return whole.cut(np.concatenate([whole.bounds[:0], *breaks.values()]), missing), notes


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def _places(recordings: Recordings, steps: Array) -> str:
    steps = steps[:5]
    places = [f"step {step:,}" for step in recordings.start_in_recording(steps)]
    if len(recordings) > 1:
        names = recordings.names[recordings.stretch_of(steps)]
        places = [f"{place} of recording {name}" for place, name in zip(places, names, strict=True)]
    return some(places, 4, 120)


def find_rate(contents: Contents) -> Rate | None:
    """The rate that the data states, else its clock's if that has a clear unit. Mixed rates are refused."""
    clock = main_clock(contents.clocks)
    period = _period(contents, clock) if clock else None
    if contents.rate:
        return Rate(contents.rate)
    return Rate(_hertz(period * clock.unit), MEASURED_TOLERANCE) if clock and clock.unit and period else None


def _period(contents: Contents, clock: Clock) -> float | None:
    places, periods = clock.periods(contents.recordings.bounds)
    if not len(periods) or (usual := np.quantile(periods, 0.5, method="lower")) <= 0:
        return None
    ratios = np.maximum(periods / usual, usual / np.maximum(periods, usual / 1e9))
    if ratios.max() > MEASURED_TOLERANCE:
        odd, ordinary = int(ratios.argmax()), int(ratios.argmin())
        rates = [
            f"{_hertz(periods[at] * clock.unit):g} Hz" if clock.unit else f"a step every {periods[at]:.3g}"
            for at in (odd, ordinary)
        ]
        near = [_places(contents.recordings, places[[at]]) for at in (odd, ordinary)]
        raise InputError(
            f"{contents.name} has different sampling rates: column {clock.title} shows {rates[0]} near {near[0]}, but "
            f"{rates[1]} near {near[1]}. Resample to one rate or, if the steps are even in truth, delete the column."
        )
    return float(usual)


def _hertz(seconds: float) -> float:
    """To three digits, since a logger's clock has jitter, unless it is a whole number such as 11,025."""
    exact = float(f"{1 / seconds:.6g}")
    return exact if exact.is_integer() else float(f"{1 / seconds:.3g}")
