"""A list of operations on a bus, each with the outcome that it must have. harness.cpp reads the same files.

To the bench go `operations`, and the `beats` of a stream input, each its data and then a byte of flags. Back come
`outcomes`, one for each operation that ended, and in `fault` the reason if the bench could not go on.
"""

import struct
from bisect import bisect_right
from copy import copy
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ramnet.network import Array
from ramnet_sim.folded.addresses import ALL_BYTES


class Kind(IntEnum):
    WRITE = 0
    READ = 1
    POLL = 2
    """Read `address` until it has a bit of `data` set. It must by `clocks` after the start, or after the last beat."""
    AWAIT_IRQ = 3
    """Likewise for the pin, which is first given two clocks to fall."""
    READ_IRQ = 4
    """Its level, two clocks on."""
    IDLE = 5
    PACE = 6
    """From now on, each channel waits for up to `clocks` before each transfer."""
    RESET = 7
    """Hold the pin for `clocks`, and drop the beats that wait."""
    BREAK_OFF = 8
    """Begin a write or, with no `strobes`, a read, and leave it after `clocks`. Next is RESET, or IDLE on Wishbone."""
    SEND = 9
    """Hand the next `data` beats to the stream's source."""
    READ_WIRE = 10
    """The oldest word that `scores` (`address` 0) or `values` (1) has shown and that is unread. Refused if none."""
    FORGET_WIRES = 11


class Operation(NamedTuple):
    kind: int
    address: int = 0
    data: int = 0
    strobes: int = 0
    clocks: int = 0
    right: int = 0
    mask: int = 0
    """The bits of `right` that the outcome's value must have."""
    refused: int = 0


OPERATION = np.dtype([(name, "<u4") for name in Operation._fields])
OUTCOME = np.dtype([("value", "<u4"), ("refused", "<u4"), ("clock", "<i8")])
_PACKED = struct.Struct(f"<{len(Operation._fields)}I")


class Passage(NamedTuple):
    """The operations from `start` on, and what a message calls them."""

    start: int
    name: str
    integers: Array | None = None
    """The sample or window that they send or whose result they read."""
    is_result: bool = False
    is_answer: bool = False
    """Whether that result is not flagged."""


class Script:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.passages: list[Passage] = []
        self.beats = bytearray()
        self._operations = bytearray()

    def __len__(self) -> int:
        return len(self._operations) // _PACKED.size

    def add(self, operation: Operation) -> None:
        self._operations += _PACKED.pack(*operation)

    def add_writes(self, addresses: Array, words: Array) -> None:
        """Many whole words at once."""
        writes = np.zeros(len(words), dtype=OPERATION)
        writes["kind"], writes["address"], writes["data"], writes["strobes"] = Kind.WRITE, addresses, words, ALL_BYTES
        self._operations += writes.tobytes()

    def begin(self, name: str, integers: Array | None = None, is_result: bool = False, is_answer: bool = False) -> None:
        self.passages.append(Passage(len(self), name, integers, is_result, is_answer))

    def passage_of(self, operation: int) -> tuple[Passage, slice]:
        index = bisect_right(self.passages, operation, key=lambda passage: passage.start)
        stop = self.passages[index].start if index < len(self.passages) else len(self)
        return self.passages[index - 1], slice(self.passages[index - 1].start, stop)

    def first(self, n_passages: int) -> Self:
        """A script that ends after so many passages."""
        shorter = copy(self)
        if n_passages < len(self.passages):
            shorter.passages = self.passages[:n_passages]
            shorter._operations = self._operations[: self.passages[n_passages].start * _PACKED.size]
        return shorter

    @property
    def operations(self) -> Array:
        return np.frombuffer(bytes(self._operations), dtype=OPERATION)

    def write(self, folder: Path) -> None:
        (folder / "operations").write_bytes(self._operations)
        (folder / "beats").write_bytes(self.beats)
