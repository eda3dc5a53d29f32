"""The proof of what lies around the datapath: that each sample reaches it, and that each result leaves in its turn.

All of it is induction from one clock of reset, on the core at its full size. The names of wires only say where to
look: each lemma ties a wire to a port or to the wire before it, so a wrong name can only make the proof fail.

The lemmas look at outputs while the reset is not active. They hold while it is too, because the lint has shown that
the reset reaches no output within a clock.
"""

from collections.abc import Iterator, Sequence

from ramnet_sim.proof import words
from ramnet_sim.proof.datapath import UnrolledDatapath
from ramnet_sim.proof.gate_graph import XOR, GateGraph, Literal
from ramnet_sim.proof.netlist import Netlist
from ramnet_sim.proof.solving import Deadline, SatProblem, Unproved
from ramnet_sim.proof.specification.stages import ERROR_BIT, WORD_BITS
from ramnet_sim.proof.unrolling import Unrolling
from ramnet_sim.shipped import Shipped

Bits = Sequence[Literal]
"""An unsigned number, lowest bit first."""
Lemma = tuple[str, Sequence[Literal], Sequence[Literal]]
"""What is claimed, the conditions that it is claimed under, and the literals that must then be false."""


class InterfaceProof:
    """A core's `lemmas`, and the `datapath` that they reduce it to."""

    def __init__(self, netlist: Netlist, core: Shipped) -> None:
        manifest = core.manifest
        self.manifest, self.circuit, self._n_scores = manifest, GateGraph(), core.network.n_scores
        self.pins = manifest.pins.streams
        port, inactive = manifest.pins.reset, 1 - manifest.pins.reset_level
        self.run = Unrolling(netlist, self.circuit, {port: inactive})
        self.after_reset = Unrolling(netlist, self.circuit, {port: inactive}, at_first={port: 1 - inactive})
        self.power_up = Unrolling(netlist, self.circuit, {port: 1 - inactive}, power_up=True)

    def lemmas(self) -> Iterator[Lemma]:
        raise NotImplementedError

    def datapath(self) -> UnrolledDatapath:
        raise NotImplementedError

    def prove(self, deadline: Deadline) -> None:
        self._check_interval()
        for claim, conditions, wrong in self.lemmas():
            goals = [literal for literal in dict.fromkeys(wrong) if literal]
            with SatProblem(self.circuit, [*conditions, *goals], deadline) as problem:
                if problem.find(*conditions) is None or any(problem.find(*conditions, goal) for goal in goals):
                    raise Unproved(f"it could not be shown that {claim}")

    def _datapath(self, sample: Bits, result: Bits, latency: int) -> UnrolledDatapath:
        scores, manifest = self.run.word("scores", latency), self.manifest
        nodes = {literal >> 1 for literal in sample if literal > 1 and not self.circuit.inputs[literal >> 1]}
        if len(nodes) != len(sample) or len(sample) != 8 * manifest.sample.bytes:
            raise Unproved("the datapath does not take each bit of a sample straight from a port or a register")
        if len(scores) != WORD_BITS * self._n_scores:
            raise Unproved("the wire of scores does not have a word for each score")
        return UnrolledDatapath(self.circuit, sample, result, scores, self.run.in_passing)

    def _delay(self, name: str, taken: Literal, latency: int) -> Iterator[Lemma]:
        yield (
            f"{name} is high {latency} clocks after each sample",
            [],
            self._differ([self.run.bit(name, latency)], [taken]),
        )
        yield f"reset clears {name}", [], [self.after_reset.bit(name, clock + 1) for clock in range(latency)]
        yield f"{name} is low at power-up", [], [self.power_up.bit(name)]

    def _check_interval(self) -> None:
        """The lemmas show that the core keeps up with its bus, which takes a clock for each beat."""
        manifest = self.manifest
        interval = max(manifest.sample.beats, manifest.result.beats)
        if manifest.interval != interval:
            raise Unproved(f"the core's interval is {interval}, but {manifest.name}.json gives {manifest.interval}")

    def _differ(self, a: Bits, b: Bits) -> list[Literal]:
        width = max(len(a), len(b))
        a, b = (words.resized([*bits, 0], width) for bits in (a, b))
        return [self.circuit.gate(XOR, x, y) for x, y in zip(a, b, strict=True)]


class PlainInterfaceProof(InterfaceProof):
    def lemmas(self) -> Iterator[Lemma]:
        yield from self._delay(self.pins["out_valid"], self.run.bit(self.pins["in_valid"]), self.manifest.latency)

    def datapath(self) -> UnrolledDatapath:
        latency = self.manifest.latency
        return self._datapath(
            self.run.word(self.pins["in_data"]), self.run.word(self.pins["out_data"], latency), latency
        )


