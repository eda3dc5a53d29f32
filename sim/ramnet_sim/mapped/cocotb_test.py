"""The cocotb bench: performs a script through the outside bus models. It runs inside the simulator.

It fails on any X or Z that an output shows after the first reset.
"""

import json
import os
import random
import struct
from collections import deque
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, Event, RisingEdge
from cocotbext.axi import AxiStreamBus, AxiStreamSource

from ramnet_sim.cosim.cocotb_test import check_widths
from ramnet_sim.cosim.packets import send_beats
from ramnet_sim.cosim.protocol import PERIOD_NS
from ramnet_sim.mapped.masters import Access, Response, master_for
from ramnet_sim.mapped.script import Kind, Operation
from ramnet_sim.port_values import Mismatch, bits_of

NOTHING = Response(0, False)
MOST_OVERLAPPED = 16


class Performer:
    def __init__(self, dut: Any, setup: dict[str, Any]) -> None:
        names = setup["pins"]
        self.pins, self.reset_level = {role: dut[name] for role, name in names.items()}, setup["reset_level"]
        self.outputs = [dut[name] for name in setup["outputs"]]
        for name in setup["inputs"]:
            dut[name].value = 0
        self.pins["reset"].value = self.reset_level
        self.edge, self.ended = RisingEdge(self.pins["clock"]), Event()
        self.clock = self.last_beat = self.pace = 0
        self.deadline: int | None = None
        self.patience = int.from_bytes(Path("patience").read_bytes(), "little")
        self.wires = {name: deque[int]() for name in ("scores", "values")}
        self.outcomes = bytearray()
        Clock(self.pins["clock"], PERIOD_NS, "ns").start(start_high=False)
        self._dut, self._names = dut, names
        self.source: Any = None

    async def perform(self, operations: Iterator[Operation]) -> None:
        await self.edge  # The models read the core's outputs, which a clock of reset defines.
        self.master = master_for(self._dut, self._names, self.pins["clock"], lambda: random.randint(0, self.pace))
        if "in_data" in self.pins:
            bus = AxiStreamBus.from_prefix(self._dut, self._names["in_data"].removesuffix("_tdata"))
            self.source = AxiStreamSource(bus, self.pins["clock"], byte_lanes=1)
            self.source.log.setLevel("ERROR")
            self.source.set_pause_generator(iter(lambda: random.randint(0, self.pace) > 0, None))
            self.beats = struct.iter_unpack(f"{len(self.pins['in_data']) // 8}sB", Path("beats").read_bytes())
        for payload in {"awaddr", "wdata", "wstrb", "araddr", "in_data", "in_last"} & self.pins.keys():
            self.pins[payload].value = 0  # cocotbext-axi starts them as X, which would pass for the core's own.
        for kind, run in groupby(operations, key=lambda operation: operation.kind):
            if kind in (Kind.WRITE, Kind.READ):
                while batch := list(islice(run, MOST_OVERLAPPED)):
                    self.record(await self.transfer([Access(each.address, each.data, each.strobes) for each in batch]))
            else:
                for operation in run:
                    self.record([await self.other(operation)])

    def record(self, responses: list[Response]) -> None:
        for response in responses:
            self.outcomes += struct.pack("<IIq", *response, self.clock)

    async def transfer(self, accesses: list[Access]) -> list[Response]:
        self.deadline = self.clock + self.patience * len(accesses)
        responses = await self.master.transfer(accesses)
        self.deadline = None
        return responses

    async def other(self, operation: Operation) -> Response:
        match operation.kind:
            case Kind.POLL | Kind.AWAIT_IRQ:
                await self.wait(operation)
            case Kind.READ_IRQ:
                await self.idle(2)
                return Response(int(self.pins["irq"].value), False)
            case Kind.IDLE:
                await self.idle(operation.clocks)
            case Kind.PACE:
                self.pace = operation.clocks
            case Kind.RESET:
                await self.reset(operation.clocks)
            case Kind.BREAK_OFF:
                access = cocotb.start_soon(self.master.transfer([Access(operation.address, 0, operation.strobes)]))
                await self.idle(operation.clocks)
                access.cancel()
                if "cyc" in self.pins:
                    self.master.stop()
                    await self.idle(2)
            case Kind.SEND:
                self.send(operation.data)
            case Kind.READ_WIRE:
                words = list(self.wires.values())[operation.address]
                return Response(words.popleft(), False) if words else Response(0, True)
            case Kind.FORGET_WIRES:
                for words in self.wires.values():
                    words.clear()
        return NOTHING

    async def idle(self, clocks: int) -> None:
        if clocks:
            await ClockCycles(self.pins["clock"], clocks)

    async def wait(self, operation: Operation) -> None:
        start = self.clock
        if operation.kind == Kind.AWAIT_IRQ:
            await self.idle(2)
        while True:
            is_late = self.clock - max(start, self.last_beat) > operation.clocks
            if operation.kind == Kind.POLL:
                [(value, _)] = await self.transfer([Access(operation.address)])
                if value & operation.data:
                    return
                await self.idle(min((self.clock - start) // 8, 1000))  # A long wait costs less without accesses.
            else:
                await self.edge
                if self.pins["irq"].value:
                    return
            if is_late:
                awaited = f"bit {operation.data.bit_length() - 1} of STATUS" if operation.kind == Kind.POLL else "irq"
                raise Mismatch(f"{awaited} is still 0 after {operation.clocks} clocks")

    async def reset(self, clocks: int) -> None:
        self.pins["reset"].value = self.reset_level
        self.master.stop()
        if self.source:
            self.source.clear()
            self.source.assert_reset()
        await self.idle(clocks)
        self.pins["reset"].value = 1 - self.reset_level
        self.master.stop()  # It may have taken a response in the first clock of the reset.

    def send(self, count: int) -> None:
        send_beats(self.source, ((int.from_bytes(data, "little"), flags) for data, flags in islice(self.beats, count)))

    async def watch(self) -> None:
        """Count the clocks, keep what the wires show, and notice X and an access that hangs."""
        pins = self.pins
        await self.edge
        while True:
            await self.edge
            self.clock += 1
            for output in self.outputs:
                known(output)
            if "in_valid" in pins and pins["in_valid"].value and pins["in_ready"].value:
                self.last_beat = self.clock
            for name, words in self.wires.items():
                if name in pins and known(pins[f"{name}_valid"]):
                    value = known(pins[name])
                    words.extend(value >> low & 0xFFFF_FFFF for low in range(0, len(pins[name]), 32))
            if self.deadline is not None and self.clock > self.deadline:
                raise Mismatch("an access gets no response")


def known(signal: Any) -> int:
    return int(bits_of(signal.value, signal._name), 2)


@cocotb.test()
async def script(dut: Any) -> None:
    setup = json.loads(os.environ["RAMNET_BENCH"])
    check_widths(dut, setup["widths"])
    performer = Performer(dut, setup)
    rows = struct.iter_unpack(f"<{len(Operation._fields)}I", Path("operations").read_bytes())

    async def until_a_fault(work: Any) -> None:
        try:
            await work
        except Mismatch as fault:
            Path("fault").write_text(str(fault))
        performer.ended.set()

    cocotb.start_soon(until_a_fault(performer.watch()))
    cocotb.start_soon(until_a_fault(performer.perform(Operation(*row) for row in rows)))
    await performer.ended.wait()
    Path("outcomes").write_bytes(performer.outcomes)
