"""Which columns of a logger's table are no channels: clocks, groups, copies of the label, and text."""

import re
from collections.abc import Sequence

import pyarrow as pa

from ramnet.data.leaks import CLOCK, COPY, GROUP, Leaks, names_a_source
from ramnet.data.numbers import parse
from ramnet.data.runs import LEAST_ROWS
from ramnet.data.sheet import Sheet
from ramnet.data.signals.clock import JUDGED_ROWS, Clock
from ramnet.data.survey import ColumnSurvey

TEXT = "text"
_CLASS_NUMBER = re.compile(r"(?i)(label|class|target|activity|gesture|fault|state)[ _.-]*(id|name)")


class SignalLeaks(Leaks):
    """`Leaks` for rows that are time steps, where a measurement too may rise steadily or come in runs."""

    def _judge(self, columns: Sequence[ColumnSurvey], group: int | None) -> None:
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
        return [each.position for each in columns if find_clock(self._sheet, each.position, self._cells(each))]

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
    return bool(words.any() or not (name.lower() == "sensor" or (values % 1).any()))
