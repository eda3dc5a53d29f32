"""An AXI4-Lite manager that drives each channel's pins on its own, and holds the subordinate to the handshake rules.

cocotbext-axi's manager drives no junk between transfers, makes only contiguous strobes, and checks no rule.
"""

import random
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cocotb.triggers import RisingEdge

from ramnet_hdl.manifest import Manifest
from ramnet_sim.folded.addresses import ALL_BYTES
from ramnet_sim.scoreboard import Mismatch

OKAY, SLVERR = 0, 2
REQUESTS = {"aw": ("addr",), "w": ("data", "strb"), "ar": ("addr",)}
RESPONSES = {"b": ("resp",), "r": ("resp", "data")}
"""The payload signals of each channel."""
CAUSES = {"b": ("aw", "w"), "r": ("ar",)}
"""The transfers that a response must follow."""

Payload = tuple[int, ...]


class Write(NamedTuple):
    address: int
    data: int
    strobes: int = ALL_BYTES


class AxiLiteManager:
    """`pauses` gives the most clocks that a channel waits: before a request is valid, or a response is taken.

    A response channel that is not named there is always ready. Any broken rule raises `Mismatch`.
    """

    def __init__(self, dut: Any, manifest: Manifest, seed: int) -> None:
        self._pins = {role: dut[name] for role, name in manifest.pins.registers.items()}
        self._edge, self._random = RisingEdge(dut[manifest.pins.clock]), random.Random(seed)
        self._patience = manifest.latency + 1000
        self.pauses: Mapping[str, int] = {}

    async def exchange(self, writes: Sequence[Write], reads: Sequence[int]) -> tuple[list[int], list[Payload]]:
        """Offer the writes and the reads side by side. Returns each BRESP, and each read's RRESP and RDATA."""
        unsent: dict[str, deque[Payload]] = {
            "aw": deque((write.address,) for write in writes),
            "w": deque((write.data, write.strobes) for write in writes),
            "ar": deque((address,) for address in reads),
        }
        self._done: dict[str, list[Payload]] = {channel: [] for channel in REQUESTS | RESPONSES}
        self._waits = {channel: self._pause(channel) for channel in self._done}
        self._stalled: dict[str, Payload] = {}
        for _ in range(self._patience + 100 * (len(writes) + len(reads))):
            self._drive(unsent)
            await self._edge
            for channel in RESPONSES:
                self._take_response(channel)
            for channel, waiting in unsent.items():
                if self._read(channel, "ready") and self._read(channel, "valid"):
                    self._transferred(channel, waiting.popleft())
                else:
                    self._waits[channel] -= 1
            if (len(self._done["b"]), len(self._done["r"])) == (len(writes), len(reads)):
                self._drive(unsent)
                return [response for (response,) in self._done["b"]], self._done["r"]
        raise Mismatch(
            f"the AXI4-Lite port answered only {len(self._done['b'])} of {len(writes)} writes "
            f"and {len(self._done['r'])} of {len(reads)} reads."
        )

    async def abandon(self, requests: Mapping[str, Payload]) -> None:
        """Make one access, and leave its response waiting."""
        for channel in RESPONSES:
            self._pins[f"{channel}ready"].value = 0
        unsent = dict(requests)
        for _ in range(self._patience):
            for channel in REQUESTS:
                self._offer(channel, unsent.get(channel))
            await self._edge
            if not unsent and self.is_responding():
                return
            unsent = {channel: payload for channel, payload in unsent.items() if not self._read(channel, "ready")}
        raise Mismatch("the AXI4-Lite port offers no response while BREADY and RREADY are low.")

    def is_responding(self) -> bool:
        return any(self._read(channel, "valid") for channel in RESPONSES)

    def _drive(self, unsent: Mapping[str, deque[Payload]]) -> None:
        for channel, waiting in unsent.items():
            self._offer(channel, waiting[0] if waiting and self._waits[channel] <= 0 else None)
        for channel in RESPONSES:
            self._pins[f"{channel}ready"].value = int(self._waits[channel] <= 0)

    def _offer(self, channel: str, payload: Payload | None) -> None:
        """Without a payload, the channel is not valid and carries junk."""
        self._pins[f"{channel}valid"].value = int(payload is not None)
        for index, signal in enumerate(REQUESTS[channel]):
            pin = self._pins[channel + signal]
            pin.value = self._random.getrandbits(len(pin)) if payload is None else payload[index]

    def _take_response(self, channel: str) -> None:
        name, stalled = f"{channel.upper()}VALID", self._stalled.pop(channel, None)
        if not self._read(channel, "valid"):
            if stalled:
                raise Mismatch(f"{name} falls before the response is taken.")
            return
        if any(len(self._done[cause]) <= len(self._done[channel]) for cause in CAUSES[channel]):
            raise Mismatch(f"{name} is high, but no whole access is waiting for a response.")
        payload = tuple(self._read(channel, signal) for signal in RESPONSES[channel])
        if stalled and payload != stalled:
            raise Mismatch(f"a response changes while {name} is high and it is stalled.")
        if self._read(channel, "ready"):
            self._transferred(channel, payload)
        else:
            self._stalled[channel] = payload
            self._waits[channel] -= 1

    def _transferred(self, channel: str, payload: Payload) -> None:
        self._done[channel].append(payload)
        self._waits[channel] = self._pause(channel)

    def _pause(self, channel: str) -> int:
        return self._random.randint(0, self.pauses.get(channel, 0))

    def _read(self, channel: str, signal: str) -> int:
        value = self._pins[channel + signal].value
        if not value.is_resolvable:
            raise Mismatch(f"{(channel + signal).upper()} has X or Z.")
        return int(value)
