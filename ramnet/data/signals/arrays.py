"""Joining the recordings of one array file, or of a folder of them, and choosing their channels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ramnet import limits
from ramnet.data import labels as labelling
from ramnet.data.dataset import Placement
from ramnet.data.formats.arrays import as_labels
from ramnet.data.formats.folders import FILE_LABEL, are_parts, class_of, names_mark_anomalies
from ramnet.data.groups import ARRAY
from ramnet.data.leaks import CLOCK
from ramnet.data.numbers import as_texts, factorize
from ramnet.data.sheet import Matrix, Sheet, label_cells
from ramnet.data.signals.clock import Clock
from ramnet.data.signals.recordings import Recordings, StepLabels, StepTargets, bounds_of
from ramnet.data.signals.request import ArrayFile, Contents, Request
from ramnet.data.signals.shapes import FEW_CHANNELS, as_recordings
from ramnet.data.targets import check_target_count, matrix_targets
from ramnet.errors import InputError
from ramnet.network import Array, Schema
from ramnet.network.columns import Table


class _Part(NamedTuple):
    """One file's recordings, with a label for each step if it has labels."""

    file: ArrayFile
    recordings: Recordings

    @property
    def n_channels(self) -> int:
        return int(self.recordings.steps.shape[1])

    def in_order_of(self, other: ArrayFile) -> Recordings:
        """The recordings, with named channels in the order that the `other` file has them in."""
        if self.file.channels is None or other.channels in (None, self.file.channels):
            return self.recordings
        order = [self.file.channels.index(name) for name in other.channels or ()]
        return replace(self.recordings, steps=self.recordings.steps[:, order])


def read_arrays(path: Path, files: Sequence[tuple[Path, ArrayFile]], request: Request) -> Contents:
    """`files` have their paths within the folder `path`, or are the one file `path`."""
    _check_options(path, request)
    task, in_folder = request.goal.task, path.is_dir()
    names_are_labels = in_folder and (
        task != "anomaly"
        or request.label == FILE_LABEL
        or names_mark_anomalies([within for within, _ in files], request.goal)
    )
    parts = [_part(file, within, request, in_folder=in_folder, by_name=names_are_labels) for within, file in files]
    _check_alike(parts)
    first, recordings = parts[0].file, _join([part.in_order_of(parts[0].file) for part in parts])
    if request.need_labels and task != "anomaly" and not (recordings.labels or recordings.targets):
        remedy = "Put it in a folder named after its label, and give the folder above that, or use --labels FILE"
        raise InputError(f"{path} holds no labels. {remedy if first.is_sound else 'Give them with --labels FILE'}.")
    contents = Contents(
        name=str(path),
        recordings=recordings,
        missing=np.empty(0),
        rate=next((part.file.rate for part in parts if part.file.rate), None),
        is_sound=all(part.file.is_sound for part in parts),
        group_origin=None if recordings.groups is None else ARRAY,
        summary=[f"{path}: {len(files):,} files"] if path.is_dir() else [f"{path}: {recordings.steps.dtype} values"],
    )
    if path.is_dir() and request.label is None and recordings.labels and are_parts(recordings.labels.distinct):
        raise InputError(
            f"{path} holds the parts {labelling.some(recordings.labels.distinct)}, not classes. Give the "
            f"folder of one part, or --label {FILE_LABEL} if they are the classes."
        )
    if clipped := [within for within, file in files if file.n_clipped]:
        contents.notes.append(
            f"{path}: {len(clipped):,} of {len(files):,} recordings clipped at full scale "
            f"({labelling.some(clipped, 4, 80)}). They are used as they are; record with less gain if you can"
        )
    _choose_channels(contents, first.channels, request)
    return contents


def _check_options(path: Path, request: Request) -> None:
    if request.ids or request.line_numbers:
        raise InputError(f"{path} is no table, so --id and --line-numbers have nothing to copy. Leave them out.")
    if request.group not in (None, "groups"):
        raise InputError(
            f"{path} is no table, so --group has no column to name. Save an array named groups beside X and y; "
            "without one, whole recordings are held back."
        )
    if request.label not in (None, "y", FILE_LABEL):
        raise InputError(
            f"{path} is no table, so --label has no column to name. Save the labels as y, or use --labels."
        )


