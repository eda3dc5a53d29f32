"""The proof that the terms which a front end gives for a window are the model's values.

Each number of the specification is looked for among the words that passed through the core, and a lemma then ties that
word to the words of its arguments. Simulation only suggests the word. The same logic comes again at every position of
a map, so a lemma is proved once for each shape.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, partial

import numpy as np

from ramnet.integers import Range
from ramnet.network import Array, Network
from ramnet.network.packing import pack_samples
from ramnet.progress import Progress
from ramnet_sim.proof import words
from ramnet_sim.proof.datapath import Refuted, input_words
from ramnet_sim.proof.solving import Deadline, Unproved
from ramnet_sim.proof.specification.front_ends import Function, Role, state_values
from ramnet_sim.proof.symbolic.lemmas import Lemmas, Number
from ramnet_sim.proof.symbolic.terms import Terms
from ramnet_sim.proof.symbolic.tracing import Trace
from ramnet_sim.proof.symbolic.word_index import WordIndex
from ramnet_sim.proof.words import Word

WIRES = {
    Role.SUM: r"sum|taken",
    Role.MAP: r"map\d+_channel\d+|operand|map\d+_level\d+",
    Role.OPERAND: r"operand|term",
    Role.STATISTIC: r"sum|maximum|minimum|absolute_sum|count|accumulated",
}
"""Where the parallel, the serial and the image unit hold each kind of number. A wrong name can only fail the proof."""
FILTER_TOTAL = "filter{}_total"
PARTIAL_SUMS = r"filter\d+|filter\d+_sum"
TRACED = "|".join([*WIRES.values(), FILTER_TOTAL.format(r"\d+"), PARTIAL_SUMS])

Addends = Sequence[tuple[int, Number]]
"""Numbers, each with its weight."""


class FrontEndProof:
    """`run` raises `Refuted` or `Unproved` unless the trace's values are right for every window.

    It is the `Arithmetic` that the specification is built in. `sample` has the variables of (steps, bits), and
    `windows` are integers to simulate, a multiple of 64.
    """

    def __init__(
        self,
        network: Network,
        terms: Terms,
        sample: Array,
        trace: Trace,
        windows: Array,
        deadline: Deadline,
        progress: Progress,
    ) -> None:
        self._network, self._terms, self._windows = network, terms, windows
        self._deadline, self._progress = deadline, progress
        self._steps = [input_words(network.schema, step) for step in sample.tolist()]
        self._values, self._n_proved = input_words(network.after_front_end().schema, trace.values), 0
        packed = pack_samples(network.schema, windows.reshape(-1, windows.shape[2]))
        bits = np.unpackbits(packed, axis=1, count=sample.shape[1], bitorder="little").reshape(len(windows), -1)
        patterns = np.ascontiguousarray(np.packbits(bits.T, axis=1, bitorder="little")).view(np.int64)
        cone = terms.cone([bit for value in self._values for bit in value], sample.ravel())
        if cone is None or terms.reads_a_memory(cone):
            raise Unproved("the front end's values depend on more than their own window")
        self._patterns = terms.simulate(sample.ravel(), patterns)
        self._index_of = cache(lambda wires: WordIndex(trace.words(wires), self._patterns))
        partial_sums = (word for block in trace.words(PARTIAL_SUMS) for word in block.tolist())
        self._lemmas = Lemmas(terms, partial_sums, deadline)
        self._outcomes: dict[Hashable, bool] = {}

    def run(self) -> None:
        stage, ranges = self._network.front_end, self._network.schema.ranges
        self._replay()
        steps = [[self._number(word, span) for word, span in zip(step, ranges, strict=True)] for step in self._steps]
        state_values(self, stage, steps, list(ranges))
        assert self._n_proved == len(self._values)

    def _replay(self) -> None:
        assert self._network.front_end is not None
        given = np.column_stack([self._simulated(word) for word in self._values])
        right = self._network.front_end.apply(self._windows)
        for row, index in np.argwhere(given != right).tolist():
            raise Refuted(
                f"the front end's value number {index} is {given[row, index]}, but the model's is {right[row, index]}",
                self._windows[row : row + 1],
            )

    def total(self, name: str, role: Role, terms: Addends, constant: int = 0) -> Number:
        return self._total(name, WIRES[role], terms, constant, is_exact=True)

    def filter_total(self, name: str, index: int, terms: Addends) -> Number:
        return self._total(name, FILTER_TOTAL.format(index), terms, 0, is_exact=False)

    def _total(self, name: str, wires: str, terms: Addends, constant: int, *, is_exact: bool) -> Number:
        weights, arguments = tuple(weight for weight, _ in terms), [number for _, number in terms]
        values = sum((weight * number.values for weight, number in terms), np.full(len(self._windows), constant))
        ends = [(weight * number.lowest, weight * number.highest) for weight, number in terms]
        lowest, highest = constant + sum(map(min, ends)), constant + sum(map(max, ends))
        for word in self._words_like(values, wires, arguments):
            offset = int(values[0] - self._simulated(word)[0])
            # The lemma holds modulo the word's range, so the sum must lie within that.
            half = 1 << len(word) - 1
            fits = (-half if word[-1] else 0) <= lowest - offset and highest - offset < half
            if not fits or (is_exact and offset):
                continue
            claim = weights, constant - offset
            if self._holds(partial(self._lemmas.is_sum, *claim), claim, word, arguments):
                return Number.of(word, offset, (lowest, highest), values)
        raise Unproved(f"{name} could not be found in the core, or is not the model's")

    def apply(self, function: Function, role: Role, *arguments: Number) -> Number:
        candidates: Iterable[Word]
        if role is Role.VALUE:
            self._progress("proving the front end", self._n_proved, len(self._values))
            candidates, self._n_proved = [self._values[self._n_proved]], self._n_proved + 1
        else:
            values = function.reference(*(each.values for each in arguments))
            candidates = self._words_like(values, WIRES[role], arguments)
        for word in candidates:
            if self._holds(partial(self._lemmas.is_function, function), function, word, arguments):
                return self._number(word, function.span)
        raise Unproved(f"{function.name} could not be found in the core, or is not the model's")

    def _holds(self, lemma: Callable[..., bool], claim: Hashable, word: Word, arguments: Sequence[Number]) -> bool:
        self._deadline.check()
        cone = self._terms.cone(word, [bit for number in arguments for bit in number.word])
        if cone is None:
            return False
        key = claim, cone.shape, tuple((len(each.word), each.offset, each.lowest, each.highest) for each in arguments)
        if key not in self._outcomes:
            self._outcomes[key] = lemma(word, arguments, cone)
        return self._outcomes[key]

    def _number(self, word: Word, span: Range) -> Number:
        return Number.of(word, 0, span, self._simulated(word))

    def _simulated(self, word: Word) -> Array:
        literals = np.array(word)
        bits = np.unpackbits(self._patterns[literals >> 1].view(np.uint8), axis=1, bitorder="little")
        places = 1 << np.arange(len(word))
        places[-1] *= -1
        return np.asarray(places @ (bits ^ (literals & 1)[:, None]))

    def _words_like(self, values: Array, wires: str, arguments: Sequence[Number]) -> Iterator[Word]:
        """The likeliest first: the core makes a word soon after its arguments, unless that takes no gate."""
        newest = max((max(number.word) for number in arguments), default=0)
        if newest < 2:
            yield words.constant(int(values[0]))
        yield from self._index_of(wires).like(values, after=newest)
