"""The alarm's threshold, from the scores of normal rows that the tables have not seen."""

import math
from typing import NamedTuple

import numpy as np

from ramnet.network import Array

DEFAULT_RATE = 0.01


class TooFewRows(UserWarning):
    """The held-back rows cannot show a false-alarm rate that low."""


class Calibration(NamedTuple):
    """A threshold, the share of the unseen rows that score above it, and their number."""

    threshold: int
    false_alarm_rate: float
    n_rows: int


def allowed_alarms(rate: float, n_rows: int) -> int:
    """One fewer than the rate allows among these rows and a new one, so that it holds, on average, for new rows."""
    return max(int(rate * (n_rows + 1) + 1e-9) - 1, 0)


def calibrate(scores: Array, weights: Array, rate: float) -> Calibration:
    """The lowest threshold that keeps to the rate."""
    order = np.argsort(-scores, kind="stable")
    at_or_above = np.cumsum(weights[order]) / weights.mean()
    place = min(int(np.searchsorted(at_or_above, allowed_alarms(rate, len(scores)) + 1e-6)), len(scores) - 1)
    threshold = int(scores[order[place]])
    return Calibration(threshold, float(np.average(scores > threshold, weights=weights)), len(scores))


def too_few_rows(rate: float, n_rows: int) -> str | None:
    """What to tell the user, if so many held-back rows cannot show this rate."""
    if not 0 < rate * (n_rows + 1) < 1 - 1e-9:
        return None
    return (
        f"a false-alarm rate of {rate:g} takes {math.ceil(1 / rate - 1 - 1e-9):,} held-back rows, but there are "
        f"{n_rows:,}. The threshold is their highest score, so expect a rate of about {1 / (n_rows + 1):.2g}. "
        "Give more normal rows, or a higher rate."
    )
