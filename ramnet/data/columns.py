"""From a sheet's cells to the typed columns of a data frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ramnet.data import embedded
from ramnet.data.labels import spelling_key
from ramnet.data.numbers import Notation, doubtful_point, factorize, parse
from ramnet.data.sheet import Block, Sheet
from ramnet.errors import InputError
from ramnet.network.columns import Table

BLANKS = frozenset({"", "?", "nan", "NaN"})
"""What always stands for a missing category."""
MARKERS = frozenset({"NA", "N/A", "n/a", "#N/A", "NULL", "null", "<NA>"})
"""What stands for a missing category unless the column has blanks as well."""


@dataclass(frozen=True)
class Numeric:
    """A column of numbers. With no `dtype`, each block gets the one that holds it exactly."""

    position: int
    dtype: np.dtype[Any] | None = None
    nullable: bool = False
    thousands: bool = False
    """Whether the model takes whole numbers here that may pass 999."""

    def read(self, sheet: Sheet, block: Block) -> Any:
        import pandas as pd

        cells = block.columns[self.position]
        values, missing, words = parse(cells, sheet.notation)
        if words.any():
            row = int(words.argmax())
            raise not_a_number(sheet, block.lines[row], self.position, cells[row].as_py())
        if sheet.point_in_doubt and (at := doubtful_point(cells, values, self.thousands)) is not None:
            raise InputError(
                f"{sheet.place(block.lines[at], self.position)}: {cells[at].as_py()!r} may have a decimal point or a "
                "thousands point. Save the file with no thousands marks, or with a fourth decimal."
            )
        if self.dtype is not None:
            values = values.astype(self.dtype)
        if self.nullable and values.dtype.kind in "iu":
            return pd.arrays.IntegerArray(values, missing)
        # A float64 NaN leaves Python integers as they are, and holds every other integer here exactly.
        return np.where(missing, np.float64("nan"), values) if missing.any() else values


@dataclass(frozen=True)
class Text:
    """A column of categories. Another spelling of one of the `categories` is read as the first that it fits."""

    position: int
    categories: tuple[str, ...]
    missing: frozenset[str]
    exact: bool = False
    """Whether categories that differ only in spelling stay apart."""

    def read(self, sheet: Sheet, block: Block) -> Any:
        distinct, codes = factorize(block.columns[self.position])
        usual = {spelling_key(text): text for text in reversed(self.categories)}
        kept = dict.fromkeys(self.missing) | {text: text for text in self.categories if self.exact}
        return np.array([kept.get(text, usual.get(spelling_key(text), text)) for text in distinct], dtype=object)[codes]


Column = Numeric | Text


def frame(sheet: Sheet, block: Block, columns: Mapping[Any, Column | None]) -> Table:
    """A DataFrame with a column for each key. None makes one that only holds a place."""
    import pandas as pd  # Slow to load, and arrays do not need it.

    empty = np.zeros(len(block), dtype=np.int8)
    return pd.DataFrame({key: empty if how is None else how.read(sheet, block) for key, how in columns.items()})


def join_frames(frames: Sequence[Table]) -> Table:
    """Frames, or arrays of images, one below the other."""
    if len(frames) == 1:
        return frames[0]
    import pandas as pd

    return np.concatenate(frames) if isinstance(frames[0], np.ndarray) else pd.concat(frames, ignore_index=True)


def not_a_number(sheet: Sheet, line: int, column: int, text: str) -> InputError:
    text = text.strip()
    if Notation.POINT.spells(text) and Notation.COMMA.spells(text):
        fault = (
            "may have a decimal comma or a thousands comma. Save the file with decimal points and no thousands marks"
        )
    elif Notation.POINT.spells(text) or Notation.COMMA.spells(text):
        fault = "is not written like the file's other numbers. Use one decimal mark throughout, and no thousands marks"
    else:
        fault = embedded.describe(text) or (
            "is not a plain number, in a column of numbers. Correct it, or leave the cell empty if it is missing"
        )
    return InputError(f"{sheet.place(line, column)}: {text[:60]!r} {fault}.")
