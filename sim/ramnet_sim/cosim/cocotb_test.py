"""The cocotb bench: drives a plan into a core and records its ports. It runs inside the simulator.

cocotbext-axi drives an `axis` core. The bench looks at the ports halfway between rising edges, where they are steady,
and fails on any X or Z that an output shows after the first clock of reset.
"""

import json
import os
import random
import struct
from collections import deque
from itertools import count, islice, pairwise
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import FallingEdge, Timer, with_timeout
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiStreamBus, AxiStreamSink, AxiStreamSource

from ramnet_sim.cosim.packets import Beat, send_beats
from ramnet_sim.cosim.protocol import IDLE, PERIOD_NS, STALL, WAIT, Header, Recording

WRITE_PATIENCE = 1000


class AxisPorts:
    def __init__(self, dut: Any, pins: dict[str, Any]) -> None:
        self.pins = pins
        into, out_of = (
            AxiStreamBus.from_prefix(dut, pins[role]._name.removesuffix("_tdata")) for role in ("in_data", "out_data")
        )
        # A whole beat is one "byte" to the source, which spares it a loop over thousands of lanes.
        self.source, self.sink = (
            AxiStreamSource(into, pins["clock"], byte_lanes=1),
            AxiStreamSink(out_of, pins["clock"]),
        )
        for end in self.source, self.sink:
            end.log.setLevel("ERROR")

    def reset(self, active: bool) -> None:
        for end in self.source, self.sink:
            end.clear()
            end.assert_reset(active)

    def send(self, beats: list[Beat]) -> None:
        send_beats(self.source, beats)

    def next_beat(self, sent: int, age: int) -> tuple[int, int]:
        """The beat that the source would offer next, and when. It drives its pins at the coming edge."""
        return sent + int(self.pins["in_valid"].value), age + 1

    def step(self, idle: bool, stall: bool) -> bool:
        """Set the pauses, and say whether the core takes a beat at the coming edge."""
        self.source.pause, self.sink.pause = idle, stall
        return bool(self.pins["in_valid"].value and self.pins["in_ready"].value)


class PlainPorts:
    def __init__(self, pins: dict[str, Any]) -> None:
        self.valid, self.data, self.waiting = pins["in_valid"], pins["in_data"], deque[int]()

    def reset(self, active: bool) -> None:
        self.valid.value = 0
        self.waiting.clear()

    def send(self, beats: list[Beat]) -> None:
        self.waiting.extend(data for data, _ in beats)

    def next_beat(self, sent: int, age: int) -> tuple[int, int]:
        return sent, age

    def step(self, idle: bool, stall: bool) -> bool:
        valid = bool(self.waiting) and not idle
        self.valid.value = int(valid)
        self.data.value = self.waiting.popleft() if valid else random.getrandbits(len(self.data))
        return valid


