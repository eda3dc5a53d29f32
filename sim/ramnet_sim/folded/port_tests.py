"""The cocotb test of the AXI4-Lite port itself: every strobe, address bit and data bit, under skew and stalls."""

import os
import random
from collections.abc import Mapping, Sequence
from typing import Any

import cocotb

from ramnet.network import Network
from ramnet_hdl.folded import register_map
from ramnet_hdl.folded.registers import Command
from ramnet_hdl.registers import hash_words
from ramnet_sim.driver import CoreDriver
from ramnet_sim.folded.addresses import ALL_BITS, ALL_BYTES, register_bits, unmapped_addresses
from ramnet_sim.folded.axi_lite import OKAY, REQUESTS, RESPONSES, SLVERR, AxiLiteManager, Write
from ramnet_sim.scoreboard import Mismatch
from ramnet_sim.shipped import Shipped

LONG_PAUSE = 24
"""Longer than an access takes, so that one channel can be a whole access behind the others."""
CHANNELS = [*REQUESTS, *RESPONSES]


class PortTests:
    """They run during a load, when most registers can be written, and leave the core without a model."""

    def __init__(self, dut: Any) -> None:
        seed = int(os.environ["COCOTB_RANDOM_SEED"])
        self.driver, self.random = CoreDriver(dut, "core.json"), random.Random(seed)
        manifest = self.driver.manifest
        self.manager = AxiLiteManager(dut, manifest, seed)
        capacity = Shipped(Network.load("first.ramnet"), manifest, "").capacity
        self.blocks, self.schema_word = register_map(capacity), hash_words(capacity.schema_hash)[0]
        self.address_bits = manifest.port(manifest.pins.registers["awaddr"]).width
        self.begin = Write(self.blocks["command"].base, Command.BEGIN)
        self.hash_registers = self.blocks["model_hash"].addresses()
        """Registers that keep any 32 bits."""

    async def expect(
        self, what: str, writes: Sequence[Write] = (), response: int = OKAY, reads: Mapping[int, int | None] = {}
    ) -> None:
        """Each write must get `response`, and each address in `reads` give its value, or SLVERR for None."""
        responses, words = await self.manager.exchange(writes, list(reads))
        for write, found in zip(writes, responses, strict=True):
            if found != response:
                raise Mismatch(
                    f"{what}: a write to 0x{write.address:X} with WSTRB {write.strobes:04b} "
                    f"gets BRESP {found}, not {response}."
                )
        for (address, right), (found, word) in zip(reads.items(), words, strict=True):
            if found != (right_response := SLVERR if right is None else OKAY):
                raise Mismatch(f"{what}: a read of 0x{address:X} gets RRESP {found}, not {right_response}.")
            if right is not None and word != right:
                raise Mismatch(f"{what}: register 0x{address:X} reads 0x{word:X}, not 0x{right:X}.")

    async def store(self, what: str, values: Mapping[int, int]) -> None:
        """Write some registers while others are being read, and then read them back."""
        others: dict[int, int | None] = {
            self.blocks["schema_hash"].base: self.schema_word,
            self.blocks["command"].base: 0,
        }
        others |= dict.fromkeys(unmapped_addresses(self.blocks, self.address_bits)[:2])
        await self.expect(what, [Write(*each) for each in values.items()], reads=others)
        await self.expect(what, reads=values)

    async def skew_and_stalls(self) -> None:
        """Nothing waits; then each channel alone is slow; then all of them, a little and a lot."""
        one_slow = [{channel: LONG_PAUSE} for channel in CHANNELS]
        for self.manager.pauses in [{}, *one_slow, dict.fromkeys(CHANNELS, LONG_PAUSE), dict.fromkeys(CHANNELS, 3)]:
            slow = ", ".join(self.manager.pauses).upper() or "no channel"
            values = {address: self.random.getrandbits(32) for address in self.hash_registers}
            await self.store(f"with pauses on {slow}", values)
            refused = [Write(self.blocks["magic"].base, 0)] * 3
            await self.expect(f"with pauses on {slow}", refused, SLVERR, values)

    async def partial_writes(self) -> None:
        """A write of less than 32 bits is refused, and changes nothing. This also sets each data bit both ways."""
        address = self.hash_registers[0]
        for value in 0, ALL_BITS:
            await self.store("with all data bits alike", {address: value})
            writes = [Write(address, value ^ ALL_BITS, strobes) for strobes in range(ALL_BYTES)]
            writes += [Write(address + offset, value ^ ALL_BITS) for offset in (1, 2, 3)]
            await self.expect("a partial write", writes, SLVERR)
            await self.expect("after partial writes", reads={address: value})

    async def every_address_bit(self) -> None:
        """Registers whose addresses differ in one bit keep their own values, and the gaps in the map are refused."""
        values = {}
        for block in self.blocks.values():
            if block.access == "load" and block.greatest is None:
                offsets = [0, *(1 << place for place in range(2, block.span.bit_length() - 1))]
                for address in (block.base + offset for offset in offsets):
                    if bits := register_bits(self.blocks, address):
                        values[address] = self.random.getrandbits(bits)
        await self.store("with one address bit changed", values)
        gaps = unmapped_addresses(self.blocks, self.address_bits)
        await self.expect("outside the map", [Write(address, 0) for address in gaps], SLVERR, dict.fromkeys(gaps))
        await self.expect("after writes outside the map", reads=values)

    async def reset_drops_a_response(self) -> None:
        for requests in {"ar": (0,)}, {"aw": (0,), "w": (0, ALL_BYTES)}:
            await self.manager.abandon(requests)
            await self.driver.reset()
            if self.manager.is_responding():
                raise Mismatch("BVALID or RVALID is still high after a reset.")


@cocotb.test()
async def axi_lite_port(dut: Any) -> None:
    tests = PortTests(dut)
    await tests.driver.start()
    await tests.expect("the start of a load", [tests.begin])
    await tests.skew_and_stalls()
    await tests.partial_writes()
    await tests.every_address_bit()
    await tests.reset_drops_a_response()
