"""Finding each row's group: its subject, machine or recording, which validation holds back whole."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from ramnet.data import column_names as names
from ramnet.data.labels import NO_LABEL
from ramnet.data.numbers import as_texts, factorize
from ramnet.data.sheet import Block, Matrix, Sheet
from ramnet.data.survey import Survey
from ramnet.errors import InputError
from ramnet.network import Array


class Groups(NamedTuple):
    """Where the groups come from, in words, and how to `read` those of a block."""

    origin: str
    read: Callable[[Block], Array]

    @classmethod
    def find(
        cls, data: Sheet | Matrix, sheet: Sheet, survey: Survey, chosen: int | None, found: Sequence[int]
    ) -> Self | None:
        """The column that was `chosen`, else the best of those `found`, else an archive's array or a folder's files."""
        if chosen is not None:
            return cls(f"column {sheet.title(chosen)}", lambda block: _complete(sheet, block, chosen))
        if found:
            best = min(found, key=lambda position: _rank(sheet, survey, position))
            return cls(f"column {sheet.title(best)}", lambda block: as_texts(block.columns[best]))
        if isinstance(data, Matrix) and data.groups is not None:
            groups = as_texts(data.groups)
            return cls(ARRAY, lambda block: groups[block.lines - 1])
        if len(sheet.files) > max(len(survey.classes) if sheet.labels_apart else 1, 1):
            return cls("the files", lambda block: np.array(sheet.files, dtype=object)[sheet.file_indices(block)])
        return None


ARRAY = "the array 'groups'"


def describe_groups(origin: str) -> str:
    return f"groups from {origin}: never an input, and held back whole"


def _complete(sheet: Sheet, block: Block, position: int) -> Array:
    check_complete(sheet, position, block.columns[position], block.lines)
    return as_texts(block.columns[position])


def check_complete(sheet: Sheet, position: int, cells: pa.Array, lines: Array) -> None:
    texts, codes = factorize(cells)
    if (missing := np.array([text in NO_LABEL for text in texts])[codes]).any():
        raise InputError(
            f"{sheet.place(lines[missing.argmax()], position)}: the group is missing. "
            "Fill it in, or give another --group."
        )


def check_group(sheet: Sheet, group: int | None, labels: Sequence[int], *, is_input: bool) -> None:
    if group is not None and (group in labels or is_input):
        raise InputError(
            f"{sheet.name}: column {sheet.title(group)} is {'the label' if group in labels else 'an input'}, so it "
            "cannot be the group too. Give --group the column of subjects, machines or recordings."
        )


def _rank(sheet: Sheet, survey: Survey, position: int) -> tuple[bool, bool, int]:
    """Least for the best: groups that are not just the classes, then people, then the fewest and largest groups."""
    groups, labels = as_texts(survey.excerpt.columns[position]), survey.strata(survey.excerpt).tolist()
    are_classes = len(set(zip(groups, labels, strict=True))) == len(set(labels))
    return are_classes, not names.SUBJECT.fullmatch(sheet.names[position]), len(set(groups))
