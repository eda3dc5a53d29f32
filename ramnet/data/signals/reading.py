"""Reading recordings as windows, to train on or for a model that exists."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ramnet import limits
from ramnet.data import labels as labelling
from ramnet.data.anomalies import NormalRows
from ramnet.data.dataset import Dataset
from ramnet.data.goal import Goal
from ramnet.data.groups import describe_groups
from ramnet.data.signals.clips import clip_window, fit_clips
from ramnet.data.signals.cutting import Cut, classes_of, cut_windows
from ramnet.data.signals.opening import holds_clips, open_recordings
from ramnet.data.signals.recordings import Recordings
from ramnet.data.signals.request import Contents, Request
from ramnet.data.signals.timing import find_rate, unbroken
from ramnet.data.source import check_size
from ramnet.data.targets import describe_targets
from ramnet.data.text import TextOptions
from ramnet.errors import InputError
from ramnet.files import PathLike
from ramnet.integers import smallest_dtype
from ramnet.network import Array, Schema
from ramnet.network.columns import Table
from ramnet.network.labels import Label
from ramnet.progress import Progress, silent
from ramnet.stages.output import Task
from ramnet.windows import Windowing, Windows

LARGEST_STRETCH = 0.25
"""The stretches of one long log are groups if none has more than this share of the windows."""


def read_recordings(
    path: PathLike,
    window: int | None = None,
    hop: int | None = None,
    *,
    rate: float | None = None,
    task: Task | None = None,
    normal: Sequence[Label] = (),
    label: str | None = None,
    labels: PathLike | None = None,
    group: str | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    columns: Sequence[str] = (),
    schema: Schema | None = None,
    text: TextOptions | None = None,
    progress: Progress = silent,
) -> Dataset:
    r"""Read recordings to train on, and cut them into windows.

    No window lies across two recordings, two groups, a missing step, a jump in the clock or a change of label. A
    regression's target may change, and a window has that of its last step.

    Parameters
    ----------
    path : path
        A file or folder in any format of docs/reference/recordings.md.
    window : int, optional
        The steps of a window. Sound and `.ts` series need none: each clip is then fitted to one window.
    hop : int, optional
        The steps from one window's start to the next. It is the window by default.
    rate : float, optional
        Steps a second, where the data does not give it.
    task, normal, label, labels, group, drop, keep, text, progress
        As for `read_training`.
    columns : sequence of str
        The only columns or variables to take as channels.
    schema : Schema, optional
        Read the channels of this schema. If it has a windowing, that is used too.

    Returns
    -------
    Dataset
        Its `X` is `Windows`. Its `groups` are the data's own, else the recordings if they give several windows each.

    Examples
    --------
    >>> from pathlib import Path
    >>> rows = [f"{20 * step},{step * step % 7},{'sit' if step < 9 else 'walk'}\n" for step in range(20)]
    >>> _ = Path("log.csv").write_text("ms,ax,label\n" + "".join(rows))
    >>> data = read_recordings("log.csv", window=4)
    >>> data.X.shape, data.y.tolist(), data.windowing.rate
    ((4, 4, 1), ['sit', 'sit', 'walk', 'walk'], 50.0)
    """
    asked = _asked_windowing(path, window, hop, rate, schema, text)
    goal = Goal.of(schema, task, normal)
    request = Request(
        window=asked.window if asked else None, goal=goal, schema=schema, label=label, labels=labels, group=group,
        drop=drop, keep=keep, columns=columns, text=text, progress=progress,
    )  # fmt: skip
    contents = open_recordings(path, request)
    rate = _settle_rate(contents, rate, schema)
    recordings, notes = unbroken(contents)
    normal_steps = None
    if goal.task == "anomaly":
        recordings, normal_steps = _normal_steps(contents, recordings, goal)
    if not schema:
        recordings = replace(recordings, steps=_of_one_type(recordings.steps))
    n_recordings, n_steps = len(np.unique(recordings.names)), len(recordings.steps)
    n_channels = len(schema.inputs) if schema else recordings.steps.shape[1]
    if asked is None:
        _check_are_clips(contents.name, recordings, n_recordings)
        length = limits.check_window(clip_window(recordings), n_channels)
        asked = Windowing(length, length if hop is None else hop, clips=True)
    limits.check_window(asked.window, n_channels)
    windowing = schema.windowing if schema and schema.windowing else replace(asked, rate=rate)
    summary = [*contents.summary, _describe_signal(n_recordings, n_steps, n_channels, rate)]
    if windowing.clips:
        summary.append(_describe_clips(recordings, windowing.window))
        recordings = _fitted(contents, recordings, windowing, all_are_clips=True)
    remedy = "Give a shorter --window" + (", or none to take each clip whole" if contents.is_sound else "")
    cut = _cut(contents, recordings, windowing, notes, remedy)
    data = _dataset(recordings, cut, windowing)
    if normal_steps:
        data, learned = replace(data, normal=normal_steps.stated), [normal_steps.summary]
    elif recordings.targets:
        names = schema.targets if schema else recordings.targets.names
        data, learned = replace(data, targets=names), describe_targets(contents.name, names, cut.y)
    else:
        _check_classes(contents.name, recordings, cut, windowing, is_fixed=schema is not None)
        learned = [labelling.describe_classes(cut.counts)]
    if not windowing.clips:
        summary.append(f"{len(cut.starts):,} windows of {windowing.window:,} steps, one every {windowing.hop:,}")
    groups, origin = _groups(contents, recordings, cut)
    summary += [*([describe_groups(origin)] if origin else []), *learned]
    summary += [f"note: {note}" for note in cut.notes]
    return replace(data, summary=tuple(summary), groups=groups, placement=contents.placement)


def read_for_model(path: PathLike, schema: Schema, normal: Sequence[Label] = (), **options: Any) -> Dataset:
    """`read_samples` for a schema that has a windowing. The `options` are fields of `Request`."""
    windowing = schema.windowing
    assert windowing is not None
    goal = Goal.of(schema, normal=normal)
    contents = open_recordings(path, Request(window=windowing.window, goal=goal, schema=schema, **options))
    _settle_rate(contents, None, schema)
    recordings, notes = unbroken(contents)
    if windowing.clips:
        recordings = _fitted(contents, recordings, windowing, all_are_clips=False)
    cut = _cut(contents, recordings, windowing, notes, "Give longer recordings, or train with a shorter --window")
    return replace(_dataset(recordings, cut, windowing), summary=tuple(cut.notes))


def _asked_windowing(
    path: PathLike,
    window: int | None,
    hop: int | None,
    rate: float | None,
    schema: Schema | None,
    text: TextOptions | None,
) -> Windowing | None:
    """None if the clips are to settle the window. Values that cannot be are refused before any data is read."""
    if schema and (fixed := schema.windowing):
        for name, given, own in ("window", window, fixed.window), ("hop", hop, fixed.hop), ("rate", rate, fixed.rate):
            if given not in (None, own):
                has = "none" if own is None else f"{own:g}"
                raise InputError(f"--{name} is {given:g}, but the fixed schema has {has}. Leave out --{name}.")
        return fixed
    if window is not None:
        return Windowing(window, window if hop is None else hop, rate)
    Windowing(1, 1 if hop is None else hop, rate)  # It checks the hop and the rate.
    if not holds_clips(path, text):
        raise InputError(f"{path} is neither sound nor a .ts file, so it needs a window. Give its steps with --window.")
    return None


def _settle_rate(contents: Contents, given: float | None, schema: Schema | None) -> float | None:
    found = find_rate(contents)
    if found and schema and schema.windowing and (own := schema.windowing.rate):
        found.check(contents.name, own, "the model takes", "Resample it to the model's rate")
    if found and given:
        found.check(contents.name, given, "--rate is", "Leave out --rate, which does not resample")
    return given or (found.hertz if found else None)


def _normal_steps(contents: Contents, recordings: Recordings, goal: Goal) -> tuple[Recordings, NormalRows]:
    """The recordings without the steps that are not labelled as normal, if there are labels."""
    if recordings.labels is None:
        return recordings, NormalRows.of({}, goal, contents.name, "steps")
    counts = labelling.count_labels(*recordings.labels)
    labelled = {text: count for text, count in counts.items() if count and text not in labelling.NO_LABEL}
    normal = NormalRows.of(labelled, goal, contents.name, "steps")
    kept = replace(recordings, labels=None).cut(np.empty(0, dtype=np.int64), ~normal.mask(*recordings.labels))
    contents.recordings = kept  # The others were not skipped for being short.
    return kept, normal


def _of_one_type(steps: Table) -> Table:
    """A table's whole numbers in the narrowest type that holds them all, since channels share a converter."""
    if isinstance(steps, np.ndarray) or any((steps[key] % 1).any() for key in steps if steps[key].dtype.kind != "i"):
        return steps
    return steps.astype(smallest_dtype(int(steps.min().min()), int(steps.max().max())))


