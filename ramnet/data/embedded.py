"""Recognising cells in which a measurement stands inside text, so that they never pass for dates or categories.

Codes have digits too: `A11`, `5more`, `10-19`, `16GB`. A column is judged by the forms of its cells, in which each
number is replaced by a NUL, and by how many different numbers fill each form.
"""

import re
from collections import defaultdict

import numpy as np
import pyarrow as pa

from ramnet.data.numbers import factorize, is_word, parse
from ramnet.data.sheet import Block, Sheet
from ramnet.errors import InputError

CELLS_JUDGED = 2000
LONGEST_CELL = 200
"""A cell is judged by this many characters."""
MAX_CODES = 10
"""Up to this many values with digits may be codes, such as 8GB and 16GB, or 2, 3 and 5more."""
MAX_NUMBERED_CODES = 32
"""The same for a form that starts with a letter, such as A11, or that has several numbers."""

MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATES = (
    r"\d{1,4}-\d\d?-\d{1,4}|\d{1,4}\.\d\d?\.\d{1,4}|\d{1,4}/\d\d?/\d{1,4}|\d{8}T\d{4,6}",
    r"((19|20)\d\d([-/]|-?[QW])\d\d?|\d\d?/\d\d?)(?!\d)",
    rf"\d\d?\.?[-/ ]?{MONTH}([-/, ]*\d\d+)?",
    rf"{MONTH} +\d\d?(?![\d.])(,?( \d\d:\d\d:\d\d)?( [a-z]{{3,4}})? \d{{4}})?",
)
_ZONE = r"( ?(z|utc|gmt)([+-]\d\d?(:?\d\d)?)?| ?[+-](0\d|1[0-4]):?[034][05](?![\d.]))"
_TIME = rf"\d\d?:\d\d(:\d\d)?([.,:]\d+)?( ?[ap]m)?{_ZONE}?"
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_TIME_STAMP = re.compile(rf"(?i)[\[(]?({_WEEKDAY})?(({'|'.join(_DATES)}|{_TIME})[-T_,: ]?){{1,3}}[\])]?")
_NUMBER = re.compile(r"(?<!\^)(?<!/s)(?:(?<![^\W_])-)?\d+(?:[.,]\d+)*(?:e[-+]\d+)?")  # Not the 2 of m/s^2.
_FILE_NAME = re.compile(r".*\.[A-Za-z]\w{1,4}")
_IDENTIFIER = re.compile(r"(?i:.*(name|file|path|code|subject|address)|(.*[ _.-])?(id|no|nr)\.?)|.*[a-z]I[dD]")

_NAMED = re.compile(r"[>{]?\"?[^\W\d][\w\0 ./()\[\]-]*\"?[:=]\s*\+?\0(?![-/:]?\0).*|.*[-=]>\s*\+?\0.*")
_WITH_UNIT = re.compile(
    r"[$€£¥] ?\0|\0 ?([$€£¥%]|°[CF]?|[CF]|deg|[kmµun]?[gmsVAWNTΩ]|cm|[kMG]?Hz|[hkM]?Pa|m?bar|dBm?|lu?x|rpm|ppm)"
)
_NUMBER_THEN_WORD = re.compile(r"\0\s*[_|/:;\s-]\s*[^\W\d_]{2}[^\0]*")
_WORD_THEN_NUMBER = re.compile(r"[^\W\d_]{2}[^\0]*[_|/:;\s-]\0")
_ONE_QUANTITY = re.compile(r"[^\w\0#]*\0[^\0]*|[\w\0.]+[('\[]\0[)'\]]")
"""A number before any word, or one that Python printed, as in tensor(5)."""


def check_no_embedded_numbers(sheet: Sheet, sample: Block, position: int, *, is_label: bool = False) -> None:
    """Refuse a column whose cells are measurements inside text, naming the cause."""
    cells = sample.columns[position]
    if position in sheet.categories or not pa.types.is_string(cells.type) or (is_label and sheet.labels_apart):
        return
    rows = np.linspace(0, len(cells) - 1, min(len(cells), CELLS_JUDGED), dtype=int)
    cells = cells.take(rows)
    _, missing, words = parse(cells, sheet.notation)
    if not words.any() or 2 * words.sum() < (~missing).sum():  # The survey refuses a few words among numbers.
        return
    distinct, _ = factorize(cells.filter(~missing))
    column = _TextColumn(distinct, int((~missing).sum()), is_label, bool(_IDENTIFIER.fullmatch(sheet.names[position])))
    faulty = column.measurements()
    if 2 * len(faulty) > len(distinct):
        texts, codes = factorize(cells)
        row = min(np.flatnonzero(words), key=lambda row: texts[codes[row]] not in faulty)
        cell = texts[codes[row]]
        fault = describe(cell) or "is not a plain number, in a column of numbers. Correct it"
        other_way = "Or give another --label" if is_label else "Or leave the column out with --drop"
        raise InputError(
            f"{sheet.place(sample.lines[rows[row]], position)}: {cell[:60]!r} {fault}. {other_way}; "
            f"--keep {position + 1} takes the cells as {'classes' if is_label else 'categories'}."
        )


