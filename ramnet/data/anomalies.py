"""Labels in data that a detector of anomalies learns from: whether there are any, and which rows they call normal."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ramnet.data import column_names as names
from ramnet.data.goal import Goal
from ramnet.data.labels import LABEL_NAMES, NO_LABEL, default_column, some
from ramnet.data.sheet import Sheet
from ramnet.data.survey import FEW, ColumnSurvey, Survey
from ramnet.errors import InputError
from ramnet.network import Array
from ramnet.network.labels import Label, in_order, loose
from ramnet.network.normal import are_conventional, as_flag, normal_labels, says_normal, stated_among, stated_labels
from ramnet.progress import silent

EVERY_LABEL = "all"
"""What --normal takes to mean that no label marks an anomaly."""


@dataclass(frozen=True)
class NormalRows:
    """The `labels` whose rows are learned, those that the model must remember as `stated`, and a line for the user."""

    labels: frozenset[str]
    stated: tuple[Label, ...]
    summary: str

    @classmethod
    def of(cls, counts: Mapping[str, int], goal: Goal, name: str, unit: str = "rows") -> Self:
        """From the rows that each label has. There may be no labels."""
        if not counts and goal.needs_labels and goal.normal != (EVERY_LABEL,):
            raise InputError(
                f"--normal is {some(goal.normal)}, but no such label was found in {name}. Check its spelling, and "
                "give the labels with --label or --labels. If the data has none, leave out --normal."
            )
        if not counts:
            return cls(
                frozenset(), () if goal.needs_labels else goal.normal, f"no labels: all {unit} are taken as normal"
            )
        normal = _choose(counts, goal, name)
        # Labels that speak for themselves are not kept, since later data may have others that do.
        is_plain = not goal.normal and are_conventional(counts) and set(normal_labels(counts)) == set(normal)
        remembered = () if goal.needs_labels else goal.normal
        n_kept = sum(counts[label] for label in normal)
        summary = f"normal: {some(in_order(normal))} ({n_kept:,} {unit})"
        if others := [label for label in in_order(counts) if label not in normal]:
            summary += f"; not learned: {some(others)} ({sum(counts.values()) - n_kept:,} {unit})"
        return cls(frozenset(normal), () if is_plain else in_order({*normal, *remembered}), summary)

    def mask(self, distinct: list[str], codes: Array) -> Array:
        return np.asarray(np.array([text in self.labels for text in distinct], dtype=bool)[codes])


def _choose(counts: Mapping[str, int], goal: Goal, name: str) -> list[str]:
    listed = some([f"{label} ({counts[str(label)]:,})" for label in in_order(counts)])
    if goal.normal:
        if goal.normal == (EVERY_LABEL,) and not stated_among(counts, goal.normal):
            return list(counts)
        stated = stated_labels(counts, goal.normal) if goal.needs_labels else []
        if lacking := some([each for each in stated if not stated_among(counts, [each])]):
            raise InputError(f"{name} has no label {lacking}; its labels are {listed}. Give one of those to --normal.")
        if found := stated_among(counts, goal.normal):
            return list(map(str, found))
    elif len(counts) == 1 and not are_conventional(counts):
        return list(counts)
    normal = list(map(str, normal_labels(counts, goal.normal))) if are_conventional(counts) else []
    # A column such as `passed` has 1 for normal, so 0 is trusted only if most rows have it.
    is_flag = None not in map(as_flag, counts)
    if not normal or (is_flag and 2 * sum(counts[label] for label in normal) <= sum(counts.values())):
        raise InputError(
            f"{name} has the labels {listed}, but --task anomaly learns from normal samples alone. Say which label "
            f"is normal with --normal LABEL, or give --normal {EVERY_LABEL} if they all are."
        )
    return normal


def find_label(sheet: Sheet, no_labels: Collection[int], goal: Goal) -> int | None:
    """The column that plainly holds labels, if any does. One that only may is refused, so that the user says."""
    left = [position for position in range(sheet.width) if position not in no_labels]
    if len(left) < 2:
        return None
    if any(loose(sheet.names[at]) == "label" for at in left):
        return default_column(sheet, no_labels)
    columns = Survey(sheet, (), left, silent).columns
    if found := [each.position for each in columns if _is_label(sheet, each, goal)]:
        named = [at for at in found if loose(sheet.names[at]) in LABEL_NAMES]
        return (named or found)[-1]
    for column in reversed(columns):
        if _may_be_label(sheet, column, columns):
            raise InputError(
                f"{sheet.name}: column {sheet.title(column.position)} may be a label, which must not become an "
                f"input. If it is, give --label {column.position + 1} --normal LABEL; if it is an input, "
                f"--keep {column.position + 1}; or leave it out with --drop {column.position + 1}."
            )
    return None


def _values(column: ColumnSurvey) -> set[str]:
    """The distinct cells of a column that has few enough for labels."""
    few = not column.too_many_values and len(column.texts) <= (FEW if column.whole else 0)
    return column.texts.keys() - NO_LABEL if few else set()


def _is_label(sheet: Sheet, column: ColumnSurvey, goal: Goal) -> bool:
    values, name = _values(column), sheet.names[column.position]
    if not values:
        return False
    if loose(name) in LABEL_NAMES or names.ANOMALY.fullmatch(name):
        return True
    has_stated = bool(stated_among(values, goal.normal))
    if has_stated and (column.n_words > 0 or column.position == sheet.width - 1):
        return True
    return None not in map(says_normal, values)


def _may_be_label(sheet: Sheet, column: ColumnSurvey, columns: list[ColumnSurvey]) -> bool:
    values, name = _values(column), sheet.names[column.position]
    if loose(name) in LABEL_NAMES:
        return True
    if len(values) < 2:
        return False
    said = set(map(says_normal, values))
    if {True, False} <= said:
        return True
    if column is not columns[-1]:
        return False
    if sheet.header:
        return True in said or names.suggests_outcome(name)
    is_like_others = any(0 < len(_values(other)) <= len(values) or other.n_words for other in columns[:-1])
    return True in said or (not is_like_others and (column.n_words > 0 or len(values) == 2))


def note_on_last_column(sheet: Sheet, survey: Survey, inputs: Collection[int]) -> list[str]:
    """A line for the summary, if an input stands where a label usually does, and has as few values."""
    if survey.label_columns:
        return []
    last = survey.columns[-1]
    values = _values(last)
    if last.position not in inputs or not (len(values) == 2 or (values and last.n_words)):
        return []
    return [f"note: the last column, {sheet.title(last.position)}, is an input. If it is a label, give --label last"]


def check_last_of_array(name: str, X: Array) -> None:
    """Refuse an array whose last column, and no other, holds just two values."""
    if X.shape[1] > 1 and len(np.unique(X[:, -1])) == 2 and all(len(np.unique(each)) > 2 for each in X.T[:-1]):
        raise InputError(
            f"{name}: the last column has only two values, so it may be a label, which must not become an input. "
            "If it is, give --label last; if it is an input, --keep last."
        )
