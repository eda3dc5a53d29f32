"""Following one sample through a core, and noting the terms that pass through some of its wires."""

import copy
import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ramnet.network import Array
from ramnet.progress import Progress
from ramnet_sim.proof.gate_graph import Literal
from ramnet_sim.proof.netlist import Netlist
from ramnet_sim.proof.solving import Deadline, Unproved
from ramnet_sim.proof.symbolic.benches import StreamBench
from ramnet_sim.proof.symbolic.terms import UNKNOWN
from ramnet_sim.shipped import Shipped

BATCH = 1 << 20
"""Literals that are gathered before the repeated words among them are dropped."""
SLOWDOWN = 16
"""A CPU's accesses may make a sample take so many times the clocks that it would on a stream."""


class Trace:
    """The bench's first sample, at the full rate. The bench and its core are left as they were found.

    Attributes
    ----------
    result, scores, values : list of Literal
        What the port gives for the sample, and what the wires of those names do.
    clocks : int
    """

    def __init__(
        self, bench: StreamBench, netlist: Netlist, core: Shipped, names: str, deadline: Deadline, progress: Progress
    ) -> None:
        simulator = self._simulator = bench.simulator
        wires = [(name, simulator.numbers(nets)) for name, nets in netlist.wires(names) if nets]
        self._wires = [(name, len(nets), dict[bytes, None]()) for name, nets in wires]
        self._nets = np.concatenate([np.zeros(0, dtype=np.int32), *(nets for _, nets in wires)])
        self._rows: list[Array] = []
        self._has_values = bool(core.values_bits)
        self.scores: list[Literal] = []
        self.values: list[Literal] = []
        self.clocks = 0

        before, state = simulator.state.copy(), bench.state
        bench.state, simulator.on_clock = copy.copy(state), self._watch
        expected = core.sample_clocks + core.manifest.latency
        while bench.state:
            deadline.check()
            progress("following a sample through the core", self.clocks, None)
            if self.clocks > SLOWDOWN * (expected + core.manifest.result.bytes):
                raise Unproved("the first sample gets no result")
            bench.play(bench.moves()[-1])
        self._drop_repeats()
        simulator.terms.close()
        simulator.state[:], bench.state, simulator.on_clock = before, state, lambda: None
        self.result = [literal for beat in bench.result.values() for literal in beat]

    def words(self, pattern: str) -> list[Array]:
        """The words without an unknown bit that wires of such names have held: (words, bits) for each width."""
        by_width: defaultdict[int, dict[bytes, None]] = defaultdict(dict)
        for name, width, words in self._wires:
            if words and re.fullmatch(pattern, name):
                by_width[width].update(words)
        return [
            np.frombuffer(bytearray().join(words), np.int32).reshape(-1, width) for width, words in by_width.items()
        ]

    def _watch(self) -> None:
        simulator = self._simulator
        self.clocks += 1
        if not self.scores and simulator.is_high("scores_valid"):
            self.scores = simulator.word("scores")
        if self._has_values and simulator.is_high("values_valid"):
            self.values += simulator.word("values")
        self._rows.append(simulator.values[self._nets])
        if len(self._rows) * len(self._nets) > BATCH:
            self._drop_repeats()

    def _drop_repeats(self) -> None:
        rows, start = np.array(self._rows).reshape(len(self._rows), len(self._nets)), 0
        for _, width, words in self._wires:
            own = rows[:, start : start + width]
            words.update(dict.fromkeys(_as_bytes(own[(own != UNKNOWN).all(axis=1)])))
            start += width
        self._rows.clear()


def _as_bytes(rows: Array) -> Iterable[bytes]:
    words: list[bytes] = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel().tolist()
    return words
