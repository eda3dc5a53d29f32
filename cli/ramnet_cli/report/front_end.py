"""The page's plots of a front end's filters."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ramnet.front_ends.responses import Band, gains, impulse_responses
from ramnet.network import Array
from ramnet.stages import FrontEnd
from ramnet_cli.front_end_summary import FrontEndSummary
from ramnet_cli.report.charts import signed_picture

MOST_FILTERS = 200
"""Of each of the two kinds."""
MOST_POINTS = 128


@dataclass(frozen=True)
class LinearFilter:
    """A filter whose path from the window is linear."""

    bank: int
    index: int
    channels: list[str]
    band: Band
    gains: list[int]
    """In percent of the peak, from 0 to half the sampling rate."""
    taps: list[int]
    """Its impulse response in percent of the largest tap, if it reads one channel."""
    picture: str | None
    """Or else a picture of it."""


@dataclass(frozen=True)
class FilterPlots:
    linear: list[LinearFilter]
    """By rising frequency."""
    later: dict[int, list[str]]
    """For each of the other banks, a picture of each filter's taps."""
    n_left_out: int

    @classmethod
    def of(cls, front_end: FrontEnd, summary: FrontEndSummary) -> Self:
        responses = impulse_responses(front_end, len(summary.channels))
        linear: list[LinearFilter] = []
        later: dict[int, list[str]] = {}
        for number, (bank, facts) in enumerate(zip(front_end.banks, summary.banks, strict=True), start=1):
            if number not in responses:
                if room := MOST_FILTERS - sum(map(len, later.values())):
                    later[number] = [signed_picture(taps.T[::-1]) for taps in bank.taps[:room]]
                continue
            for index, band in enumerate(facts.pass_bands):
                if band and len(linear) < MOST_FILTERS:
                    response, channels = responses[number][index], facts.channels[index]
                    picture = signed_picture(response.T[::-1]) if len(channels) > 1 else None
                    curves = _percentages(gains(response)), _percentages(response.sum(axis=1))
                    linear.append(LinearFilter(number, index, channels, band, *curves, picture))
        n_left_out = sum(map(len, front_end.banks)) - len(linear) - sum(map(len, later.values()))
        return cls(sorted(linear, key=lambda each: (each.band.peak, each.band.high)), later, n_left_out)


def _percentages(values: Array) -> list[int]:
    """At most `MOST_POINTS`. Each is the largest of its stretch, so that no narrow peak is lost."""
    stretches = np.array_split(values, min(len(values), MOST_POINTS))
    points = np.array([each[np.abs(each).argmax()] for each in stretches])
    return list(np.rint(100 * points / (np.abs(points).max() or 1)).astype(int).tolist())
