"""Cells as numbers. Whole numbers never pass through a float, and reals are rounded once, correctly."""

import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from enum import Enum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ramnet.integers import smallest_dtype
from ramnet.network import Array

EXACT = 2**53
"""Floats hold every whole number below this."""
MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "<na>", "-", "--", "."})
"""What stands for a missing number, in lower case."""
_TRUTHS = {"false": 0, "true": 1}


def _pattern(point: str, groups: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+"
    exponent = r"e[+-]?\d+|d[+-]\d+"  # Fortran writes a D.
    decimal = rf"(?:(?:{whole})(?:[{point}]\d*)?|[{point}]\d+)(?:{exponent})?"
    return re.compile(rf"[+-]?(?:{decimal}|0x[\da-f]{{1,16}}|inf|infinity)", re.ASCII)


class Notation(Enum):
    """How a file writes its numbers: the decimal mark, and the marks that may stand between thousands."""

    PLAIN = (".", " '")
    POINT = (".", ", '")
    COMMA = (",", ". '")

    def __init__(self, point: str, groups: str) -> None:
        self._pattern = _pattern(point, groups)
        self._to_plain = str.maketrans(point + "d", ".e", groups)

    def spells(self, text: str) -> bool:
        return self._pattern.fullmatch(_tidy(text)) is not None

    def read(self, text: str) -> int | float | str | None:
        """A number, None for a missing one, or the text itself if it is neither."""
        tidy = _tidy(text)
        if not self._pattern.fullmatch(tidy):
            return None if tidy in MISSING else _TRUTHS.get(tidy, text)
        if "x" in tidy:
            return int(tidy, 16)
        plain = tidy.translate(self._to_plain)
        number = float(plain)
        if EXACT <= abs(number) <= 2**64 and (exact := Decimal(plain)) == int(exact):
            return int(exact)
        return int(number) if number.is_integer() and abs(number) < EXACT else number

    @classmethod
    def of(cls, cells: Iterable[str]) -> "Notation":
        """The notation that these cells prove. With no proof, 1.234 is a real and 1,234 is not a number."""
        marked = [cell for cell in set(cells) if "," in cell or "." in cell]
        readings = [(cls.POINT.spells(cell), cls.COMMA.spells(cell)) for cell in marked]
        points, commas = readings.count((True, False)), readings.count((False, True))
        return cls.COMMA if commas > points else cls.POINT if points else cls.PLAIN


def _tidy(text: str) -> str:
    if not text.isascii():
        # Only the forms that mean the same: NFKC alone would turn 10² into 102.
        text = re.sub("[\uff01-\uff5e\xa0\u202f]", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
        text = text.replace("\u2212", "-")
    return text.strip().lower()


def is_number(text: str) -> bool:
    """Whether the text is a number in any notation."""
    return Notation.POINT.spells(text) or Notation.COMMA.spells(text) or _tidy(text) in _TRUTHS


def is_word(text: str) -> bool:
    return _tidy(text) not in MISSING and not is_number(text)


class Numbers(NamedTuple):
    """A column. `values` are signed integers, float64, or Python numbers if some integer is too large for a float."""

    values: Array
    missing: Array
    words: Array
    """Masks of the cells that are missing, and that are not numbers. Their values are 0."""

    def as_floats(self) -> Array:
        """With NaN for each cell that holds no number."""
        return np.where(self.missing | self.words, np.nan, self.values.astype(np.float64))


def parse(cells: pa.Array, notation: Notation) -> Numbers:
    """Read a column of text, integers or floats."""
    values = _cast(cells, notation)
    if values is None:
        return _parse_each(cells.cast(pa.string()), notation)
    missing = cells.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)
    if values.dtype.kind == "f":
        missing = missing | np.isnan(values)
        values = np.where(missing, 0, values)
    return Numbers(_narrow(values), missing, np.zeros(len(cells), dtype=bool))


def _cast(cells: pa.Array, notation: Notation) -> Array | None:
    """The fast way, for columns in which every cell is an ordinary number or empty."""
    types = [pa.float64()] if pa.types.is_floating(cells.type) else [pa.int64(), pa.float64()]
    if pa.types.is_string(cells.type):
        text = bytes(cells.buffers()[2] or b"")
        # Arrow would wrap large hexadecimal numbers.
        if b"x" in text or b"X" in text or (notation is Notation.COMMA and b"." in text):
            return None
        if notation is Notation.COMMA:
            cells = pc.replace_substring(cells, ",", ".")
    for kind in types:
        try:
            cells[:16].cast(kind)  # A cast that fails is slow, so try it on a few cells first.
            values: Array = cells.cast(kind).fill_null(0).to_numpy()
        except pa.ArrowInvalid:
            continue
        large = (values >= EXACT) | (values <= -EXACT)
        if not large.any() or pa.types.is_floating(cells.type):
            return values
    return None


def _parse_each(cells: pa.Array, notation: Notation) -> Numbers:
    distinct, codes = factorize(cells)
    readings = [notation.read(text) for text in distinct]
    numbers = [reading if isinstance(reading, int | float) else 0 for reading in readings]
    if any(isinstance(number, int) and abs(number) >= EXACT for number in numbers):
        values = np.array(numbers, dtype=object)
    else:
        values = _narrow(np.array(numbers, dtype=np.float64))
    missing = np.array([reading is None for reading in readings], dtype=bool)
    words = np.array([isinstance(reading, str) for reading in readings], dtype=bool)
    return Numbers(values[codes], missing[codes], words[codes])


def doubtful_point(cells: pa.Array, values: Array, whole: bool) -> int | None:
    """The first row like 1.234, if all with a point are, and the column is to be `whole` or also has rows like 950."""
    if values.dtype.kind != "f" or not pa.types.is_string(cells.type):
        return None
    pointed = pc.match_substring(cells, ".").fill_null(False)
    if not pc.all(pc.match_substring_regex(cells.filter(pointed), r"^[+-]?[1-9]\d{0,2}\.\d{3}$")).as_py():
        return None
    pointed = pointed.to_numpy(zero_copy_only=False)
    return int(pointed.argmax()) if whole or (np.abs(values[~pointed]) >= 100).any() else None


def _narrow(values: Array) -> Array:
    """Whole numbers in the smallest signed type, however they were written; anything else as it is."""
    lowest, highest = values.min(initial=0), values.max(initial=0)
    if not -EXACT < lowest <= highest < EXACT or (values.dtype.kind == "f" and (values != np.floor(values)).any()):
        return values
    return values.astype(smallest_dtype(min(math.floor(lowest), -1), math.floor(highest)))


def factorize(cells: pa.Array) -> tuple[list[str], Array]:
    """A column as text: its distinct cells, trimmed and with accents composed, and each row's index among them."""
    encoded = cells.cast(pa.string()).fill_null("").dictionary_encode()
    return [trim(text) for text in encoded.dictionary.to_pylist()], encoded.indices.to_numpy()


def as_texts(cells: pa.Array) -> Array:
    """Each row's cell as text, so that it is the same in every block."""
    distinct, codes = factorize(cells)
    return np.array(distinct, dtype=object)[codes]


def trim(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip().strip("\0\ufeff"))
