"""The user's samples as a core's port takes them, and files of such integers."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ramnet.errors import InputError
from ramnet.files import write_file
from ramnet.network import Array, Network
from ramnet.network.columns import Table, as_table, take_rows
from ramnet.network.packing import pack_samples, unpack_samples
from ramnet.threads import chunks
from ramnet.windows import Windows
from ramnet_sim.shipped import Shipped
from ramnet_sim.vectors import DEFAULT_LIMIT

BATCH_VALUES = 1 << 24


class Vectors(NamedTuple):
    """Port integers with their reference scores. Messages call vector i by its `kind` and the number `first` + i."""

    integers: Array
    scores: Array
    kind: str
    first: int = 0


def batch_size(model: Network, core: Shipped) -> int:
    """How many samples, with their results, take about `BATCH_VALUES` values in memory."""
    n_integers = len(model.schema.inputs) * (model.front_end.window if model.front_end else 1)
    return max(BATCH_VALUES // (n_integers + len(core.network.encoder) // 4 + 8 * model.n_scores), 1)


def directed_limit(core: Shipped, clocks: int, size: int) -> int:
    """How many directed vectors take about so many clocks, and no more memory than a few batches of `size`."""
    return max(min(DEFAULT_LIMIT, clocks // core.manifest.interval, 4 * size), 8)


def from_columns(model: Network, core: Shipped, X: Table, size: int) -> Iterator[Vectors]:
    """Raw columns in batches. Their scores are the whole model's, even if the core leaves out its encoder."""
    table = model.schema.cut(X) if model.front_end else as_table(X)
    for rows in chunks(len(table), size):
        integers = _integers(model, table, rows)
        port = core.manifest.options.core_integers(model, integers)
        yield Vectors(port, model.reference_scores(integers), "sample", rows.start)


def _integers(model: Network, table: Table, rows: slice) -> Array:
    if not isinstance(table, Windows):
        return model.integers(take_rows(table, rows))
    steps = (table.starts[rows, None] + np.arange(table.length)).ravel()
    return model.schema.convert_rows(take_rows(as_table(table.signal), steps)).integers.reshape(
        len(steps) // table.length, table.length, -1
    )


def from_integers(core: Shipped, integers: Array, size: int) -> Iterator[Vectors]:
    """Port integers in batches. Those that the port cannot carry are refused."""
    schema = core.network.schema
    for rows in chunks(len(integers), size):
        port = unpack_samples(schema, pack_samples(schema, integers[rows]))
        yield Vectors(port, core.network.reference_scores(port), "sample", rows.start)


def save_integers(path: Path, integers: Array) -> None:
    """An .npy file. Only text can hold signed and unsigned 64-bit integers together, short of pickle."""
    with io.BytesIO() as file:
        np.save(file, integers.astype(str) if integers.dtype == object else integers)
        write_file(path, file.getvalue())


def load_integers(path: Path) -> Array:
    """The (samples, inputs) integers in such a file, which may also hold one sample on its own."""
    try:
        array = np.atleast_2d(np.lib.format.open_memmap(path, mode="r"))
        return np.asarray(np.vectorize(int, otypes=[object])(array) if array.dtype.kind == "U" else np.array(array))
    except ValueError as error:
        raise InputError(f"{path} is not an .npy file of integers. Drop --integers for other data.") from error
