"""Cutting a signal's windows into the blocks of time steps that FEED requests carry."""

from typing import NamedTuple

from ramnet.network import Array, Schema
from ramnet.network.packing import pack_samples
from ramnet.windows import Windows
from ramnet_boards.protocol import FIRST_BLOCK, block_steps


class Block(NamedTuple):
    steps: Array
    """Packed, as (steps, bytes)."""
    room: int
    is_first: bool
    ends_window: bool

    @property
    def request(self) -> tuple[int, bytes]:
        """The argument and the payload."""
        payload = self.steps.tobytes().ljust(self.room * self.steps.shape[1], b"\0")
        return len(self.steps) | (FIRST_BLOCK if self.is_first else 0), payload


def blocks(schema: Schema, windows: Windows) -> list[Block]:
    """Windows that follow each other at the model's hop go as one recording, so each step is sent once."""
    assert schema.windowing
    steps, room, hop = pack_samples(schema, windows.signal), block_steps(schema), schema.windowing.hop
    cut, previous = [], None
    for start in windows.starts.tolist():
        stop, is_first = start + windows.length, previous != start - hop
        places = range(start if is_first else stop - hop, stop, room)
        for place in places:
            block = steps[place : min(place + room, stop)]
            cut.append(Block(block, room, is_first and place == start, place == places[-1]))
        previous = start
    return cut
