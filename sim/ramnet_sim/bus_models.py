"""The far end of each bus that a core can have, in cocotb. Pin names come from the manifest."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple, Protocol

import cocotb
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

from ramnet_hdl.manifest import Manifest
from ramnet_hdl.mapped import ControlBit, StatusBit
from ramnet_hdl.options import Interface
from ramnet_sim.mapped.masters import Access, master_for

Pauses = Iterator[bool]
"""For each clock, whether to wait."""


class CorePorts(NamedTuple):
    """Where a core's ports are: in `dut`, with `prefix` before their names. The bench may have no say in the reset."""

    dut: Any
    prefix: str
    clock: Any
    reset: Any
    reset_level: int

    def stream(self, data_port: str) -> tuple[Any, ...]:
        """The arguments of cocotbext-axi's source or sink."""
        bus = AxiStreamBus.from_prefix(self.dut, self.prefix + data_port.removesuffix("_tdata"))
        return bus, self.clock, self.reset, bool(self.reset_level)


class BusModel(Protocol):
    @property
    def has_sent_all(self) -> bool:
        """Whether the core has taken all that `exchange` was given."""

    def exchange(self, samples: Sequence[bytes], n_results: int) -> Iterator[list[bytes]]:
        """Send the samples. Take one step after each clock edge: it gives the results that have come since."""


class AxisModel:
    """cocotbext-axi's source and sink. Every sample, or every recording, is a frame of its own."""

    def __init__(self, ports: CorePorts, manifest: Manifest, idles: Pauses, stalls: Pauses) -> None:
        self._manifest, streams = manifest, manifest.pins.streams
        self._source = AxiStreamSource(*ports.stream(streams["in_data"]))
        self._sink = AxiStreamSink(*ports.stream(streams["out_data"]))
        for end, pauses in (self._source, idles), (self._sink, stalls):
            end.log.setLevel("WARNING")
            end.set_pause_generator(pauses)

    @property
    def has_sent_all(self) -> bool:
        return bool(self._source.idle())

    def exchange(self, samples: Sequence[bytes], n_results: int) -> Iterator[list[bytes]]:
        _send(self._source, self._manifest, samples)
        while True:
            frames = [bytes(self._sink.recv_nowait().tdata) for _ in range(self._sink.count())]
            # A stream core ends only a recording's last result with TLAST.
            yield _split(frames, self._manifest.result_stride) if self._manifest.windowing else frames


class PlainModel:
    """Plain wires. Results cannot be stalled, and a stream core's time steps are kept an interval apart."""

    def __init__(self, ports: CorePorts, manifest: Manifest, idles: Pauses, stalls: Pauses) -> None:
        self._signals = {role: ports.dut[ports.prefix + name] for role, name in manifest.pins.streams.items()}
        self._manifest, self._idles = manifest, idles
        self._clocks_to_wait, self.has_sent_all = 0, True

    def exchange(self, samples: Sequence[bytes], n_results: int) -> Iterator[list[bytes]]:
        signals, waiting = self._signals, deque(_split(samples, self._manifest.sample_stride))
        for idle in self._idles:
            results = []
            if signals["out_valid"].value:
                results.append(int(signals["out_data"].value).to_bytes(self._manifest.result_stride, "little"))
            self.has_sent_all = not waiting
            valid = bool(waiting) and not idle and self._clocks_to_wait <= 0
            self._clocks_to_wait = (self._manifest.interval if valid else self._clocks_to_wait) - 1
            signals["in_valid"].value = int(valid)
            signals["in_data"].value = int.from_bytes(waiting.popleft(), "little") if valid else 0
            yield results


class MappedModel:
    """A CPU that polls STATUS, through cocotbext-axi's or cocotbext-wishbone's master."""

    def __init__(self, ports: CorePorts, manifest: Manifest, idles: Pauses, stalls: Pauses) -> None:
        self._manifest, self._at, pins = manifest, manifest.details["registers"], manifest.pins
        names = {role: ports.prefix + name for role, name in pins.registers.items()}
        self._master = master_for(ports.dut, names, ports.clock, lambda: sum(takewhile(bool, idles)))
        self._source = AxiStreamSource(*ports.stream(pins.streams["in_data"])) if pins.streams else None
        if self._source:
            self._source.log.setLevel("WARNING")
            self._source.set_pause_generator(idles)
        self._is_done = True

    @property
    def has_sent_all(self) -> bool:
        return self._is_done and (self._source is None or bool(self._source.idle()))

    def exchange(self, samples: Sequence[bytes], n_results: int) -> Iterator[list[bytes]]:
        if self._source:
            _send(self._source, self._manifest, samples)
        stride, arrived, self._is_done = self._manifest.sample_stride, list[bytes](), False
        waiting = deque(() if self._source else (each.ljust(stride, b"\0") for each in _split(samples, stride)))
        cocotb.start_soon(self._serve(waiting, n_results, arrived))
        while True:
            results = arrived.copy()
            arrived.clear()
            yield results

    async def _serve(self, waiting: deque[bytes], n_results: int, arrived: list[bytes]) -> None:
        at, transfer = self._at, self._master.transfer
        result = [at["result"], *(at["score"] + 4 * index for index in range(self._manifest.result.beats - 1))]
        while waiting or n_results:
            [(status, _)] = await transfer([Access(at["status"])])
            if status & StatusBit.DONE:
                words = await transfer(list(map(Access, result)))
                await transfer([Access(at["control"], ControlBit.NEXT, 0b1111)])
                arrived.append(b"".join(word.value.to_bytes(4, "little") for word in words))
                n_results = max(n_results - 1, 0)
            elif waiting and status & StatusBit.READY:
                sample = [int.from_bytes(word, "little") for word in _split([waiting.popleft()], 4)]
                await transfer([Access(at["sample"] + 4 * index, word, 0b1111) for index, word in enumerate(sample)])
        self._is_done = True


def _send(source: AxiStreamSource, manifest: Manifest, samples: Sequence[bytes]) -> None:
    """Each is a packet or, for video, a packet for each line, with TUSER on the first pixel."""
    frames, stride = manifest.frames, manifest.sample_stride
    for sample in samples:
        if frames and frames.framing == "video":
            for index, line in enumerate(_split([bytes(sample)], frames.width * stride)):
                source.send_nowait(AxiStreamFrame(line, tuser=[int(index == 0)] * stride + [0] * (len(line) - stride)))
        else:
            source.send_nowait(sample)


def _split(frames: Sequence[bytes], size: int) -> list[bytes]:
    return [frame[at : at + size] for frame in frames for at in range(0, len(frame), size)]


BUS_MODELS: dict[Interface, Callable[[CorePorts, Manifest, Pauses, Pauses], BusModel]] = {
    "axis": AxisModel,
    "plain": PlainModel,
    "axi-lite": MappedModel,
    "wishbone": MappedModel,
}