def describe(cell: str) -> str | None:
    """What is wrong with a cell that has a number inside text, and the remedy. None for any other cell."""
    if prefix := _time_prefix(cell):
        return f"starts with the time prefix {prefix!r}. Remove it, or record with the time stamps switched off"
    if not is_word(cell) or cell.startswith("#") or not (form := _form(cell)):  # Such as a spreadsheet's #DIV/0!
        return None
    if form in ("(\0)", "\0-"):
        return "is not a plain number. If it is negative, write it with a minus sign in front"
    if _NAMED.fullmatch(form):
        return "has a name or a prefix before its number. Put the names in a header, and only numbers below it"
    if _WITH_UNIT.fullmatch(form):
        return "is not a plain number: it has a unit. Put the unit in the header"
    if form.count("\0") > 1:
        return "holds several numbers. Give each a column of its own, or name their separator with --separator"
    return "is not a plain number: it is joined to text. Remove the text, or name the separator with --separator"


def _time_prefix(cell: str) -> str | None:
    """The start of a cell such as `12:01:02.345 -> 17`, up to its value."""
    if not (stamp := _TIME_STAMP.match(cell)) or _TIME_STAMP.fullmatch((rest := cell[stamp.end() :]).strip(" ->")):
        return None
    if arrow := re.match(r"\s*-?>(?=.)", rest):
        return stamp[0] + arrow[0]
    stands_apart = re.search(r"[\s\])]", cell[stamp.end() - 1 : stamp.end() + 1])
    return stamp[0].strip() if stands_apart and _NUMBER.search(rest) and not _FILE_NAME.fullmatch(cell) else None


def _form(cell: str) -> str | None:
    """The cell with a NUL for each number. None if it has no number, or is a date or a file's name."""
    form, n_numbers = _NUMBER.subn("\0", cell[:LONGEST_CELL])
    return form if n_numbers and not (_TIME_STAMP.fullmatch(cell) or _FILE_NAME.fullmatch(cell[-20:])) else None


class _TextColumn:
    """The `distinct` cells of `n_rows`. A label may have numbers that an input may not, as in 5V or `class:1`."""

    def __init__(self, distinct: list[str], n_rows: int, is_label: bool, named_as_identifier: bool) -> None:
        self._distinct, self._is_label, self._named_as_identifier = distinct, is_label, named_as_identifier
        self._seldom_repeated = len(distinct) > n_rows / 2
        self._may_be_names = not is_label and len(distinct) > 0.9 * n_rows
        self._forms: dict[str, list[str]] = defaultdict(list)
        for cell in distinct:
            if form := _form(cell):
                self._forms[form].append(cell)

    def measurements(self) -> set[str]:
        """The cells that hold a measurement."""
        found = set(filter(_time_prefix, self._distinct))
        if not self._named_as_identifier:
            found.update(self._joined(_NUMBER_THEN_WORD, 3))
            if not self._may_be_names:
                found.update(self._joined(_WORD_THEN_NUMBER, MAX_CODES))
            found.update(cell for form, cells in self._forms.items() if self._is_measured(form) for cell in cells)
        return found

    def _joined(self, pattern: re.Pattern[str], most_codes: int) -> list[str]:
        """Cells such as 7_still, if numbers and words vary apart. In 1_low and 2_high they vary together."""
        groups = [cells for form, cells in self._forms.items() if pattern.fullmatch(form) and len(cells) > 1]
        cells = [cell for group in groups for cell in group]
        numbers = {number for cell in cells for number in _NUMBER.findall(cell)}
        return cells if len(groups) > 1 and len(numbers) > 2 and len(cells) > max(most_codes, len(numbers)) else []

    def _is_measured(self, form: str) -> bool:
        cells = self._forms[form]
        numbers = {number for cell in cells for number in _NUMBER.findall(cell[:LONGEST_CELL])}
        many = len(cells) > MAX_CODES or (self._seldom_repeated and len(cells) > 1)
        if self._is_label:
            if len(self._forms) == 1 and form.count("\0") == 1 and not self._seldom_repeated:
                return False
            many = many and len(self._distinct) > MAX_CODES
        elif _NAMED.fullmatch(form) or (_WITH_UNIT.fullmatch(form) and self._forms.keys() <= {form, "\0"}):
            return len(cells) > (1 if _NAMED.fullmatch(form) else 2)  # Two sizes lose nothing as categories.
        if "\0-\0" in form or any(number.count(".") > 1 for number in numbers):
            return False  # Ranges, serial numbers, versions and addresses.
        unsigned = form.replace("-\0", "\0")
        signed = {unsigned, unsigned.replace("\0", "-\0")} <= self._forms.keys()
        if signed or not all(map(str.isdecimal, numbers)):
            return many
        if any(number.startswith("0") and number != "0" for number in numbers):
            return False  # Only codes are padded with zeros.
        if _ONE_QUANTITY.fullmatch(form):
            return many and (self._is_label or len(self._forms) <= MAX_CODES)
        if not re.search(r"[^\W\d_]|#", form):
            return many and (self._is_label or self._seldom_repeated or len(cells) > MAX_NUMBERED_CODES)
        if len(self._forms) > 3:
            return False  # Registrations such as N590JB vary in their letters too.
        values = sorted(map(int, numbers))
        counts_up = values[-1] <= 2 * len(values) or values[-1] - values[0] < len(values)
        return len(cells) > MAX_NUMBERED_CODES and not (self._may_be_names or counts_up)
