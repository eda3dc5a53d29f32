"""Each stage from the projection on as logic, and the layout of a result: rules R2 to R7."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ramnet.integers import width
from ramnet.network import Array, Network
from ramnet.progress import Progress
from ramnet.stages import (
    Alarm,
    BestCluster,
    Bleaching,
    BloomTable,
    ClearLead,
    DenseTable,
    Encoder,
    HiddenLayer,
    HighestScore,
    Node,
    NodeTable,
    Output,
    Projection,
    SparseTable,
    Stage,
    Test,
    Value,
    Votes,
)
from ramnet_sim.proof import words
from ramnet_sim.proof.gate_graph import XOR, GateGraph, Literal, table_of
from ramnet_sim.proof.words import Sum, Word

WORD_BITS = 32
"""A result is a word with the decision and the error flag, and then a word for each score."""
DECISION_BITS = ERROR_BIT = 16

SMALL_TABLE = 8
"""A dense table of up to so many address bits is not looked for in the core, which may have merged it with others."""

Reader = Callable[[Array], Literal]
"""From a bit for each row of a table to the one that the node reads."""


class Total(NamedTuple):
    """The number `word` + `offset`."""

    word: Word
    offset: int


class Prover(Protocol):
    """What the specification is built in. It ties the specification's signals to the core's as they are made."""

    network: Network
    progress: Progress
    stores_entries: bool
    """Whether the core reads each entry whole from a memory, in two's complement. That only tells what to look for."""

    @property
    def circuit(self) -> GateGraph: ...

    def landmark(self, literal: Literal) -> Literal:
        """Note a signal that the core is likely to have too. Returns it, or an equal one."""

    def landmark_bits(self, bits: Mapping[int, Literal]) -> None:
        """Note a stage's output bits. The proof of a later sum does not look behind them."""

    def add_up(self, name: str, total: Sum) -> Total:
        """A sum, taken from the core's wire of this name if that is shown to hold it."""


class _Vote(NamedTuple):
    """`base` plus the unsigned number `bits`, which comes to something from `least` to `most`."""

    base: int
    least: int
    most: int
    bits: Sequence[Literal]


def _projection(prover: Prover, stage: Projection, inputs: Mapping[int, Word]) -> dict[int, Word]:
    """R2. Values that no node depends on are left out."""
    used, values = np.unique(prover.network.encoder.sources[prover.network.used_bits]).tolist(), {}
    for done, index in enumerate(used):
        prover.progress("proving the projection", done, len(used))
        terms = [
            (factor * weight, bit)
            for source, factor in enumerate(stage.matrix[index].tolist())
            for weight, bit in words.weighted_bits(inputs[source])
            if factor and bit
        ]
        offset = int(stage.offset[index])
        lowest, highest = (offset + sum(end(weight, 0) for weight, _ in terms) for end in (min, max))
        total = prover.add_up(f"projection_{index}", Sum(terms, offset, lowest, highest))
        values[index] = words.shifted(words.add(prover.circuit, total.word, words.constant(total.offset)), stage.shift)
    return values


def _encoder(prover: Prover, stage: Encoder, values: Mapping[int, Word]) -> dict[int, Literal]:
    """R2. Bits that no node reads are left out."""
    bits = {}
    for index in prover.network.used_bits.tolist():
        value, test, operand = values[stage.sources[index]], stage.tests[index], int(stage.operands[index])
        if test == Test.ABOVE:
            bit = words.greater(prover.circuit, value, words.constant(operand))
        elif test == Test.EQUAL:
            bit = words.equal(prover.circuit, value, words.constant(operand))
        elif test == Test.MEMBER:
            bit = _is_member(prover.circuit, value, operand)
        else:
            bit = words.shifted(value, operand)[0]
        bits[index] = prover.landmark(bit)
    prover.landmark_bits(bits)
    return bits


def _is_member(circuit: GateGraph, value: Word, mask: int) -> Literal:
    """The value is the number of one of the mask's bits, and that bit is 1."""
    size = mask.bit_length()
    chosen_bit = circuit.gate(mask, *words.resized(value, max(size - 1, 1).bit_length()))
    return circuit.every([words.within(circuit, value, 0, size - 1), chosen_bit])


def _hidden_layer(prover: Prover, stage: HiddenLayer, inputs: Mapping[int, Literal]) -> dict[int, Literal]:
    """R4."""
    bits = {}
    for index, node in enumerate(stage.nodes):
        [vote] = _read_table(prover, node, inputs, as_landmarks=True)
        bits[index] = vote.bits[0] if vote.bits else vote.base
    prover.landmark_bits(bits)
    return bits


