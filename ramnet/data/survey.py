"""One pass over a training sheet, to learn what each column holds in the whole file."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ramnet.data.columns import BLANKS, MARKERS, Column, Numeric, Text, not_a_number
from ramnet.data.embedded import MAX_CODES, MONTH
from ramnet.data.labels import check_not_continuous, count_labels, label_title, sheet_labels
from ramnet.data.numbers import factorize, is_number, parse
from ramnet.data.sheet import Block, Sheet
from ramnet.data.targets import sheet_targets, target_bands
from ramnet.errors import InputError
from ramnet.integers import smallest_dtype
from ramnet.network import Array
from ramnet.progress import Progress
from ramnet.stages.output import Task

SAMPLE_VALUES = 3_000_000
MAX_CATEGORIES = 10_000
FEW = 32
"""A column of numbers has its cells counted while they have no more than this many values."""
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_DAY = (
    rf"({_WEEKDAY},? )?(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?"
    rf"|\d\d?[- ]{MONTH}[-, ]+\d\d+|{MONTH} \d\d?,? \d{{4}})(,? {_WEEKDAY})?"
)
_TIME = r"\d\d?([:.]\d\d){1,2}([.,:]\d+)?"
_ZONE = r"( ?[ap]\.?m\.?)?( ?(z|utc|gmt|[a-z]{1,3}t))?( ?[+-]\d\d?:?(\d\d)?)?"
_TIME_ALONE = (
    r"(\d+ days?,? )?\d\d?:\d\d(:\d\d([.,:]\d+)?|[.,]\d+|(?= ?[ap]\.?m))|\d\d:[0-5]\d"  # Not a ratio such as 1:20.
)
_DATE = re.compile(rf"(?i)({_DAY}(,?( at |[T _]+){_TIME})?|{_TIME_ALONE}){_ZONE}")
"""A whole cell that is a date, a time of day, or both, and holds nothing else."""
EXCERPT_ROWS, PIECE_ROWS = 100_000, 250
TARGET_STRATA = 4


class ColumnSurvey:
    """What one column has held so far."""

    def __init__(self, sheet: Sheet, position: int) -> None:
        self._sheet, self.position = sheet, position
        self.n_numbers = self.n_words = self.n_missing = 0
        self.lowest, self.highest = float("inf"), -float("inf")
        self.whole = True
        self.counts_up = True
        """Whether the column rises by one from each row to the next."""
        self.first_word: tuple[int, str] | None = None
        self._examples: list[str] = []
        self.texts: Counter[str] = Counter()
        """The cells as text, while they are few enough to be categories."""
        self.too_many_values = False
        """Whether there are too many distinct cells for `texts` to hold."""

    def add(self, block: Block) -> list[int]:
        """Take in a block, and return its rows that show a new extreme, category or first missing value."""
        cells = block.columns[self.position]
        values, missing, words = parse(cells, self._sheet.notation)
        rows = np.flatnonzero(~(missing | words))
        novel_rows = [int(missing.argmax())] if missing.any() and not self.n_missing else []
        self.n_numbers, self.n_missing = self.n_numbers + len(rows), self.n_missing + int(missing.sum())
        self.n_words += int(words.sum())
        if words.any() and not self.first_word:
            self.first_word = int(block.lines[words.argmax()]), cells[int(words.argmax())].as_py()
            self._examples = factorize(cells.take(np.flatnonzero(words)[:200]))[0]
        if len(rows):
            novel_rows += rows[self._add_numbers(values[rows])].tolist()
        self.counts_up = (
            self.counts_up
            and abs(self.lowest) < 2**53
            and np.array_equal(
                values.astype(np.float64) - self.lowest, np.arange(self.n_numbers - len(block), self.n_numbers)
            )
        )
        if not self._may_be_text and not self.too_many_values:
            self.too_many_values = len(cells[:1000].unique()) > FEW  # Spares a column of measurements the work below.
        if not self.too_many_values:
            novel_rows += self._add_texts(*factorize(cells))
        return novel_rows

    @property
    def _may_be_text(self) -> bool:
        return self.n_words > 0 or self.position in self._sheet.categories

    def _add_numbers(self, values: Array) -> list[int]:
        novel_rows = []
        if self.whole and values.dtype.kind != "i":
            reals = (
                [isinstance(value, float) for value in values] if values.dtype == object else values != np.floor(values)
            )
            if values.dtype != object or any(reals):
                self.whole = False
                novel_rows.append(int(np.argmax(reals)))
        finite = np.flatnonzero(np.isfinite(values.astype(np.float64)))
        if len(finite):
            low, high = finite[values[finite].argmin()], finite[values[finite].argmax()]
            lowest, highest = values[[low, high]].tolist()
            if lowest < self.lowest:
                novel_rows.append(low)
            if highest > self.highest:
                novel_rows.append(high)
            self.lowest, self.highest = min(self.lowest, lowest), max(self.highest, highest)
        return novel_rows

    def _add_texts(self, distinct: list[str], codes: Array) -> list[int]:
        new = [index for index, text in enumerate(distinct) if text not in self.texts]
        if len(self.texts) + len(new) > (MAX_CATEGORIES if self._may_be_text else FEW):
            self.too_many_values = True
            return []
        self.texts += count_labels(distinct, codes)
        return _first_rows(codes, new)

    @property
    def is_text(self) -> bool:
        """Whether the column holds categories. Numbers among which a few words have strayed are an error."""
        if self.position in self._sheet.categories:
            return True
        if self.first_word is None:
            return False
        filled = self.n_words + self.n_numbers
        if not self.whole:
            is_text = self.n_words >= 0.9 * filled
        else:
            codes = not self.too_many_values and len(self.texts) <= MAX_CODES and not self.first_word[1].startswith("#")
            is_text = self.n_words >= self.n_numbers or (codes and self.n_words >= max(3, filled / 20))
        if not is_text or (self.has_only_numbers and self._seldom_repeats):
            raise not_a_number(self._sheet, self.first_word[0], self.position, self.first_word[1])
        return True

    @property
    def has_only_numbers(self) -> bool:
        """Whether the cells that could not be read as numbers are numbers in another notation, such as 1,234."""
        return all(map(is_number, self._examples))

    @property
    def _seldom_repeats(self) -> bool:
        return self.too_many_values or len(self.texts) > min((self.n_words + self.n_numbers) / 2, MAX_CODES)

    @property
    def is_dates(self) -> bool:
        return bool(self._examples) and all(map(_DATE.fullmatch, self._examples))

    @property
    def has_times(self) -> bool:
        """Whether the cells are times of day, with a date or without."""
        return self.is_dates and any(":" in text for text in self._examples)

    @property
    def is_unix_time(self) -> bool:
        """Whether the numbers could be a few recent years in Unix seconds, or in milli-, micro- or nanoseconds."""
        return any(1e9 <= self.lowest / 1000**n <= self.highest / 1000**n <= 2.2e9 for n in range(4))

    def is_names(self, by_header: bool) -> bool:
        """For a text column, whether its cells are nearly all different or, if its header suggests names, many are."""
        counts = [count for text, count in self.texts.items() if text not in BLANKS | MARKERS]
        share = 0.1 if by_header and len(counts) > MAX_CODES else 0.9
        return self.too_many_values or len(counts) > max(2, share * sum(counts))

    def column(self) -> Column:
        """How to read the column."""
        if not self.is_text:
            dtype = smallest_dtype(int(self.lowest), int(self.highest)) if self.whole and self.n_numbers else None
            exact = dtype is not None and dtype.kind != "O"
            return Numeric(self.position, dtype if exact else np.dtype(np.float64), nullable=self.n_missing > 0)
        if self.too_many_values:
            raise InputError(
                f"{self._sheet.name}: column {self._sheet.title(self.position)} has more than {MAX_CATEGORIES:,} "
                "categories, the limit. Group them, or leave the column out."
            )
        missing = BLANKS if BLANKS & self.texts.keys() else BLANKS | MARKERS
        by_count = sorted(self.texts.keys() - missing, key=lambda text: (-self.texts[text], text))
        return Text(self.position, tuple(by_count), missing, exact=self.position in self._sheet.categories)


class Survey:
    """A sheet's size, its classes, a survey of each of the `positions`, and two selections of its rows.

    `sample` is an even draw. `excerpt` is pieces of consecutive rows from all through the sheet, which show how
    values change from row to row. Both are the whole of a small sheet.

    The `label_columns` are a regression's `targets`, or else the one `label` if there is any.
    """

    def __init__(
        self,
        sheet: Sheet,
        label_columns: Sequence[int],
        positions: Sequence[int],
        progress: Progress,
        task: Task = "classification",
    ) -> None:
        self._sheet, self.task, self.label_columns = sheet, task, tuple(label_columns)
        self.label = label = label_columns[0] if label_columns and task != "regression" else None
        self.targets = [ColumnSurvey(sheet, position) for position in label_columns if task == "regression"]
        self.columns = [ColumnSurvey(sheet, position) for position in positions]
        self.classes: Counter[str] = Counter()
        self.n_rows = 0
        firsts = {sheet.names[position]: position for position in reversed(positions)}
        self.repeats = {at: firsts[sheet.names[at]] for at in positions if at != firsts[sheet.names[at]]}
        """For each column that has the name and all the values of an earlier one, that one's position."""
        self._capacity = max(SAMPLE_VALUES // sheet.width, 1000)
        self._kept: list[Block] = []
        self._keys, self._cutoff = np.empty(0), 1.0
        self._pieces: list[Block] = []
        self._piece_numbers, self._stride = np.empty(0, dtype=np.int64), 1
        rng = np.random.default_rng(0)
        for block in sheet.blocks():
            novel_rows = [] if label is None else self._add_labels(sheet, block, label)
            if self.targets:
                self.target_values(block)  # Refuses cells that are not finite numbers.
            novel_rows += [row for column in (*self.columns, *self.targets) for row in column.add(block)]
            keys = rng.random(len(block))
            keys[novel_rows] = -1  # Below any cutoff, so these rows are always in the sample.
            self._draw(block, keys)
            self._add_pieces(block)
            self.repeats = {at: first for at, first in self.repeats.items() if _are_equal(sheet, block, at, first)}
            self.n_rows += len(block)
            progress(f"reading {self.n_rows:,} rows", 0, None)
        if not self.n_rows:
            raise sheet.no_rows()
        self.excerpt = Block.join(self._pieces)

    def target_values(self, block: Block) -> Array:
        return sheet_targets(self._sheet, block, self.label_columns)

    def strata(self, block: Block) -> Array:
        """A number from 0 for each row's class or, in its place, for the part of its range that a target lies in."""
        if self.label is not None:
            return text_codes(block, self.label)
        if not self.targets:
            return np.zeros(len(block), dtype=np.int64)
        return target_bands(self.target_values(block), TARGET_STRATA)

    def _add_pieces(self, block: Block) -> None:
        """Keep every so many pieces. Whenever that makes too many rows, every second one goes."""
        numbers = (self.n_rows + np.arange(len(block))) // PIECE_ROWS
        rows = np.flatnonzero(numbers % self._stride == 0)
        self._pieces.append(block if len(rows) == len(block) else block.take(rows))
        self._piece_numbers = np.concatenate([self._piece_numbers, numbers[rows]])
        while len(self._piece_numbers) > min(self._capacity, EXCERPT_ROWS):
            self._stride *= 2
            rows = np.flatnonzero(self._piece_numbers % self._stride == 0)
            self._pieces, self._piece_numbers = [Block.join(self._pieces).take(rows)], self._piece_numbers[rows]

    def _add_labels(self, sheet: Sheet, block: Block, label: int) -> list[int]:
        distinct, codes = sheet_labels(sheet, block, label)
        novel_rows = _first_rows(codes, [index for index, text in enumerate(distinct) if text not in self.classes])
        self.classes += count_labels(distinct, codes)
        if len(self.classes) > MAX_CATEGORIES:
            check_not_continuous(self.classes, label_title(sheet, label))
        return novel_rows

    def _draw(self, block: Block, keys: Array) -> None:
        """Reservoir sampling: keep the rows whose random keys are below a cutoff, which is lowered as rows come."""
        rows = np.flatnonzero(keys <= self._cutoff)
        self._kept.append(block if len(rows) == len(block) else block.take(rows))
        self._keys = np.concatenate([self._keys, keys[rows]])
        if (self._keys >= 0).sum() > 1.5 * self._capacity:
            self._cutoff = np.partition(self._keys[self._keys >= 0], self._capacity)[self._capacity]
            rows = np.flatnonzero(self._keys <= self._cutoff)
            self._kept, self._keys = [self.sample.take(rows)], self._keys[rows]

    @property
    def sample(self) -> Block:
        if len(self._kept) > 1:
            self._kept = [Block.join(self._kept)]
        return self._kept[0]


def text_codes(block: Block, position: int) -> Array:
    """For each row, a number from 0 that stands for its cell."""
    texts, codes = factorize(block.columns[position])
    return np.asarray(np.unique(texts, return_inverse=True)[1][codes])


def _first_rows(codes: Array, wanted: list[int]) -> list[int]:
    """The first row that has each wanted code."""
    return np.unique(codes, return_index=True)[1][wanted].tolist() if wanted else []


def _are_equal(sheet: Sheet, block: Block, one: int, other: int) -> bool:
    """Whether two columns hold the same numbers, however they are written, and the same text."""
    first, second = block.columns[one], block.columns[other]
    numbers = parse(first, sheet.notation), parse(second, sheet.notation)
    if not all(map(np.array_equal, *numbers)):
        return False
    (texts, codes), (other_texts, other_codes) = (factorize(each.filter(numbers[0].words)) for each in (first, second))
    return np.array_equal(np.array(texts)[codes], np.array(other_texts)[other_codes])
