"""What the hidden and the voting layers share: a tuple of nodes, and how it is checked, described and saved."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ramnet import limits
from ramnet.errors import InputError
from ramnet.integers import Array
from ramnet.stages.back_end import BackEnd
from ramnet.stages.node import Node
from ramnet.stages.stage import Stage
from ramnet.stages.tables import BloomTable, DenseTable, NodeTable, SparseTable


@dataclass(frozen=True, eq=False, init=False)
class Layer(Stage):
    """Nodes that all read the bits of the stage before."""

    reads = ("bits", "hidden")
    nodes: tuple[Node, ...]

    def __init__(self, nodes: Sequence[Node]) -> None:
        vars(self).update(nodes=tuple(nodes))
        if not self.nodes:
            raise InputError(f"the {self.kind} stage has no nodes. Every layer needs at least one.")

    @property
    def layer(self) -> tuple[Node, ...]:
        return self.nodes

    def _check_wires(self, n_bits: int) -> None:
        for index, node in enumerate(self.nodes):
            if min(node.wires) < 0 or max(node.wires) >= n_bits:
                raise InputError(f"node {index} of the {self.kind} stage must read bits from 0 to {n_bits - 1}.")

    def describe(self) -> str:
        tables = [node.table for node in self.nodes]
        kinds = " and ".join(sorted({table.kind for table in tables}))
        wires, bits = _span(len(node.wires) for node in self.nodes), _span(table.entry_bits for table in tables)
        noun = "wire" if wires == "1" else "wires"
        n_keys = sum(node.n_keys for node in self.nodes)
        keys = f" and {n_keys:,} keys in all" if n_keys else ""
        return f"{len(self.nodes):,} nodes of {wires} {noun}, with {kinds} tables of {bits}-bit entries{keys}"

    def _saved_nodes(self) -> dict[str, Array]:
        """The tensors that docs/reference/model-file.md lists for a layer."""
        self._check_tables("the model file")
        tables = [node.table.kept for node in self.nodes]
        rows = [
            (
                len(node.wires),
                table.n_rows,
                table.n_columns if len(table.shape) == 2 else 0,
                -1 if node.vote is None else node.vote,
                len(hash_words(table)),
                table.one_bit,
            )
            for node, table in zip(self.nodes, tables, strict=True)
        ]
        tensors = {
            "nodes": np.array(rows, dtype=np.int64),
            "wires": np.array([wire for node in self.nodes for wire in node.wires]),
            "hashes": _joined([hash_words(table).ravel() for table in tables]),
            "bits": _joined([table.stored for table in tables if table.one_bit]),
            "entries": _joined([table.stored for table in tables if not table.one_bit]),
        }
        # These are left out where they are not needed, so that such a layer fits format 1.
        if keys := [table.keys for table in tables if isinstance(table, SparseTable)]:
            tensors |= {"sparse": np.array([isinstance(table, SparseTable) for table in tables]), "keys": _joined(keys)}
        if any(levels := [node.table.levels for node in self.nodes]):
            tensors["levels"] = np.array(levels)
        return tensors

    @staticmethod
    def _loaded_nodes(tensors: dict[str, Array]) -> list[Node]:
        rest = dict(tensors)
        limits.check_table_bits(8 * rest["bits"].size)

        def take(name: str, count: int) -> Array:
            if not 0 <= count <= len(rest[name]):
                raise InputError(f"a layer's tensor {name!r} is too short")
            part, rest[name] = rest[name][:count], rest[name][count:]
            return part

        nodes, zeros = [], np.zeros(len(tensors["nodes"]), dtype=np.uint8)
        rows = np.column_stack([tensors["nodes"], tensors.get("sparse", zeros), tensors.get("levels", zeros)])
        limits.check_bleached_columns(sum(abs(columns * levels) for columns, levels in rows[:, [2, 7]].tolist()))
        for n_wires, n_rows, n_columns, vote, n_hashes, one_bit, is_sparse, levels in rows.tolist():
            size = n_rows * max(n_columns, 1)
            entries: Array
            if one_bit:
                entries = np.unpackbits(take("bits", (size + 7) // 8), count=size, bitorder="little")
            else:
                entries = take("entries", size)
            entries = entries.reshape(n_rows, n_columns) if n_columns else entries
            table: NodeTable
            if is_sparse:
                table = SparseTable(take("keys", n_rows - 1), entries)
            elif n_hashes:
                table = BloomTable(entries, take("hashes", n_hashes * n_wires).reshape(n_hashes, n_wires))
            else:
                table = DenseTable(entries)
            table = table.bleached(levels) if levels else table
            nodes.append(Node(take("wires", n_wires), table, vote=None if vote < 0 else vote))
        return nodes

    def _json_nodes(self) -> list[dict[str, Any]]:
        """The nodes as docs/reference/export-formats.md lists them."""
        self._check_tables("the JSON export")
        return [{"wires": node.wires} | _json_table(node.table) for node in self.nodes]

    def _check_tables(self, name: str) -> None:
        BackEnd(name, [Layer, DenseTable, BloomTable, SparseTable]).accept([self])


_NO_HASHES = np.zeros((0, 0), dtype=np.int64)


def hash_words(table: NodeTable) -> Array:
    """(k, wires) for a Bloom table, and no words for any other."""
    return table.hashes if isinstance(table, BloomTable) else _NO_HASHES


def _joined(parts: list[Array]) -> Array:
    return np.concatenate(parts) if parts else np.zeros(0, dtype=np.uint8)


def _span(numbers: Iterable[int]) -> str:
    distinct = set(numbers)
    return f"{min(distinct)} to {max(distinct)}" if len(distinct) > 1 else str(*distinct)


def _json_table(table: NodeTable) -> dict[str, Any]:
    if table.counts is not None:
        return _json_table(table.counts) | {"levels": table.levels}
    # Keys are text, since many readers of JSON keep only 53 bits of a number.
    keys = {"keys": [f"{key:x}" for key in table.keys.tolist()]} if isinstance(table, SparseTable) else {}
    return keys | {
        "hashes": hash_words(table).tolist() or None,
        "entries": table.n_rows,
        "entry_bits": table.entry_bits,
        "tables": [_hexadecimal(column) if table.one_bit else column.tolist() for column in table.matrix.T],
    }


def _hexadecimal(bits: Array) -> str:
    """The number whose bit a is entry a, as in a LUT's INIT."""
    return np.packbits(bits, bitorder="little")[::-1].tobytes().hex()
