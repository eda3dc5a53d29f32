"""The user's recordings as a stream core's port takes them."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ramnet.data import Recordings
from ramnet.errors import InputError
from ramnet.network import Array, Network, Schema
from ramnet.network.columns import Table
from ramnet.network.packing import pack_samples, unpack_samples
from ramnet.windows import Windowing, Windows
from ramnet_sim.expected import windowing_of


class PortRecording(NamedTuple):
    """The (steps, channels) port integers of a recording, from its step `first` on. Messages call it by its `name`."""

    name: str
    steps: Array
    first: int = 0


def port_recordings(model: Network, X: Table | Recordings) -> list[PortRecording]:
    """Raw steps: `Recordings`, or whatever `Schema.cut` takes. `Windows` that are a hop apart make one recording."""
    schema = model.schema
    if isinstance(X, Recordings):
        stretches = np.split(schema.convert_rows(X.steps).integers, X.bounds[1:-1])
        return list(map(PortRecording, (f"recording {name}" for name in X.names), stretches, X.firsts.tolist()))
    windows = schema.cut(X)
    signal = schema.convert_rows(windows.signal).integers
    if schema.image_shape:
        return numbered("image", (signal[start : start + windows.length] for start in windows.starts))
    if isinstance(X, Windows):
        breaks = np.flatnonzero(np.diff(windows.starts) != windowing_of(schema).hop) + 1
        runs = [(windows.starts[a], windows.starts[b - 1]) for a, b in pairwise([0, *breaks, len(windows)]) if b > a]
        return [PortRecording("the signal", signal[first : last + windows.length], first) for first, last in runs]
    is_one_recording = np.ndim(X) < 3 and len(signal) == len(X)
    return numbered("recording", np.split(signal, 1 if is_one_recording else len(X)))


def from_integers(schema: Schema, integers: Array) -> list[PortRecording]:
    """(steps, channels) or (recordings, steps, channels) port integers. What the port cannot carry is refused."""
    integers = np.asarray(integers)
    if schema.image_shape and integers.ndim == 4:
        integers = integers.reshape(len(integers), -1, integers.shape[-1])
    if integers.ndim not in (2, 3) or integers.shape[-1] != len(schema.inputs):
        raise InputError(
            f"a signal's integers must be (steps, {len(schema.inputs)}) or (recordings, steps, {len(schema.inputs)}), "
            f"not {integers.shape}. Use `network.schema.convert_rows(X).integers`."
        )
    steps = unpack_samples(schema, pack_samples(schema, integers.reshape(-1, integers.shape[-1])))
    return numbered("image" if schema.image_shape else "recording", steps.reshape(-1, *integers.shape[-2:]))


def windows_of(recordings: Recordings, windowing: Windowing) -> Windows:
    """Those that a stream core would see."""
    starts = [start + windowing.starts(stop - start) for start, stop in pairwise(recordings.bounds)]
    return Windows(recordings.steps, np.concatenate(starts), windowing.window)


def numbered(kind: str, recordings: Iterable[Array]) -> list[PortRecording]:
    return [PortRecording(f"{kind} {index}", steps) for index, steps in enumerate(recordings)]


def count_windows(recordings: Iterable[PortRecording], windowing: Windowing) -> int:
    return sum(max((len(each.steps) - windowing.window) // windowing.hop + 1, 0) for each in recordings)


def in_pieces(recording: PortRecording, windowing: Windowing, most_windows: int) -> Iterator[PortRecording]:
    """The recording itself or, if it has more windows than this, overlapping pieces that have each window once."""
    name, steps, first = recording
    starts = range(0, max(len(steps) - windowing.window, 0) + 1, most_windows * windowing.hop)
    for start in starts:
        stop = None if start == starts[-1] else start + starts.step - windowing.hop + windowing.window
        yield PortRecording(name, steps[start:stop], first + start)
