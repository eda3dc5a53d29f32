"""The two forms that every file format is read into: a sheet of cells, or an array of numbers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from ramnet.data.numbers import Notation
from ramnet.errors import InputError
from ramnet.network import Array
from ramnet.threads import chunks

BLOCK_VALUES = 1 << 21
"""Sheets are read in blocks of about this many cells."""
CELL_BYTES = 8
"""About what a cell takes in memory."""

LINES_PER_FILE = 1 << 40
"""In a folder of tables, a row's line number is its line plus this times the index of its file."""
LISTED_SPANS = 100
"""A message lists this many runs of skipped lines."""

Record = tuple[int, list[str]]
"""A line or row number, and the cells that start there."""


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows of a sheet: columns of text, integers or floats, and each row's line number."""

    columns: list[pa.Array]
    lines: Array

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Array) -> "Block":
        indices = pa.array(rows, pa.int64())
        return Block([column.take(indices) for column in self.columns], self.lines[rows])

    @classmethod
    def join(cls, blocks: Sequence[Self]) -> Self:
        columns = [pa.concat_arrays(parts) for parts in zip(*(block.columns for block in blocks), strict=True)]
        return cls(columns, np.concatenate([block.lines for block in blocks]))

    @classmethod
    def of(cls, records: Sequence[Record]) -> Self:
        """From rows of equal length."""
        columns = zip(*(cells for _, cells in records), strict=True)
        return cls([pa.array(cells, pa.string()) for cells in columns], np.array([line for line, _ in records]))


class SkippedRows:
    """The lines of a table that are no samples, by reason. It fills as the table is read, however often that is."""

    def __init__(self) -> None:
        self._batches: dict[str, dict[int, Array]] = {}
        self.doubt: str | None = None
        """What to tell the user about a row that was kept, though it may be no sample."""

    def add(self, reason: str, lines: Sequence[int] | Array) -> None:
        if len(lines):
            self._batches.setdefault(reason, {})[int(lines[0])] = np.asarray(lines)

    def extend(self, other: "SkippedRows", offset: int) -> None:
        for reason, lines in other.by_reason().items():
            self.add(reason, lines + offset)
        self.doubt = self.doubt or other.doubt

    def by_reason(self) -> dict[str, Array]:
        return {reason: np.unique(np.concatenate([*each.values()])) for reason, each in self._batches.items()}


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table below its header. `blocks` reads it from the top at each call."""

    name: str
    header: list[str] | None
    width: int
    blocks: Callable[[], Iterable[Block]]
    size: int
    """About how many bytes it takes to hold."""
    notation: Notation = Notation.PLAIN
    point_in_doubt: bool = False
    """Whether the first rows left open what the point in 1.234 means."""
    categories: frozenset[int] = frozenset()
    """The columns that the file declares to be categories."""
    unit: str = "line"
    notes: tuple[str, ...] = ()
    """What the reader had to work out, for the summary."""
    apart: tuple[str, ...] = ()
    """A name for each last column that is not the table's own, but has labels from another file or from file names."""
    files: tuple[str, ...] = ()
    """For a folder of tables, the path of each within it."""
    skipped: SkippedRows = field(default_factory=SkippedRows)

    @property
    def labels_apart(self) -> bool:
        return bool(self.apart)

    def file_indices(self, block: Block) -> Array:
        """For each row, the index in `files` of the table that it came from."""
        return block.lines // LINES_PER_FILE

    def title(self, column: int) -> str:
        """A column as messages name it."""
        return repr(self.header[column][:100]) if self.header and self.header[column] else str(column + 1)

    def place(self, line: int, column: int) -> str:
        index, line = divmod(line, LINES_PER_FILE)
        name = Path(self.name, self.files[index]) if self.files else self.name
        return f"{name}, {self.unit} {line}, column {self.title(column)}"

    def describe_skipped(self) -> list[str]:
        """A line for each reason that rows were skipped for, once the sheet has been read to its end."""
        notes = []
        for reason, lines in self.skipped.by_reason().items():
            starts = np.flatnonzero(np.diff(lines, prepend=-1) > 1)
            firsts, lasts = lines[starts], np.append(lines[starts[1:] - 1], lines[-1])
            spans = [self._span(*span) for span in zip(firsts[:LISTED_SPANS], lasts, strict=False)]
            if len(starts) > LISTED_SPANS:
                spans.append("…")
            count = f"1 {self.unit}" if len(lines) == 1 else f"{len(lines):,} {self.unit}s"
            notes.append(f"{self.name}: {count} skipped ({reason}): {', '.join(spans)}")
        return [*notes, f"{self.name}: {self.skipped.doubt}"] if self.skipped.doubt else notes

    def _span(self, first: int, last: int) -> str:
        file = f"{self.files[first // LINES_PER_FILE]}:" if self.files else ""
        return f"{file}{first % LINES_PER_FILE}" + (f"-{last % LINES_PER_FILE}" if last > first else "")

    def no_rows(self) -> InputError:
        return InputError(f"{self.name} has no rows of data. Give a file with a row for each sample.")

    @cached_property
    def names(self) -> list[str]:
        """The header, with a name made up for each column that has none."""
        return [name or f"column {index + 1}" for index, name in enumerate(self.header or [""] * self.width)]

    def with_labels(self, labels: pa.Array) -> Self:
        """The sheet with labels from another file as its last column, or with a column for each of several targets."""
        cells = label_cells(labels)
        titles = ["--labels"] if len(cells) == 1 else [f"--labels {name}" for name in cells]

        def blocks() -> Iterator[Block]:
            done = 0
            for block in self.blocks():
                if (done := done + len(block)) <= len(labels):
                    added = [column[done - len(block) : done] for column in cells.values()]
                    yield Block([*block.columns, *added], block.lines)
            check_label_count(self.name, done, len(labels))

        return replace(
            self,
            header=self.header and [*self.header, *titles],
            width=self.width + len(cells),
            blocks=blocks,
            apart=tuple(cells),
        )


