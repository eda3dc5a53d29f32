"""Parquet tables, which are read some rows at a time."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from ramnet import limits
from ramnet.data.formats.rows import without_empty_rows
from ramnet.data.numbers import trim
from ramnet.data.parsing import damaged, parsing
from ramnet.data.sheet import CELL_BYTES, Block, Sheet, SkippedRows, block_rows
from ramnet.data.source import Source
from ramnet.errors import InputError


def read_parquet(source: Source) -> Sheet:
    import pyarrow.parquet

    with parsing(source), pyarrow.parquet.ParquetFile(source.path) as file:
        facts = file.metadata
        fields = [field for field in file.schema_arrow if not field.name.startswith("__index_level_")]
        unpacked = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
    if not fields:
        raise InputError(f"{source} has no columns. Give a table with a row for each sample.")
    limits.check_columns(len(fields) - 1)
    source.check_unpacked_size(unpacked)
    source.check_unpacked_size(facts.num_rows * len(fields) // 8)  # Runs of one value take no room in the file.
    for field in fields:
        if pa.types.is_nested(field.type):
            raise InputError(f"{source}: column {field.name!r} holds {field.type}. Give each value a column.")
    names, skipped = [field.name for field in fields], SkippedRows()

    def blocks() -> Iterator[Block]:
        done = 0
        with pyarrow.parquet.ParquetFile(source.path) as file:
            batches = file.iter_batches(block_rows(len(names)), columns=names)
            while columns := _next_columns(source, batches):
                block = Block(columns, np.arange(len(columns[0])) + done + 1)
                done += len(block)
                if block := without_empty_rows(block, skipped):
                    yield block
        if done != facts.num_rows:
            raise damaged(source, f"it has {done:,} rows, but states {facts.num_rows:,}")

    categories = frozenset(index for index, field in enumerate(fields) if pa.types.is_dictionary(field.type))
    header, size = list(map(trim, names)), facts.num_rows * len(names) * CELL_BYTES
    return Sheet(source.name, header, len(names), blocks, size, categories=categories, unit="row", skipped=skipped)


def _next_columns(source: Source, batches: Iterator[pa.RecordBatch]) -> list[pa.Array]:
    """Nothing at the file's end."""
    with parsing(source):
        if (batch := next(batches, None)) is None:
            return []
        batch.validate(full=True)  # Reading checks neither that text is UTF-8 nor that a category's code has a name.
        return list(map(_plain_column, batch.columns))


def _plain_column(column: pa.Array) -> pa.Array:
    """Integers and floats as they are, and any other type as its text."""
    is_numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    return column if is_numeric else column.cast(pa.string())
