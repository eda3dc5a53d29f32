"""How a register map is described. The hardware, the docs and the C header are all made from this."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

import numpy as np
from amaranth import Cat, Value

from ramnet.integers import width
from ramnet.network import Array
from ramnet_hdl.core import REGISTER_BITS

HASH_WORDS = 8
ID = int.from_bytes(b"RMM1", "big")
"""The first register of a memory-mapped core. Its last byte is the version of the map."""
LOADER_BASE_ADDRESS = 0x14
"""The register in which such a core says where its registers for loading are."""

Write = tuple[int, int]
"""A byte address and a 32-bit value."""

Access = Literal["read", "write", "command", "load", "live"]
"""When a block may be written: never, always, as its own rules say, in a load, or also while a model is loaded."""


@dataclass(frozen=True)
class RegisterBlock:
    """`lanes` × `depth` words of `bits` bits from address `base`. A word takes `parts` registers, lowest bits first.

    Each stride is a power of two, and the registers in the gaps do not exist. Values above `greatest` are refused.
    A `signed` word is written and read as a 32-bit two's complement number, and one that does not fit is refused.
    Its address is written with the `indices` that are named, and with any other that has more than one value.
    """

    name: str
    base: int
    access: Access
    text: str
    lanes: int = 1
    depth: int = 1
    bits: int = REGISTER_BITS
    _: KW_ONLY
    greatest: int | None = None
    signed: bool = False
    indices: tuple[str, ...] = ()

    @property
    def parts(self) -> int:
        return -(-self.bits // REGISTER_BITS)

    @property
    def word_stride(self) -> int:
        return 4 * _power_of_two(self.parts)

    @property
    def lane_stride(self) -> int:
        return self.word_stride * _power_of_two(self.depth)

    @property
    def span(self) -> int:
        return self.lane_stride * _power_of_two(self.lanes)

    def fields(self, address: Value) -> list[Value]:
        """In hardware, a byte address as a part, a word and a lane of the block, and the bits above them."""
        ends = [size.bit_length() - 1 for size in (4, self.word_stride, self.lane_stride, self.span)]
        return [address[start:end] for start, end in zip(ends, [*ends[1:], None], strict=True)]

    def holds(self, address: Value) -> Value:
        """In hardware, whether a byte address is that of one of the block's registers."""
        *indices, top = self.fields(address)
        counts = zip(indices, (self.parts, self.depth, self.lanes), strict=True)
        inside = [index < count for index, count in counts if count < 1 << len(index)]
        return Cat(top == self.base // self.span, *inside).all()

    def addresses(self, lane: int = 0, words: range | None = None) -> list[int]:
        """The registers of a lane's words, or of some of them."""
        start = self.base + lane * self.lane_stride
        return [
            start + word * self.word_stride + 4 * part
            for word in (range(self.depth) if words is None else words)
            for part in range(self.parts)
        ]

    def writes(self, contents: Array, lane: int = 0) -> Iterator[Write]:
        """The writes that put (words, bits) contents at the start of a lane."""
        padded = np.pad(contents, [(0, 0), (0, -self.bits % REGISTER_BITS)])
        values = np.packbits(padded.ravel(), bitorder="little").view("<u4").tolist()
        return zip(self.addresses(lane, range(len(contents))), values, strict=True)

    def contents(self, values: Sequence[int]) -> Array:
        """The (words, bits) contents that the values of consecutive registers stand for."""
        bits = np.unpackbits(np.array(values, dtype="<u4").view(np.uint8), bitorder="little")
        return bits.reshape(-1, self.parts * REGISTER_BITS)[:, : self.bits]


def _power_of_two(count: int) -> int:
    return 1 << (count - 1).bit_length()


class Blocks(dict[str, RegisterBlock]):
    """Blocks by name, in address order."""

    def add(self, name: str, access: Access, text: str, *size: int, least: int = 0, **more: Any) -> None:
        """Add a block at the next free address, from `least` on, that is a multiple of its span."""
        end = max([least, *(block.base + block.span for block in self.values())])
        block = RegisterBlock(name, 0, access, text, *size, **more)
        self[name] = replace(block, base=end + -end % block.span)


def address_width(blocks: dict[str, RegisterBlock]) -> int:
    return width(0, max(block.base + block.span for block in blocks.values()) - 1)


def hash_words(digest: str) -> list[int]:
    return [int(digest[8 * index : 8 * index + 8], 16) for index in range(HASH_WORDS)]
