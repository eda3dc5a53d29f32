"""Whether some units, their rings and a voting part keep up with a source, and how late their results are.

Each bound is that of the slowest run in which steps come exactly `interval` clocks apart. No part is slowed by
another's being early, so the bounds also hold for a slower source.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ramnet.integers import Array
from ramnet.network.packing import sample_bytes
from ramnet_hdl.resources import Resources
from ramnet_hdl.stream.large_ram import access_clocks
from ramnet_hdl.stream.ring import RESTART_CLOCKS, RingDesign
from ramnet_hdl.stream.unit import AnyUnitDesign
from ramnet_hdl.stream.voting import VotingDesign


@dataclass(frozen=True)
class Arrangement:
    """`n_units` copies of a unit that take windows in turn, each fed directly or through a ring with 1 or 2 ports."""

    unit: AnyUnitDesign
    voting: VotingDesign
    n_units: int = 1
    ring_ports: int = 0

    @property
    def _window(self) -> int:
        return self.unit.window

    @property
    def _hop(self) -> int:
        assert self.unit.schema.windowing
        return self.unit.schema.windowing.hop

    @property
    def _can_wait(self) -> bool:
        return self.unit.options.back_pressure

    @property
    def advance(self) -> int:
        """The steps of a unit's window that its next window does not share."""
        return min(self.n_units * self._hop, self._window)

    def result_clocks(self, interval: int) -> int:
        """The fewest clocks between windows. Steps between them may come early, and unpunished, if they cannot wait."""
        return interval * (self._hop if self._can_wait else min(self._hop, self._window))

    @cached_property
    def _step_bits(self) -> int:
        return 8 * sample_bytes(self.unit.schema)

    @property
    def _access_clocks(self) -> int:
        """The most clocks that it takes to store a step, or to fetch one."""
        return access_clocks(self._step_bits) if self.ring_ports == 1 else 1

    @cached_property
    def _gaps(self) -> Array:
        gaps: Array = np.maximum(self.unit.gaps, self._access_clocks).astype(np.int64)
        if self.unit.n_beats > 1 and not self.unit.buffers_values:  # It may take no step until its values have gone.
            gaps[-1] += self.voting.pause
        return gaps

    @cached_property
    def _starts(self) -> Array:
        """When each step is taken, from the first, if all are there."""
        return np.asarray(np.cumsum(self._gaps) - self._gaps)

    @property
    def window_clocks(self) -> int:
        return int(self._gaps.sum())

    def _delays(self, interval: int, first: int = 0) -> Array:
        """Clocks from the coming of each step of a window to its being taken, if the first waits at least `first`."""
        ahead = np.arange(self._window) * interval - self._starts
        soonest = np.maximum.accumulate(ahead) + self._access_clocks + 1
        return np.asarray(np.maximum(soonest, first) - ahead)

    def _lag(self, interval: int) -> int:
        """Clocks from the coming of a window's last step to its being taken."""
        return int(self._delays(interval)[-1]) if self.ring_ports else 0

    def keeps_up(self, interval: int) -> bool:
        period = self.n_units * self.result_clocks(interval)
        if self.result_clocks(interval) < self.voting.interval:
            return False
        if not self.unit.buffers_values and period <= self.unit.latency + self.voting.pause:
            return False
        if not self.ring_ports:
            return self.advance == self._window and int(self._gaps.max()) <= interval
        lag = self._lag(interval)
        restarts = self._can_wait or max(self.window_clocks, lag) + RESTART_CLOCKS <= self._window * interval
        return self._access_clocks <= interval and self.window_clocks <= period and lag < period and restarts

    def latency(self, interval: int) -> int:
        """Clocks from a window's last step to the result of the voting part."""
        return self._lag(interval) + self.unit.latency + self.voting.pause + self.voting.latency

    def ring(self, interval: int) -> RingDesign | None:
        """The least ring that never fills at an interval that it keeps up with."""
        if not self.ring_ports:
            return None
        # A window's first step waits for the window before, which ends `window - advance` steps into this one.
        shared = self._window - self.advance
        first = (shared - 1) * interval + self._lag(interval) + int(self._gaps[-1]) + RESTART_CLOCKS
        held = int(self._delays(interval, first)[: self.advance].max()) // interval + 2
        depth = 1 << (held - 1).bit_length()
        return RingDesign(self._window, self.advance, self._step_bits, depth, single_port=self.ring_ports == 1)

    def rams(self, interval: int) -> int:
        """The block RAMs, or the large RAMs, of that ring."""
        ring = self.ring(interval)
        used = ring.resources(self.unit.options) if ring else Resources()
        return used.block_rams + used.large_rams

    def resources(self, interval: int) -> Resources:
        ring = self.ring(interval)
        each = self.unit.resources + (ring.resources(self.unit.options) if ring else Resources())
        choosing = Resources(luts=(self.n_units - 1) * self.unit.beat_bits // 2)
        return each * self.n_units + choosing + self.voting.resources
