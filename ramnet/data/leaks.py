"""Columns that give the label away in training and are useless afterwards: clocks, groups and copies of the label."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ramnet.data import column_names as names
from ramnet.data.clocks import ClockTest
from ramnet.data.columns import BLANKS, MARKERS
from ramnet.data.labels import LABEL_NAMES
from ramnet.data.numbers import factorize, parse
from ramnet.data.runs import LEAST_ROWS, are_independent, are_numbered, are_recordings, comes_in_runs, run_lengths
from ramnet.data.sheet import Sheet
from ramnet.data.survey import FEW, ColumnSurvey, Survey, text_codes
from ramnet.data.target_copies import is_copy
from ramnet.network import Array

CLOCK, GROUP, COPY = "a clock or counter", "a group", "a copy of the label"
MOST_COPIES = 4
"""More columns than this that match the label are patterns without noise, such as the pixels of a font."""
PROBED_ROWS = 500
MOST_GROUPINGS = 3
"""A clock is looked for within the groups of at most this many columns."""


class Leaks:
    """Judges the `columns` of a surveyed sheet. `reasons` says, by position, why some should not be inputs.

    `notes` are doubts about those that stay. `group` is the position of the column that the user named as the groups.
    """

    def __init__(self, sheet: Sheet, survey: Survey, columns: Sequence[ColumnSurvey], group: int | None = None) -> None:
        self._sheet, self._survey, self._strata = sheet, survey, survey.strata(survey.excerpt)
        # Along a sweep, a target rises with the input that causes it. That is no run of one class.
        self._classes = np.zeros_like(self._strata) if survey.targets else self._strata
        self.notes: dict[int, str] = {}
        self.reasons: dict[int, str] = {}
        self._judge(columns, group)

    def _judge(self, columns: Sequence[ColumnSurvey], group: int | None) -> None:
        sheet, survey = self._sheet, self._survey
        self.reasons |= {each.position: GROUP for each in columns if is_named_group(sheet, survey, each)}
        groupings = [*self.reasons] if group is None else [group, *self.reasons]
        # Each device on a shared link may have a clock of its own.
        groupings += [
            each.position for each in columns if not each.too_many_values and names_a_source(sheet, each.position)
        ]
        recordings = [text_codes(survey.excerpt, at) for at in list(dict.fromkeys(groupings))[:MOST_GROUPINGS]]
        self._clock_test = ClockTest(self._classes, recordings)
        for reason, find in (COPY, self._copies), (CLOCK, self._clocks), (GROUP, self._unnamed_groups):
            self.reasons |= dict.fromkeys(find([each for each in columns if each.position not in self.reasons]), reason)

    def _name(self, position: int) -> str:
        return self._sheet.header[position] if self._sheet.header else ""

    def _clocks(self, columns: Sequence[ColumnSurvey]) -> list[int]:
        found = [each.position for each in columns if self._is_clock(each)]
        coordinates = [at for at in found if names.COORDINATE.fullmatch(self._name(at))]
        is_grid = len(coordinates) > 1 and len(found) == len(coordinates)
        # Where the labels come in runs, a steady column gives them away whatever it is called.
        is_harmless = not self._clock_test.labels_in_runs
        sweeps = [at for at in found if is_grid or (is_harmless and names.suggests_quantity(self._name(at)))]
        for position in sweeps:
            self.notes[position] = "changes as steadily as a clock. If it only tells the time, use --drop"
        return [position for position in found if position not in sweeps]

    def _is_clock(self, column: ColumnSurvey) -> bool:
        cells = self._survey.excerpt.columns[column.position]
        if column.is_text:  # Repeated time stamps in a spelling of the logger's own, such as T+0012.
            texts, codes = factorize(cells)
            never_recur = FEW < len(texts) == len(lengths := run_lengths(codes)) and np.median(lengths) < LEAST_ROWS
            return bool(never_recur and self._clock_test.labels_in_runs and are_numbered(texts))
        named = names.suggests_time(self._name(column.position)) or column.is_unix_time
        is_quantity = not named and names.suggests_quantity(self._name(column.position))
        numbers = parse(cells, self._sheet.notation).as_floats()
        return self._clock_test.passes(numbers, named=named, only_steady=is_quantity)

    def _unnamed_groups(self, columns: Sequence[ColumnSurvey]) -> list[int]:
        found = []
        for column in filter(self._looks_like_recordings, columns):
            if self._is_factor(column, columns):
                continue
            texts, codes = factorize(self._survey.excerpt.columns[column.position])
            # A setting that the file is sorted by is worth keeping if it bears on the label.
            numbered = are_numbered(texts) if column.is_text else are_independent(codes, self._strata)
            if numbered or self._clock_test.labels_in_runs:
                found.append(column.position)
            else:
                self.notes[column.position] = "comes in runs. If it names a subject or a recording, use --group"
        return found

    def _looks_like_recordings(self, column: ColumnSurvey) -> bool:
        name, excerpt = self._name(column.position), self._survey.excerpt
        if not (column.is_text or column.whole) or names.suggests_quantity(name) or names.COORDINATE.fullmatch(name):
            return False
        starts_with_runs = len(excerpt.columns[column.position][:20].unique()) <= 10  # A quick test that most fail.
        return starts_with_runs and are_recordings(text_codes(excerpt, column.position), self._classes)

    def _is_factor(self, column: ColumnSurvey, columns: Sequence[ColumnSurvey]) -> bool:
        """Whether the other columns repeat themselves from run to run, as in a table of all combinations."""
        combinations = np.zeros(len(self._classes), dtype=np.int64)
        for other in columns:
            if other is not column and not (other.is_text and other.is_names(by_header=False)):
                codes = text_codes(self._survey.excerpt, other.position)
                combinations = np.unique(combinations * (codes.max() + 1) + codes, return_inverse=True)[1]
                if combinations.max() >= len(combinations) / 2:
                    return False
        return True

    def _copies(self, columns: Sequence[ColumnSurvey]) -> list[int]:
        """The label under other names, split into finer classes, or as a column of 0 and 1 for each class."""
        if self._survey.label is None:
            return self._target_copies(columns) if self._survey.targets else []
        classes = self._survey.strata(self._survey.sample)
        sizes = np.bincount(classes)
        # The bits of information in the labels: with few, one column among many may match them by chance.
        beyond_chance = -(sizes * np.log2(sizes / len(classes))).sum() > 10 + np.log2(self._sheet.width)
        named, copies, indicators = [], [], {}
        for column in columns:
            position = column.position
            if (table := self._contingency(column, classes)) is None:
                continue
            if self._name(position).lower() in LABEL_NAMES and _gives_class(table):
                named.append(position)
            elif not beyond_chance or table.sum() < 3 * len(table):
                continue
            elif self._is_copy(column, table):
                copies.append(position)
            elif _gives_class(table):
                self.notes[position] = "alone gives every row's label. If it is not known beforehand, use --drop"
            elif len(table) == 2 and ((table > 0).sum(axis=0) == 1).all():
                indicators[position] = np.flatnonzero(table[(table > 0).sum(axis=1).argmin()])
        marked = sorted(int(each[0]) for each in indicators.values() if len(each) == 1)
        if marked == list(range(len(sizes))):
            named += [position for position, each in indicators.items() if len(each) == 1]
        return named + (copies if len(copies) <= MOST_COPIES else [])

    def _target_copies(self, columns: Sequence[ColumnSurvey]) -> list[int]:
        survey, copies = self._survey, []
        targets = list(zip(map(self._name, survey.label_columns), survey.target_values(survey.sample).T, strict=True))
        for position in [column.position for column in columns if not column.is_text]:
            numbers = parse(survey.sample.columns[position], self._sheet.notation).as_floats()
            verdicts = {is_copy(self._name(position), numbers, *target) for target in targets}
            if True in verdicts:
                copies.append(position)
            elif None in verdicts:
                self.notes[position] = "alone gives every row's target. If it is not known beforehand, use --drop"
        return copies

    def _contingency(self, column: ColumnSurvey, classes: Array) -> Array | None:
        """(values, classes) counts of rows, with missing cells in the first row if there are any."""
        n_classes, cells = int(classes.max()) + 1, self._survey.sample.columns[column.position]
        if column.too_many_values and (column.is_text or len(cells[:2000].unique()) > 2 * n_classes):
            return None
        if not _may_be_copy(cells[:PROBED_ROWS], classes[:PROBED_ROWS]):
            return None
        if column.is_text:
            texts, codes = factorize(cells)
            missing = np.array([text in BLANKS | MARKERS for text in texts])[codes]
        else:
            values, missing, _ = parse(cells, self._sheet.notation)
            codes = np.unique(values, return_inverse=True)[1]
        codes = np.where(missing, 0, codes.astype(np.int64) + 1)
        if codes.max() > max(2 * n_classes, 10 * FEW):
            return None
        table = np.bincount(codes * n_classes + classes, minlength=(codes.max() + 1) * n_classes).reshape(-1, n_classes)
        if np.count_nonzero(table[0]) > 1 and missing.mean() < 0.5:  # Missing in several classes: not a value.
            table[0] = 0
        return np.asarray(table[table.any(axis=1)])

    def _is_copy(self, column: ColumnSurvey, table: Array) -> bool:
        if not _gives_class(table):
            return False
        n_divided = ((table > 0).sum(axis=0) > 1).sum()
        if n_divided == 0:
            return True
        if len(table) > FEW:
            return False
        # Kinds of fault divide one class and leave "normal" whole, but so does a count that is 0 when all is well.
        return (column.is_text and n_divided == 1) or names.suggests_label(self._name(column.position))


def is_named_group(sheet: Sheet, survey: Survey, column: ColumnSurvey) -> bool:
    """Whether the name says who or what was recorded, and the values bear that out."""
    if not names_a_source(sheet, column.position) or not (column.whole or column.n_words):
        return False
    texts, codes = factorize(survey.excerpt.columns[column.position])
    if comes_in_runs(codes.astype(np.int64)):
        return True
    # Shuffling the rows does not make a person's number an input. A `subject` may also be one taught at school.
    repeated = 1 < len(texts) <= len(codes) / 2
    return bool(names.SUBJECT.fullmatch(sheet.names[column.position])) and repeated and are_numbered(texts)


def names_a_source(sheet: Sheet, position: int) -> bool:
    return any(each.fullmatch(sheet.names[position]) for each in (names.SUBJECT, names.RECORDING, names.ID, names.FILE))


def _may_be_copy(cells: pa.Array, classes: Array) -> bool:
    """A quick test that most columns fail: at most two values, a missing one and an indicator's 0, span classes."""
    codes = cells.dictionary_encode(null_encoding="encode").indices.to_numpy()
    last_class = np.zeros(len(cells), dtype=np.int64)
    last_class[codes] = classes
    return len(np.unique(codes[last_class[codes] != classes])) <= 2


def _gives_class(table: Array) -> bool:
    """Whether each value occurs in one class only, and every class has some."""
    return bool(((table > 0).sum(axis=1) == 1).all() and table.any(axis=0).all())
