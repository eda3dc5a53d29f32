"""The packets of docs/reference/protocol.md. The host and the board are both built from these definitions."""

import math
import struct
import zlib
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import NamedTuple, Self

import sliplib

from ramnet.errors import InputError
from ramnet.network import Schema
from ramnet.network.packing import sample_bytes
from ramnet.stages import ResultLayout

VERSION = 1
REQUEST_HEAD = struct.Struct("<BHI")
"""The kind, the request's number, and an argument."""
REPLY_HEAD = struct.Struct("<BHH")
"""The kind with the `REFUSED` bit, the request's number, and the board's turn."""
REFUSED = 0x80
NUMBERS = 1 << 16
BITS_PER_BYTE = 10
"""On the wire, with the start and stop bits."""
WORD_BYTES = 4
CRC_BYTES = 4
BLOCK_BYTES = 512
"""The most bytes of steps in a FEED, unless one step is longer. They fill one block RAM of an iCE40."""
FIRST_BLOCK = 1 << 16
"""In a FEED's argument, above the number of steps: they start a recording."""
REPORT_KIND = 8
REPORT_HEAD = struct.Struct("<BHI8s")
"""From a board that listens: the kind, the window's number, a peak, and the start of the model's hash."""
_IDENTITY = struct.Struct("<BBHI32s32s")


class Kind(IntEnum):
    IDENTIFY = 1
    DECIDE = 2
    SCORE = 3
    LEARN = 4
    READ = 5
    WRITE = 6
    FEED = 7


WITH_SAMPLE = (Kind.DECIDE, Kind.SCORE, Kind.LEARN)
IN_TURN = (Kind.LEARN, Kind.WRITE, Kind.FEED)
"""Requests that change the board. Each is carried out only if its number is the *turn*: the next sequence number."""


class Feature(IntFlag):
    RELOADS = 1
    LEARNS = 2


@dataclass(frozen=True)
class Identity:
    """The reply to IDENTIFY."""

    features: Feature
    n_scores: int
    busy_bytes: int
    """How long the core takes over a sample or a block of steps, in bytes on the wire."""
    schema_hash: str
    model_hash: str
    """Of the model that the bitstream was built with. A core that reloads may hold another by now."""

    def pack(self) -> bytes:
        hashes = bytes.fromhex(self.schema_hash), bytes.fromhex(self.model_hash)
        return _IDENTITY.pack(VERSION, self.features, self.n_scores, self.busy_bytes, *hashes)

    @classmethod
    def unpack(cls, payload: bytes) -> Self:
        if len(payload) != _IDENTITY.size or payload[0] != VERSION:
            raise InputError("the board was built by another version of ramnet. Build and program it again.")
        _, features, n_scores, busy_bytes, schema_hash, model_hash = _IDENTITY.unpack(payload)
        return cls(Feature(features), n_scores, busy_bytes, schema_hash.hex(), model_hash.hex())


def block_steps(schema: Schema) -> int:
    """The time steps that every FEED has room for. An image is cut evenly, so that little padding is sent."""
    assert schema.windowing
    hop = schema.windowing.hop
    most = max(min(BLOCK_BYTES // sample_bytes(schema), hop), 1)
    return math.ceil(hop / math.ceil(hop / most)) if schema.image_shape else most


def reply_bytes(kind: Kind, n_scores: int) -> int:
    """The length of a reply's payload."""
    lengths = {
        Kind.IDENTIFY: _IDENTITY.size,
        Kind.DECIDE: ResultLayout.of([]).bytes,
        Kind.SCORE: ResultLayout.of(["score"] * n_scores).bytes,
        Kind.READ: WORD_BYTES,
        Kind.FEED: ResultLayout.of(["score"] * n_scores).bytes,
    }
    return lengths.get(kind, 0)


def longest_reply(kind: Kind, n_scores: int) -> int:
    """A reply's bytes on the wire if every one of them is escaped."""
    return 2 * (REPLY_HEAD.size + reply_bytes(kind, n_scores) + CRC_BYTES) + 2


def pace(kind: Kind, payload_bytes: int, n_scores: int = 0, busy_bytes: int = 0) -> int:
    """The bytes that a request is padded to, so that the board has answered one by the end of the next.

    The board then needs neither a queue nor flow control. A FEED is not padded, since the next waits for its reply.
    """
    answering = longest_reply(kind, n_scores) + (busy_bytes if kind in WITH_SAMPLE else 0)
    return max(REQUEST_HEAD.size + payload_bytes + CRC_BYTES + 2, 0 if kind == Kind.FEED else answering)


def frame(kind: int, number: int, argument: int = 0, payload: bytes = b"", length: int = 0) -> bytes:
    """A request as it goes on the wire: with its CRC, escaped, and between END bytes that pad it to `length`."""
    packet = REQUEST_HEAD.pack(kind, number % NUMBERS, argument) + payload
    checked = packet + zlib.crc32(packet).to_bytes(CRC_BYTES, "little")
    return bytes((sliplib.END + sliplib.encode(checked) + sliplib.END).rjust(length, sliplib.END))


def unframe(escaped: bytes) -> bytes:
    """The packet between two END bytes. It is empty if it is damaged."""
    checked = sliplib.decode(escaped) if sliplib.is_valid(escaped) else b""
    packet, crc = checked[:-CRC_BYTES], checked[-CRC_BYTES:]
    return packet if zlib.crc32(packet) == int.from_bytes(crc, "little") else b""


class Reply(NamedTuple):
    kind: int
    refused: bool
    number: int
    turn: int
    payload: bytes

    @classmethod
    def unframe(cls, escaped: bytes) -> Self | None:
        """The reply between two END bytes, or None if it is damaged."""
        if len(packet := unframe(escaped)) < REPLY_HEAD.size:
            return None
        first, number, turn = REPLY_HEAD.unpack_from(packet)
        return cls(first & ~REFUSED, bool(first & REFUSED), number, turn, packet[REPLY_HEAD.size :])