def _part(file: ArrayFile, within: Path, request: Request, *, in_folder: bool, by_name: bool) -> _Part:
    is_regression = request.goal.task == "regression"
    y = None if file.y is None else (_flat_targets if is_regression else _flat)(file.name, file.y, file.X)
    if isinstance(file.X, list):
        if not file.X:
            raise InputError(f"{file.name} has no recordings. Give a file with a line for each.")
        steps, lengths = np.concatenate(file.X), np.array([len(each) for each in file.X])
    else:
        codes = None
        if y is not None and len(y) == len(np.atleast_1d(file.X)):
            codes = factorize(next(iter(label_cells(y).values())))[1]
        X = as_recordings(file.name, file.X, codes, request)
        steps, lengths = X.reshape(-1, X.shape[2]), np.full(len(X), X.shape[1])
    if len(lengths) == 1:
        names = np.array([within.as_posix()], dtype=object)
    else:
        names = np.arange(len(lengths))
        names = np.array([f"{within.as_posix()}/{index}" for index in names], dtype=object) if in_folder else names
    recordings = Recordings(steps, bounds_of(lengths), names, np.zeros(len(lengths), dtype=np.int64))
    if by_name and (y is None or request.label == FILE_LABEL):
        y = pa.array([class_of(within)] * len(lengths))
    if y is not None and request.need_labels and is_regression:
        targets, values = matrix_targets(Matrix(file.name, steps, y), may_miss=True)
        check_target_count(file.name, len(targets), request.schema.targets if request.schema else targets)
        codes = _each_step(file.name, "targets", np.arange(len(y), dtype=np.min_scalar_type(len(y))), lengths)
        recordings = replace(recordings, targets=StepTargets(targets, values, codes))
    elif y is not None and request.need_labels:
        distinct, codes = factorize(labelling.one_label(file.name, y))
        codes = codes.astype(np.min_scalar_type(len(distinct)))
        recordings = replace(recordings, labels=StepLabels(distinct, _each_step(file.name, "labels", codes, lengths)))
    if file.groups is not None:
        recordings = _grouped(
            recordings, file.name, labelling.one_label(file.name, _flat(file.name, file.groups, file.X))
        )
    return _Part(file, recordings)


def _flat(name: str, values: Array | pa.Array, X: Array | list[Array]) -> pa.Array:
    """Labels or groups in one row. An array of (recordings, steps) has one for each step."""
    if isinstance(values, pa.Array):
        return values
    for_each_step = isinstance(X, np.ndarray) and values.shape == X.shape[:2]
    return as_labels(name, values.ravel() if for_each_step or not values.ndim else values)


def _flat_targets(name: str, values: Array | pa.Array, X: Array | list[Array]) -> pa.Array:
    """A row of targets for each recording or each step. Beside (steps, channels), a few columns are targets."""
    if isinstance(values, np.ndarray) and values.ndim == 3:
        return as_labels(name, values.reshape(-1, values.shape[2]))
    if isinstance(values, np.ndarray) and np.ndim(X[0]) == values.ndim - 1 == 1 and values.shape[1] <= FEW_CHANNELS:
        return as_labels(name, values)
    return _flat(name, values, X)


def _each_step(name: str, what: str, codes: Array, lengths: Array) -> Array:
    if len(codes) == len(lengths):
        return np.repeat(codes, lengths)
    if len(codes) != lengths.sum():
        raise InputError(
            f"{name} has {len(lengths):,} recordings with {lengths.sum():,} steps in all, but {len(codes):,} {what}. "
            "Give one for each recording, or one for each step, with the signal as (recordings, steps, channels)."
        )
    return codes


def _grouped(recordings: Recordings, name: str, groups: pa.Array) -> Recordings:
    if len(groups) == len(recordings):
        return replace(recordings, groups=as_texts(groups))
    distinct, codes = factorize(groups)
    codes = _each_step(name, "groups", codes, recordings.lengths)
    cut = recordings.cut(np.flatnonzero(np.diff(codes)) + 1, np.zeros(len(codes), dtype=bool))
    return replace(cut, groups=np.array(distinct, dtype=object)[codes[cut.bounds[:-1]]])


def _check_alike(parts: Sequence[_Part]) -> None:
    """Refuse a folder of mixed rates or channels, and name a file of the rarer kind."""
    rates = Counter(part.file.rate for part in parts if part.file.rate)
    if len(rates) > 1:
        (usual, count), (odd, _) = rates.most_common(2)
        raise InputError(
            f"{next(part.file.name for part in parts if part.file.rate == odd)} has a sampling rate of {odd:g} Hz, "
            f"but {count:,} of the {len(parts):,} files have {usual:g} Hz. Resample them all to one rate."
        )
    kinds = [(part.n_channels, frozenset(part.file.channels or ())) for part in parts]
    usual_kind = Counter(kinds).most_common(1)[0][0]
    model = parts[kinds.index(usual_kind)]
    for part, kind in zip(parts, kinds, strict=True):
        if kind != usual_kind:
            shared = [name for name in model.file.channels or () if name in (part.file.channels or ())]
            remedy = f"Choose channels that all have, as in --columns {shared[0]}" if shared else ""
            raise InputError(
                f"{part.file.name} has {_channels(part.n_channels, part.file.channels)}, but {model.file.name} has "
                f"{_channels(model.n_channels, model.file.channels)}. {remedy or 'Give them all the same channels'}."
            )


def _channels(count: int, names: Sequence[str] | None) -> str:
    return f"{count:,} {'channel' if count == 1 else 'channels'}" + (f" ({labelling.some(names)})" if names else "")


