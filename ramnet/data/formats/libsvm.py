"""The sparse text format of libsvm: a label, and then INDEX:NUMBER for each value that is not 0."""

import io
import re
from dataclasses import replace

import pyarrow as pa

from ramnet import limits
from ramnet.data.parsing import parsing
from ramnet.data.sheet import CELL_BYTES, Matrix, Sheet
from ramnet.data.source import Source, check_size
from ramnet.network import Schema

_LIBSVM_LINE = re.compile(r"[^\s:,;]+(\s+(qid|\d+):[-+.\w]+)*")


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
    with parsing(source, "Write each value as INDEX:NUMBER, with rising indices"):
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
