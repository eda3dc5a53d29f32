"""From what a user gives an estimator to labelled windows, and from a network on values back to one on windows."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ramnet import limits
from ramnet.engine import compiled_front_end
from ramnet.errors import InputError
from ramnet.front_ends.images.front_end import ImageFrontEnd
from ramnet.front_ends.signal import SignalFrontEnd
from ramnet.learn import images
from ramnet.learn.split import number_groups
from ramnet.network import Array, Encoder, Network, Schema
from ramnet.network.columns import Table, as_table
from ramnet.stages import AnyFrontEnd, Convolutions, FrontEnd
from ramnet.windows import Windowing, Windows


class Labelled(NamedTuple):
    """Windows with a label for each, and a group for each if there are groups."""

    windows: Windows
    y: Array
    groups: Array | None


def windowing_for(front_end: SignalFrontEnd | ImageFrontEnd | AnyFrontEnd, X: Table) -> Windowing:
    """How a front end cuts these recordings or images."""
    if isinstance(front_end, ImageFrontEnd | Convolutions):
        return images.windowing_for(front_end, X)
    if not isinstance(front_end, SignalFrontEnd | FrontEnd):
        raise InputError(f"front_end is {front_end!r}. Give a SignalFrontEnd or an ImageFrontEnd.")
    window, hop = front_end.window, getattr(front_end, "hop", None)
    if window is None:
        if len(shape := np.shape(X)) < 2:
            raise InputError("one recording needs a window to be cut into. Give SignalFrontEnd(window=N).")
        window = shape[1]
    return Windowing(window, window if hop is None else hop, getattr(front_end, "rate", None))


def cut_labelled(
    X: Table, y: ArrayLike | None, groups: ArrayLike | None, windowing: Windowing, *, varying: bool = False
) -> Labelled:
    """The windows of recordings that have a label each, or of one recording that has a label at each step.

    Recordings that give several windows are groups, unless others are given. Windows of mixed labels are dropped; or,
    if the labels are `varying` targets, a window has that of its last step.
    """
    if y is None:
        raise InputError("training requires y to be passed, but the target y is None.")
    labels = np.asarray(y)
    if windowing.image:
        X = images.as_windows(X, windowing)
    if isinstance(X, Windows):
        if X.length != windowing.window:
            raise InputError(f"the windows have {X.length:,} steps, but the front end's have {windowing.window:,}.")
        return Labelled(X, labels, None if groups is None else np.asarray(groups))
    array = X if np.ndim(X) > 2 else as_table(np.reshape(X, (-1, 1)) if np.ndim(X) == 1 else X)
    if len(labels) != len(array):
        raise InputError(f"there are {len(array):,} recordings or steps, but {len(labels):,} labels. Give one each.")
    numbers = None if groups is None else number_groups(groups, len(labels))[1]
    if np.ndim(array) == 2:
        if array.shape[1] != windowing.window and array.shape[1] <= limits.MAX_CHANNELS:
            return _cut_steps(array, labels, numbers, windowing, varying)
        array = np.asarray(array)[:, :, None]
    windows = Windows.cut(array, windowing)
    recordings = windows.starts // np.shape(array)[1]
    if numbers is None and len(windows) == len(labels):
        return Labelled(windows, labels, None)
    return Labelled(windows, labels[recordings], recordings if numbers is None else numbers[recordings])


def _cut_steps(table: Table, labels: Array, groups: Array | None, windowing: Windowing, varying: bool) -> Labelled:
    """No window lies in two groups."""
    ends = [0, *(() if groups is None else np.flatnonzero(np.diff(groups)) + 1), len(table)]
    starts = np.concatenate([first + windowing.starts(end - first) for first, end in pairwise(ends)])
    alike = "are of one recording" if varying or not len(starts) else "have one label"
    if not varying:
        runs = np.cumsum(np.append(0, labels[1:] != labels[:-1]))
        starts = starts[runs[starts] == runs[starts + windowing.window - 1]]
    if not len(starts):
        raise InputError(
            f"X was read as {len(table):,} steps of {table.shape[1]} channels, and no {windowing.window:,} steps in a "
            f"row {alike}. Use a shorter window, or give X as (recordings, steps, channels)."
        )
    last = starts + windowing.window - 1
    return Labelled(Windows(table, starts, windowing.window), labels[last], None if groups is None else groups[last])


class Values:
    """A front end's values as the columns of a table, with this `schema`, on which any method can be trained."""

    def __init__(self, stage: AnyFrontEnd, signal: Schema) -> None:
        self._stage, self._signal, self._compiled = stage, signal, compiled_front_end(stage, signal.ranges)
        self.schema = Schema.of_ranges(stage.output_ranges(signal.ranges), signal.classes, signal.targets)

    def __call__(self, windows: Array | Windows) -> Array:
        return self._compiled(windows).astype(self.schema.dtype)

    def join(self, voting: Network, *, prune: bool) -> Network:
        """The network on windows. With `prune`, values that no bit tests are left out, and so are their filters."""
        first, *rest = voting.stages
        if not prune or not isinstance(first, Encoder):
            return voting.behind(self._stage, self._signal)
        stage, sources = self._stage.narrowed_to(first.sources)
        return Network.from_stages(self._signal, [stage, replace(first, sources=sources), *rest], voting.notes)
