"""Which columns of a logger's table are no channels: clocks, groups, copies of the label, and text."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ramnet.data.leaks import CLOCK, COPY, GROUP, Leaks, names_a_source
from ramnet.data.numbers import factorize, parse
from ramnet.data.runs import LEAST_ROWS, run_lengths
from ramnet.data.sheet import LINES_PER_FILE, Sheet
from ramnet.data.signals.clock import JUDGED_ROWS, Clock
from ramnet.data.survey import FEW, ColumnSurvey
from ramnet.network import Array

TEXT = "text"
_CLASS_NUMBER = re.compile(r"(?i)(label|class|target|activity|gesture|fault|state)[ _.-]*(id|name)")


class SignalLeaks(Leaks):
    """`Leaks` for rows that are time steps, where a measurement too may rise steadily or come in runs."""

    def _judge(self, columns: Sequence[ColumnSurvey], group: int | None) -> None:
        self._chosen = [] if group is None else [group]
        for reason, find in (
            (GROUP, self._named_groups), (COPY, self._copies), (CLOCK, self._clocks), (GROUP, self._unnamed_groups),
            (TEXT, self._texts),
        ):  # fmt: skip
            self.reasons |= dict.fromkeys(find([each for each in columns if each.position not in self.reasons]), reason)

    def _cells(self, column: ColumnSurvey) -> pa.Array:
        return self._survey.excerpt.columns[column.position]

    def _named_groups(self, columns: Sequence[ColumnSurvey]) -> list[int]:
        return [each.position for each in columns if is_group(self._sheet, each.position, self._cells(each))]

    def _clocks(self, columns: Sequence[ColumnSurvey]) -> list[int]:
        excerpt = self._survey.excerpt
        groups = [*self._chosen, *(position for position, why in self.reasons.items() if why == GROUP)]
        if (order := in_turn(excerpt.lines, [excerpt.columns[position] for position in groups])) is not None:
            excerpt = excerpt.take(order)
        return [c.position for c in columns if find_clock(self._sheet, c.position, excerpt.columns[c.position])]

    def _unnamed_groups(self, columns: Sequence[ColumnSurvey]) -> list[int]:
        # Recordings are numbered from 0 or 1. A channel that climbs in stairs seldom starts there.
        numbered = [each for each in columns if each.is_text or (each.lowest in (0, 1) and each.highest < 1000)]
        return [each.position for each in numbered if self._looks_like_recordings(each)]

    def _texts(self, columns: Sequence[ColumnSurvey]) -> list[int]:
        return [each.position for each in columns if each.is_text]


def find_clock(sheet: Sheet, position: int, cells: pa.Array) -> Clock | None:
    name = sheet.header[position] if sheet.header else ""
    return Clock.of_cells(name, sheet.title(position), cells, sheet.notation)


def is_group(sheet: Sheet, position: int, cells: pa.Array) -> bool:
    """Whether the column's name says who or what was recorded, and it has few enough values for that."""
    name, cells = sheet.names[position], cells[:JUDGED_ROWS]
    is_named = names_a_source(sheet, position) and not _CLASS_NUMBER.fullmatch(name)
    if not is_named or len(cells.unique()) > len(cells) / LEAST_ROWS:
        return False
    values, _, words = parse(cells, sheet.notation)
    if words.any():
        return True
    codes = factorize(cells)[1].astype(np.int64)
    has_few_changes = codes.max() < FEW or np.median(run_lengths(codes)) >= LEAST_ROWS
    numbers = values.astype(np.float64)
    return bool(has_few_changes and name.lower() != "sensor" and (numbers == np.floor(numbers)).all())


def recording_codes(lines: Array, groups: Sequence[pa.Array]) -> Array:
    """A number for each row that is the same where the file and all the groups are."""
    codes = lines // LINES_PER_FILE
    for cells in groups:
        distinct, group = factorize(cells)
        codes = factorize(pa.array(codes * len(distinct) + group))[1].astype(np.int64)
    return codes


def in_turn(lines: Array, groups: Sequence[pa.Array]) -> Array | None:
    """If several devices share the table row by row, the order that puts each one's rows together."""
    codes = recording_codes(lines, groups)
    lengths = run_lengths(codes)
    take_turns = np.median(lengths) < LEAST_ROWS and len(lengths) > 2 * (codes.max() + 1)
    return np.argsort(codes, kind="stable") if take_turns else None