def _votes(prover: Prover, stage: Votes, inputs: Mapping[int, Literal]) -> list[Total]:
    """R5 and R6."""
    votes: list[list[_Vote]] = [[] for _ in stage.bias]
    for done, node in enumerate(stage.nodes):
        prover.progress("stating the model as logic", done, len(stage.nodes))
        is_small = isinstance(node.table, DenseTable) and len(node.wires) <= SMALL_TABLE
        as_landmarks = prover.stores_entries or not is_small
        for index, vote in zip(node.classes, _read_table(prover, node, inputs, as_landmarks=as_landmarks), strict=True):
            votes[index].append(vote)
    scores = []
    for index, (bias, summed) in enumerate(zip(stage.bias.tolist(), votes, strict=True)):
        prover.progress("proving the sums", index, len(votes))
        least, most = bias + sum(vote.least for vote in summed), bias + sum(vote.most for vote in summed)
        terms = [(1 << place, bit) for vote in summed for place, bit in enumerate(vote.bits)]
        constant = bias + sum(vote.base for vote in summed)
        scores.append(prover.add_up(f"sum_{index}", Sum(terms, constant, least, most)))
    return scores


def _read_table(prover: Prover, node: Node, bits: Mapping[int, Literal], *, as_landmarks: bool) -> list[_Vote]:
    """R3: the entry that a node reads from each column of its table."""
    table, wires = node.table, [bits[wire] for wire in node.wires]
    if table.counts is None or (len(wires) <= SMALL_TABLE and not prover.stores_entries):
        return _read_columns(prover, table, wires, as_landmarks=as_landmarks)
    counts = _read_columns(prover, table.counts, wires, as_landmarks=True)
    return [_reaches(prover, count, level) for level in range(1, table.levels + 1) for count in counts]


def _reaches(prover: Prover, count: _Vote, level: int) -> _Vote:
    """A bleached table's entry: whether the count is the level or more."""
    if not count.least < level <= count.most:
        always = int(level <= count.least)
        return _Vote(always, always, always, [])
    bit = words.greater(prover.circuit, [*count.bits, 0], words.constant(level - count.base), or_equal=1)
    return _Vote(0, 0, 1, [prover.landmark(bit)])


def _read_columns(prover: Prover, table: NodeTable, wires: list[Literal], *, as_landmarks: bool) -> list[_Vote]:
    read, found = TABLES[type(table)](prover, table, wires), []
    for column in table.matrix.T.astype(np.int64):
        least, most = int(column.min()), int(column.max())
        base = least
        if prover.stores_entries:
            base = 0 if least >= 0 else -1 << width(least, most) - 1
        entry = (read((column - base) >> place & 1) for place in range((most - base).bit_length()))
        found.append(_Vote(base, least, most, [prover.landmark(bit) if as_landmarks else bit for bit in entry]))
    return found


def _dense_reader(prover: Prover, table: DenseTable, wires: list[Literal]) -> Reader:
    return lambda bits: prover.circuit.gate(table_of(bits), *wires)


def _sparse_reader(prover: Prover, table: SparseTable, wires: list[Literal]) -> Reader:
    """A key's row is read if the address equals it, and the last row if it equals none."""
    circuit = prover.circuit
    is_read = [words.equal(circuit, [*wires, 0], words.constant(key)) for key in table.keys.tolist()]
    is_read.append(circuit.some(is_read) ^ 1)
    return lambda bits: circuit.some(is_read[row] for row in np.flatnonzero(bits))


def _bloom_reader(prover: Prover, table: BloomTable, wires: list[Literal]) -> Reader:
    """Each hash is the XOR of the words of the wires that are 1. The node gives the AND of their entries."""

    def hash_bit(hash_words: list[int], place: int) -> Literal:
        result = 0
        for wire, word in zip(wires, hash_words, strict=True):
            if word >> place & 1:
                result = prover.circuit.gate(XOR, result, wire)
        return prover.landmark(result)

    places = range(table.n_rows.bit_length() - 1)
    rows = [[hash_bit(hash_words, place) for place in places] for hash_words in table.hashes.tolist()]
    return lambda bits: prover.circuit.every(prover.circuit.gate(table_of(bits), *row) for row in rows)


def _highest_score(circuit: GateGraph, stage: HighestScore, totals: Sequence[Total], index: Word) -> list[Literal]:
    """R7."""
    scores = _comparable(circuit, totals)
    return [words.greater(circuit, index, words.constant(len(scores) - 1)), *_beaten(circuit, scores, index)]


def _clear_lead(circuit: GateGraph, stage: ClearLead, totals: Sequence[Total], index: Word) -> list[Literal]:
    """R7. A class must be the first of the highest, and lead each other by the margin. For "unknown", none may."""
    scores, margin = _comparable(circuit, totals[:-1]), totals[-1]
    margin_word = words.add(circuit, margin.word, words.constant(margin.offset))
    raised = [words.add(circuit, score, margin_word) for score in scores]
    is_unknown = words.equal(circuit, index, words.constant(len(scores)))
    wrong = [words.greater(circuit, index, words.constant(len(scores)))]
    wrong += [circuit.every([is_unknown ^ 1, beaten]) for beaten in _beaten(circuit, scores, index)]
    for own, score in enumerate(scores):
        is_chosen = words.equal(circuit, index, words.constant(own))
        too_close = [words.greater(circuit, word, score) for other, word in enumerate(raised) if other != own]
        wrong += [circuit.every([is_chosen, each]) for each in too_close]
        wrong.append(circuit.every([is_unknown, circuit.some(too_close) ^ 1]))
    return wrong


