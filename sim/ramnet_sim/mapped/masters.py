"""The outside bus models, cocotbext-axi's and cocotbext-wishbone's, behind one interface."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import cocotb
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp
from cocotbext.wishbone.driver import WBOp, WishboneMaster

from ramnet_sim.port_values import Mismatch


class Access(NamedTuple):
    """A write of some neighbouring bytes or, with no strobes, a read."""

    address: int
    data: int = 0
    strobes: int = 0


class Response(NamedTuple):
    value: int
    refused: bool


class Master(Protocol):
    async def transfer(self, accesses: Sequence[Access]) -> list[Response]:
        """All reads or all writes, in order, and overlapping as far as the bus allows."""

    def stop(self) -> None:
        """Leave the bus at once. The task that is in `transfer` must have been cancelled."""


def master_for(dut: Any, ports: Mapping[str, str], clock: Any, delay: Callable[[], int]) -> Master:
    """`ports` has the name in `dut` of each signal. `delay` gives the clocks that the next transfer is to wait."""
    if "cyc" in ports:
        return Wishbone(dut, ports["cyc"].removesuffix("_cyc"), clock, delay)
    return AxiLite(dut, ports["awaddr"].removesuffix("_awaddr"), clock, delay)


class AxiLite:
    def __init__(self, dut: Any, prefix: str, clock: Any, delay: Callable[[], int]) -> None:
        self._master = AxiLiteMaster(AxiLiteBus.from_prefix(dut, prefix), clock)
        writer, reader = self._halves = self._master.write_if, self._master.read_if
        self._channels = writer.aw_channel, writer.w_channel, writer.b_channel, reader.ar_channel, reader.r_channel
        for half in self._halves:
            half.log.setLevel("ERROR")
        for channel in self._channels:
            channel.set_pause_generator(_pauses(delay))

    async def transfer(self, accesses: Sequence[Access]) -> list[Response]:
        return [await task for task in [cocotb.start_soon(self._access(*each)) for each in accesses]]

    async def _access(self, address: int, data: int, strobes: int) -> Response:
        if strobes:
            first = (strobes & -strobes).bit_length() - 1
            answer = await self._master.write(address + first, data.to_bytes(4, "little")[first : strobes.bit_length()])
        else:
            answer = await self._master.read(address, 4)
        if answer is None:  # `stop` has flushed it.
            return Response(0, False)
        if answer.resp not in (AxiResp.OKAY, AxiResp.SLVERR):
            raise Mismatch(f"the core answered {answer.resp.name} at register 0x{address:X}.")
        return Response(0 if strobes else int.from_bytes(answer.data, "little"), answer.resp != AxiResp.OKAY)

    def stop(self) -> None:
        for part in *self._halves, *self._channels:
            part.assert_reset()


def _pauses(delay: Callable[[], int]) -> Iterator[bool]:
    """A channel needs two clocks in a row to be sure of a transfer."""
    while True:
        yield from [True] * delay() + [False, False]


class Wishbone:
    def __init__(self, dut: Any, prefix: str, clock: Any, delay: Callable[[], int]) -> None:
        signals = {name: name for name in ("cyc", "stb", "we", "adr", "ack")} | {"datwr": "dat_w", "datrd": "dat_r"}
        self._master, self._delay = WishboneMaster(dut, prefix, clock, signals_dict=signals), delay
        self._master.log.setLevel("ERROR")

    async def transfer(self, accesses: Sequence[Access]) -> list[Response]:
        operations = [
            WBOp(address >> 2, data if strobes else None, self._delay(), strobes or 0b1111)
            for address, data, strobes in accesses
        ]
        answers = await self._master.send_cycle(operations)
        if len(answers) != len(accesses):
            raise Mismatch(f"{len(accesses)} accesses got {len(answers)} ACKs.")
        pairs = zip(accesses, answers, strict=True)
        return [Response(0 if access.strobes else int(answer.datrd), False) for access, answer in pairs]

    def stop(self) -> None:
        self._master.busy = False
        self._master.bus.cyc.value = self._master.bus.stb.value = 0
