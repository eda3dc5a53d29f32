"""R3 for many samples at once: from bit planes to the places that nodes read."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ramnet.engine.simd import convert, kernel, splat, store, where
from ramnet.integers import Array


class Wiring(NamedTuple):
    """The wires of many nodes, end to end: node i has `wires[starts[i]:starts[i + 1]]`."""

    wires: Array
    starts: Array

    @classmethod
    def of(cls, tuples: Sequence[Sequence[int]]) -> Self:
        wires = np.array([wire for each in tuples for wire in each], dtype=np.uint32)
        return cls(wires, np.cumsum([0, *map(len, tuples)]))


@kernel
def address_of(planes: Array, word: int, wires: Array, first: int, last: int) -> Any:
    """A vector of the addresses that 64 samples present on `wires[first:last]`, at most 32 wires."""
    address = splat(np.uint32(0), 64)
    for low in range(first, last, 8):
        # Byte lanes take a quarter of the instructions, so gather eight wires before widening.
        byte, place = splat(np.uint8(0), 64), splat(np.uint8(1), 64)
        for i in range(np.uint64(low), np.uint64(min(low + 8, last))):
            byte = where(planes[word >> 3, wires[i], word & 7], byte | place, byte)
            place = place + place
        address = address | (convert(byte, np.uint32) << (low - first))
    return address


@kernel
def hash_of(planes: Array, word: int, wires: Array, first: int, last: int, words: Array, start: int) -> Any:
    """A vector of the H3 hashes of those addresses, by the hash words from `words[start]` on."""
    place = splat(np.uint32(0), 64)
    for i in range(last - first):
        place = where(planes[word >> 3, wires[first + i], word & 7], place ^ words[start + i], place)
    return place


@kernel
def addresses(planes: Array, n_samples: int, wires: Array) -> Array:
    """Each sample's address on one node's wires."""
    result = np.empty(n_samples + 64, dtype=np.uint32)
    for word in range(-(-n_samples // 64)):
        store(result, word * 64, address_of(planes, word, wires, 0, len(wires)))
    return result[:n_samples]


@kernel
def hashes(planes: Array, n_samples: int, wires: Array, words: Array) -> Array:
    """(k, samples) hashes on one node's wires, by its (k, wires) hash words."""
    result = np.empty((len(words), n_samples + 64), dtype=np.uint32)
    for k in range(len(words)):
        for word in range(-(-n_samples // 64)):
            store(result[k], word * 64, hash_of(planes, word, wires, 0, len(wires), words[k], 0))
    return result[:, :n_samples]