def _bleaching(circuit: GateGraph, stage: Bleaching, totals: Sequence[Total], index: Word) -> list[Literal]:
    """R7. A class that leads alone, at a level below which none does, must win. If none ever does, level 1 decides."""
    scores, n_classes = _comparable(circuit, totals), len(totals) // stage.levels
    is_chosen = [words.equal(circuit, index, words.constant(own)) for own in range(n_classes)]
    wrong, is_undecided = [circuit.some(is_chosen) ^ 1], 1
    for start in range(0, len(scores), n_classes):
        level = scores[start : start + n_classes]
        leads = [
            circuit.every(words.greater(circuit, score, word) for other, word in enumerate(level) if other != own)
            for own, score in enumerate(level)
        ]
        wrong += [circuit.every([is_undecided, lead, is_chosen[own] ^ 1]) for own, lead in enumerate(leads)]
        is_undecided = circuit.every([is_undecided, circuit.some(leads) ^ 1])
    return wrong + [circuit.every([is_undecided, beaten]) for beaten in _beaten(circuit, scores[:n_classes], index)]


def _best_cluster(circuit: GateGraph, stage: BestCluster, totals: Sequence[Total], index: Word) -> list[Literal]:
    """R7. Each class counts with the highest of its scores."""
    scores, highest = _comparable(circuit, totals), dict[int, Word]()
    for owner, score in zip(stage.owners, scores, strict=True):
        so_far = highest.get(owner, score)
        highest[owner] = words.choose(circuit, words.greater(circuit, score, so_far), score, so_far)
    by_class = [highest[owner] for owner in range(len(highest))]
    return [words.greater(circuit, index, words.constant(len(by_class) - 1)), *_beaten(circuit, by_class, index)]


def _alarm(circuit: GateGraph, stage: Alarm, totals: Sequence[Total], alarm: Word) -> list[Literal]:
    """R7."""
    score, threshold = _comparable(circuit, totals)
    return [words.equal(circuit, alarm, [words.greater(circuit, score, threshold), 0]) ^ 1]


def _value(circuit: GateGraph, stage: Value, totals: Sequence[Total], decision: Word) -> list[Literal]:
    """R7. The scores are the answer, and the decision is 0."""
    return [circuit.some(decision)]


def _comparable(circuit: GateGraph, totals: Sequence[Total]) -> list[Word]:
    """Taking the least offset from every score keeps the words short, and changes no comparison."""
    least = min(total.offset for total in totals)
    return [words.add(circuit, total.word, words.constant(total.offset - least)) for total in totals]


def _beaten(circuit: GateGraph, scores: Sequence[Word], index: Word) -> list[Literal]:
    """For each score, whether it is above the one at `index`, or is level with it and comes before it."""
    chosen = scores[0]
    for other, word in enumerate(scores):
        chosen = words.choose(circuit, words.equal(circuit, index, words.constant(other)), word, chosen)
    return [
        words.greater(circuit, word, chosen, or_equal=words.greater(circuit, index, words.constant(other)))
        for other, word in enumerate(scores)
    ]


STAGES: dict[type[Stage], Callable[[Prover, Any, Any], Any]] = {
    Projection: _projection,
    Encoder: _encoder,
    HiddenLayer: _hidden_layer,
    Votes: _votes,
}
"""From what a stage reads to what it gives: words or bits by their index, and in the end a `Total` for each score."""
TABLES: dict[type[NodeTable], Callable[[Prover, Any, list[Literal]], Reader]] = {
    DenseTable: _dense_reader,
    BloomTable: _bloom_reader,
    SparseTable: _sparse_reader,
}
"""From a node's wires to how it reads its table."""
OUTPUTS: dict[type[Output], Callable[[GateGraph, Any, Sequence[Total], Word], list[Literal]]] = {
    HighestScore: _highest_score,
    ClearLead: _clear_lead,
    Bleaching: _bleaching,
    BestCluster: _best_cluster,
    Alarm: _alarm,
    Value: _value,
}
"""From the scores and a core's decision to the ways in which that can be wrong."""


def scores(prover: Prover, inputs: Sequence[Word]) -> list[Total]:
    """The scores of the prover's network, which must be lowered to `PROOF`."""
    signals: Any = dict(enumerate(inputs))
    for stage in prover.network.stages[:-1]:
        signals = STAGES[type(stage)](prover, stage, signals)
    return list(signals)


def wrong_decisions(
    circuit: GateGraph, output: Output, totals: Sequence[Total], first_word: Sequence[Literal]
) -> list[Literal]:
    """The ways in which a result's first word can be wrong."""
    stray_bits = circuit.some(first_word[DECISION_BITS:])
    return [stray_bits, *OUTPUTS[type(output)](circuit, output, totals, [*first_word[:DECISION_BITS], 0])]
