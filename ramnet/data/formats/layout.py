"""Finding the table in the first rows of a file that people wrote: where it starts, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ramnet import limits
from ramnet.data.formats.header import FirstRows
from ramnet.data.labels import some
from ramnet.data.numbers import is_number, trim
from ramnet.data.sheet import Record, SkippedRows
from ramnet.data.text import TextOptions
from ramnet.errors import InputError
from ramnet.network import Schema
from ramnet.network.columns import name_key

HEAD_ROWS = 500
"""The layout is judged from at most this many rows."""
COMMENT_MARKS = "#", "```"


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    width: int
    first_line: int
    """Where the data starts."""
    skipped: SkippedRows
    notes: tuple[str, ...]


def usual_width(rows: Sequence[list[str]]) -> tuple[int, float]:
    """The length of the rows that hold most of the cells, and the share of rows that have it. Comments do not count."""
    rows = [row for row in rows if not row[0].startswith(COMMENT_MARKS)] or rows
    width, count = max(Counter(map(len, rows)).items(), key=lambda pair: (pair[1] > 1, pair[0] * pair[1]))
    return width, count / len(rows)


def find_layout(
    name: str, unit: str, head: Sequence[Record], text: TextOptions, schema: Schema | None, label: str | None
) -> Layout:
    """`head` starts below `text.skip`, and holds no blank rows. A schema or the label's name helps to find a header."""
    if not head:
        raise InputError(f"{name} is empty{' below --skip' if text.skip else ''}. Give a row for each sample.")
    lines, rows = [line for line, _ in head], [[trim(cell) for cell in cells] for _, cells in head]
    width, _ = usual_width(rows)
    limits.check_columns(width - 1)
    comments = {index: cells for index, row in enumerate(rows) if (cells := _comment(row, width)) is not None}
    table = FirstRows([row for i, row in enumerate(rows) if len(row) == width and i not in comments], schema, label)
    if not table.rows:
        raise InputError(f"{name} is empty, but for comments. Give a row for each sample.")

    may_be_title = text.skip is None
    top = next((i for i, row in enumerate(rows) if i not in comments and not (may_be_title and table.is_title(row))), 0)

    # Go down to the first sample. Of the rows above it that could be the header, the best one is.
    candidates: dict[int, list[str]] = {}
    in_doubt = False
    for index, row in enumerate([] if text.header is False else rows if may_be_title else rows[: top + 1]):
        names = table.aligned(comments.get(index, row))
        verdict = table.is_header(names)
        if verdict and (index not in comments or len(names) == width):
            candidates[index] = names
        elif index not in comments and (verdict is None or table.is_filled(row)):
            in_doubt = verdict is None and index == top
            break
    header = None
    if candidates:
        # Over one column of numbers a title is as wide as the header, which is then the nearest line.
        order = reversed(candidates) if width == 1 and is_number(rows[-1][0]) else candidates
        top = max(order, key=lambda index: (table.header_rank(candidates[index]), index not in comments))
        header = candidates[top]
    elif text.header:
        header = table.aligned(rows[top])
    elif in_doubt and (not schema or schema.named):
        raise _header_or_sample(f"{name}, {unit} {lines[top]}", rows[top], schema)
    if header and len(header) != width:
        raise InputError(
            f"{name}, {unit} {lines[top]}: the header has {len(header)} names, but the rows below have {width} "
            "columns. Give each column a name. If this is no header, say where the table starts with --skip."
        )

    skipped, notes = SkippedRows(), []
    skipped.add("above the table", range(1, lines[top]))
    if top:
        notes.append(f"{top} {'row' if top == 1 else 'rows'} above the table skipped")
    if schema and not schema.named and text.header is None:  # The user may not expect a header to be skipped.
        if header:
            skipped.add("a header", [lines[top]])
        elif in_doubt:
            skipped.doubt = f"{unit} {lines[top]} was read as a sample; give --header if it names the columns"
    start = top + 1 if header else top
    if header and start + 1 < len(rows) and table.is_units(rows[start]):
        skipped.add("units", [lines[start]])
        notes.append("a row of units skipped")
        start += 1

    # A separator at the end of each row makes no column, unless the model has one there.
    least = schema.n_columns if schema and not header else 1
    while width > least and not any(len(row) >= width and row[width - 1] for row in [header or [], *rows[start:]]):
        width -= 1
    first_line = lines[start - 1] + 1 if header else lines[top]
    return Layout(header and header[:width], width, first_line, skipped, tuple(notes))


def _header_or_sample(place: str, row: list[str], schema: Schema | None) -> InputError:
    found = set(map(name_key, row))
    missing = [rule.name for rule in schema.inputs if name_key(rule.name) not in found] if schema else []
    header = f"a header in which column {missing[0]!r} is missing" if missing else "the header"
    return InputError(
        f"{place}: {some(row, 6)} could be a sample, or {header}. Say which with --header or --no-header."
    )


def _comment(row: list[str], width: int) -> list[str] | None:
    """The cells of a comment without its mark, since it may be the header. None for any other row."""
    if len(row) != width and row[0].startswith(COMMENT_MARKS) and " " not in row[0]:
        return row[1:] or [""]  # The mark is a cell of its own, as NumPy's `#` and Zeek's `#fields` are.
    mark = re.match(r"#+\s+" if len(row) == width else r"#+\s*", row[0])
    return [row[0][mark.end() :], *row[1:]] if mark else None
