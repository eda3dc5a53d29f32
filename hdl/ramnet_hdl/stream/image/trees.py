"""A layer's filters as adder trees over the digits in its window."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from amaranth import Signal

from ramnet.integers import Array
from ramnet_hdl.logic.circuit import Bit, Circuit, Word
from ramnet_hdl.logic.gates import differs
from ramnet_hdl.logic.sums import add
from ramnet_hdl.options import Options
from ramnet_hdl.parallel.encoder import signed_digits
from ramnet_hdl.stream.image.schedule import LayerShape, Schedule


class Term(NamedTuple):
    """Bit `bit` of the digits at a row and a column of the window. A negative term is added as 1 less the bit."""

    row: int
    column: int
    bit: int
    is_negative: bool


class Tree(NamedTuple):
    """One filter. `word` is a turn's sum. That of all turns is `excess` too high, and at most `highest`."""

    word: Word
    highest: int
    excess: int


class Trees:
    """The `circuit` that adds up each filter's terms, with its `latency`. Making it elaborates nothing.

    It reads `inputs`, a wire for each term and turn. With one turn, that is the term's bit, inverted if it is negative.
    With several, it is the bit in its own turn, and otherwise the value that adds nothing. The flip-flop's own set or
    reset does that, so a term takes one input of a gate and needs no multiplexer.
    """

    def __init__(self, shape: LayerShape, schedule: Schedule, options: Options) -> None:
        self._schedule, self.circuit = schedule, Circuit(options.family, options.levels)
        self.inputs: dict[tuple[Term, int], Signal] = {}
        self._bits: dict[tuple[Term, int], Bit] = {}
        self._turns: dict[Term, list[int]] = defaultdict(list)
        self.filters = [self._tree(f"filter{index}", taps) for index, taps in enumerate(shape.convolution.taps)]
        self.outputs = [bit for tree in self.filters for bit in tree.word]
        self.latency = self.circuit.latency(self.outputs)

    def _tree(self, name: str, taps: Array) -> Tree:
        columns: dict[int, list[Term]] = defaultdict(list)
        for place, term in self._terms(taps):
            columns[place].append(term)
        added = [([bit], place) for place, terms in columns.items() for bit in self._shared(name, terms)]
        width = max(sum(1 << place for _, place in added).bit_length(), 1)
        highest = sum(len(terms) << place for place, terms in columns.items())
        excess = sum(term.is_negative << place for place, terms in columns.items() for term in terms)
        return Tree(add(self.circuit, name, added, 0, width), highest, excess)

    def _terms(self, taps: Array) -> Iterator[tuple[int, Term]]:
        bits = self._schedule.digit_bits
        for (row, column, channel), tap in zip(np.argwhere(taps).tolist(), taps[taps != 0].tolist(), strict=True):
            for place, sign in signed_digits(tap):
                for bit in range(bits):
                    yield place + bit, Term(row, column, channel * bits + bit, sign < 0)

    def _shared(self, name: str, terms: list[Term]) -> list[Bit]:
        """The fewest inputs of a tree through which these terms of one weight can pass, one in each turn."""
        n_turns = self._schedule.n_turns
        if n_turns == 1:
            return [self._input(term, 0) for term in terms]
        shared = []
        for start in range(0, len(terms), n_turns):
            group, free, bits = terms[start : start + n_turns], set(range(n_turns)), []
            for term in group:
                # A turn that the term has in another filter takes no new flip-flop.
                turn = next((turn for turn in self._turns[term] if turn in free), None)
                turn = min(free, key=lambda turn: (turn - len(self.inputs)) % n_turns) if turn is None else turn
                free.remove(turn)
                bits.append(self._input(term, turn))
            shared.append(differs(self.circuit, f"{name}_term", bits, [term.is_negative for term in group]))
        return shared

    def _input(self, term: Term, turn: int) -> Bit:
        if (key := (term, turn)) not in self._bits:
            name = f"{'minus' if term.is_negative else 'plus'}_{term.row}_{term.column}_{term.bit}_turn{turn}"
            self.inputs[key] = Signal(name=name, reset_less=True)
            [self._bits[key]] = self.circuit.input(f"{name}_in", self.inputs[key])
            self._turns[term].append(turn)
        return self._bits[key]
