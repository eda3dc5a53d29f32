"""A cocotb driver for a generated core, for benches of your own. A `Scoreboard` judges what it returns."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.files import PathLike
from ramnet.stages import Results
from ramnet.windows import Windowing
from ramnet_hdl.manifest import Manifest
from ramnet_sim.bus_models import BUS_MODELS, CorePorts, Pauses
from ramnet_sim.cosim.protocol import PERIOD_NS
from ramnet_sim.expected import due_results
from ramnet_sim.frames import marks_of, tracker_for
from ramnet_sim.scoreboard import Mismatch

ACCESS_CLOCKS = 50
"""More than a register access takes while nothing pauses."""


class CoreDriver:
    """Drives a generated core in a cocotb testbench, whatever its bus.

    It runs the clock and the reset, sends samples, and collects results. Await `start` once, and then `classify` or
    `run`. It does not check the results; hand them to a `Scoreboard` for that.

    Parameters
    ----------
    dut : cocotb handle
        The core's top module, or a larger design that has the core's ports.
    manifest : Manifest or path
        The NAME.json that `generate` wrote beside the core.
    prefix : str, default ""
        What `dut` has before each port's name, such as `fan_` for `fan_s_axis_tdata`.
    clock : cocotb handle, optional
        A clock that your bench runs, at any period. Without it, the driver starts one on the core's clock port.
    reset : cocotb handle, optional
        The reset to drive. By default it is the core's own port, and if `dut` has none, resetting is up to you.
    reset_level : {0, 1}, optional
        The level at which that is active, if not the core's.
    idle : float, default 0
        The share of clocks on which the source offers nothing.
    stall : float, default 0
        The share of clocks on which the sink takes nothing, if the bus has back-pressure.
    seed : int, default 0
        The random seed that chooses those clocks.

    Examples
    --------
    >>> async def bench(dut):  # Decorate it with `cocotb.test()`.
    ...     driver = CoreDriver(dut, "rtl/ramnet_core.json", idle=0.2, stall=0.2)
    ...     await driver.start()
    ...     results = await driver.classify([[12, 200], [90, 3]])
    ...     assert results.decisions.tolist() == [1, 0]
    """

    def __init__(
        self,
        dut: Any,
        manifest: Manifest | PathLike,
        *,
        prefix: str = "",
        clock: Any = None,
        reset: Any = None,
        reset_level: int | None = None,
        idle: float = 0.0,
        stall: float = 0.0,
        seed: int = 0,
    ) -> None:
        if not (0 <= idle < 1 and 0 <= stall < 1):
            raise InputError(f"idle is {idle} and stall is {stall}. Give shares from 0 up to, but not including, 1.")
        self.dut = dut
        self.manifest = manifest if isinstance(manifest, Manifest) else Manifest.read(manifest)
        pins, self._runs_the_clock = self.manifest.pins, clock is None
        needed = [*pins.streams.values(), *(pins.registers.values() if self.manifest.options.memory_mapped else ())]
        for name in [*needed, pins.clock] if clock is None else needed:
            if not hasattr(dut, prefix + name):
                remedy = "Give your own as `clock`" if name == pins.clock else "Give what precedes it as `prefix`"
                raise InputError(f"{dut._name} has no signal {prefix + name}, for the core's {name}. {remedy}.")
        self.clock = dut[prefix + pins.clock] if clock is None else clock
        reset = getattr(dut, prefix + pins.reset, None) if reset is None else reset
        self._ports = CorePorts(
            dut, prefix, self.clock, reset, pins.reset_level if reset_level is None else reset_level
        )
        self._random = random.Random(seed)
        self._idle, self._stall, self._steps_sent = idle, stall, 0
        self._frames = tracker_for(self.manifest)

    async def start(self) -> None:
        """Start the clock and reset the core. Inputs that are not driven here, such as a register bus's, become 0."""
        pins, prefix = self.manifest.pins, self._ports.prefix
        for port in self.manifest.ports:
            if (
                port.direction == "input"
                and port.name not in (pins.clock, pins.reset)
                and hasattr(self.dut, prefix + port.name)
            ):
                self.dut[prefix + port.name].value = 0
        if self._runs_the_clock:
            Clock(self.clock, PERIOD_NS, "ns").start(start_high=False)
        await self.reset()
        model = BUS_MODELS[self.manifest.options.interface]
        self._bus = model(self._ports, self.manifest, self._pauses(self._idle), self._pauses(self._stall))

    async def reset(self) -> None:
        """Hold the reset for two clocks. If resetting is up to you, call this after you have."""
        reset, level, self._steps_sent = self._ports.reset, self._ports.reset_level, 0
        self._frames = tracker_for(self.manifest)
        if reset is not None:
            reset.value = level
            await ClockCycles(self.clock, 2)
            reset.value = 1 - level
        await RisingEdge(self.clock)

    async def classify(self, integers: ArrayLike) -> Results:
        """Send (samples, inputs) integers, such as `network.integers(X)`, and return the core's decoded results.

        A stream core takes one recording of (steps, channels), or (recordings, steps, channels). One for images takes
        (frames, pixels, channels) or (frames, height, width, channels).
        """
        pack = self.manifest.pack
        is_several = self.manifest.windowing and np.ndim(integers) >= 3
        results = await self.run([pack(each) for each in np.asarray(integers)] if is_several else pack(integers))
        try:
            return self.manifest.unpack(b"".join(results))
        except InputError as error:
            raise Mismatch(str(error)) from None

    async def run(self, samples: Sequence[bytes] | bytes) -> list[bytes]:
        """Send packed samples back to back, and return a packed result for each. A core that hangs is a `Mismatch`.

        `samples` is what `Scoreboard.expect` or `Manifest.pack` gives. For a stream core each is a recording, and every
        result that falls due is returned. Where the core has TLAST, that ends each; else they run on until a `reset`.
        For images each is a frame, and is marked as the core's framing asks.
        """
        manifest = self.manifest
        if manifest.windowing:
            samples = [samples] if isinstance(samples, bytes) else samples
            n_results, n_steps = (
                self._count_results(samples, manifest.windowing),
                sum(map(len, samples)) // manifest.sample_stride,
            )
        else:
            samples = self._split(samples)
            n_results, n_steps = len(samples), 1
        results: list[bytes] = []
        clocks = self._bus.exchange(samples, n_results)
        slowest = (1 - self._idle) * (1 - self._stall)
        interval = manifest.interval
        if manifest.options.memory_mapped:
            interval += ACCESS_CLOCKS * (manifest.sample.beats + manifest.result.beats)
        patience, waited = (2 * (manifest.latency + n_steps * interval) + 100) / slowest, 0
        is_done = not samples
        while not is_done:
            await RisingEdge(self.clock)
            arrived = next(clocks)
            results += arrived
            waited = 0 if arrived else waited + 1
            if waited > patience:
                raise Mismatch(f"no result came for sample {len(results)} in {waited} clocks.")
            is_done = len(results) >= n_results and self._bus.has_sent_all
        return results

    def _split(self, samples: Sequence[bytes] | bytes) -> Sequence[bytes]:
        stride = self.manifest.sample_stride
        if isinstance(samples, bytes):
            samples, sizes = [samples[at : at + stride] for at in range(0, len(samples), stride)], {stride}
        else:
            sizes = {stride, self.manifest.sample.bytes}
        if any(len(sample) not in sizes for sample in samples):
            raise InputError(f"each sample must have {stride} bytes. Use `Scoreboard.expect` or `Manifest.pack`.")
        return samples

    def _count_results(self, recordings: Sequence[bytes], windowing: Windowing) -> int:
        """Those that these recordings make due."""
        stride, count = self.manifest.sample_stride, 0
        if any(len(each) % stride or not len(each) for each in recordings):
            raise InputError(
                f"a recording must be steps of {stride} bytes. Use `Scoreboard.expect` or `Manifest.pack`."
            )
        if self._frames:
            marks = (marks_of(self.manifest.frames, len(each) // stride) for each in recordings)
            return sum(len(self._frames.feed(each).ends) for each in marks)
        for recording in recordings:
            lasts = np.zeros(len(recording) // stride, dtype=bool)
            lasts[-1] = has_last = "in_last" in self.manifest.pins.streams
            count += len(due_results(windowing, lasts, steps_before=self._steps_sent).ends)
            self._steps_sent = 0 if has_last else self._steps_sent + len(lasts)
        return count

    def _pauses(self, share: float) -> Pauses:
        while True:
            yield self._random.random() < share
