"""Recordings end to end, and where each unbroken stretch of them starts."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from ramnet.network import Array
from ramnet.network.columns import Table, take_rows


class StepLabels(NamedTuple):
    """The `distinct` labels as typed, and each step's index among them."""

    distinct: list[str]
    codes: Array


class StepTargets(NamedTuple):
    """The targets' `names`, rows of their `values` with NaN for a missing one, and each step's index among those."""

    names: tuple[str, ...]
    values: Array
    codes: Array


@dataclass(frozen=True, eq=False)
class Recordings:
    """Unbroken stretches of a signal, end to end. Iterating gives the steps of each.

    A recording is one stretch, unless it has missing steps or a jump in its clock.

    Attributes
    ----------
    steps : DataFrame or array of shape (steps, channels)
        The readings, before input conversion.
    bounds : array of shape (stretches + 1,)
        Stretch i is the steps from `bounds[i]` to `bounds[i + 1]` - 1.
    names : array of shape (stretches,)
        The recording of each stretch: its file, its group in a table, or its index in an array.
    firsts : array of shape (stretches,)
        Where each stretch starts in its recording, in steps from 0.
    groups : array of shape (stretches,) or None
        The subject, machine or day of each stretch, if the data gives one.
    labels : StepLabels or None
        The label of each step, if labels were asked for.
    targets : StepTargets or None
        For regression, in their place.
    ids : tuple of (str, array)
        Columns that were asked for to tell the steps apart, each with its name.

    Examples
    --------
    >>> from pathlib import Path
    >>> from ramnet.data import read_recordings
    >>> _ = Path("gap.csv").write_text("x,label\\n1,a\\n5,a\\nNaN,a\\n2,b\\n7,b\\n3,b\\n")
    >>> recordings = read_recordings("gap.csv", window=2).recordings
    >>> [stretch["x"].tolist() for stretch in recordings], recordings.firsts.tolist()
    ([[1, 5], [2, 7, 3]], [0, 3])
    """

    steps: Table
    bounds: Array
    names: Array
    firsts: Array
    _: KW_ONLY
    groups: Array | None = None
    labels: StepLabels | None = None
    targets: StepTargets | None = None
    ids: tuple[tuple[str, Array], ...] = ()

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Table]:
        return (take_rows(self.steps, slice(start, stop)) for start, stop in pairwise(self.bounds))

    @property
    def lengths(self) -> Array:
        """The steps of each stretch."""
        return np.diff(self.bounds)

    def stretch_of(self, steps: Array) -> Array:
        """The stretch that each of these steps lies in."""
        return np.searchsorted(self.bounds, steps, side="right") - 1

    def start_in_recording(self, steps: Array) -> Array:
        """How far each of these steps is from its recording's first."""
        stretches = self.stretch_of(steps)
        return np.asarray(self.firsts[stretches] + steps - self.bounds[stretches])

    def cut(self, before: Array, missing: Array) -> Self:
        """With a new stretch from each of the steps `before`, and without the steps of the mask `missing`."""
        if not len(before) and not missing.any():
            return self
        edges = np.unique(np.concatenate([self.bounds, before, np.flatnonzero(np.diff(missing)) + 1]))
        present = ~missing[edges[:-1]]
        starts, lengths = edges[:-1][present], np.diff(edges)[present]
        return self.rearranged(starts, lengths, np.flatnonzero(~missing) if missing.any() else slice(None))

    def rearranged(self, starts: Array, lengths: Array, rows: Array | slice) -> Self:
        """New stretches that begin at the steps `starts`, and are made of the steps `rows`."""
        stretches = self.stretch_of(starts)
        return replace(
            self,
            steps=take_rows(self.steps, rows),
            bounds=bounds_of(lengths),
            names=self.names[stretches],
            firsts=self.start_in_recording(starts),
            groups=None if self.groups is None else self.groups[stretches],
            labels=self.labels and self.labels._replace(codes=self.labels.codes[rows]),
            targets=self.targets and self.targets._replace(codes=self.targets.codes[rows]),
            ids=tuple((name, cells[rows]) for name, cells in self.ids),
        )


def bounds_of(lengths: Sequence[int] | Array) -> Array:
    """Where stretches of these lengths start, and where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def places_within(lengths: Array) -> Array:
    """0 to n - 1 for each of the lengths n in turn."""
    bounds = bounds_of(lengths)
    return np.asarray(np.arange(bounds[-1]) - np.repeat(bounds[:-1], lengths))
