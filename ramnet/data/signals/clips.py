"""Fitting clips of different lengths to one window each."""

import numpy as np

from ramnet.data.signals.recordings import Recordings, bounds_of
from ramnet.network import Array
from ramnet.network.columns import Table, take_rows

COVERED = 0.98
"""The share of the training clips that fit in the window whole."""
LONGEST_CLIP = 3
"""For a model that exists, a recording of more windows' length than this is no clip, and is cut like any other."""


def clip_window(recordings: Recordings) -> int:
    return int(np.quantile(recordings.lengths[_longest_stretches(recordings)], COVERED, method="lower"))


def fit_clips(recordings: Recordings, window: int, *, is_sound: bool, all_are_clips: bool) -> Recordings:
    """Each clip as one window: its loudest part if it is longer, and else padded with silence or its last value.

    Of a clip with missing steps, the longest stretch is taken. Recordings that are no clips stay as they are.
    """
    numbers = _recording_numbers(recordings)
    is_clip = (np.bincount(numbers, recordings.lengths) <= LONGEST_CLIP * window)[numbers] | all_are_clips
    chosen = np.union1d(_longest_stretches(recordings), np.flatnonzero(~is_clip))
    starts, lengths = recordings.bounds[chosen], recordings.lengths[chosen]
    for at in np.flatnonzero(is_clip[chosen] & (lengths > window)):
        starts[at] += _loudest(take_rows(recordings.steps, slice(starts[at], starts[at] + lengths[at])), window)
    new_lengths = np.where(is_clip[chosen], window, lengths)
    bounds = bounds_of(new_lengths)
    rows = np.empty(bounds[-1], dtype=np.min_scalar_type(len(recordings.steps)))
    for start, length, first, end in zip(starts, lengths, bounds, bounds[1:], strict=False):
        rows[first:end] = start + np.minimum(np.arange(end - first), length - 1)
    fitted = recordings.rearranged(starts, new_lengths, rows)
    for length, first, end in zip(lengths, bounds, bounds[1:], strict=False) if is_sound else ():
        fitted.steps[first + length : end] = 0
    return fitted


def _recording_numbers(recordings: Recordings) -> Array:
    return np.unique(recordings.names, return_inverse=True)[1]


def _longest_stretches(recordings: Recordings) -> Array:
    """For each recording, the index of its longest stretch."""
    order = np.argsort(-recordings.lengths, kind="stable")
    return order[np.unique(_recording_numbers(recordings)[order], return_index=True)[1]]


def _loudest(steps: Table, window: int) -> int:
    """The start of the window with the most energy about the clip's median."""
    values = np.asarray(steps, dtype=np.float64)
    energy = np.concatenate([[0], np.cumsum(((values - np.median(values, axis=0)) ** 2).sum(axis=1))])
    return int((energy[window:] - energy[:-window]).argmax())
