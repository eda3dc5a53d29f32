"""The proof that a core's logic, with its registers left out, gives the model's scores and decision."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ramnet.network import Array, Network, Schema
from ramnet.network.packing import input_offsets, sample_bytes, unpack_samples
from ramnet.progress import Progress
from ramnet_sim.proof import words
from ramnet_sim.proof.algebra import remainder
from ramnet_sim.proof.gate_graph import XOR, GateGraph, Literal
from ramnet_sim.proof.matching import MatchingGraph
from ramnet_sim.proof.solving import Assignment, Deadline, SatProblem, Unproved
from ramnet_sim.proof.specification import stages
from ramnet_sim.proof.specification.stages import WORD_BITS, Total
from ramnet_sim.proof.words import Sum, Word
from ramnet_sim.wording import describe_result


@dataclass(frozen=True)
class UnrolledDatapath:
    """A core as a function of one packed `sample`, whose bits are variables. Some may be constant, or repeated."""

    circuit: GateGraph
    sample: Sequence[Literal]
    result: Sequence[Literal]
    """The packed result, with or without its scores."""
    scores: Sequence[Literal]
    """The wire that benches read: 32 bits for each score."""
    hint: Callable[[str], Sequence[Literal] | None]
    """The wire of a name. A wrong one can only make the proof fail."""
    stores_entries: bool = False


class Refuted(Exception):
    """The core and the model differ on the port `integers`. The message gives both answers."""

    def __init__(self, message: str, integers: Array) -> None:
        super().__init__(message)
        self.integers = integers


def input_words(schema: Schema, packed: Sequence[Literal]) -> list[Word]:
    """Each input of a packed sample, as a signed word."""
    return [
        [*packed[offset : offset + rule.bits], *([] if rule.signed else [0])]
        for rule, offset in zip(schema.inputs, input_offsets(schema), strict=True)
    ]


class DatapathProof:
    """`run` raises `Refuted` or `Unproved` unless the datapath equals the network for every sample.

    It is the `Prover` that the specification is built in.
    `patterns` are (samples, bits) to simulate, a multiple of eight. Directed vectors serve best.
    """

    def __init__(
        self, network: Network, core: UnrolledDatapath, patterns: Array, deadline: Deadline, progress: Progress
    ):
        self.network, self._core, self._deadline, self.progress = network, core, deadline, progress
        self.circuit = MatchingGraph(len(patterns), deadline)
        self._patterns = core.circuit.simulate(core.sample, self._variables(patterns), len(patterns))
        self._hint, self.stores_entries = core.hint, core.stores_entries
        self._sample: list[Literal] = []
        self._stage_bits: set[int] = set()
        self._copies: dict[int, Literal] = {0: 0}

    def run(self) -> None:
        self._check_alignment()
        self.progress("simulating the core", 0, None)
        self._replay(self._patterns)
        scores = self._scores()
        self._prove_scores(scores)
        self._prove_decision(scores)

    def _scores(self) -> list[Total]:
        return stages.scores(self, self._inputs())

    def _variables(self, samples: Array) -> dict[int, Array]:
        """The value of each variable of the core in these (samples, bits)."""
        pairs = zip(self._core.sample, samples.T, strict=True)
        return {literal >> 1: bits ^ literal & 1 for literal, bits in pairs if literal > 1}

    def _check_alignment(self) -> None:
        core = self._core
        variables = {node for node in core.circuit.cone([*core.result, *core.scores]) if not core.circuit.inputs[node]}
        if not variables <= {literal >> 1 for literal in core.sample}:
            raise Unproved(
                "a result depends on more than its own sample: paths differ in their registers, or a value is unknown"
            )

    def _replay(self, samples: Array) -> None:
        """Raise `Refuted` if the core is wrong on one of these (samples, bits)."""
        core, schema = self._core, self.network.schema
        integers = unpack_samples(schema, np.packbits(samples, axis=1, bitorder="little"))
        bits = core.circuit.simulate([*core.result, *core.scores], self._variables(samples), len(samples))
        given = np.ascontiguousarray(np.packbits(bits, axis=1, bitorder="little")).view("<i4")
        scores = self.network.reference_scores(integers)
        result = self.network.pack_results(scores, with_scores=len(core.result) > WORD_BITS).view("<i4")
        for row in np.flatnonzero((given != np.hstack([result, scores])).any(axis=1)):
            on_port, inside = given[row, 1 : result.shape[1]].tolist(), given[row, result.shape[1] :].tolist()
            right = scores[row].tolist()
            shown = on_port if on_port and inside == right else inside
            raise Refuted(
                f"the core gives {describe_result(self.network, given[row, 0], shown)}, "
                f"but the model gives {describe_result(self.network, result[row, 0], right)}",
                integers[row : row + 1],
            )

    def _inputs(self) -> list[Word]:
        schema, offsets = self.network.schema, input_offsets(self.network.schema)
        for start, end in zip(offsets, [*offsets[1:], 8 * sample_bytes(schema)], strict=True):
            self._add_column(start, end)
        return input_words(schema, self._sample)

    def _add_column(self, start: int, end: int) -> None:
        """Variables for some bits of the sample."""
        fresh = self.circuit.column(self._patterns[:, start:end])
        for its, ours in zip(self._core.sample[start:end], fresh, strict=True):
            self._sample.append(self._copies.setdefault(its >> 1, ours ^ its & 1) ^ its & 1)

    def landmark(self, literal: Literal) -> Literal:
        return self.circuit.landmark(literal)

    def landmark_bits(self, bits: Mapping[int, Literal]) -> None:
        self._stage_bits |= {literal >> 1 for literal in bits.values()}

    def _copy(self, literals: Sequence[Literal]) -> list[Literal]:
        return self.circuit.copy(self._core.circuit, literals, self._copies)

    def add_up(self, name: str, total: Sum) -> Total:
        """`total`, from the core's wire `name` if it has one. That wire then becomes a cut point for the solver."""
        circuit, hint = self.circuit, self._hint(name)
        if not hint or total.highest - total.lowest >> len(hint):
            return Total(words.total(circuit, total.terms), total.constant)
        bits, modulus = self._copy(hint), 1 << len(hint)
        difference = [*((-1 << place, bit) for place, bit in enumerate(bits)), *total.terms]
        # The first pattern suggests the constant, and the rewriting shows that it holds for all.
        offset = sum(weight * int(circuit.patterns(bit)[0] >> 7) for weight, bit in difference)
        if not self._is_zero(name, [*difference, (-offset, 1)], len(bits)):
            # The wire is wrong for a sample whose result is right. Stop trusting the core's wires, and let the solver
            # look for a sample whose result is wrong.
            self._hint = lambda name: None
            return Total(words.total(circuit, total.terms), total.constant)

        # That holds modulo the word's range. Read the word as signed or not, whichever the sum never wraps in.
        for word, start in ([*bits, 0], 0), (bits, -modulus // 2):
            lowest = start + (total.lowest - total.constant - offset - start) % modulus
            highest = lowest + total.highest - total.lowest
            if highest < start + modulus:
                circuit.cut(bits, words.within(circuit, word, lowest, highest))
                return Total(word, total.lowest - lowest)
        return Total(words.total(circuit, total.terms), total.constant)

    def _is_zero(self, name: str, difference: Sequence[tuple[int, Literal]], n_bits: int) -> bool:
        """Whether the lowest bits of a sum always are."""
        circuit, leaves = self.circuit, self._stage_bits or {literal >> 1 for literal in self._sample}
        try:
            rest = remainder(circuit, difference, 1 << n_bits, leaves)
        except Unproved as error:
            raise Unproved(f"{name} could not be added up: {error}") from None
        terms = [(weight, circuit.every(2 * node for node in sorted(nodes))) for nodes, weight in rest.items()]
        return self._never(words.resized(words.total(circuit, terms), n_bits), f"{name} is not the model's sum")

    def _prove_scores(self, scores: list[Total]) -> None:
        circuit, copies = self.circuit, [self._core.scores, self._core.result[WORD_BITS:]]
        for index, (word, offset) in enumerate(scores):
            self.progress("proving the scores", index, len(scores))
            right = words.resized(words.add(circuit, word, words.constant(offset)), WORD_BITS)
            given = [self._copy(copy[WORD_BITS * index : WORD_BITS * (index + 1)]) for copy in copies if copy]
            wrong = [circuit.gate(XOR, a, b) for each in given for a, b in zip(each, right, strict=True)]
            self._rule_out(wrong, f"score number {index} is not its sum")

    def _prove_decision(self, scores: list[Total]) -> None:
        self.progress("proving the decision", 0, None)
        wrong = stages.wrong_decisions(
            self.circuit, self.network.output, scores, self._copy(self._core.result[:WORD_BITS])
        )
        self._rule_out(wrong, f"the decision is not that of the {self.network.output.kind} stage")

    def _rule_out(self, literals: Iterable[Literal], fault: str) -> None:
        if not self._never(literals, fault):
            raise Unproved(f"{fault}, though the sample that shows it has the right result")

    def _never(self, literals: Iterable[Literal], fault: str) -> bool:
        """Whether each literal is always false: first with the cut points, which is quick, and then without them.

        If a sample makes one true and its result is wrong, the core is `Refuted`.
        """
        goals = [literal for literal in dict.fromkeys(literals) if literal]
        with SatProblem(self.circuit, goals, self._deadline, self.circuit.cuts) as problem:
            goals = [goal for goal in goals if problem.find(goal) is not None]
        with SatProblem(self.circuit, goals, self._deadline) as problem:
            for goal in goals:
                try:
                    found = problem.find(goal)
                except Unproved as error:
                    raise Unproved(f"it seems that {fault}, but in the search for a sample {error}") from None
                if found is not None:
                    self._replay(self._sample_of(found))
                    return False
        return True

    def _sample_of(self, found: Assignment) -> Array:
        """The patterns again, each with the bits that the solver chose."""
        samples = self._patterns.copy()
        for place, literal in enumerate(self._sample):
            if literal >> 1 in found:
                samples[:, place] = found[literal >> 1] ^ literal & 1
        return samples