@dataclass(frozen=True, eq=False)
class Matrix:
    """(samples, columns) numbers, with their labels if the format holds any. Targets may be an array with fields."""

    name: str
    X: Array
    labels: pa.Array | None = None
    image_shape: tuple[int, ...] | None = None
    files: tuple[str, ...] = ()
    groups: pa.Array | None = None
    """For each sample, the subject, machine or day that it came from."""

    @property
    def size(self) -> int:
        return self.X.nbytes

    def as_sheet(self) -> Sheet:
        def blocks() -> Iterator[Block]:
            for rows in chunks(len(self.X), block_rows(self.X.shape[1])):
                columns = np.ascontiguousarray(self.X[rows].T)
                yield Block([pa.array(column) for column in columns], np.arange(rows.start, rows.stop) + 1)

        return Sheet(self.name, None, self.X.shape[1], blocks, self.size, unit="row")


def label_cells(labels: pa.Array) -> dict[str, pa.Array]:
    """The columns of labels that came apart from their samples, by their names as targets."""
    if not pa.types.is_struct(labels.type):
        return dict.fromkeys(unnamed_targets(1), labels)
    return dict(zip((each.name for each in labels.type), labels.flatten(), strict=True))


def unnamed_targets(count: int) -> tuple[str, ...]:
    return ("target",) if count == 1 else tuple(f"y{index}" for index in range(count))


def block_rows(width: int) -> int:
    """Enough rows that the work on a column outweighs the cost of starting it."""
    return max(BLOCK_VALUES // width, 256)


def check_label_count(name: str, n_rows: int, n_labels: int) -> None:
    if n_rows != n_labels:
        raise InputError(f"{name} has {n_rows:,} samples, but there are {n_labels:,} labels. Give one label a sample.")
