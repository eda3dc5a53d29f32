"""Excel's .xlsx workbooks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ramnet.data.formats.layout import HEAD_ROWS, find_layout
from ramnet.data.formats.rows import check_last_row, fit_rows, without_header
from ramnet.data.numbers import Notation
from ramnet.data.parsing import damaged, parsing
from ramnet.data.sheet import CELL_BYTES, Sheet
from ramnet.data.source import Source, check_size
from ramnet.data.text import TextOptions
from ramnet.network import Schema

EXCEL_ROWS = 1 << 20
LEAST_ROWS = 10
"""A sheet with fewer rows of numbers may be a cover page or a legend."""


def read_excel(source: Source, text: TextOptions, schema: Schema | None, label: str | None) -> Sheet:
    title, values, n_sheets = _best_sheet(source)
    values = [(number, row) for number, row in values if number > (text.skip or 0)]
    name = f"{source}, sheet {title!r}" if n_sheets > 1 else source.name
    # Only numbers that are stored as text have a notation. The others are written out to match.
    notation = Notation.of(value for _, row in values[:HEAD_ROWS] for value in row if isinstance(value, str))
    records = [(number, [_excel_text(value, notation) for value in row]) for number, row in values]
    width = max((len(cells) for _, cells in records), default=0)
    check_size(size := len(records) * width * CELL_BYTES, source)
    margin = min((next(i for i, cell in enumerate(cells) if cell.strip()) for _, cells in records), default=0)
    records = [(number, (cells + [""] * (width - len(cells)))[margin:]) for number, cells in records]
    layout = find_layout(name, "row", records[:HEAD_ROWS], text, schema, label)
    body, skipped = [record for record in records if record[0] >= layout.first_line], layout.skipped
    skipped.add("empty", np.setdiff1d(np.arange(layout.first_line, records[-1][0]), [number for number, _ in body]))
    block = fit_rows(name, "row", body, layout.width, skipped)
    if block := block and without_header(block, layout.header, skipped):
        check_last_row(name, "row", block)
    blocks = [block] if block else []
    return Sheet(
        name,
        layout.header,
        layout.width,
        lambda: blocks,
        size,
        notation,
        unit="row",
        notes=layout.notes,
        skipped=skipped,
    )


def _best_sheet(source: Source) -> tuple[str, list[tuple[int, Sequence[object]]], int]:
    """The title and rows of the first visible sheet with a table of numbers, else the longest, and how many show."""
    import openpyxl

    with source.path.open("rb") as file:
        with parsing(source):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        pages = [page for page in book.worksheets if page.sheet_state == "visible"]
        title, longest = "", list[tuple[int, Sequence[object]]]()
        for page in pages:
            rows = _filled_rows(source, page)
            full = [row for _, row in rows[:HEAD_ROWS] if _count_filled(row) > 1]
            if sum(any(isinstance(value, int | float) for value in row) for row in full) >= LEAST_ROWS:
                return page.title, rows, len(pages)
            if len(rows) > len(longest):
                title, longest = page.title, rows
    return title, longest, len(pages)


def _filled_rows(source: Source, page: Any) -> list[tuple[int, Sequence[object]]]:
    """The library makes up an empty row for each number that is left out, however large the next one is."""
    page.reset_dimensions()  # Some programs state them wrongly.
    rows = []
    with parsing(source):
        for number, row in enumerate(page.values, 1):
            if number > EXCEL_ROWS:
                raise damaged(source, f"it has a row beyond Excel's last, {EXCEL_ROWS:,}")
            if row and _count_filled(row):
                rows.append((number, row))
    return rows


def _count_filled(row: Sequence[object]) -> int:
    return sum(value is not None and bool(str(value).strip()) for value in row)


def _excel_text(value: object, notation: Notation) -> str:
    text = "" if value is None else str(value)
    return text.replace(".", ",") if isinstance(value, float) and notation is Notation.COMMA else text
