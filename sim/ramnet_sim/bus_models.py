"""The far end of each bus that a core can have, in cocotb. Pin names come from the manifest."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

from ramnet_hdl.manifest import Manifest
from ramnet_hdl.options import Interface

Pauses = Iterator[bool]
"""For each clock, whether to wait."""


class BusModel(Protocol):
    @property
    def has_sent_all(self) -> bool:
        """Whether the core has taken all that `exchange` was given."""

    def exchange(self, samples: Sequence[bytes]) -> Iterator[list[bytes]]:
        """Send the samples. Take one step after each clock edge: it gives the results that have come since."""


class AxisModel:
    """cocotbext-axi's source and sink. Every sample, or every recording, is a frame of its own."""

    def __init__(self, dut: Any, manifest: Manifest, idles: Pauses, stalls: Pauses) -> None:
        self._manifest, pins = manifest, manifest.pins
        timing = dut[pins.clock], dut[pins.reset], bool(pins.reset_level)
        source, sink = (pins.streams[role].removesuffix("_tdata") for role in ("in_data", "out_data"))
        self._source = AxiStreamSource(AxiStreamBus.from_prefix(dut, source), *timing)
        self._sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, sink), *timing)
        for end, pauses in (self._source, idles), (self._sink, stalls):
            end.log.setLevel("WARNING")
            end.set_pause_generator(pauses)

    @property
    def has_sent_all(self) -> bool:
        return bool(self._source.idle())

    def exchange(self, samples: Sequence[bytes]) -> Iterator[list[bytes]]:
        for sample in samples:
            self._source.send_nowait(sample)
        while True:
            frames = [bytes(self._sink.recv_nowait().tdata) for _ in range(self._sink.count())]
            # A stream core ends only a recording's last result with TLAST.
            yield _split(frames, self._manifest.result_stride) if self._manifest.windowing else frames


class PlainModel:
    """Plain wires. Results cannot be stalled, and a stream core's time steps are kept an interval apart."""

    def __init__(self, dut: Any, manifest: Manifest, idles: Pauses, stalls: Pauses) -> None:
        self._signals = {role: dut[name] for role, name in manifest.pins.streams.items()}
        self._manifest, self._idles = manifest, idles
        self._clocks_to_wait, self.has_sent_all = 0, True

    def exchange(self, samples: Sequence[bytes]) -> Iterator[list[bytes]]:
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


def _split(frames: Sequence[bytes], size: int) -> list[bytes]:
    return [frame[at : at + size] for frame in frames for at in range(0, len(frame), size)]


BUS_MODELS: dict[Interface, Callable[[Any, Manifest, Pauses, Pauses], BusModel]] = {
    "axis": AxisModel,
    "plain": PlainModel,
}
