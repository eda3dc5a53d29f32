"""The register map of a reloadable core."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from enum import IntEnum, IntFlag
from typing import Any, Literal

import numpy as np

from ramnet.integers import width
from ramnet.network import Array
from ramnet_hdl.core import REGISTER_BITS
from ramnet_hdl.folded.capacity import Capacity
from ramnet_hdl.folded.image import to_bits

MAGIC = int.from_bytes(b"RAM1", "big")
"""The first register. Its last byte is the version of the map."""
OUTPUT_MAGIC = int.from_bytes(b"RAM2", "big")
"""The first register of a core whose decision is not the highest score. Its map adds SCORES and OUTPUT_HASH.

A host that does not know to check those does not know this number either, and so cannot load a model wrongly.
"""
SETS_MAGIC = int.from_bytes(b"RAM3", "big")
"""The first register of a core that holds sets of categories. Its map adds those two, SETS, CODE_BITS and MEMBERS."""

CAPACITY_FIELDS = {
    "lanes": "The lanes. Slot i belongs to lane i % LANES, and to round i / LANES.",
    "nodes": "The slots, each of which holds a node.",
    "tuple_size": "The most wires of a node.",
    "address_bits": "A node's table has 2 to this power rows.",
    "hashes": "The hashes of a node, or 0 if its wires are its address.",
    "entry_bits": "1 if entries are 0 or 1; else their width in two's complement.",
    "shared": "1 if a row has an entry for every class; 0 if it has one, and VOTES names the class.",
    "counter_bits": "The width of a counter, or 0 if the core does not learn.",
    "score_bits": "The width of the scores and the biases in two's complement.",
}
SET_FIELDS = {
    "sets": "The sets of categories that each lane holds.",
    "code_bits": "A set has a bit for each of 2 to this power codes.",
}
CUTOFF_TEXTS = {
    "threshold": "A score above it raises the alarm.",
    "margin": 'The least lead that is not answered with "unknown".',
}
MEMORY_BLOCKS = ("votes", "members", "wiring", "tables")
"""The blocks that are in block RAM."""
HASH_WORDS = 8
NO_HASH = "0" * 8 * HASH_WORDS
"""OUTPUT_HASH where the highest score wins."""
IDENTITY_WORDS = 1 + len(CAPACITY_FIELDS)
"""These registers come first in every core, so that a host can work out the rest of the map from them."""

Write = tuple[int, int]
"""A byte address and a 32-bit value."""


class Command(IntEnum):
    BEGIN = 1
    COMMIT = 2
    CLEAR = 3


class State(IntFlag):
    LOADED = 1
    MODIFIED = 2
    LOADING = 4


Access = Literal["read", "command", "load", "live"]
"""When a block may be written: never, always, between BEGIN and COMMIT, or also while a model is loaded."""


@dataclass(frozen=True)
class RegisterBlock:
    """`lanes` × `depth` words of `bits` bits from address `base`. A word takes `parts` registers, lowest bits first.

    Each stride is a power of two, and the registers in the gaps do not exist. Values above `greatest` are refused.
    A `signed` word is written and read as a 32-bit two's complement number, and one that does not fit is refused.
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
        return to_bits(values, REGISTER_BITS).reshape(-1, self.parts * REGISTER_BITS)[:, : self.bits]


def _power_of_two(count: int) -> int:
    return 1 << (count - 1).bit_length()


def magic(capacity: Capacity) -> int:
    return SETS_MAGIC if capacity.sets else OUTPUT_MAGIC if capacity.output_hash else MAGIC


def constant_words(capacity: Capacity) -> dict[str, list[int]]:
    """What the registers that never change read as, for each such block of the map."""
    words = {
        "magic": [magic(capacity)],
        **{name: [int(getattr(capacity, name))] for name in CAPACITY_FIELDS | SET_FIELDS},
        "schema_hash": hash_words(capacity.schema_hash),
        "output_hash": hash_words(capacity.output_hash or NO_HASH),
        "scores": [capacity.n_scores],
    }
    return {name: words[name] for name in register_map(capacity) if name in words}


