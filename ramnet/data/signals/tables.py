"""Recordings in a table, or in a folder of tables: each row is a time step."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ramnet.data import column_names as names
from ramnet.data import labels as labelling
from ramnet.data.columns import frame, join_frames
from ramnet.data.groups import check_complete, check_group
from ramnet.data.numbers import as_texts, factorize
from ramnet.data.runs import run_lengths
from ramnet.data.selection import place_beside
from ramnet.data.sheet import LINES_PER_FILE, Block, Sheet
from ramnet.data.signals.channels import find_clock, in_turn, is_group, recording_codes
from ramnet.data.signals.recordings import Recordings, StepLabels, StepTargets, bounds_of
from ramnet.data.signals.request import Contents, Request
from ramnet.data.signals.table_layout import ColumnRoles, chosen_layout, fixed_layout
from ramnet.data.source import check_size
from ramnet.data.targets import sheet_targets, target_names
from ramnet.network import Array
from ramnet.network.columns import Table


def read_table(sheet: Sheet, request: Request) -> Contents:
    check_size(sheet.size, sheet.name)
    chosen = None if request.group is None else labelling.chosen_column(sheet, request.group)
    layout = fixed_layout(sheet, request, request.schema) if request.schema else chosen_layout(sheet, request, chosen)
    check_group(sheet, chosen, layout.labels, is_input=chosen in layout.channels)
    spare = [at for at in range(sheet.width) if at not in layout.channels and at not in layout.labels]
    copied = [labelling.chosen_column(sheet, each) for each in request.ids]
    labels = layout.labels if request.need_labels else ()
    label = labels[0] if labels and request.goal.task != "regression" else None
    steps, cells, lines = _read(sheet, layout, {*spare, *copied, *labels}, request)
    group_columns = [at for at in spare if at == chosen or at in layout.groups or is_group(sheet, at, cells[at])]
    if chosen is not None:
        check_complete(sheet, chosen, cells[chosen], lines)
    order = in_turn(lines, [cells[at] for at in group_columns])
    if order is not None:
        steps, lines, cells = steps.iloc[order], lines[order], {at: each.take(order) for at, each in cells.items()}
    recordings = _recordings(sheet, steps, lines, {at: cells[at] for at in group_columns})
    ids = [("line", lines % LINES_PER_FILE)] if request.line_numbers else []
    held = chosen if chosen is not None else _group_to_hold_back(sheet, {at: cells[at] for at in group_columns})
    recordings = replace(
        recordings,
        groups=None if held is None else as_texts(cells[held].take(recordings.bounds[:-1])),
        labels=None if label is None else StepLabels(*factorize(cells[label])),
        targets=_targets(sheet, labels, cells, lines) if labels and label is None else None,
        ids=(*ids, *((sheet.names[at], as_texts(cells[at])) for at in copied)),
    )
    clocks = [clock for at in spare if at not in group_columns and (clock := find_clock(sheet, at, cells[at]))]
    rows = f"{sheet.name}: {len(lines):,} rows"
    notes = ["no header", *sheet.notes] if sheet.header is None else sheet.notes
    summary = [f"{rows} ({', '.join(notes)})" if notes else rows, *layout.summary]
    if label is not None and not sheet.labels_apart:
        summary.append(f"label in column {sheet.title(label)}")
    return Contents(
        name=sheet.name,
        recordings=recordings,
        missing=~np.logical_and.reduce([np.isfinite(steps[key].to_numpy(np.float64)) for key in steps]),
        clocks=clocks,
        breaks={} if order is not None else _skipped_between(sheet, lines, has_clock=bool(clocks)),
        group_origin=None if held is None else f"column {sheet.title(held)}",
        placement=layout.placement and replace(layout.placement, groups=_keys(sheet, group_columns, layout.labels)),
        summary=summary,
        notes=sheet.describe_skipped(),
    )


def _targets(sheet: Sheet, positions: Sequence[int], cells: dict[int, pa.Array], lines: Array) -> StepTargets:
    block = Block([cells.get(position) for position in range(sheet.width)], lines)
    values = sheet_targets(sheet, block, positions, may_miss=True)
    return StepTargets(target_names(sheet, positions), values, np.arange(len(values)))


def _keys(sheet: Sheet, positions: Sequence[int], labels: Sequence[int]) -> tuple[str | int, ...]:
    """The columns as a schema lists them."""
    return tuple(sheet.names[at] if sheet.header else place_beside(labels, at) for at in positions)


def _read(
    sheet: Sheet, layout: ColumnRoles, others: set[int], request: Request
) -> tuple[Table, dict[int, pa.Array], Array]:
    """The channels, the cells of the `others` by position, and each row's line."""
    frames, lines, n_rows = [], [], 0
    cells: dict[int, list[pa.Array]] = {position: [] for position in others}
    for block in sheet.blocks():
        frames.append(frame(sheet, block, layout.columns))
        lines.append(block.lines)
        for position, parts in cells.items():
            parts.append(block.columns[position])
        request.progress(f"reading {(n_rows := n_rows + len(block)):,} steps", 0, None)
    if not n_rows:
        raise sheet.no_rows()
    return join_frames(frames), {at: pa.concat_arrays(parts) for at, parts in cells.items()}, np.concatenate(lines)


def _recordings(sheet: Sheet, steps: Table, lines: Array, groups: dict[int, pa.Array]) -> Recordings:
    """A stretch for each run of rows with one file and group. A group that comes back counts its steps on."""
    lengths = run_lengths(recording_codes(lines, list(groups.values())))
    bounds = bounds_of(lengths)
    parts = [as_texts(cells.take(bounds[:-1])) for cells in groups.values()]
    if sheet.files:
        parts.insert(0, np.array(sheet.files, dtype=object)[lines[bounds[:-1]] // LINES_PER_FILE])
    titles = ["/".join(each) for each in zip(*parts, strict=True)] or [Path(sheet.name).name]
    firsts, counts = [], defaultdict[str, int](int)
    for title, length in zip(titles, lengths.tolist(), strict=True):
        firsts.append(counts[title])
        counts[title] += length
    return Recordings(steps, bounds, np.array(titles, dtype=object), np.array(firsts))


def _group_to_hold_back(sheet: Sheet, groups: dict[int, pa.Array]) -> int | None:
    """People, or else the largest groups. A column with one value is the last choice, and none in a folder."""
    counts = {position: len(cells.unique()) for position, cells in groups.items()}
    several = [position for position, count in counts.items() if count > 1]
    if not several and (len(groups) != 1 or sheet.files):
        return None
    return min(several or groups, key=lambda at: (not names.SUBJECT.fullmatch(sheet.names[at]), counts[at]))


def _skipped_between(sheet: Sheet, lines: Array, *, has_clock: bool) -> dict[str, Array]:
    """The steps that follow an empty row or a repeat of the header. A clock tells better whether time was lost."""
    skipped, breaks = sheet.skipped.by_reason(), {}
    for reason, words in ("empty", "empty row"), ("the header again", "repeated header"):
        if reason in skipped and not has_clock:
            steps = np.unique(np.searchsorted(lines, skipped[reason]))
            if len(steps) < 0.9 * (len(lines) - 1):  # Otherwise the file is double-spaced.
                breaks[words] = steps[steps < len(lines)]
    return breaks
