"""Delimited text: commas, semicolons, tabs, bars, runs of spaces, or a separator that the user gives."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ramnet.data.formats.layout import HEAD_ROWS, Layout, find_layout, usual_width
from ramnet.data.formats.rows import check_last_row, fit_rows, is_blank, without_empty_rows, without_header
from ramnet.data.numbers import Notation, is_number
from ramnet.data.sheet import Block, Record, Sheet
from ramnet.data.source import Source
from ramnet.data.text import TextOptions
from ramnet.errors import InputError
from ramnet.network import Schema
from ramnet.network.labels import loose

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
"""In order of preference: a comma inside a cell is more usual than a semicolon."""
HEAD_CELLS = 20_000
"""Of wide rows, only enough to fill this many cells are used to find the layout."""
BLOCK_CHARACTERS = 8 << 20
_DECIMAL_COMMA = re.compile(r"[+-]?\d+(,\d+([eE][+-]?\d+)?)?")


def read_delimited(source: Source, text: TextOptions, schema: Schema | None, label: str | None) -> Sheet:
    skip = text.skip or 0
    lines = source.head_lines(skip)
    separator = text.separator or _find_separator(source, lines, schema)
    head = _head(lines, skip + 1, separator)
    layout = find_layout(source.name, "line", head, text, schema, label)
    notation = Notation.of(chain.from_iterable(cells for line, cells in head if line >= layout.first_line))

    def blocks() -> Iterator[Block]:
        line = layout.first_line
        with source.open_text(skip=line - 1) as file:
            while piece := source.read_lines(file, BLOCK_CHARACTERS):
                if piece.count('"') % 2:
                    piece += _rest_of_quote(source, file)
                if block := _block(source, piece, line, separator, layout):
                    if len(piece) < BLOCK_CHARACTERS:
                        check_last_row(source.name, "line", block)
                    yield block
                line += piece.count("\n")

    notes = []
    if layout.width > 1 and separator != ",":
        notes.append(f"separated by {SEPARATORS.get(separator, repr(separator))}")
    if notation is Notation.COMMA:
        notes.append("decimal commas")
    if not source.encoding.startswith("utf"):
        notes.append(f"read as {source.encoding}")
    return Sheet(
        source.name,
        layout.header,
        layout.width,
        blocks,
        source.size,
        notation,
        point_in_doubt=notation is Notation.PLAIN,
        notes=(*notes, *layout.notes),
        skipped=layout.skipped,
    )


def may_be_one_column(source: Source, text: TextOptions) -> bool | None:
    """Whether lines such as `1,5` are numbers with decimal commas. None if they could as well be two whole numbers."""
    first, *rest = [line.strip() for line in source.head_lines(text.skip or 0) if line.strip()] or [""]
    if text.separator or not rest or not all(map(_DECIMAL_COMMA.fullmatch, rest)):
        return False
    if not _DECIMAL_COMMA.fullmatch(first):
        return "," not in re.sub(r'"[^"]*"', "", first)
    has_leading_zero = any(re.search(r",0\d", line) for line in rest)
    return True if has_leading_zero or not all("," in line for line in (first, *rest)) else None


def _find_separator(source: Source, lines: list[str], schema: Schema | None) -> str:
    if schema and lines and [loose(lines[0].strip('"\n'))] == [loose(rule.name) for rule in schema.inputs]:
        return "\t"  # There is one column, whatever commas and spaces its cells hold.
    fitness = {each: _fitness([cells for _, cells in _head(lines, 1, each)], each) for each in SEPARATORS}
    best, second, *_ = sorted(fitness, key=fitness.__getitem__, reverse=True)
    if fitness[best] == fitness[second] > (0.5, 0) and second != " ":
        raise InputError(
            f"{source} could be separated by {SEPARATORS[best]} or by {SEPARATORS[second]}. Say which with --separator."
        )
    return best


def _fitness(rows: list[list[str]], separator: str) -> tuple[float, float]:
    """The right separator cuts the most rows into equally many cells. Of two that tie, it leaves numbers whole."""
    if not rows:
        return -1, 0
    width, share = usual_width(rows)
    if width == 1:
        return share / 100, 0
    rows = [row[:50] for row in rows if len(row) == width]
    cells = [cell for row in rows[-20:] for cell in row]
    preferred = list(SEPARATORS)[: list(SEPARATORS).index(separator)]
    # A preferred separator that is left in every row is the real one, though a ragged row lowers its share.
    if all(any(mark in cell and not is_number(cell) for cell in row for mark in preferred) for row in rows):
        share /= 4
    return share, sum(map(is_number, cells)) / len(cells)


def _head(lines: list[str], first_line: int, separator: str) -> list[Record]:
    head: list[Record] = []
    n_cells = 0
    with suppress(csv.Error):
        for line, cells in _records(lines, first_line, separator, strict=False):
            if not is_blank(cells):
                head.append((line, cells))
                n_cells += len(cells)
            if len(head) >= HEAD_ROWS or (n_cells > HEAD_CELLS and len(head) >= 20 and len(cells) == len(head[-2][1])):
                break
    return head


def _rest_of_quote(source: Source, file: TextIO) -> str:
    """The lines up to a closing quote. An inch mark has none, so the search is short."""
    lines = [""]
    while len(lines) < 1000 and lines[-1].count('"') % 2 == 0:
        lines.append(source.read_lines(file, 0))
    return "".join(lines)


def _records(lines: list[str], first_line: int, separator: str, *, strict: bool) -> Iterator[Record]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip(" \n") + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            spanned = lines[line - first_line : reader.line_num]
            if strict and len(spanned) > 1:  # A stray quote would swallow the rows below it.
                next(csv.reader(spanned, delimiter=separator, skipinitialspace=True, strict=True))
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise csv.Error(f"line {line}: a quote is misplaced or never closed ({error})") from None


def _block(source: Source, piece: str, first_line: int, separator: str, layout: Layout) -> Block | None:
    if block := _regular_block(piece, first_line, separator, layout.width):
        block = without_empty_rows(block, layout.skipped)
    else:
        try:
            records = list(_records(io.StringIO(piece).readlines(), first_line, separator, strict=True))
        except csv.Error as error:
            raise InputError(f"{source}, {error}. Correct the quotes there.") from None
        block = fit_rows(source.name, "line", records, layout.width, layout.skipped)
    return block and without_header(block, layout.header, layout.skipped)


def _regular_block(piece: str, first_line: int, separator: str, width: int) -> Block | None:
    """The fast way, for text in which each line is one whole row."""
    if separator == " " or not separator.isascii() or ' "' in piece or piece.count('"') % 2:
        return None
    piece = piece.removesuffix("\n") + "\n"
    data, names = piece.encode(), list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != piece.count("\n"):
        return None
    columns = [column.combine_chunks() for column in table.columns]
    if " " in piece:
        columns = [pc.utf8_trim_whitespace(column) for column in columns]
    return Block(columns, np.arange(len(table)) + first_line)
