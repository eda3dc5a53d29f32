"""A cocotb driver for a reloadable or trainable core: its streams, and its registers as a `Bus`."""

from collections.abc import Sequence
from typing import Any

import cocotb
from cocotb.task import resume
from cocotb.triggers import ClockCycles, First
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp, AxiStreamFrame

from ramnet.errors import CheckFailed, InputError
from ramnet_hdl.folded import learn_user
from ramnet_sim.driver import CoreDriver
from ramnet_sim.scoreboard import Mismatch


class BusError(CheckFailed):
    """An error response to a register access.

    Examples
    --------
    >>> issubclass(BusError, CheckFailed)
    True
    """


class FoldedDriver(CoreDriver):
    """A `CoreDriver` whose AXI4-Lite channels also stall at random.

    `read` and `write` block, so give the driver to a `Device` and call that through cocotb's `bridge`.

    Parameters
    ----------
    dut, manifest, prefix, clock, reset, reset_level, idle, stall, seed
        As for `CoreDriver`. The core must be reloadable or trainable.

    Examples
    --------
    >>> from cocotb.task import bridge
    >>> from ramnet_hdl.folded import Device
    >>> async def reload(dut, network):
    ...     driver = FoldedDriver(dut, "rtl/ramnet_core.json")
    ...     await driver.start()
    ...     device = await bridge(Device)(driver, network.schema)
    ...     await bridge(device.load)(network)
    """

    async def start(self) -> None:
        await super().start()
        pins, ports = self.manifest.pins, self._ports
        if self.manifest.options.memory_mapped:
            raise InputError(
                f"{self.manifest.name} is memory-mapped, and has no streams beside its registers. Use CoreDriver."
            )
        if not pins.registers:
            raise InputError(f"{self.manifest.name} has no registers. Add --reloadable, or use CoreDriver.")
        address = self.manifest.port(pins.registers["awaddr"])
        # An access waits for a sample, and CLEAR takes a clock for each word, of which the addresses are a bound.
        clocks = self.manifest.latency + (1 << address.width) + 1000
        self._patience = round(clocks / (1 - self._idle) / (1 - self._stall))
        bus = AxiLiteBus.from_prefix(self.dut, ports.prefix + address.name.removesuffix("_awaddr"))
        self._axil = AxiLiteMaster(bus, self.clock, ports.reset, bool(ports.reset_level))
        writer, reader = self._axil.write_if, self._axil.read_if
        writer.log.setLevel("WARNING")
        reader.log.setLevel("WARNING")
        for channel in writer.aw_channel, writer.w_channel, reader.ar_channel:
            channel.set_pause_generator(self._pauses(self._idle))
        for channel in writer.b_channel, reader.r_channel:
            channel.set_pause_generator(self._pauses(self._stall))

    async def learn(self, samples: Sequence[bytes], labels: Sequence[int]) -> list[bytes]:
        """`run`, learning each sample as the class with its index in `labels`, or not at all if that is negative."""
        users = [learn_user(label) if label >= 0 else 0 for label in labels]
        return await self.run([AxiStreamFrame(sample, tuser=user) for sample, user in zip(samples, users, strict=True)])

    def read(self, addresses: Sequence[int]) -> list[int]:
        async def each() -> list[Any]:
            return [await self._answer(self._axil.read(address, 4)) for address in addresses]

        return [int.from_bytes(answer.data, "little") for answer in resume(each)()]

    def write(self, writes: Sequence[tuple[int, int]]) -> None:
        async def each() -> None:
            for address, value in writes:
                await self._answer(self._axil.write(address, value.to_bytes(4, "little")))

        resume(each)()

    async def _answer(self, access: Any) -> Any:
        task = cocotb.start_soon(access)
        await First(task.complete, ClockCycles(self.clock, self._patience))
        if not task.done():
            raise Mismatch("a register access got no response.")
        answer = task.result()
        if answer.resp != AxiResp.OKAY:
            raise BusError(f"the core answered {answer.resp.name} at register 0x{answer.address:X}.")
        return answer
