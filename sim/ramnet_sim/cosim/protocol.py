"""The files between a plan and a bench. harness.cpp reads and writes the same ones. Numbers are little-endian.

To the bench go `episodes`, a `Header` of 64-bit numbers for each; `pauses`, every episode's pattern; `beats`, each a
beat's data and then a byte of flags; and `schedule`, for each beat the first clock after its episode's reset on
which it may be offered.

Back come `spans`, the first clock of each episode and the one after its last; `taken`, the clock of each beat that
the core took; `shown`, a row for each clock on which a result beat was valid, which may also stand for so many
`repeats` of a stalled one; `scored`, a row for each clock on which `scores_valid` was high; and `pooled`, the same for
a stream core's `values_valid`.
"""

from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ramnet.network import Array

PERIOD_NS = 10

IDLE, STALL, WAIT = 1, 2, 4
"""Flags of a pause pattern: the source starts no beat; the sink is not ready; the sink is ready only after TVALID."""
LAST, FIRST = 1, 2
"""Flags of a beat: it has TLAST; it starts a frame of video."""


def beat_flags(lasts: Array, firsts: Array | None) -> Array:
    flags = LAST * lasts.astype(np.uint8)
    return flags if firsts is None else flags | FIRST * firsts.astype(np.uint8)


def beat_rows(samples: Array, lengths: Array, flags: Array) -> bytes:
    """The file `beats` for (samples, beats, bytes) data: so many beats of each sample, with these flags on the last."""
    beats = np.pad(samples, [(0, 0), (0, 0), (0, 1)])
    beats[np.arange(len(beats)), lengths - 1, -1] = flags
    return bytes(beats[np.arange(beats.shape[1]) < lengths[:, None]].tobytes())


class Header(NamedTuple):
    """An episode starts with a reset. That is synchronous, so its first clock is recorded with the episode before."""

    reset_clocks: int
    beats: int
    result_beats: int
    pauses: int
    cut: int
    """If not 0, the episode ends after this many clocks, whatever is in flight."""
    hold: int
    """The clocks before the sink may be ready."""
    quiet: int
    """The clocks to go on watching after the last result."""
    patience: int
    """The clocks to wait while nothing moves."""


class Recording(NamedTuple):
    """What a bench saw."""

    spans: Array
    taken: Array
    shown: Array
    scored: Array
    pooled: Array

    @staticmethod
    def dtypes(beat_bytes: int, n_scores: int, value_bytes: int) -> list[np.dtype[Any]]:
        flags = [(name, "?") for name in ("ready", "last", "kept")]
        return [
            np.dtype([("start", "<i8"), ("stop", "<i8")]),
            np.dtype([("clock", "<i8")]),
            np.dtype([("clock", "<i8"), ("repeats", "<i8"), *flags, ("data", "u1", (beat_bytes,))]),
            np.dtype([("clock", "<i8"), ("scores", "<i4", (n_scores,))]),
            np.dtype([("clock", "<i8"), ("data", "u1", (value_bytes,))]),
        ]

    @classmethod
    def read(cls, folder: Path, beat_bytes: int, n_scores: int, value_bytes: int) -> Self:
        kinds = zip(cls._fields, cls.dtypes(beat_bytes, n_scores, value_bytes), strict=True)
        return cls(*(np.fromfile(folder / name, dtype=dtype) for name, dtype in kinds))
