"""Choosing the label column and checking it, above all one that was taken for the label only because it is the last."""

from collections.abc import Collection

import numpy as np

from ramnet.data import column_names as names
from ramnet.data import labels as labelling
from ramnet.data.anomalies import find_label
from ramnet.data.clocks import ClockTest
from ramnet.data.embedded import check_no_embedded_numbers
from ramnet.data.goal import Goal
from ramnet.data.leaks import CLOCK, GROUP, is_named_group
from ramnet.data.numbers import parse
from ramnet.data.runs import are_recordings, comes_in_runs
from ramnet.data.selection import why_useless
from ramnet.data.sheet import Sheet
from ramnet.data.survey import FEW, ColumnSurvey, Survey, text_codes
from ramnet.errors import InputError
from ramnet.network.labels import loose


def label_columns(
    sheet: Sheet, choice: str | None, goal: Goal, no_inputs: Collection[int], kept: Collection[int]
) -> tuple[int, ...]:
    """The positions of a training sheet's label or targets. Data for anomalies may have none."""
    if given := labelling.given_columns(sheet, choice, goal.task):
        return given
    if goal.task != "classification":
        no_inputs = {*no_inputs, *(at for at, name in enumerate(sheet.names) if names.REMARKS.fullmatch(name))}
    if goal.task == "anomaly":
        found = find_label(sheet, {*no_inputs, *kept}, goal)
        return () if found is None else (found,)
    named = labelling.named_column(sheet, "target") if goal.task == "regression" else None
    return (labelling.default_column(sheet, no_inputs) if named is None or named in no_inputs else named,)


def check_label(sheet: Sheet, survey: Survey, goal: Goal, *, is_given: bool, is_kept: bool) -> None:
    """Refuse a surveyed label that does not look like classes. The user may have given the column, or kept it."""
    label = survey.label
    if survey.targets and not is_given and not sheet.apart:
        _check_target_guess(sheet, survey, survey.targets[0])
    if label is not None and survey.task == "anomaly" and not goal.normal:
        labelling.check_zero_is_normal(sheet, label, survey.classes)
    if label is None or survey.task == "anomaly":
        return
    if not sheet.labels_apart and not is_kept:
        check_no_embedded_numbers(sheet, survey.sample, label, is_label=True)
    if not sheet.labels_apart and not is_given and loose(sheet.names[label]) not in labelling.LABEL_NAMES:
        labelling.check_not_continuous(survey.classes, labelling.label_title(sheet, label))
        _check_guess(sheet, survey)
    labelling.check_classes(survey.classes, labelling.label_title(sheet, label))


def _check_target_guess(sheet: Sheet, survey: Survey, column: ColumnSurvey) -> None:
    """Ask for `--label` if the last column numbers the rows, tells the time or names a subject."""
    name = sheet.names[column.position]
    if loose(name) in labelling.LABEL_NAMES:
        return
    why = why_useless(sheet, survey, column) or (GROUP if is_named_group(sheet, survey, column) else None)
    if not why and (names.suggests_time(name) or column.is_unix_time):
        values = survey.target_values(survey.excerpt)[:, 0]
        why = CLOCK if ClockTest(np.zeros(len(values), dtype=np.int64)).passes(values, named=True) else None
    if why:
        raise InputError(
            f"{sheet.name}: the last column, {sheet.title(column.position)}, looks like {why} and not like the "
            "target. Say which column is the target with --label."
        )


def _check_guess(sheet: Sheet, survey: Survey) -> None:
    """Ask for `--label` if the last column would be left out as an input, or has about a class for each row."""
    assert survey.label is not None
    rivals = [column for column in survey.columns if _may_be_classes(column, survey.n_rows)]
    likeliest = max(rivals, key=lambda column: (column.n_words > 0, column.position), default=None)
    if why := _doubt(sheet, survey, survey.label, likeliest):
        example = f", such as --label {sheet.title(likeliest.position)}" if likeliest else ""
        raise InputError(
            f"{sheet.name}: the last column, {sheet.title(survey.label)}, looks like {why} and not like the label. "
            f"Say which column is the label with --label{example}. If there is none, give --task anomaly."
        )


def _may_be_classes(column: ColumnSurvey, n_rows: int) -> bool:
    return not column.too_many_values and column.whole and 2 <= len(column.texts) <= min(FEW, n_rows / 2)


def _doubt(sheet: Sheet, survey: Survey, position: int, rival: ColumnSurvey | None) -> str | None:
    name, n_classes = sheet.names[position], len(survey.classes)
    column = ColumnSurvey(sheet, position)
    column.add(survey.sample)
    if names.REMARKS.fullmatch(name) and column.n_words:
        return "remarks"
    if column.is_dates:
        return "dates"
    if not column.n_words and (why := why_useless(sheet, survey, column)):
        return why
    if n_classes > 2 and 2 * n_classes > survey.n_rows and survey.n_rows > 3:
        return "a name or number for each row"
    if column.n_words and (names.ID.fullmatch(name) or names.FILE.fullmatch(name)) and column.is_names(by_header=True):
        return "names"
    # In a file that is sorted by class, the classes come in runs as groups do, and rise as a slow counter does.
    named_as_time = names.suggests_time(name)
    if names.suggests_label(name) or not (rival or named_as_time):
        return None
    if rival and (is_named_group(sheet, survey, column) or _holds_runs_of(survey, position, rival.position)):
        return GROUP
    values, _, words = parse(survey.excerpt.columns[position], sheet.notation)
    one_class = np.zeros(len(values), dtype=np.int64)
    is_clock = not words.any() and ClockTest(one_class).passes(values.astype(np.float64), named=named_as_time)
    return CLOCK if is_clock else None


def _holds_runs_of(survey: Survey, position: int, other: int) -> bool:
    """Whether the column would be recordings if the `other` were the label, and that changes within them."""
    codes, classes = (text_codes(survey.excerpt, at) for at in (position, other))
    changes_within = np.diff(classes)[np.diff(codes) == 0].any()
    return bool(changes_within) and comes_in_runs(classes) and are_recordings(codes, classes)
