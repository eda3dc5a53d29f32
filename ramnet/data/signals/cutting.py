"""From unbroken stretches to windows and their labels."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ramnet.data import labels as labelling
from ramnet.data.signals.recordings import Recordings, StepLabels, StepTargets, places_within
from ramnet.data.signals.request import Contents
from ramnet.data.targets import as_y
from ramnet.errors import InputError
from ramnet.network import Array
from ramnet.windows import Windowing

LISTED_RECORDINGS = 100


class Cut(NamedTuple):
    """The first step and the label of each window, the windows of each class, and notes on what gave none."""

    starts: Array
    y: Array
    counts: Counter[str]
    notes: list[str]


def cut_windows(contents: Contents, recordings: Recordings, windowing: Windowing, remedy: str) -> Cut:
    """The windows that fit in each stretch. If the steps have labels, only those windows that have one throughout."""
    name, window, lengths = contents.name, windowing.window, recordings.lengths
    if lengths.max() < window:
        what = "the recording" if len(recordings) == 1 else f"the longest of its {len(recordings):,} unbroken stretches"
        raise InputError(
            f"{name}: {what} has {lengths.max():,} steps, which is shorter than the window of {window:,}. {remedy}."
        )
    counts = np.maximum((lengths - window) // windowing.hop + 1, 0)
    starts = np.repeat(recordings.bounds[:-1], counts) + places_within(counts) * windowing.hop
    notes = _describe_short(contents, recordings, counts, window)
    if recordings.targets:
        return _with_targets(name, recordings.targets, starts, window, notes)
    if recordings.labels is None:
        return Cut(starts, np.empty(0), Counter(), notes)
    distinct, codes = recordings.labels
    changes = np.flatnonzero(codes[1:] != codes[:-1]) + 1
    is_mixed = np.searchsorted(changes, starts, side="right") != np.searchsorted(changes, starts + window)
    has_none = np.array([text in labelling.NO_LABEL for text in distinct])[codes[starts]] & ~is_mixed
    for dropped, why in (is_mixed, "of mixed labels"), (has_none, "with no label"):
        if count := int(dropped.sum()):
            notes.append(f"{name}: {count:,} {'window' if count == 1 else 'windows'} {why} dropped")
    if not len(starts := starts[~(is_mixed | has_none)]):
        raise InputError(
            f"{name} has no window of {window:,} steps with one label throughout. Give a label for every step, keep "
            "the rows in the order of time, or train with a shorter --window."
        )
    used, indices = np.unique(codes[starts], return_inverse=True)
    classes = [distinct[code] for code in used.tolist()]
    return Cut(
        starts, labelling.labels_by_row(classes, indices, classes), labelling.count_labels(classes, indices), notes
    )


def _with_targets(name: str, targets: StepTargets, starts: Array, window: int, notes: list[str]) -> Cut:
    """A window's targets are those of its last step that has them, since a core answers when the window ends."""
    known = np.flatnonzero(np.take(np.isfinite(targets.values).all(axis=1), targets.codes))
    last = np.append(-1, known)[np.searchsorted(known, starts + window)]
    if not (has_target := last >= starts).any():
        raise InputError(f"{name} has no window of {window:,} steps with a target. Fill the targets in.")
    if count := int((~has_target).sum()):
        notes.append(f"{name}: {count:,} {'window' if count == 1 else 'windows'} with no target dropped")
    return Cut(starts[has_target], as_y(targets.values[targets.codes[last[has_target]]]), Counter(), notes)


def _describe_short(contents: Contents, recordings: Recordings, counts: Array, window: int) -> list[str]:
    name, seen = contents.name, set(recordings.names[counts > 0].tolist())
    lost = dict.fromkeys(each for each in contents.recordings.names.tolist() if each not in seen)
    n_pieces = sum(each in seen for each in recordings.names[counts == 0].tolist())
    notes = []
    if lost:
        notes.append(
            f"{name}: {len(lost):,} {'recording' if len(lost) == 1 else 'recordings'} skipped (shorter than the "
            f"window of {window:,} steps): {labelling.some(lost, LISTED_RECORDINGS, 200)}"
        )
    if n_pieces:
        stretches = "stretch" if n_pieces == 1 else "stretches"
        notes.append(f"{name}: {n_pieces:,} {stretches} between cuts skipped (shorter than the window)")
    return notes


def classes_of(labels: StepLabels) -> set[str]:
    """The labels that some step has."""
    present = np.zeros(len(labels.distinct), dtype=bool)
    present[labels.codes] = True
    return {text for text, is_present in zip(labels.distinct, present, strict=True) if is_present} - labelling.NO_LABEL
