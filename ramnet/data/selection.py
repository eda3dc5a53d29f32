"""Which of a training sheet's columns become inputs."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from ramnet.data import column_names as names
from ramnet.data.columns import Column, Numeric
from ramnet.data.dataset import Placement
from ramnet.data.embedded import check_no_embedded_numbers
from ramnet.data.labels import LABEL_NAMES, some
from ramnet.data.leaks import CLOCK, COPY, GROUP, Leaks
from ramnet.data.numbers import parse
from ramnet.data.sheet import Sheet
from ramnet.data.survey import ColumnSurvey, Survey
from ramnet.errors import InputError

ROW_NUMBERS = "row numbers"
_ROUND_START = re.compile(r"0|1|10+[01]")
_DATE_RANGES = (25_569, 73_050), (3e8, 4e9), (3e11, 4e12)
"""Dates near ours as numbers: a spreadsheet's days, and Unix seconds and milliseconds."""


class Selection:
    """The surveyed columns that are worth learning from, and the `kept` ones whatever they look like.

    `group` is the position of the column that the user named as the groups; it is not among the surveyed ones.
    `group_columns` are those that were found to be groups.
    """

    def __init__(
        self,
        sheet: Sheet,
        survey: Survey,
        kept: Collection[int],
        dropped: Collection[int],
        group: int | None = None,
        leaks: type[Leaks] | None = Leaks,
    ) -> None:
        self._sheet, self._survey, self._leaks = sheet, survey, leaks
        self._notes: dict[int, str] = {}
        self.group_columns: list[int] = []
        useless = self._judge([column for column in survey.columns if column.position not in kept], group)
        reasons = useless | dict.fromkeys(dropped, "dropped")
        self._left_out = some([f"column {sheet.title(at)} ({why})" for at, why in sorted(reasons.items())], 20, 100)
        if useless:
            self._left_out += "; --keep COL keeps one"
        self._inputs = [column for column in survey.columns if column.position not in useless]
        if not self._inputs:
            cause = (
                f"Left out: {self._left_out}" if reasons else "Separate columns by commas, semicolons, tabs or spaces"
            )
            beside = " beside its label" if survey.label_columns else ""
            raise InputError(f"{sheet.name} has nothing to learn from{beside}. {cause}.")
        keys = [sheet.names[column.position] if sheet.header else index for index, column in enumerate(self._inputs)]
        self._check_names_differ(keys)
        self.columns: dict[str | int, Column] = dict(zip(keys, (each.column() for each in self._inputs), strict=True))

    def placement(self, labels: Sequence[int]) -> Placement:
        sheet = self._sheet
        keys = () if sheet.apart else tuple(sheet.names[at] if sheet.header else at for at in labels)
        return Placement(
            named=sheet.header is not None,
            positions=tuple(place_beside(labels, column.position) for column in self._inputs),
            n_columns=sheet.width - len(labels),
            label=keys if len(keys) > 1 else next(iter(keys), None),
        )

    def summary(self) -> list[str]:
        kinds: Counter[str] = Counter()
        n_missing = 0
        for surveyed, column in zip(self._inputs, self.columns.values(), strict=True):
            if isinstance(column, Numeric):
                kinds["real" if column.dtype == np.float64 else "integer"] += 1
                n_missing += surveyed.n_missing
            else:
                kinds["category"] += 1
                n_missing += sum(surveyed.texts[text] for text in column.missing)
        listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
        lines = [f"{kinds.total():,} {'input' if kinds.total() == 1 else 'inputs'}: {listed}"]
        if n_missing:
            lines[0] += f"; missing values: {n_missing:,}"
        if self._left_out:
            lines.append(f"left out: {self._left_out}")
        return lines + [f"note: column {self._sheet.title(at)} {note}" for at, note in sorted(self._notes.items())[:5]]

    def _judge(self, columns: list[ColumnSurvey], group: int | None) -> dict[int, str]:
        """Why nothing should be learned from some of the columns, by position."""
        sheet, survey = self._sheet, self._survey
        useless = {}
        for column in columns:
            if column.position in survey.repeats:
                useless[column.position] = f"a repeat of column {survey.repeats[column.position] + 1}"
            elif why := why_useless(sheet, survey, column):
                useless[column.position] = why
        if self._leaks:  # A library of patterns has no label to give away.
            # Names and days may be groups. The rows of one second are not: those of the next are just like them.
            left = [c for c in columns if useless.get(c.position) in (None, "names", "dates") and not c.has_times]
            leaks = self._leaks(sheet, survey, left, group)
            self._notes = {at: note for at, note in leaks.notes.items() if at not in useless | leaks.reasons}
            self.group_columns = [at for at, why in leaks.reasons.items() if why == GROUP]
            useless = leaks.reasons | useless
        if len(useless) == len(survey.columns):
            # A sweep from 1 upwards, or a switch that sets the class, may be all that there is to learn from.
            for position in [at for at, why in useless.items() if _only_by_values(sheet.names[at], why)]:
                self._notes[position] = f"looks like {useless.pop(position)}, but there is nothing else to learn from"
            self.group_columns = [position for position in self.group_columns if position in useless]
        return useless

    def _check_names_differ(self, keys: list[str | int]) -> None:
        name, count = Counter(keys).most_common(1)[0]
        if count > 1:
            places = [column.position + 1 for column, key in zip(self._inputs, keys, strict=True) if key == name]
            raise InputError(
                f"{self._sheet.name}: column {name!r} appears {count} times, at positions {some(places)}, with "
                f"different values. Leave one out by its position, as in --drop {places[-1]}, or rename it."
            )


