"""From histograms of addresses to nodes, with dense or sparse tables."""

from collections.abc import Sequence

import numpy as np

from ramnet import limits
from ramnet.errors import InputError, LimitError
from ramnet.learn.bleaching import levels_reached
from ramnet.learn.histograms import SHORT_WIRES, AddressHistogram, Cells, whole
from ramnet.network import Array, Node
from ramnet.stages import DenseTable, SparseTable
from ramnet.threads import map_threads


def is_sparse(
    tables: str, sizes: Sequence[int], n_columns: int, *, entry_bits: int = 1, most_wires: int = SHORT_WIRES
) -> bool:
    """Whether tuples of these sizes get sparse tables.

    With "auto" they do if dense ones would pass the limit on tables, or a tuple has more than `most_wires`.
    """
    if tables not in ("auto", "dense", "sparse"):
        raise InputError(f'tables is {tables!r}. Use "auto", "dense" or "sparse".')
    if (longest := max(sizes)) > limits.MAX_WIRES:
        raise LimitError(f"a tuple has {longest:,} bits; the limit is {limits.MAX_WIRES}. Use shorter tuples.")
    bits = sum(1 << size for size in sizes) * n_columns * entry_bits
    if tables != "dense":
        return tables == "sparse" or bits > limits.most_table_bits() or longest > most_wires
    limits.check_table_bits(bits, f"tuple size {longest}", "Use sparse tables, --method bloom or shorter tuples")
    if longest > SHORT_WIRES:
        raise LimitError(f"a tuple has {longest} bits; a dense table's limit is {SHORT_WIRES}. Use sparse tables.")
    return False


def bleached_nodes(
    histograms: Sequence[AddressHistogram], wires: Sequence[Array], bleach: Array, sparse: bool, n_jobs: int | None
) -> list[Node]:
    """The nodes that have a 1 for each count that reaches its column's `bleach`."""
    if not sparse:
        return map_threads(lambda node: histograms[node].bleached(wires[node], bleach), range(len(wires)), n_jobs)

    def kept(histogram: AddressHistogram) -> Cells:
        cells = histogram.cells()
        return _above_zero(cells, whole(cells.counts) >= bleach[cells.columns])

    return list(map(Node, wires, _sparse_tables(map_threads(kept, histograms, n_jobs), wires, len(bleach), 1)))


def level_nodes(
    histograms: Sequence[AddressHistogram],
    wires: Sequence[Array],
    factors: Array,
    levels: int,
    sparse: bool,
    n_jobs: int | None,
) -> list[Node]:
    """The nodes for `Bleaching`, in which each class needs `factors` times as many rows for a level."""
    dtype = np.min_scalar_type(limits.check_levels(levels, len(factors)))

    def reached(histogram: AddressHistogram) -> Cells:
        cells = histogram.cells()
        return _above_zero(cells, levels_reached(cells.counts, factors[cells.columns]).clip(max=levels).astype(dtype))

    def dense(cells: Cells, n_wires: int) -> DenseTable:
        entries = np.zeros((1 << n_wires, len(factors)), dtype=dtype)
        entries[cells.addresses, cells.columns] = cells.counts
        return DenseTable(entries)

    cells = map_threads(reached, histograms, n_jobs)
    if sparse:
        tables = _sparse_tables(cells, wires, len(factors), levels.bit_length())
        return [Node(each, table.bleached(levels)) for each, table in zip(wires, tables, strict=True)]
    return [Node(each, dense(some, len(each)).bleached(levels)) for each, some in zip(wires, cells, strict=True)]


def all_levels(histograms: Sequence[AddressHistogram], factors: Array) -> int:
    """The last level that can settle a tie. Past the second highest class's counts, only one class can have a score."""
    highest = np.zeros(len(factors), dtype=np.int64)
    for histogram in histograms:
        cells = histogram.cells()
        np.maximum.at(highest, cells.columns, whole(cells.counts))
    *_, second, first = np.sort(levels_reached(highest, factors)).tolist()
    return max(min(int(first), int(second) + 1), 1)


def _above_zero(cells: Cells, entries: Array) -> Cells:
    cells = cells._replace(counts=entries)
    return cells if entries.all() else cells.where(entries > 0)


def _sparse_tables(cells: list[Cells], wires: Sequence[Array], n_columns: int, entry_bits: int) -> list[SparseTable]:
    row_bits = [len(each) + n_columns * entry_bits for each in wires]
    bits = sum(int(some.is_first.sum()) * size for some, size in zip(cells, row_bits, strict=True))
    limits.check_table_bits(bits, "keeping every address seen", "Use --method bloom, a higher bleach or fewer tuples")
    return [SparseTable(*some.by_key(n_columns)) for some in cells]