def _check_are_clips(name: str, recordings: Recordings, n_recordings: int) -> None:
    if n_recordings == 1 and not recordings.labels:
        raise InputError(f"{name} has only one recording to learn from. Cut it into windows with --window.")
    if recordings.labels and 1 < n_recordings <= len(classes_of(recordings.labels)):
        raise InputError(
            f"{name} has only one recording for each class, of up to {recordings.lengths.max():,} steps. Cut them "
            "into windows with --window, or put the clips of each class in a subfolder."
        )


def _fitted(contents: Contents, recordings: Recordings, windowing: Windowing, *, all_are_clips: bool) -> Recordings:
    check_size(len(recordings) * windowing.window * recordings.steps.shape[1] * 2, contents.name)
    return fit_clips(recordings, windowing.window, is_sound=contents.is_sound, all_are_clips=all_are_clips)


def _cut(contents: Contents, recordings: Recordings, windowing: Windowing, cuts: list[str], remedy: str) -> Cut:
    """The windows, with all the notes on the data. Where `cuts` have left none, they are part of the error."""
    try:
        cut = cut_windows(contents, recordings, windowing, remedy)
    except InputError as error:
        causes = [f" It was {note.removeprefix(f'{contents.name}: ')}." for note in cuts]
        if any("clock" in note.removeprefix(contents.name) for note in cuts):
            causes.append(" If the steps are even in truth, and only stamped in bursts, delete that column.")
        if contents.group_origin and len(contents.recordings) > 1:
            causes.append(f" A recording ends where {contents.group_origin} changes.")
        raise InputError(f"{error}{''.join(causes)}") from None
    return cut._replace(notes=[*contents.notes, *cuts, *cut.notes])


