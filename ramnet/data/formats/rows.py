"""Picking the samples out of the rows below a header, in the same way for every format, and recording the rest."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ramnet.data.formats.layout import COMMENT_MARKS
from ramnet.data.numbers import is_word, trim
from ramnet.data.sheet import Block, Record, SkippedRows
from ramnet.errors import InputError

_SUMMARIES = "total", "totals", "grand total", "sum", "average", "mean"


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def fit_rows(name: str, unit: str, records: Sequence[Record], width: int, skipped: SkippedRows) -> Block | None:
    """The records at the table's width, without blank rows and comments. A ragged row is an error."""
    kept, blank, comments = [], [], []
    for line, cells in records:
        if is_blank(cells):
            blank.append(line)
        elif len(cells) >= width and is_blank(cells[width:]):
            kept.append((line, cells[:width]))
        elif cells[0].startswith(COMMENT_MARKS):
            comments.append(line)
        else:
            fault = f"ends after column {len(cells)}" if len(cells) < width else f"runs on to column {len(cells)}"
            raise InputError(
                f"{name}, {unit} {line}: the row {fault}, but the table has {width} columns. Correct or delete the "
                "row, and put quotes around any value that holds the separator; or give --separator or --skip."
            )
    skipped.add("empty", blank)
    skipped.add("comment", comments)
    return Block.of(kept) if kept else None


def without_empty_rows(block: Block, skipped: SkippedRows) -> Block:
    return _without(block, [""] * len(block.columns), "empty", skipped)


def without_header(block: Block, header: list[str] | None, skipped: SkippedRows) -> Block:
    """Files that were joined repeat their header. A header of only a few numbers could be a sample, and stays."""
    if header and (len(header) > 4 or any(map(is_word, header))):
        return _without(block, header, "the header again", skipped)
    return block


def _without(block: Block, cells: list[str], reason: str, skipped: SkippedRows) -> Block:
    same = np.ones(len(block), dtype=bool)
    for column, cell in zip(block.columns, cells, strict=True):
        equal = pc.equal(column.fill_null(""), cell) if pa.types.is_string(column.type) else column.is_null()
        same &= equal.to_numpy(zero_copy_only=False)
        if not same.any():
            return block
    skipped.add(reason, block.lines[same])
    return block.take(np.flatnonzero(~same))


def check_last_row(name: str, unit: str, block: Block) -> None:
    """Refuse a table that ends in its own totals."""
    *above, last = (trim(cell or "") for cell in block.columns[0][-1000:].to_pylist())
    if len(above) > 1 and last.lower().rstrip(":") in _SUMMARIES and last not in above:
        raise InputError(f"{name}, {unit} {block.lines[-1]}: this looks like a row of totals, not a sample. Delete it.")
