"""Labels or targets in a file of their own."""

import numpy as np
import pyarrow as pa

from ramnet.data import column_names as names
from ramnet.data.formats import arrays
from ramnet.data.labels import LABEL_NAMES, given_columns, named_column
from ramnet.data.numbers import trim
from ramnet.data.sheet import Sheet
from ramnet.data.source import Source, check_size
from ramnet.data.targets import sheet_targets, target_names
from ramnet.network import Schema


def read_labels(source: Source) -> pa.Array:
    """An array, or text with a label on each line."""
    check_size(source.size, source)
    if (array := arrays.read_array(source)) is not None:
        return arrays.as_labels(source.name, array)
    with source.open_text() as text:
        labels = [label.strip('"') for label in map(trim, text) if label]
    has_header = labels and labels[0].lower() in (*LABEL_NAMES, "labels", "y") and labels.count(labels[0]) == 1
    return pa.array(labels[1:] if has_header else labels, pa.string())


def read_targets(sheet: Sheet, choice: str | None, schema: Schema | None, *, may_miss: bool) -> pa.Array:
    """A table's columns as one array with a field for each: the chosen ones, the schema's, or all that may be."""
    check_size(sheet.size, sheet.name)
    positions = list(given_columns(sheet, choice, "regression"))
    if not positions and schema and sheet.header:
        found = [at for name in schema.targets if (at := named_column(sheet, name)) is not None]
        positions = found if len(found) == len(schema.targets) else []
    if not positions:
        aside = {at for at, name in enumerate(sheet.header or []) if _names_no_target(name)}
        positions = [at for at in range(sheet.width) if at not in aside] or list(range(sheet.width))
    parts = [sheet_targets(sheet, block, positions, may_miss=may_miss) for block in sheet.blocks()]
    if not parts:
        raise sheet.no_rows()
    return pa.StructArray.from_arrays(list(np.vstack(parts).T), target_names(sheet, positions))


def _names_no_target(name: str) -> bool:
    return not name or any(each.fullmatch(name) for each in (names.ID, names.FILE, names.REMARKS))
