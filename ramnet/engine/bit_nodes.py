"""Nodes with 1-bit entries: from one layer's planes to a plane for each column of each table."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ramnet.engine.addresses import Wiring, address_of, hash_of
from ramnet.engine.planes import new_planes
from ramnet.engine.simd import at_least, kernel, load, load_uint32, scratch, store
from ramnet.integers import Array
from ramnet.stages import DenseTable, Node
from ramnet.stages.layer import hash_words

SLICED_WIRES = 6


class BitNodes:
    """Small tables are evaluated as logic, on 512 samples at a time. The others are looked up sample by sample."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        *outputs, self._n_outputs = np.cumsum([0, *(node.table.n_columns for node in nodes)]).tolist()
        small: list[tuple[Node, int]] = []
        large: list[tuple[Node, int]] = []
        for node, output in zip(nodes, outputs, strict=True):
            is_small = isinstance(node.table, DenseTable) and len(node.wires) <= SLICED_WIRES
            (small if is_small else large).append((node, output))
        self._small = _compile_small(small) if small else None
        self._large = _compile_large(large) if large else None

    def __call__(self, planes: Array, n_samples: int) -> Array:
        result = new_planes(n_samples, self._n_outputs)
        if self._small:
            _slice(planes, *self._small, result)
        if self._large:
            _look_up(planes, n_samples, *self._large, result)
        return result


def _compile_small(nodes: list[tuple[Node, int]]) -> tuple[Array, ...]:
    wires, tables, outputs = [], [], []
    for node, output in nodes:
        for column, entries in enumerate(node.table.matrix.T):
            wires.append((node.wires * SLICED_WIRES)[:SLICED_WIRES])
            tables.append(entries.tobytes() * (64 // len(entries)))
            outputs.append(output + column)
    quarters = _quarters(np.frombuffer(b"".join(tables), dtype=np.uint8))
    return np.array(wires, dtype=np.uint32), quarters, np.array(outputs, dtype=np.uint32)


def sliced_nodes(wires: Array, tables: Array) -> Callable[[Array, int], Array]:
    """`BitNodes` for (nodes, wires) `wires`, at most SLICED_WIRES each, and their (nodes, entries) `tables`."""
    all_wires = np.ascontiguousarray(wires[:, np.arange(SLICED_WIRES) % wires.shape[1]], dtype=np.uint32)
    compiled = all_wires, _quarters(np.tile(tables, 64 // tables.shape[1])), np.arange(len(wires), dtype=np.uint32)

    def evaluate(planes: Array, n_samples: int) -> Array:
        _slice(planes, *compiled, result := new_planes(n_samples, len(wires)))
        return result

    return evaluate


def _quarters(entries: Array) -> Array:
    """What `_slice` takes for tables of 64 bytes each."""
    return np.asarray(entries.reshape(-1, 16, 4) @ np.array([8, 16, 32, 64], np.uint8))


@kernel
def _choose(select: Any, low: Any, high: Any) -> Any:
    return low ^ ((low ^ high) & select)


@kernel
def _slice(planes: Array, wires: Array, quarters: Array, outputs: Array, result: Array) -> None:
    """`wires` is (tables, 6). Each four entries of a table are one of the 16 functions of its first two wires.

    `quarters` (tables, 16) has that function's offset in `functions`; the other four wires choose among them.
    """
    functions = scratch(16 * 8, np.uint64)
    functions[:8] = 0
    for block in range(len(planes)):
        base = block * planes.shape[1] * 8
        for i in range(len(wires)):
            a, b = load(planes, base + wires[i, 0] * 8, 8), load(planes, base + wires[i, 1] * 8, 8)
            c, d = load(planes, base + wires[i, 2] * 8, 8), load(planes, base + wires[i, 3] * 8, 8)
            e, f = load(planes, base + wires[i, 4] * 8, 8), load(planes, base + wires[i, 5] * 8, 8)
            zero = a ^ a
            of_a = (zero, a ^ -1, a, zero ^ -1)
            for k in range(1, 15):
                store(functions, k * 8, _choose(b, of_a[k & 3], of_a[k >> 2]))
            store(functions, 15 * 8, of_a[3])
            value = zero
            for part in range(4):
                q0, q1 = load(functions, quarters[i, 4 * part], 8), load(functions, quarters[i, 4 * part + 1], 8)
                q2, q3 = load(functions, quarters[i, 4 * part + 2], 8), load(functions, quarters[i, 4 * part + 3], 8)
                addressed = (e ^ ((part & 1) - 1)) & (f ^ ((part >> 1) - 1))
                value = value | (addressed & _choose(d, _choose(c, q0, q1), _choose(c, q2, q3)))
            store(result, (block * result.shape[1] + outputs[i]) * 8, value)


def _compile_large(nodes: list[tuple[Node, int]]) -> tuple[Array, ...]:
    rows, table_start, word_start = [], 0, 0
    for node, output in nodes:
        n_hashes = len(hash_words(node.table))
        rows.append((table_start, node.table.n_columns, output, n_hashes, word_start))
        table_start += len(node.table.stored)
        word_start += n_hashes * len(node.wires)
    tables = np.concatenate([*(node.table.stored for node, _ in nodes), np.zeros(4, dtype=np.uint8)])
    words = np.array([word for node, _ in nodes for word in hash_words(node.table).flat], np.uint32)
    return *Wiring.of([node.wires for node, _ in nodes]), np.array(rows), tables, words


@kernel
def _look_up(
    planes: Array, n_samples: int, wires: Array, starts: Array, nodes: Array, tables: Array, words: Array, result: Array
) -> None:
    """A node at a time, so that its table stays in the cache; one load fetches the entries of 16 classes."""
    n_words = -(-n_samples // 64)
    places, entries = scratch(n_words * 64, np.uint32), scratch(n_words * 64, np.uint16)
    for i in range(len(nodes)):
        table, n_columns, output, n_hashes, first_word = nodes[i]
        first, last, own = starts[i], starts[i + 1], tables[table:]
        for k in range(max(n_hashes, 1)):
            for word in range(n_words):
                if n_hashes:
                    place = hash_of(planes, word, wires, first, last, words, first_word + k * (last - first))
                else:
                    place = address_of(planes, word, wires, first, last)
                store(places, word * 64, place)
            for low in range(0, n_columns, 16):
                for sample in range(np.uint64(n_samples)):
                    bit = places[sample] * np.uint64(n_columns) + np.uint64(low)
                    entries[sample] = load_uint32(own, bit >> np.uint64(3)) >> (bit & np.uint64(7))
                for word in range(n_words):
                    fetched = load(entries, word * 64, 64)
                    for column in range(low, min(low + 16, n_columns)):
                        plane = at_least(fetched & (1 << column - low), 1)
                        at = word >> 3, np.uint64(output + column), word & 7
                        result[at] = plane if k == 0 else plane & result[at]