def register_map(capacity: Capacity) -> dict[str, RegisterBlock]:
    """The blocks of a reloadable core's registers by name, in address order.

    Parameters
    ----------
    capacity : Capacity

    Examples
    --------
    >>> from ramnet_hdl import Options
    >>> from ramnet import Network, Schema
    >>> network = Network.from_arrays(Schema.uniform(2, ["no", "yes"]), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> blocks = register_map(Capacity.of(network, Options(arch="folded", reloadable=True)))
    >>> hex(blocks["command"].base), [hex(address) for address in blocks["bias"].addresses()]
    ('0x2c', ['0x80', '0x84'])
    """
    blocks: dict[str, RegisterBlock] = {}

    def add(name: str, access: Access, text: str, *size: int, **limits: Any) -> None:
        end = max((block.base + block.span for block in blocks.values()), default=0)
        block = RegisterBlock(name, 0, access, text, *size)
        blocks[name] = replace(block, base=end + -end % block.span, **limits)

    add("magic", "read", f"0x{magic(capacity):08X}.")
    for name, text in CAPACITY_FIELDS.items():
        add(name, "read", text)
    add("status", "read", "Bit 0: LOADED. Bit 1: MODIFIED since the model was loaded. Bit 2: LOADING.", 1, 1, 3)
    add("command", "command", "1: BEGIN a load. 2: COMMIT it. 3: CLEAR the counters. Reads as 0.", 1, 1, 2, greatest=3)
    add("used", "load", "The slots in use, from slot 0 on.", 1, 1, width(0, capacity.nodes), greatest=capacity.nodes)
    add("schema_hash", "read", "The schema's hash, its first eight hex digits first.", 1, HASH_WORDS)
    add("model_hash", "load", "The loaded model's hash, likewise.", 1, HASH_WORDS)
    if magic(capacity) != MAGIC:
        add("output_hash", "read", "The hash of the output stage, which a loaded model must share.", 1, HASH_WORDS)
        add("scores", "read", "The number of scores.")
    for name, text in SET_FIELDS.items() if capacity.sets else ():
        add(name, "read", text)
    score = "score" if capacity.output_hash else "class"
    but = f", but for the last, which is {capacity.cutoff.upper()}" if capacity.cutoff else ""
    add("bias", "load", f"Each {score}'s bias{but}.", 1, capacity.n_sums, capacity.score_bits)
    if cutoff := capacity.cutoff:
        add(cutoff, "live", f"{CUTOFF_TEXTS[cutoff]} Signed.", 1, 1, capacity.score_bits, signed=True)
    if bits := capacity.counter_bits:
        text = (
            "The least count that is normal."
            if capacity.learns_normal
            else "For each class, the least count that votes."
        )
        add("bleach", "live", text, 1, capacity.columns, bits, greatest=2**bits - 1)
    if capacity.learns_normal:
        add("learning", "live", "While 1, every sample is learned. BEGIN and a reset make it 0.", 1, 1, 1, greatest=1)
    if not capacity.shared:
        add("votes", "load", f"For each round, the {score} of each lane's node.", 1, *capacity.votes)
    if capacity.sets:
        add("members", "load", "For each set, a bit for each code.", capacity.lanes, *capacity.members)
    add("wiring", "load", "For each step of each round, a wire and its threshold.", capacity.lanes, *capacity.wiring)
    add("tables", "load", "For each round, a table.", capacity.lanes, *capacity.tables)
    return blocks


def address_width(blocks: dict[str, RegisterBlock]) -> int:
    return width(0, blocks["tables"].base + blocks["tables"].span - 1)


def hash_words(digest: str) -> list[int]:
    return [int(digest[8 * index : 8 * index + 8], 16) for index in range(HASH_WORDS)]