def _join(parts: Sequence[Recordings]) -> Recordings:
    if len(parts) == 1:
        return parts[0]
    groups = [part.groups for part in parts if part.groups is not None]
    labelled = [part.labels for part in parts if part.labels]
    labels = None
    if labelled:
        if len(labelled) < len(parts):
            lacking = next(part for part in parts if not part.labels)
            raise InputError(f"{lacking.names[0]} has no labels, but other files have. Label all of them, or none.")
        index = {text: code for code, text in enumerate({text: 0 for each in labelled for text in each.distinct})}
        dtype = np.min_scalar_type(len(index))
        codes = [np.array([index[text] for text in each.distinct], dtype=dtype)[each.codes] for each in labelled]
        labels = StepLabels(list(index), np.concatenate(codes))
    return Recordings(
        np.concatenate([part.steps for part in parts]),
        bounds_of(np.concatenate([part.lengths for part in parts])),
        np.concatenate([part.names for part in parts]),
        np.concatenate([part.firsts for part in parts]),
        groups=np.concatenate(groups) if len(groups) == len(parts) else None,
        labels=labels,
        targets=_join_targets([part.targets for part in parts if part.targets]),
    )


def _join_targets(parts: Sequence[StepTargets]) -> StepTargets | None:
    if not parts:
        return None
    if len({len(part.names) for part in parts}) > 1:
        raise InputError("the files differ in their number of targets. Give them all the same targets.")
    firsts = bounds_of([len(part.values) for part in parts])
    dtype = np.min_scalar_type(firsts[-1])
    codes = [(first + part.codes).astype(dtype) for first, part in zip(firsts, parts, strict=False)]
    return StepTargets(parts[0].names, np.vstack([part.values for part in parts]), np.concatenate(codes))


def _choose_channels(contents: Contents, names: Sequence[str] | None, request: Request) -> None:
    """Leave out clocks and the channels that the user or the model does not want, and find the missing steps."""
    steps, schema = contents.recordings.steps, request.schema
    width = steps.shape[1]
    if not schema and not request.columns:
        limits.check_window(1, width - len(request.drop))
    sheet = Sheet(contents.name, list(names) if names else None, width, list, 0)
    used = _model_channels(sheet, schema) if schema else _wanted_channels(sheet, request)
    kept = {labelling.chosen_column(sheet, each) for each in request.keep}
    suspects = [] if width == 1 or contents.is_sound else [at for at in range(width) if at not in kept]
    if schema or request.columns:
        suspects = [at for at in suspects if at not in used]
    clocks = {
        at: clock
        for at in suspects
        if (clock := Clock.of_numbers(names[at] if names else "", sheet.title(at), steps[:, at]))
    }
    if not (used := [at for at in used if at not in clocks]):
        raise InputError(f"{contents.name} has no channel left to learn from. Use --keep, or drop fewer.")
    if clocks:
        left_out = ", ".join(f"column {sheet.title(at)} ({CLOCK})" for at in clocks)
        contents.summary.append(f"left out: {left_out}; --keep COL keeps one")
    channels = steps if used == list(range(width)) else steps[:, used]
    contents.clocks = list(clocks.values())
    contents.missing = ~np.isfinite(channels).all(axis=1) if steps.dtype.kind == "f" else np.zeros(len(steps), bool)
    if schema:
        table = _as_model_takes(channels, schema)
    else:
        table = _frame(channels, [names[at] for at in used]) if names else channels
        contents.placement = Placement(names is not None, tuple(used), width, None)
    contents.recordings = replace(contents.recordings, steps=table)


def _wanted_channels(sheet: Sheet, request: Request) -> list[int]:
    wanted = request.wanted_columns(sheet.names)
    if not sheet.header and not all(map(str.isdecimal, wanted)) and len(wanted) == 1:
        wanted = []  # It named the variable that holds the whole signal.
    only, dropped = ({labelling.chosen_column(sheet, each) for each in given} for given in (wanted, request.drop))
    return sorted((only or set(range(sheet.width))) - dropped)


def _model_channels(sheet: Sheet, schema: Schema) -> list[int]:
    if schema.named and sheet.header:
        return [labelling.chosen_column(sheet, rule.name) for rule in schema.inputs]
    if sheet.width == schema.n_columns:
        return list(schema.positions)
    if sheet.width != len(schema.inputs):
        raise InputError(
            f"{sheet.name} has {_channels(sheet.width, sheet.header)}, but the model takes {len(schema.inputs):,}. "
            "Give it the channels that the model was trained on, with an array as (steps, channels)."
        )
    return list(range(sheet.width))


def _as_model_takes(channels: Array, schema: Schema) -> Array:
    """With a column of zeros for each that the training data had beside the channels."""
    if schema.is_whole_table:
        return channels
    table = np.zeros((len(channels), schema.n_columns), dtype=channels.dtype)
    table[:, schema.positions] = channels
    return table


def _frame(channels: Array, names: Sequence[str]) -> Table:
    import pandas as pd

    return pd.DataFrame(channels, columns=names)