class AxisInterfaceProof(InterfaceProof):
    """Beats are gathered into a sample, its result arrives `latency` clocks later, and waits in a queue to be sent.

    The queue is known by three counts: of samples taken, of results that have arrived, and of results given.
    """

    def __init__(self, netlist: Netlist, core: Shipped) -> None:
        super().__init__(netlist, core)
        manifest = core.manifest
        self._gathers = manifest.sample.beats > 1
        self._latency = manifest.latency - 1 - self._gathers
        if self._latency < 1:
            raise Unproved(f"a latency of {manifest.latency} leaves the datapath no register")
        self._taken = self._both("samples__valid", "samples__ready")

    def datapath(self) -> UnrolledDatapath:
        return self._datapath(self.run.word("sample"), self._result(self._latency), self._latency)

    def lemmas(self) -> Iterator[Lemma]:
        run = self.run
        yield from self._gatherer() if self._gathers else self._single_beats()
        yield from self._delay("scores_valid", self._taken, self._latency)
        for flag in "last", "error":
            wrong = self._differ(run.word(f"arrived_{flag}", self._latency), run.word(f"samples__payload.{flag}"))
            yield f"a sample's {flag} flag arrives with its result", [], wrong
        yield from self._queue()

    def _single_beats(self) -> Iterator[Lemma]:
        run, sample = self.run, self.run.word("sample")
        ports = [run.bit(self.pins[role]) for role in ("in_valid", "in_ready", "in_last")]
        inside = [run.bit(f"samples__{name}") for name in ("valid", "ready", "payload.last", "payload.error")]
        wrong = self._differ(inside, ports) + self._differ(sample, run.word(self.pins["in_data"])[: len(sample)])
        yield "each beat is a sample", [], wrong

    def _gatherer(self) -> Iterator[Lemma]:
        run, circuit, n_beats = self.run, self.circuit, self.manifest.sample.beats
        beat, data = self._both(self.pins["in_valid"], self.pins["in_ready"]), run.word(self.pins["in_data"])
        last, final = run.bit(self.pins["in_last"]), self._is(run.word("beat_in"), n_beats - 1)
        ends = circuit.some([last, final])
        yield from self._counter("beat_in", beat, n_beats, ends)

        now, then = (run.word("earlier_beats", clock) + run.word("latest_beat", clock) for clock in (0, 1))
        wrong = self._differ(then, words.choose(circuit, beat, now[len(data) :] + data, now))
        yield "beats are shifted in", [], [int(len(now) != n_beats * len(data)), *wrong]
        yield "the sample is the gathered beats", [], self._differ(run.word("sample"), now[: len(run.word("sample"))])

        names = [f"samples__{name}" for name in ("valid", "payload.last", "payload.error")]
        now, then = ([run.bit(name, clock) for name in names] for clock in (0, 1))
        ready, whole = run.bit("samples__ready"), circuit.every([beat, ends])
        waits = circuit.every([now[0], ready ^ 1])
        yield "a gathered sample waits unchanged", [waits], [beat, *self._differ(then, now)]
        yield "a sample is offered after its last beat", [waits ^ 1], self._differ(then[:1], [whole])
        yield "a sample has its last beat's flags", [whole], self._differ(then[1:], [last, final ^ 1])
        yield "beats are taken while there is room", [ready], [run.bit(self.pins["in_ready"]) ^ 1]
        yield "reset drops a gathered sample", [], [self.after_reset.bit(names[0], 1)]

    def _queue(self) -> Iterator[Lemma]:
        run, circuit, n_beats = self.run, self.circuit, self.manifest.result.beats
        valid, arrives = run.bit(self.pins["out_valid"]), run.bit("scores_valid")
        sent = self._both(self.pins["out_valid"], self.pins["out_ready"])
        final = self._is(run.word("beat_out"), n_beats - 1) if n_beats > 1 else 1
        if n_beats > 1:
            yield from self._counter("beat_out", sent, n_beats, final)
        yield from self._counter("n_taken", self._taken)
        yield from self._counter("n_arrived", arrives)
        yield from self._counter("n_given", circuit.every([sent, final]))

        # Each arrival follows a sample that was taken since the last reset, as the lemmas on scores_valid show.
        waiting, under_way = self._ahead(run, "n_arrived"), self._ahead(run, "n_taken")
        invariant = [self._has_room(run, 0), circuit.some([arrives ^ 1, self._less(waiting, under_way)])]
        yield "the queue's counts are in order after reset", [], [self._has_room(self.after_reset, 1) ^ 1]
        yield "the queue never overflows", invariant, [self._has_room(run, 1) ^ 1]
        yield "TVALID is high just while a result waits", invariant, self._differ([valid], [circuit.some(waiting)])
        yield "an empty core takes samples", [*invariant, self._is(under_way, 0)], [run.bit("samples__ready", 1) ^ 1]
        yield "TVALID is low at power-up", [], [self.power_up.bit(self.pins["out_valid"])]
        # At the full rate, a result is under way for the datapath's latency and its own beats.
        most = -(-(self._latency + n_beats) // self.manifest.interval)
        keeps_up = circuit.some([self._less(words.constant(most), under_way), run.bit("samples__ready", 1)])
        yield f"the core keeps up an interval of {self.manifest.interval}", invariant, [keeps_up ^ 1]
        yield "TKEEP is all ones", [], [bit ^ 1 for bit in run.word(self.pins["out_keep"])]

        # What a place in the queue holds is what the port would show, were that place and beat the next to go.
        place, beat = circuit.variables(len(waiting)), circuit.variables(len(self._beat_out()))
        real = [*run.word(self.pins["out_data"]), run.bit(self.pins["out_last"])]
        yield (
            "the port shows the next beat",
            [],
            self._differ(self._shown(run.word("n_given"), self._beat_out(), 0), real),
        )
        invariant.append(self._less(beat, words.constant(n_beats)))
        stored = self._differ(self._shown(run.word("n_arrived"), beat, 1), self._expected(beat))
        yield "a result is queued as the beats that carry it", [*invariant, arrives], stored
        queued = self._less(self._minus(place, run.word("n_given")), waiting)
        yield (
            "a queued result stays",
            [*invariant, queued],
            self._differ(*(self._shown(place, beat, t) for t in (0, 1))),
        )

    def _has_room(self, run: Unrolling, clock: int) -> Literal:
        """The queue's invariant. Its counts run to twice its depth."""
        waiting, under_way = self._ahead(run, "n_arrived", clock), self._ahead(run, "n_taken", clock)
        reserved = words.add(self.circuit, [*under_way, 0], [0], carry=run.bit("samples__ready", clock))
        depth = words.constant(1 << len(under_way) - 1)
        return self.circuit.some([self._less(under_way, waiting), self._less(depth, reserved)]) ^ 1

    def _result(self, clock: int) -> list[Literal]:
        """The packed result that is arriving, but for its error flag."""
        head = words.resized([*self.run.word("decision", clock), 0], WORD_BITS)
        return head + (self.run.word("scores", clock) if self.manifest.options.scores else [])

    def _expected(self, beat: Bits) -> Bits:
        """TDATA and TLAST in a beat of the result that is arriving."""
        circuit, n_beats, width = (
            self.circuit,
            self.manifest.result.beats,
            self.manifest.port(self.pins["out_data"]).width,
        )
        packed = words.choose(
            circuit, self.run.bit("arrived_error"), words.constant(1 << ERROR_BIT), [*self._result(0), 0]
        )
        packed = words.resized(packed, n_beats * width)
        data = packed[:width]
        for index in range(1, n_beats):
            data = list(words.choose(circuit, self._is(beat, index), packed[index * width : (index + 1) * width], data))
        return [*data, circuit.every([self.run.bit("arrived_last"), self._is(beat, n_beats - 1)])]

    def _beat_out(self) -> Bits:
        return self.run.word("beat_out") if self.manifest.result.beats > 1 else []

    def _shown(self, place: Bits, beat: Bits, clock: int) -> Bits:
        registers = {"n_given": place} | ({"beat_out": beat} if beat else {})
        return [
            bit for role in ("out_data", "out_last") for bit in self.run.supposing(registers, self.pins[role], clock)
        ]

    def _counter(self, name: str, step: Literal, limit: int = 0, back_to_zero: Literal = 0) -> Iterator[Lemma]:
        """It counts steps from reset. With a `limit` it goes back to zero before that; without, it wraps."""
        now = self.run.word(name)
        stepped = words.choose(self.circuit, back_to_zero, [0], words.add(self.circuit, [*now, 0], words.constant(1)))
        right = words.resized(words.choose(self.circuit, step, stepped, [*now, 0]), len(now) + bool(limit))
        in_range = self._less(now, words.constant(limit)) if limit else 1
        yield f"{name} counts what it should", [in_range], self._differ(self.run.word(name, 1), right)
        yield f"reset clears {name}", [], self.after_reset.word(name, 1)

    def _ahead(self, run: Unrolling, name: str, clock: int = 0) -> Bits:
        return self._minus(run.word(name, clock), run.word("n_given", clock))

    def _minus(self, a: Bits, b: Bits) -> Bits:
        """Modulo their range."""
        if len(a) != len(b):
            raise Unproved("the queue's counts differ in width")
        return words.resized(words.add(self.circuit, a, [bit ^ 1 for bit in b], carry=1), len(a))

    def _less(self, a: Bits, b: Bits) -> Literal:
        return words.greater(self.circuit, [*b, 0], [*a, 0])

    def _is(self, bits: Bits, number: int) -> Literal:
        return words.equal(self.circuit, [*bits, 0], words.constant(number))

    def _both(self, a: str, b: str) -> Literal:
        return self.circuit.every([self.run.bit(a), self.run.bit(b)])
