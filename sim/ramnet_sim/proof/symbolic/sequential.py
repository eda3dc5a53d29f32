"""The proof of a folded, a stream or a memory-mapped core, at its full size.

A trace gives one sample's result as terms of its bits. Those are proved to be the model's. Then searches show that
every sample gets the same terms, each search under one kind of timing.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from ramnet.network import Array
from ramnet.network.packing import pack_samples, sample_bytes
from ramnet.progress import Progress
from ramnet_sim.proof import patterns, words
from ramnet_sim.proof.claims import Claims
from ramnet_sim.proof.datapath import DatapathProof, Refuted, UnrolledDatapath
from ramnet_sim.proof.gate_graph import GateGraph, Literal
from ramnet_sim.proof.netlist import Netlist
from ramnet_sim.proof.solving import Deadline, Unproved
from ramnet_sim.proof.specification import PROOF
from ramnet_sim.proof.specification.stages import WORD_BITS
from ramnet_sim.proof.symbolic import contents, front_end
from ramnet_sim.proof.symbolic.benches import CpuBench, StreamBench, Timing
from ramnet_sim.proof.symbolic.buses import bits_of
from ramnet_sim.proof.symbolic.exploring import TooManyStates, explore
from ramnet_sim.proof.symbolic.scope import EVERY_TIMING, Scope
from ramnet_sim.proof.symbolic.simulator import Simulator
from ramnet_sim.proof.symbolic.tracing import Trace
from ramnet_sim.shipped import Shipped

MAX_STATES = 100_000
HOPELESS = 32
"""Every timing has about the square of the states of one sample at a time, divided by somewhat less than this."""
PARALLEL_SUMS = r"(sum|projection)_\d+"
"""The wires that `DatapathProof` asks for."""


class SequentialProof:
    """`run` raises `Refuted` or `Unproved`, or else says what it has shown."""

    def __init__(self, netlist: Netlist, core: Shipped, deadline: Deadline, progress: Progress) -> None:
        self._netlist, self._core, self._deadline, self._progress = netlist, core, deadline, progress
        self._options, self._network = core.manifest.options, core.network.lowered(PROOF)
        self._voting = self._network.after_front_end()
        self._scope = Scope(core.manifest)
        self._traced = f"{PARALLEL_SUMS}|{front_end.TRACED}" if self._network.front_end else PARALLEL_SUMS

    def run(self, max_states: int) -> Claims:
        bench = self._bench()
        trace = self._trace(bench, ((address, bits_of(value)) for address, value in self._core.load))
        if self._network.front_end:
            self._prove_front_end_and_voting(bench, trace)
        else:
            self._prove_voting(self._datapath(bench, trace), patterns.samples(self._voting))
        timings = self._search_timings(bench, max_states)
        claims = self._scope.claims(timings)
        if self._core.load:
            claims.shown.insert(0, "this model's register writes load it into the core")
        if self._options.writable:
            self._prove_any_load(claims, timings)
        return claims

    def _bench(self) -> StreamBench:
        simulator = Simulator(self._netlist, "|".join([*self._core.wires, self._traced]))
        return (CpuBench if self._options.memory_mapped else StreamBench)(simulator, self._core)

    def _trace(self, bench: StreamBench, load: Iterable[tuple[int, Sequence[Literal]]]) -> Trace:
        base = self._core.manifest.details.get("registers", {}).get("magic", 0)
        bench.power_up((base + address, data) for address, data in load)
        if self._scope.covers_resets:
            bench.reset_from_anywhere()
        return Trace(bench, self._netlist, self._core, self._traced, self._deadline, self._progress)

    def _prove_front_end_and_voting(self, bench: StreamBench, trace: Trace) -> None:
        assert self._network.front_end is not None
        windows, sample = patterns.windows(self._network), bench.sample.reshape(len(bench.sample), -1)
        datapath = self._datapath(bench, trace)
        # The values of real windows come first, since only those can refute the core.
        values = self._network.front_end.apply(windows)
        samples = patterns.samples(self._voting)
        samples[-len(values) :] = np.unpackbits(pack_samples(self._voting.schema, values), axis=1, bitorder="little")
        terms = bench.simulator.terms
        front_end.FrontEndProof(self._network, terms, sample, trace, windows, self._deadline, self._progress).run()
        try:
            self._prove_voting(datapath, np.roll(samples, len(values), axis=0))
        except Refuted as error:
            for row in np.flatnonzero((values == error.integers).all(axis=1)).tolist():
                raise Refuted(str(error), windows[row : row + 1]) from None
            raise Unproved(f"for values of the front end that no simulated window gives, {error}") from None

    def _prove_voting(self, datapath: UnrolledDatapath, samples: Array) -> None:
        DatapathProof(self._voting, datapath, samples, self._deadline, self._progress).run()

    def _datapath(self, bench: StreamBench, trace: Trace, loaded: Sequence[Literal] = ()) -> UnrolledDatapath:
        """The result as logic of the sample, or of the front end's values, and of what was `loaded`."""
        terms, circuit, manifest = bench.simulator.terms, GateGraph(), self._core.manifest
        n_bits, n_result_bits = 8 * sample_bytes(self._voting.schema), 8 * manifest.result.bytes
        sample = (trace.values if self._network.front_end else bench.sample.ravel().tolist())[:n_bits]
        if len(sample) < n_bits or len(trace.scores) != WORD_BITS * self._voting.n_scores:
            raise Unproved("the wires `values` and `scores` do not carry a whole sample's before its result")
        if any(trace.result[n_result_bits:]):
            raise Unproved("the padding of a result is not 0")
        known = {0: 0}
        for node in dict.fromkeys(literal >> 1 for literal in (*sample, *loaded) if literal > 1):
            [known[node]] = circuit.variables(1)
        sample = terms.copy(circuit, [*sample, *loaded], known)
        result, scores = (terms.copy(circuit, each, known) for each in (trace.result[:n_result_bits], trace.scores))

        def hint(name: str) -> Sequence[Literal] | None:
            if self._options.folded:
                return words.trimmed(scores[WORD_BITS * int(name.removeprefix("sum_")) :][:WORD_BITS])
            # The wire also held words of half-gathered samples. The result does not depend on those.
            held = (word for block in trace.words(name) for word in block.tolist())
            word: list[Literal] = max(
                held, key=lambda word: sum(bit > 1 and bit >> 1 in known for bit in word), default=[]
            )
            return (
                terms.copy(circuit, word, dict(known))
                if word and terms.cone(word, [2 * node for node in known])
                else None
            )

        return UnrolledDatapath(circuit, sample, result, scores, hint, stores_entries=self._options.folded)

    def _search_timings(self, bench: StreamBench, max_states: int) -> list[Timing]:
        """Returns the timings that cover all that was searched."""
        timings = self._scope.timings
        n_states = max(self._search(bench, timing) for timing in timings)
        if EVERY_TIMING not in timings and n_states**2 < HOPELESS * max_states:
            with suppress(TooManyStates):
                self._search(bench, EVERY_TIMING, max_states)
                return [EVERY_TIMING]
        return timings

    def _search(self, bench: StreamBench, timing: Timing, most_states: int | None = None) -> int:
        """The bench and its core are left as they were found."""
        wording = self._scope.wording(timing)
        self._progress(f"searching the states when {wording}", 0, None)
        cells, state, bench.timing = bench.simulator.state.copy(), bench.state, timing
        try:
            return explore(bench, self._deadline, most_states)
        except Unproved as error:
            raise Unproved(f"when {wording}, {error}") from None
        finally:
            bench.simulator.state[:], bench.state = cells, state

    def _prove_any_load(self, claims: Claims, timings: list[Timing]) -> None:
        capacity = self._core.capacity
        if obstacle := contents.obstacle(capacity):
            claims.leave_out(f"loads of other models, since {obstacle}")
            return
        bench = self._bench()
        load = contents.FreeLoad(self._core.network, capacity, bench.simulator.terms)
        datapath = self._datapath(bench, self._trace(bench, load.writes()), load.variables)
        samples = patterns.samples(self._voting)[::4]
        contents.ContentsProof(self._voting, datapath, load, samples, self._deadline, self._progress).run()
        for timing in timings:
            self._search(bench, timing)
        loaded = "tables, biases and wiring" if load.is_all_free else "tables, biases, tests and thresholds"
        claims.shown.append(f"after a load of any {loaded}, results are as the register map defines them")
        if not load.is_all_free:
            claims.leave_out("loads in which a wire reads another input or set than it does in this model")
