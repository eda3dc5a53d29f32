"""Which of a logger's columns are the channels and the label: as the user chose, or as a model has them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ramnet import limits
from ramnet.data import labels as labelling
from ramnet.data.anomalies import note_on_last_column
from ramnet.data.columns import Column, Numeric
from ramnet.data.dataset import Placement
from ramnet.data.label_guess import check_label, label_columns
from ramnet.data.numbers import factorize
from ramnet.data.selection import Selection
from ramnet.data.sheet import Block, Sheet
from ramnet.data.sheet_reader import SheetReader
from ramnet.data.signals.channels import SignalLeaks, find_clock, is_group
from ramnet.data.signals.request import Request
from ramnet.data.survey import Survey
from ramnet.data.targets import sheet_targets
from ramnet.errors import InputError
from ramnet.network import Schema
from ramnet.network.labels import loose
from ramnet.stages.output import Task


class ColumnRoles(NamedTuple):
    """Which of a sheet's columns are the channels, the label or the targets, and known to be groups."""

    columns: dict[str | int, Column | None]
    labels: tuple[int, ...]
    groups: list[int]
    placement: Placement | None = None
    summary: Sequence[str] = ()

    @property
    def channels(self) -> list[int]:
        return [column.position for column in self.columns.values() if column]


def chosen_layout(sheet: Sheet, request: Request, group: int | None) -> ColumnRoles:
    dropped, kept, only = (
        {labelling.chosen_column(sheet, each) for each in given}
        for given in (request.drop, request.keep, request.wanted_columns(sheet.names))
    )
    no_channels = dropped if group is None else dropped | {group}
    task, others = request.goal.task, set(range(sheet.width)) - only if only else set()
    labels = label_columns(sheet, request.label, request.goal, no_channels, kept | only)
    if both := only.intersection(labels):
        raise InputError(f"{sheet.name}: column {sheet.title(min(both))} is the label. Leave it out of --columns.")
    dropped = dropped | (others - {group})
    candidates = sorted(set(range(sheet.width)) - dropped - {group, *labels})
    if len(candidates) > 2 * limits.MAX_CHANNELS:
        limits.check_window(1, len(candidates))
    labelled = replace(sheet, blocks=lambda: _labelled_blocks(sheet, labels, task)) if labels else sheet
    survey = Survey(labelled, labels, candidates, request.progress, task)
    check_label(sheet, survey, request.goal, is_given=request.label is not None, is_kept=not kept.isdisjoint(labels))
    selection = Selection(sheet, survey, kept | only, dropped - {*labels}, group, SignalLeaks)
    for column in selection.columns.values():
        if not isinstance(column, Numeric):
            raise InputError(
                f"{sheet.name}: column {sheet.title(column.position)} holds text, but a channel takes numbers. "
                "Leave it out of --keep and --columns."
            )
    # Rows with no label were not surveyed, so the types that the survey found may not hold their values.
    columns: dict[str | int, Column | None] = {key: Numeric(each.position) for key, each in selection.columns.items()}
    unsure = {column.position for column in selection.columns.values()} - kept - only
    summary = selection.summary()[1:] + note_on_last_column(sheet, survey, unsure)
    return ColumnRoles(columns, labels, selection.group_columns, selection.placement(labels), summary)


def _labelled_blocks(sheet: Sheet, labels: Sequence[int], task: Task) -> Iterator[Block]:
    """The blocks without the rows that have no label, such as those between two activities."""
    n_rows = n_labelled = 0
    for block in sheet.blocks():
        if task == "regression":
            rows = np.flatnonzero(np.isfinite(sheet_targets(sheet, block, labels, may_miss=True)).all(axis=1))
        else:
            distinct, codes = factorize(block.columns[labels[0]])
            rows = np.flatnonzero(np.array([text not in labelling.NO_LABEL for text in distinct])[codes])
        n_rows, n_labelled = n_rows + len(block), n_labelled + len(rows)
        if len(rows):
            yield block if len(rows) == len(block) else block.take(rows)
    if n_rows and not n_labelled:
        raise InputError(f"{labelling.label_title(sheet, labels[0])} is empty. Fill it in, or give another --label.")


def fixed_layout(sheet: Sheet, request: Request, schema: Schema) -> ColumnRoles:
    schema = replace(schema, normal=request.goal.normal)
    if sheet.header and not schema.named and (layout := _layout_by_order(sheet, request, schema)):
        return layout
    reader = SheetReader(sheet, schema, request.label, need_labels=request.need_labels)
    by_name = {loose(name): position for position, name in enumerate(sheet.header or [])}
    named = [loose(each) for each in schema.label_columns if isinstance(each, str)]
    labels = reader.labels or tuple(by_name[name] for name in named if name in by_name)
    others = [position for position in range(sheet.width) if position not in labels]
    groups = [by_name.get(loose(each)) if isinstance(each, str) else others[each] for each in schema.groups]
    return ColumnRoles(reader.columns, labels, [position for position in groups if position is not None])


def _layout_by_order(sheet: Sheet, request: Request, schema: Schema) -> ColumnRoles | None:
    """For a model of arrays or sound: the columns that are left beside named clocks, groups and the label."""
    block = next(iter(sheet.blocks()), None)
    if block is None or schema.label is not None:
        return None
    aside = {at for at, cells in enumerate(block.columns) if is_group(sheet, at, cells)}
    aside |= {at for at, cells in enumerate(block.columns) if (c := find_clock(sheet, at, cells)) and c.is_time}
    aside |= set() if request.group is None else {labelling.chosen_column(sheet, request.group)}
    left = [position for position in range(sheet.width) if position not in aside]
    if not aside or len(left) < schema.n_columns:
        return None

    def blocks() -> list[Block]:
        return [Block([block.columns[position] for position in left], block.lines)]

    narrowed = replace(sheet, header=[sheet.names[position] for position in left], width=len(left), blocks=blocks)
    given = () if sheet.apart else labelling.given_columns(sheet, request.label, schema.task)
    choice = ",".join(sheet.names[position] for position in given) or None
    reader = SheetReader(narrowed, schema, choice, need_labels=request.need_labels)
    columns = {key: each and replace(each, position=left[each.position]) for key, each in reader.columns.items()}
    return ColumnRoles(columns, tuple(left[position] for position in reader.labels), [])