def place_beside(labels: Sequence[int], position: int) -> int:
    """A column's position among those that are no labels."""
    return position - sum(at < position for at in labels)


def _only_by_values(name: str, why: str) -> bool:
    """Whether a column was left out for how its values behave, with nothing in its name to bear that out."""
    telling = names.suggests_time(name) or names.SUBJECT.fullmatch(name) or name.lower() in LABEL_NAMES
    return why in (ROW_NUMBERS, CLOCK, COPY, GROUP) and not telling


def why_useless(sheet: Sheet, survey: Survey, column: ColumnSurvey) -> str | None:
    """Why nothing can be learned from the column, whatever the labels are, if that is so."""
    if column.position in sheet.categories:
        return None
    name = sheet.names[column.position]
    if names.REMARKS.fullmatch(name) and column.n_words:
        return "remarks"
    if not column.has_only_numbers:  # Otherwise the fault is their notation, which `is_text` reports.
        check_no_embedded_numbers(sheet, survey.sample, column.position)
    if column.is_text:
        by_header = bool(names.ID.fullmatch(name) or names.FILE.fullmatch(name))
        return "dates" if column.is_dates else "names" if column.is_names(by_header) else None
    if not column.n_numbers:
        return "empty"
    if names.DATE.fullmatch(name) and any(low <= column.lowest <= column.highest <= high for low, high in _DATE_RANGES):
        return "dates"
    return ROW_NUMBERS if column.whole and not column.n_missing and _numbers_rows(sheet, survey, column) else None


def _numbers_rows(sheet: Sheet, survey: Survey, column: ColumnSurvey) -> bool:
    """Being sorted or all different is not enough: the name or the values must say more."""
    header, n_rows = sheet.header, survey.n_rows
    name, is_first = header[column.position] if header else "", column in survey.columns[:1]
    round_start = _ROUND_START.fullmatch(f"{column.lowest}")
    if column.counts_up and n_rows >= 10 and (round_start or (is_first and not name)):
        return not names.VARIABLE.fullmatch(name)
    if names.ID.fullmatch(name) or (header and is_first and not name):
        return n_rows > 2 and _distinct_share(sheet, survey, column) > 0.9
    # It may be a shuffled part of a numbered table, if there are too many rows to be all different by chance.
    dense = 0 <= column.lowest <= 20 and column.highest <= min(5 * n_rows, n_rows**2 / 30)
    suspect = names.COUNT.fullmatch(name) if header else is_first
    return bool(suspect) and dense and _distinct_share(sheet, survey, column) == 1


def _distinct_share(sheet: Sheet, survey: Survey, column: ColumnSurvey) -> float:
    values = parse(survey.sample.columns[column.position], sheet.notation).values
    return len(set(values.tolist())) / len(values)
