"""Memories for block RAM, and their contents: (words, bits) arrays of 0 and 1, with bit 0 first."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from amaranth.lib.memory import Memory

from ramnet.network import Array


class Size(NamedTuple):
    """`depth` words of `width` bits."""

    depth: int
    width: int


def block_ram(size: Size, init: Sequence[int] = ()) -> Memory:
    """A memory for the tools to put in block RAM. No word that is read while it is written is ever used.

    Saying so spares the logic that would pin down such a read. A single word would be taken for a register.
    """
    attrs = {"ram_style": "block", "rom_style": "block", "no_rw_check": 1}
    return Memory(shape=size.width, depth=max(size.depth, 2), init=init, attrs=attrs)


def varying_columns(contents: Array) -> dict[bytes, int]:
    """A column number for each distinct column of a memory that is not constant, keyed by its contents."""
    columns = np.flatnonzero(contents.any(axis=0) & ~contents.all(axis=0)).tolist()
    return {contents[:, column].tobytes(): column for column in columns}


def to_integers(bits: Array) -> list[int]:
    """Each row of a (words, bits) array as an unsigned integer."""
    return [int.from_bytes(row, "little") for row in np.packbits(bits, axis=1, bitorder="little").tolist()]
