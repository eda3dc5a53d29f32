"""Tables in formats of their own: Excel, Parquet, ARFF and libsvm. Each library loads only when it is needed."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ramnet import limits
from ramnet.data.formats.layout import HEAD_ROWS, find_layout
from ramnet.data.formats.rows import check_last_row, fit_rows, without_empty_rows, without_header
from ramnet.data.numbers import Notation, trim
from ramnet.data.sheet import Block, Matrix, Record, Sheet, SkippedRows, block_rows
from ramnet.data.source import Source, check_size
from ramnet.data.text import TextOptions
from ramnet.errors import InputError
from ramnet.network import Schema

CELL_BYTES = 8
LEAST_ROWS = 10
"""A sheet with fewer rows of numbers may be a cover page or a legend."""
_ARFF_NUMBER = re.compile(r"(?i)^(\s*@attribute\s.*\s)(numeric|real|integer|date)(\s+[\[(\"'].*|\s+y\S*)?\s*$")
_ARFF_RELATIONAL = re.compile(r"(?i)\s*@attribute\s.*\srelational\s*")
_LIBSVM_LINE = re.compile(r"[^\s:,;]+(\s+(qid|\d+):[-+.\w]+)*")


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

    with source.path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        pages = [page for page in book.worksheets if page.sheet_state == "visible"]
        title, longest = "", list[tuple[int, Sequence[object]]]()
        for page in pages:
            page.reset_dimensions()  # Some programs state them wrongly.
            rows = [(number, row) for number, row in enumerate(page.values, 1) if _count_filled(row)]
            full = [row for _, row in rows[:HEAD_ROWS] if _count_filled(row) > 1]
            if sum(any(isinstance(value, int | float) for value in row) for row in full) >= LEAST_ROWS:
                return page.title, rows, len(pages)
            if len(rows) > len(longest):
                title, longest = page.title, rows
    return title, longest, len(pages)


def _count_filled(row: Sequence[object]) -> int:
    return sum(value is not None and bool(str(value).strip()) for value in row)


def _excel_text(value: object, notation: Notation) -> str:
    text = "" if value is None else str(value)
    return text.replace(".", ",") if isinstance(value, float) and notation is Notation.COMMA else text


def read_parquet(source: Source) -> Sheet:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(source.path) as file:
        facts, schema = file.metadata, file.schema_arrow
    fields = [field for field in schema if not field.name.startswith("__index_level_")]
    limits.check_columns(len(fields) - 1)
    source.check_unpacked_size(sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups)))
    source.check_unpacked_size(facts.num_rows * len(fields) // 8)  # Runs of one value take no room in the file.
    for field in fields:
        if pa.types.is_nested(field.type):
            raise InputError(f"{source}: column {field.name!r} holds {field.type}. Give each value a column.")
    names, skipped = [field.name for field in fields], SkippedRows()

    def blocks() -> Iterator[Block]:
        done = 0
        with pyarrow.parquet.ParquetFile(source.path) as file:
            for batch in file.iter_batches(block_rows(len(names)), columns=names):
                block = Block(list(map(plain_column, batch.columns)), np.arange(len(batch)) + done + 1)
                if block := without_empty_rows(block, skipped):
                    yield block
                done += len(batch)

    categories = frozenset(index for index, field in enumerate(fields) if pa.types.is_dictionary(field.type))
    header, size = list(map(trim, names)), facts.num_rows * len(names) * CELL_BYTES
    return Sheet(source.name, header, len(names), blocks, size, categories=categories, unit="row", skipped=skipped)


def plain_column(column: pa.Array) -> pa.Array:
    """Integers and floats as they are, and any other type as its text."""
    is_numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    return column if is_numeric else column.cast(pa.string())


def is_arff(lines: list[str]) -> bool:
    first = next((line for line in map(str.strip, lines) if line and not line.startswith("%")), "")
    return first.lower().startswith("@relation")


def read_arff(source: Source) -> Sheet:
    import arff

    check_size(source.size, source)
    at = 0

    def lines() -> Iterator[str]:
        nonlocal at
        with source.open_text() as text:
            for line in text:
                at += 1
                if _ARFF_RELATIONAL.fullmatch(line):
                    raise InputError(
                        f"{source}, line {at}: the attribute is relational, with a table in each cell, which ramnet "
                        "does not read. Give each value an attribute of its own, or use the data set's .ts file."
                    )
                if line.lstrip().startswith("@"):
                    # Take numbers as text, since the library reads even integers through a float.
                    line = " ".join(_ARFF_NUMBER.sub(r"\1string", line).split(None, 1))
                yield "@relation data" if line.lower().startswith("@relation") else line

    try:
        contents = arff.load(lines(), return_type=arff.DENSE_GEN)
        attributes, records = contents["attributes"], list[Record]()
        limits.check_columns(len(attributes) - 1)
        for row in contents["data"]:
            records.append((at, [cell or "" for cell in row]))
            check_size(len(records) * len(row) * CELL_BYTES, source)
    except arff.ArffException as error:
        error.line = at
        raise InputError(f"{source} is not valid ARFF: {str(error)[:200]} Correct that line.") from None
    blocks = [Block.of(records)] if records else []
    categories = frozenset(index for index, (_, kind) in enumerate(attributes) if isinstance(kind, list))
    header = [trim(name) for name, _ in attributes]
    return Sheet(source.name, header, len(header), lambda: blocks, source.size, categories=categories)


def is_libsvm(lines: list[str]) -> bool:
    rows = [row for line in lines[:20] if (row := line.partition("#")[0].strip())]
    return any(":" in row for row in rows) and all(map(_LIBSVM_LINE.fullmatch, rows))


def read_libsvm(source: Source, schema: Schema | None) -> Sheet:
    """Columns are named by their index, so that a file which never mentions one still lines up with the model."""
    from sklearn.datasets import load_svmlight_file

    check_size(source.size, source)
    with source.open_text() as text:
        rows = [words for line in text if (words := line.partition("#")[0].split(None, 1))]
    # The library takes only bytes, and only numbers as labels.
    labels, pairs = [row[0] for row in rows], "".join(f"0 {''.join(row[1:]).rstrip()}\n" for row in rows)
    sparse, _ = load_svmlight_file(io.BytesIO(pairs.encode()), zero_based=True)
    wanted = [int(rule.name) for rule in schema.inputs if rule.name.isdecimal()] if schema else []
    first = 0 if 0 in sparse.indices or 0 in wanted else 1
    end = max(sparse.shape[1], max(wanted, default=0) + 1)
    if schema and not schema.named:
        end = max(end, first + schema.n_columns)
    limits.check_columns(end - first)
    check_size(len(labels) * end * CELL_BYTES, source)
    sparse.resize(len(labels), end)
    sheet = Matrix(source.name, sparse.toarray()[:, first:]).as_sheet().with_labels(pa.array(labels, pa.string()))
    return replace(sheet, header=[*map(str, range(first, end)), "label"], apart=())
