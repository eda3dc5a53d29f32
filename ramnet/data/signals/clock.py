"""A recording's clock: telling it from a channel, and finding its jumps and its rate.

The rows of a signal are in the order of time, so a clock has to advance at nearly every step. That makes the test
stricter than the one for tables, and a channel that drifts stays a channel.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ramnet.data import column_names as names
from ramnet.data.clocks import LEAST_STEPS
from ramnet.data.numbers import Notation, parse
from ramnet.network import Array

JUDGED_ROWS = 100_000
PERIOD_TICKS, MOST_PERIODS = 256, 2000
"""The period is measured over this many ticks at a time, or over more if that would make too many measurements."""
HALF_DAY, HOUR = 43_200, 3600
_TIME_OF_DAY = r"(?:^|[^\d:])(?:(?P<hours>\d\d?):)?(?P<minutes>\d\d?):(?P<seconds>\d\d)(?:[.,:](?P<fraction>\d+))?"
_UNITS = {
    1: r"s|secs?|seconds?",
    1e-3: r"ms|msecs?|millis|millisec(ond)?s?",
    1e-6: r"us|usecs?|micros|microsec(ond)?s?",
    1e-9: r"ns|nsecs?|nanos|nanosec(ond)?s?",
}
_UNIT_ALONE = re.compile(r"(?i)[mnuµμ]s|msec|usec")
_STEP_NUMBER = re.compile(r"(?i)step|n|i")
_PACKET_NUMBER = re.compile(r"(?i).*(seq|packet|counter).*")


@dataclass(frozen=True, eq=False)
class Clock:
    """A column that tells the time or counts the steps."""

    title: str
    values: Array
    """Floats, NaN where the cell is empty."""
    is_time: bool = False
    unit: float | None = None
    """In seconds, if that is clear."""
    modulus: float | None = None
    """Where it wraps around to 0."""

    @classmethod
    def of_cells(cls, name: str, title: str, cells: pa.Array, notation: Notation) -> Self | None:
        """The clock in a table's column, which may hold numbers, dates or times of day."""
        if len(cells) > JUDGED_ROWS and cls.of_cells(name, title, cells[:JUDGED_ROWS], notation) is None:
            return None
        first = parse(cells[:100], notation)
        if 2 * first.words.sum() <= (~first.missing).sum():
            return cls.of_numbers(name, title, parse(cells, notation).as_floats())
        seconds, modulus = _seconds(cells)
        return cls(title, seconds, True, 1, modulus) if _advances(_changes(seconds)) else None

    @classmethod
    def of_numbers(cls, name: str, title: str, values: Array) -> Self | None:
        with np.errstate(invalid="ignore"):  # For a signalling NaN.
            judged = values[:JUDGED_ROWS].astype(np.float64)
        if not len(judged := judged[np.isfinite(judged)]):
            return None
        changes = np.diff(judged)
        unix_unit = next((unit for unit in _UNITS if 1e9 <= judged.min() * unit <= judged.max() * unit <= 2.2e9), None)
        is_time = bool(names.suggests_time(name) or _UNIT_ALONE.fullmatch(name)) and not _PACKET_NUMBER.fullmatch(name)
        if is_time or any(each.fullmatch(name) for each in (names.ID, names.COUNT, _STEP_NUMBER, _PACKET_NUMBER)):
            is_clock = _advances(changes) or (is_time and not changes.any())
        elif unix_unit and _advances(changes):
            is_clock = is_time = True
        else:
            is_clock = _is_steady(changes, exactly=names.suggests_quantity(name))
        if not is_clock:
            return None
        values = values.astype(np.float64)
        unit = (_named_unit(name) or unix_unit) if is_time else None
        return cls(title, values, is_time, unit, _modulus(name, values))

    @cached_property
    def ticks(self) -> tuple[Array, Array]:
        """The steps at which the clock changes, and by how much."""
        present = np.flatnonzero(np.isfinite(self.values))
        sizes = np.diff(self.values[present])
        if self.modulus:
            sizes = (sizes + self.modulus / 2) % self.modulus - self.modulus / 2
        return present[1:][sizes != 0], sizes[sizes != 0]

    @property
    def n_restarts(self) -> int:
        return int((self.ticks[1] < 0).sum())

    def jumps(self, bounds: Array, *, backwards: bool) -> Array:
        """The steps, inside the recordings with these `bounds`, before which time is lost or runs `backwards`."""
        steps, sizes = self.ticks
        inside = ~np.isin(steps, bounds)
        steps, sizes = steps[inside], sizes[inside]
        if not (sizes > 0).any():
            return steps[:0]
        usual, longest = _ordinary_ticks(steps, sizes)
        # A stamp that is only late or early is made up for by its neighbour.
        neighbours = np.minimum(np.append(sizes[1:], usual), np.append(usual, sizes[:-1]))
        lost = (sizes > longest) & (sizes + np.maximum(neighbours, 0) - usual > longest)
        return np.asarray(steps[lost | (backwards & (sizes < usual - longest))])

    def periods(self, bounds: Array) -> tuple[Array, Array]:
        """Steps from all through the recordings, and the clock's advance for each step near them."""
        steps, sizes = self.ticks
        places, periods, n_ticks = [], [], max(PERIOD_TICKS, len(steps) // MOST_PERIODS)
        for start, stop in pairwise(bounds):
            # A tick counts from the one before it, so a recording's first tick is of no use.
            first, end = np.searchsorted(steps, [start + 1, stop])
            edges = np.linspace(first + 1, end, max((end - first) // n_ticks, 1) + 1).astype(int)
            for low, high in pairwise(edges) if end - first > LEAST_STEPS else ():
                part, n_steps = sizes[low:high], np.diff(steps[low - 1 : high])
                if np.median(part) > 0:
                    usual, longest = _ordinary_ticks(steps[low:high], part)
                    ordinary = (usual - longest <= part) & (part <= longest)
                    places.append(steps[low])
                    periods.append(part[ordinary].sum() / n_steps[ordinary].sum())
        return np.array(places, dtype=np.int64), np.array(periods)


def main_clock(clocks: Sequence[Clock]) -> Clock | None:
    """Of the columns that tell the time, the one that restarts least, and of those the finest."""
    times = [clock for clock in clocks if clock.is_time and len(clock.ticks[0]) >= LEAST_STEPS]
    return min(times, key=lambda clock: (clock.n_restarts, -len(clock.ticks[0])), default=None)


def _changes(values: Array) -> Array:
    return np.diff(values[np.isfinite(values)])


def _advances(changes: Array) -> bool:
    """Whether the column nearly always rises when it changes. A sawtooth does too, so its name has to say more."""
    return bool((changes > 0).any() and (changes < 0).sum() <= (changes > 0).sum() / 4)


def _is_steady(changes: Array, *, exactly: bool) -> bool:
    """Whether nearly every step advances by about the same amount, or `exactly` by the same whole number."""
    if len(changes) < LEAST_STEPS or (usual := np.median(changes)) <= 0:
        return False
    if exactly:
        return bool(usual % 1 == 0 and (changes == usual).mean() >= 0.98)
    return bool(((usual / 2 <= changes) & (changes <= usual * 2)).mean() >= 0.9)


def _ordinary_ticks(steps: Array, sizes: Array) -> tuple[float, float]:
    """The usual size of a tick, and the largest that is no jump."""
    low, usual, high = np.quantile(sizes[sizes > 0], [0.25, 0.5, 0.75], method="lower")
    longest = max(1.5 * usual, high + 3 * (high - low))  # Tukey's far fence allows for jitter.
    is_rounded = _is_rounding(steps[(sizes > longest) & (sizes < 2.01 * usual)], len(steps))
    return usual, 2.5 * usual if is_rounded else longest


def _is_rounding(double_ticks: Array, n_ticks: int) -> bool:
    """Whether ticks of twice the usual size come often and regularly, as with 800 Hz stamped in milliseconds."""
    if len(double_ticks) < max(LEAST_STEPS, n_ticks / 20):
        return False
    low, high = np.quantile(np.diff(double_ticks), [0.1, 0.9], method="nearest")
    return bool(high - low <= 1)


def _named_unit(name: str) -> float | None:
    words = names.words(name.replace("µ", "u").replace("μ", "u"))
    return next((unit for unit, spelling in _UNITS.items() if any(re.fullmatch(spelling, w) for w in words)), None)


def _modulus(name: str, values: Array) -> float | None:
    """The range of a hardware counter that the values nearly fill. Other columns that go back to 0 have restarted."""
    highest = np.nanmax(values)
    widths = (8, 16, 32) if _PACKET_NUMBER.fullmatch(name) else (16, 32)
    return next((2.0**bits for bits in widths if 0.99 * 2**bits <= highest < 2**bits), None)


def _seconds(cells: pa.Array) -> tuple[Array, float | None]:
    """Dates or times of day in seconds, NaN for any other text, and where they wrap around."""
    import pandas as pd

    if pc.any(
        pc.match_substring_regex(cells[:100], r"^\d{4}-\d\d-\d\d($|[ T]\d\d:\d\d(:\d\d(\.\d+)?)?($|[Z+-]))")
    ).as_py():
        dates = pd.to_datetime(cells.to_pandas(), format="ISO8601", utc=True, errors="coerce")
        return (dates - dates.min()).dt.total_seconds().to_numpy(), None
    hours, minutes, seconds, fraction = pc.extract_regex(cells, _TIME_OF_DAY).flatten()
    has_hours, has_fraction = (pc.any(pc.not_equal(part, "")).as_py() for part in (hours, fraction))

    def number(digits: pa.Array, prefix: str = "0") -> Array:
        text = pc.binary_join_element_wise(prefix, digits, "")
        return np.asarray(text.cast(pa.float64()).to_numpy(zero_copy_only=False))

    total = HOUR * number(hours) + 60 * number(minutes) + number(seconds) + number(fraction, "0.")
    if has_hours:
        return total, HALF_DAY
    # A spreadsheet writes minutes and seconds as 12:34.5. With no fraction they are hours and minutes.
    return (total, HOUR) if has_fraction else (60 * total, HALF_DAY)
