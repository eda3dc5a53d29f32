"""Telling a header, a title and a row of units from a sample."""

import re
from collections import Counter
from itertools import chain, pairwise

from ramnet.data.labels import LABEL_NAMES
from ramnet.data.numbers import Notation, is_number, is_word
from ramnet.network import Schema
from ramnet.network.columns import name_key

_UNIT = re.compile(r"\[.*\]|\(.*\)|[^\s\d#$€£<>~.+-]\S{0,11}|1/\S{1,8}")
_DASHES = re.compile(r"[-=:]{2,}")


class FirstRows:
    """A table's first `rows`, all of one width. A row is judged by the model's schema, or else by the other rows."""

    def __init__(self, rows: list[list[str]], schema: Schema | None, label: str | None) -> None:
        self.rows, self._schema = rows, schema
        self._counts = [Counter(cells) for cells in zip(*rows, strict=True)]
        self._used = [column for column, counts in enumerate(self._counts) if any(counts)]
        lower_half = rows[len(rows) // 2 :]
        self._numeric = {column for column in self._used if any(is_number(row[column]) for row in lower_half)}
        given = [
            each
            for each in (label, *(schema.label_columns if schema else ()))
            if isinstance(each, str) and is_word(each)
        ]
        self._label_names = set(map(name_key, [*LABEL_NAMES, *given]))
        inputs, classes = (schema.inputs, schema.classes + schema.normal) if schema else ((), ())
        self._input_names = {name_key(rule.name) for rule in inputs if schema and schema.named}
        self._known_values = {name_key(str(each)) for each in chain(classes, *(rule.categories for rule in inputs))}

    def aligned(self, row: list[str]) -> list[str]:
        """A header at the table's width, if they differ only by empty cells, or by the name that R leaves out."""
        width = len(self._counts)
        if len(row) > max(self._used, default=0) and not any(row[width:]):
            return (row + [""] * width)[:width]
        has_row_names = len(row) == width - 1 and len(self._counts[0]) == len(self.rows) > 1
        return ["", *row] if has_row_names else row

    def is_filled(self, row: list[str]) -> bool:
        """Whether the row has too many cells to be a note: all, or most if it starts with a number."""
        n_filled = sum(bool(row[column]) for column in self._used) if len(row) == len(self._counts) else 0
        return n_filled == len(self._used) or (2 * n_filled > len(self._used) and is_number(row[0]))

    def is_title(self, row: list[str]) -> bool:
        """Whether the row is far too short for a sample and has no number, or is one word that no sample has."""
        if len(row) != len(self._counts):
            return 2 * len(row) <= len(self._counts) and not any(map(is_number, row))
        is_new = self._counts[0][row[0]] == 1 and name_key(row[0]) not in self._known_values
        return is_new and is_word(row[0]) and not any(row[1:]) and len(self._used) > (1 if 0 in self._numeric else 2)

    def is_units(self, row: list[str]) -> bool:
        """Whether the row holds no number, no category and no label, but only short words or dashes."""
        if _DASHES.fullmatch("".join(row)):
            return True
        if len(row) != len(self._counts) or any(map(is_number, row)) or sum(bool(row[c]) for c in self._numeric) < 2:
            return False
        words = [(column, cell) for column, cell in enumerate(row) if is_word(cell)]
        return bool(words) and all(
            _UNIT.fullmatch(cell) and (c in self._numeric or cell[0] in "[(") for c, cell in words
        )

    def header_rank(self, row: list[str]) -> tuple[int, int]:
        """Titles, group names and units fill fewer cells than the column names do, or repeat themselves."""
        return len(self._input_names.intersection(map(name_key, row))), len({*row[1:]} - {""})

    def is_header(self, row: list[str]) -> bool | None:
        """Whether an `aligned` row names the columns. None if it could as well be a sample."""
        if self._input_names and self._input_names <= set(map(name_key, row)):
            only_digits = all(len(cell) == 1 and cell.isdigit() for cell in row)
            return None if only_digits and (len(row) < 3 or row != sorted(set(row))) else True
        if 2 * sum(map(bool, row)) <= len(self._used):
            return False
        if len(row) != len(self._counts):
            return all(map(is_word, row)) and bool(self._numeric)
        return self._differs_from_model(row, self._schema) if self._schema else self._differs_from_rows(row)

    def _differs_from_rows(self, row: list[str]) -> bool | None:
        copies = self.rows.count(row)  # Files that were joined repeat their header.
        names = {c for c in self._used if is_word(row[c]) and self._counts[c][row[c]] <= copies}
        if any(name_key(row[column]) in self._label_names for column in names):
            return True
        text = [column for column in self._used if column not in self._numeric]
        new = {column for column in text if self._counts[column][row[column]] <= min(copies, 1)}
        # In a column of sample names every cell is new, so only a column whose cells repeat is evidence.
        repeating = {column for column in text if 2 * len(self._counts[column]) <= len(self.rows) + 2}
        n_named = len(names & self._numeric)
        stands_out = len(self.rows) >= 10 and len(set(row)) == len(row)  # Names differ, and few rows show nothing.
        if len(new) < len(text):
            if not self._numeric and stands_out and 2 * len(new & repeating) > len(repeating):
                return None
            return n_named == len(self._numeric) > 1
        if not self._numeric or 2 * n_named > len(self._numeric) or _counts_columns(row):
            return True
        if _is_axis(row) and (n_named or repeating):
            return True
        only_rare_cell = any(list(self._counts[column].values()).count(1) == 1 for column in repeating)
        return None if self._is_only_axis(row) or (stands_out and (n_named or only_rare_cell)) else False

    def _differs_from_model(self, row: list[str], schema: Schema) -> bool | None:
        words, values = [name_key(cell) for cell in row if is_word(cell)], self._known_values
        if (self._label_names | self._input_names).intersection(words) - values:
            return True
        n_numeric = sum(rule.kind != "category" for rule in schema.inputs)
        if not n_numeric:
            return None if words and values.isdisjoint(map(name_key, row)) else False
        if len(words) > len(row) - n_numeric and not any(map(is_number, row)):  # Too many words for a sample.
            return schema.named or (values.isdisjoint(words) and len(set(words)) == len(words))
        if any(not isinstance(name, str) for name in self._input_names):
            # The names are numbers, so a header with some of them changed looks much like a sample.
            n_found, _ = self.header_rank(row)
            return None if 2 * n_found >= len(self._input_names) or _in_order(_steps(row)) else False
        return None if self._is_only_axis(row) and (_counts_columns(row) or not schema.named) else False

    def _is_only_axis(self, row: list[str]) -> bool:
        return _is_axis(row) and len(self.rows) > 1 and not any(_is_axis(each) for each in self.rows if each != row)


def _steps(row: list[str]) -> list[float]:
    numbers = [number for number in map(Notation.of(row).read, row) if isinstance(number, int | float)]
    return [round(after - before, 6) for before, after in pairwise(numbers)]


def _in_order(steps: list[float]) -> bool:
    return all(step > 0 for step in steps) or all(step < 0 for step in steps)


def _is_axis(row: list[str]) -> bool:
    """Whether the row's numbers are like the wavelengths over a spectrum: many and in order, or evenly spaced."""
    steps = _steps(row)
    return _in_order(steps) and (len(steps) >= 11 or (len(steps) >= 3 and len(set(steps)) == 1))


def _counts_columns(row: list[str]) -> bool:
    """Whether the row is the 0, 1, 2, … that pandas writes over unnamed columns."""
    cells = row if row[0] else row[1:]
    return len(cells) > 3 and cells == list(map(str, range(len(cells))))