class PortRecorder:
    def __init__(self, dut: Any, pins: dict[str, str], reset_level: int, inputs: list[str], outputs: list[str]) -> None:
        self.pins = {role: dut[name] for role, name in pins.items()}
        self.outputs = [dut[name] for name in outputs]
        self.ports = AxisPorts(dut, self.pins) if "in_ready" in pins else PlainPorts(self.pins)
        self.reset_level = reset_level
        for name in inputs:
            dut[name].value = 0
        self.record = {name: bytearray() for name in Recording._fields}
        self.clock, self.tick = 0, Timer(PERIOD_NS, "ns")
        self.starts: list[int] = []
        Clock(self.pins["clock"], PERIOD_NS, "ns").start(start_high=False)

    async def load(self, bus: AxiLiteBus) -> None:
        """Make the register writes. A load that fails needs no message: its results are flagged."""
        self.reset(True)
        await Timer(2 * PERIOD_NS, "ns")
        self.reset(False)
        manager = AxiLiteMaster(bus, self.pins["clock"])
        manager.write_if.log.setLevel("WARNING")
        for address, value in struct.iter_unpack("<QQ", Path("writes").read_bytes()):
            await with_timeout(manager.write_dword(address, value), WRITE_PATIENCE * PERIOD_NS, "ns")
        await FallingEdge(self.pins["clock"])
        self.clock = round(get_sim_time("ns") / PERIOD_NS)

    async def play(self, episode: Header, beats: list[Beat], pauses: bytes, schedule: list[int]) -> None:
        """The same steps as in harness.cpp."""
        sent = received = still = 0
        waiting = False
        self.starts.append(self.clock + 1)
        self.reset(True)
        await self.first_clock_of_reset()
        for age in count(1 - episode.reset_clocks):
            done = sent == episode.beats and received >= episode.result_beats
            if age == episode.cut if episode.cut else still > (episode.quiet if done else episode.patience):
                break
            if age == 0:
                self.reset(False)
                self.ports.send(beats)
            still += 1
            valid, ready = self.watch()
            if valid and ready:
                received += 1
                if received <= episode.result_beats:
                    still = 0
            waiting = valid and not ready
            pause = pauses[age % len(pauses)]
            idle = bool(pause & IDLE)
            if age < schedule[-1]:
                beat, clock = self.ports.next_beat(sent, age)
                idle |= beat < len(schedule) and clock < schedule[beat]
            stall = age < episode.hold or bool(pause & STALL or (pause & WAIT and not waiting))
            if age >= 0 and self.ports.step(idle, stall):
                self.record["taken"] += struct.pack("<q", self.clock)
                sent, still = sent + 1, 0
            await self.tick
            self.clock += 1

    def reset(self, active: bool) -> None:
        self.pins["reset"].value = self.reset_level if active else 1 - self.reset_level
        self.ports.reset(active)

    async def first_clock_of_reset(self) -> None:
        """Look at the outputs once the reset has had time to reach them, unless this is the start of time."""
        await Timer(1, "ns")
        if self.clock:
            self.watch()
        await Timer(PERIOD_NS - 1, "ns")
        self.clock += 1

    def save(self) -> None:
        for span in pairwise([*self.starts, self.clock]):
            self.record["spans"] += struct.pack("<qq", *span)
        for name, rows in self.record.items():
            Path(name).write_bytes(rows)

    def watch(self) -> tuple[bool, bool]:
        """Record the outputs. Returns whether a result beat is valid, and whether the sink is ready."""
        for output in self.outputs:
            self.known(output)
        pins = self.pins
        valid, ready = bool(pins["out_valid"].value), "out_ready" not in pins or bool(pins["out_ready"].value)
        if valid:
            last = "out_last" in pins and bool(pins["out_last"].value)
            kept = "out_keep" not in pins or "0" not in str(pins["out_keep"].value)
            self.record["shown"] += struct.pack("<qq???", self.clock, 0, ready, last, kept) + self.read(
                pins["out_data"]
            )
        for wire, rows in ("scores", "scored"), ("values", "pooled"):
            if wire in pins and self.known(pins[f"{wire}_valid"]):
                self.record[rows] += struct.pack("<q", self.clock) + self.read(pins[wire])
        return valid, ready

    def known(self, signal: Any) -> int:
        bits = str(signal.value)
        if bits.strip("01"):
            raise AssertionError(f"{signal._name} has X or Z at {self.clock * PERIOD_NS:,} ns.")
        return int(bits, 2)

    def read(self, signal: Any) -> bytes:
        return self.known(signal).to_bytes(len(signal) // 8, "little")


def check_widths(dut: Any, widths: dict[str, int]) -> None:
    for name, width in widths.items():
        found = len(dut[name]) if hasattr(dut, name) else 0
        if found != width:
            raise AssertionError(f"{name} should have {width} bits, but the Verilog gives it {found}.")


@cocotb.test()
async def plan(dut: Any) -> None:
    setup = json.loads(os.environ["RAMNET_BENCH"])
    check_widths(dut, setup.pop("widths"))
    registers = setup.pop("load_through")
    bench = PortRecorder(dut, **setup)
    if registers:
        await bench.load(AxiLiteBus.from_prefix(dut, registers["awaddr"].removesuffix("_awaddr")))
    layout = f"{len(bench.pins['in_data']) // 8}sB"
    rows = struct.iter_unpack(layout, Path("beats").read_bytes())
    beats = ((int.from_bytes(data, "little"), flags) for data, flags in rows)
    pauses = iter(Path("pauses").read_bytes())
    schedule = (clock for (clock,) in struct.iter_unpack("<q", Path("schedule").read_bytes()))
    for numbers in struct.iter_unpack(f"<{len(Header._fields)}q", Path("episodes").read_bytes()):
        episode = Header(*numbers)
        own_beats, own_schedule = list(islice(beats, episode.beats)), list(islice(schedule, episode.beats))
        await bench.play(episode, own_beats, bytes(islice(pauses, episode.pauses)), own_schedule)
    bench.save()
