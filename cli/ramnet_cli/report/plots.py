"""The page's plots of one quantity against another: predicted against true, residuals, and the ROC curve."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ramnet.metrics import ValueEvaluation
from ramnet.metrics.ranking import Ranking
from ramnet.network import Array

SIDE = 500
"""A plot is drawn on a square grid of this many steps, which the page stretches."""
MOST_DOTS, MOST_TARGETS = 3000, 8


@dataclass(frozen=True)
class Axis:
    title: str
    lowest: float
    highest: float

    @classmethod
    def of(cls, title: str, values: Array) -> Self:
        """With a little room around the values."""
        lowest, highest = float(values.min()), float(values.max())
        room = (highest / 2 - lowest / 2) / 15 or abs(lowest) / 10 or 1
        return cls(title, lowest - room, highest + room)

    def shares(self, values: Array | float) -> Array:
        """How far along the axis each value lies, from 0 to 1."""
        return np.asarray((np.asarray(values) / 2 - self.lowest / 2) / (self.highest / 2 - self.lowest / 2))

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """A few round values: each one's share of the axis, and its label."""
        least = (self.highest / 2 - self.lowest / 2) / 2.5
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= least)
        values = [count * step for count in range(math.ceil(self.lowest / step), math.floor(self.highest / step) + 1)]
        return [(float(self.shares(value)), f"{value:,.9g}") for value in values]


@dataclass(frozen=True)
class Plot:
    """Two axes, and SVG paths: `dots`, a `curve`, and the dashed `guide` that they are to be compared with."""

    x: Axis
    y: Axis
    guide: str
    dots: str = ""
    curve: str = ""

    @classmethod
    def scatter(cls, x: Axis, y: Axis, points: tuple[Array, Array], guide: str) -> Self:
        """Of many points it shows a random draw, and the extremes."""
        rows = np.random.default_rng(0).permutation(len(points[0]))[:MOST_DOTS]
        rows = np.append(rows, [find(each) for each in points for find in (np.argmin, np.argmax)])
        return cls(x, y, guide, dots=_dots(x, y, points[0][rows], points[1][rows]))

    @classmethod
    def roc(cls, ranking: Ranking, titles: tuple[str, str], point: tuple[float, float] | None = None) -> Self | None:
        """None unless there are both positive and negative rows. `point` is where the model decides."""
        if (rates := ranking.curve()) is None:
            return None
        x, y = (Axis(title, 0, 1) for title in titles)
        curve = "M" + "L".join(_places(x, y, *rates))
        return cls(x, y, _DIAGONAL, _dots(x, y, *np.array([point]).T) if point else "", curve)


_DIAGONAL = f"M0 {SIDE}L{SIDE} 0"


def value_plots(result: ValueEvaluation) -> list[tuple[str, Plot, Plot]]:
    """For each of the first targets: its name, predicted against true, and the residual against the prediction."""
    plots = []
    for name, true, predicted in zip(result.targets[:MOST_TARGETS], result.true.T, result.predicted.T, strict=False):
        both, residuals = np.append(true, predicted), true - predicted
        fit = Plot.scatter(Axis.of("true", both), Axis.of("predicted", both), (true, predicted), _DIAGONAL)
        about_zero = Axis.of("true less predicted", np.append(residuals, -residuals))
        zero = f"M0 {SIDE // 2}H{SIDE}"
        plots.append(
            (name, fit, Plot.scatter(Axis.of("predicted", predicted), about_zero, (predicted, residuals), zero))
        )
    return plots


def _places(x: Axis, y: Axis, across: Array, up: Array) -> list[str]:
    """The distinct points of the grid, in order."""
    steps = np.rint(np.column_stack([x.shares(across), 1 - y.shares(up)]) * SIDE).astype(int)
    firsts = np.sort(np.unique(steps @ [SIDE + 1, 1], return_index=True)[1])
    return [f"{left} {top}" for left, top in steps[firsts].tolist()]


def _dots(x: Axis, y: Axis, across: Array, up: Array) -> str:
    return "".join(f"M{place}h0" for place in _places(x, y, across, up))
