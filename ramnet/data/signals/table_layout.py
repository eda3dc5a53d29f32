"""Which of a logger's columns are the channels and the label: as the user chose, or as a model has them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ramnet import limits
from ramnet.data import labels as labelling
from ramnet.data.columns import Column, Numeric
from ramnet.data.dataset import Placement
from ramnet.data.label_guess import check_label
from ramnet.data.numbers import factorize
from ramnet.data.selection import Selection
from ramnet.data.sheet import Block, Sheet
from ramnet.data.sheet_reader import SheetReader
from ramnet.data.signals.channels import SignalLeaks, find_clock, is_group
from ramnet.data.signals.request import Request
from ramnet.data.survey import Survey
from ramnet.errors import InputError
from ramnet.network import Schema
from ramnet.network.labels import loose


class Layout(NamedTuple):
    """Which of a sheet's columns are the channels, the label, and known to be groups."""

    columns: dict[str | int, Column | None]
    label: int | None
    groups: list[int]
    placement: Placement | None = None
    summary: Sequence[str] = ()

    @property
    def channels(self) -> list[int]:
        return [column.position for column in self.columns.values() if column]


def chosen_layout(sheet: Sheet, request: Request, group: int | None) -> Layout:
    dropped, kept, only = (
        {labelling.chosen_column(sheet, each) for each in given}
        for given in (request.drop, request.keep, request.wanted_columns(sheet.names))
    )
    no_channels = dropped if group is None else dropped | {group}
    label = labelling.label_column(sheet, request.label, no_channels)
    if label in only:
        raise InputError(f"{sheet.name}: column {sheet.title(label)} is the label. Leave it out of --columns.")
    if only:
        dropped = dropped | (set(range(sheet.width)) - only - {group})
    candidates = sorted(set(range(sheet.width)) - dropped - {group, label})
    if len(candidates) > 2 * limits.MAX_CHANNELS:
        limits.check_window(1, len(candidates))
    labelled = replace(sheet, blocks=lambda: _labelled_blocks(sheet, label))
    survey = Survey(labelled, label, candidates, request.progress)
    check_label(sheet, survey, is_given=request.label is not None, is_kept=label in kept)
    selection = Selection(sheet, survey, kept | only, dropped - {label}, group, SignalLeaks)
    for column in selection.columns.values():
        if not isinstance(column, Numeric):
            raise InputError(
                f"{sheet.name}: column {sheet.title(column.position)} holds text, but a channel takes numbers. "
                "Leave it out of --keep and --columns."
            )
    # Rows with no label were not surveyed, so the types that the survey found may not hold their values.
    columns: dict[str | int, Column | None] = {key: Numeric(each.position) for key, each in selection.columns.items()}
    placement = selection.placement(label, sheet.labels_apart)
    return Layout(columns, label, selection.group_columns, placement, selection.summary()[1:])


def _labelled_blocks(sheet: Sheet, label: int) -> Iterator[Block]:
    """The blocks without the rows that have no label, such as those between two activities."""
    n_rows = n_labelled = 0
    for block in sheet.blocks():
        distinct, codes = factorize(block.columns[label])
        rows = np.flatnonzero(np.array([text not in labelling.NO_LABEL for text in distinct])[codes])
        n_rows, n_labelled = n_rows + len(block), n_labelled + len(rows)
        if len(rows):
            yield block if len(rows) == len(block) else block.take(rows)
    if n_rows and not n_labelled:
        raise InputError(f"{labelling.label_title(sheet, label)} is empty. Fill it in, or give another --label.")


def fixed_layout(sheet: Sheet, request: Request, schema: Schema) -> Layout:
    choice = None if sheet.labels_apart else request.label
    if sheet.header and not schema.named and (layout := _layout_by_order(sheet, request, schema)):
        return layout
    reader = SheetReader(sheet, schema, choice, sheet.labels_apart, need_labels=request.need_labels)
    by_name = {loose(name): position for position, name in enumerate(sheet.header or [])}
    label = reader.label
    if label is None and isinstance(schema.label, str):
        label = by_name.get(loose(schema.label))
    others = [position for position in range(sheet.width) if position != label]
    groups = [by_name.get(loose(each)) if isinstance(each, str) else others[each] for each in schema.groups]
    return Layout(reader.columns, label, [position for position in groups if position is not None])


def _layout_by_order(sheet: Sheet, request: Request, schema: Schema) -> Layout | None:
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
    choice = (
        None
        if sheet.labels_apart or request.label is None
        else sheet.names[labelling.chosen_column(sheet, request.label)]
    )
    reader = SheetReader(narrowed, schema, choice, sheet.labels_apart, need_labels=request.need_labels)
    columns = {key: each and replace(each, position=left[each.position]) for key, each in reader.columns.items()}
    return Layout(columns, None if reader.label is None else left[reader.label], [])