def _check_classes(name: str, recordings: Recordings, cut: Cut, windowing: Windowing, *, is_fixed: bool) -> None:
    assert recordings.labels is not None
    if lost := sorted(classes_of(recordings.labels) - cut.counts.keys()):
        fault = f"{name} has no whole window of {windowing.window:,} steps for the class {labelling.some(lost)}"
        if len(cut.counts) < 2:
            raise InputError(f"{fault}. Give a shorter --window, or longer recordings.")
        cut.notes.append(f"{fault}, so the model cannot give it. A shorter --window may keep it")
    if not is_fixed:
        labelling.check_classes(cut.counts, f"{name}: the label")


def _groups(contents: Contents, recordings: Recordings, cut: Cut) -> tuple[Array | None, str | None]:
    """Each window's group, and where the groups come from."""
    stretches = recordings.stretch_of(cut.starts)
    if recordings.groups is not None:
        return recordings.groups[stretches], contents.group_origin
    if len(np.unique(names := recordings.names[stretches])) > 1:
        groups, origin = names, "the recordings"
    elif np.bincount(stretches).max() <= LARGEST_STRETCH * len(stretches):
        groups, origin = stretches, "the stretches between cuts"
    else:
        return None, None
    are_classes = bool(cut.counts) and len(set(zip(groups.tolist(), cut.y.tolist(), strict=True))) == len(cut.counts)
    return (None, None) if are_classes or len(np.unique(groups)) == len(groups) else (groups, origin)


def _dataset(recordings: Recordings, cut: Cut, windowing: Windowing) -> Dataset:
    starts = cut.starts
    ids = (
        *((name, cells[starts]) for name, cells in recordings.ids),
        ("recording", recordings.names[recordings.stretch_of(starts)]),
        ("start", recordings.start_in_recording(starts)),
    )
    windows = Windows(recordings.steps, starts, windowing.window)
    return Dataset(windows, cut.y, ids=ids, recordings=recordings, windowing=windowing)


def _describe_signal(n_recordings: int, n_steps: int, n_channels: int, rate: float | None) -> str:
    recordings = "1 recording" if n_recordings == 1 else f"{n_recordings:,} recordings"
    channels = "1 channel" if n_channels == 1 else f"{n_channels:,} channels"
    return f"{recordings}: {n_steps:,} steps of {channels}" + (f" at {rate:g} Hz" if rate else ", rate unknown")


def _describe_clips(recordings: Recordings, window: int) -> str:
    lengths = recordings.lengths
    line = f"each clip is one window of {window:,} steps"
    if (lengths != window).any():
        line += f": {(lengths < window).sum():,} padded, {(lengths > window).sum():,} cut to their loudest part"
    return line
