"""From the lanes' entries to the scores."""

from collections.abc import Sequence

from amaranth import Elaboratable, Module, Mux, Signal, Value, signed
from amaranth.lib import data

from ramnet.integers import width
from ramnet_hdl.folded.capacity import Capacity
from ramnet_hdl.folded.memories import Ram, Rom
from ramnet_hdl.folded.pipeline import entry_stage
from ramnet_hdl.signals import delayed, pieces

FAN_IN = 4
"""The terms that are added between two registers."""


def sum_stage(capacity: Capacity) -> int:
    """Where a round's last step is while its votes are added to the scores."""
    levels = 0
    while FAN_IN**levels < capacity.lanes:
        levels += 1
    return entry_stage(capacity.hashes) + levels


class Accumulators(Elaboratable):
    """`sums` start from the `bias` a clock before a walk's first votes, and are its scores a clock after its last.

    `votes` says which score each lane's entry is for; it is None if the lanes have an entry for every score.
    Sums wrap on the way, which does no harm, since the scores fit. What hidden nodes add is lost to the bias.
    """

    def __init__(
        self,
        capacity: Capacity,
        *,
        stages: Sequence[data.View],
        ends_first_round: Value,
        entries: Sequence[Value],
        votes: Rom | Ram | None,
        bias: Sequence[Value],
    ) -> None:
        self._capacity, self._stages, self._entries, self._votes, self._bias = capacity, stages, entries, votes, bias
        self._ends_first_round = ends_first_round
        shape = signed(capacity.score_bits)
        self.sums = [Signal(shape, name=f"sum{index}", reset_less=True) for index in range(capacity.n_scores)]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        capacity, stage = self._capacity, sum_stage(self._capacity)
        # This needs no reset: if one is left over from a walk that was cut off, the next walk loads the bias again.
        loads_bias = delayed(m, self._ends_first_round, stage - 1, "loads_bias")
        if self._votes is None:
            rows = [pieces(row, capacity.entry_bits) for row in self._entries]
        else:
            m.submodules.votes = self._votes
            m.d.comb += self._votes.address.eq(self._voting_round(m, entry_stage(capacity.hashes) - 2))
            votes = pieces(delayed(m, self._votes.data, 1, "votes"), capacity.vote_bits)
            rows = [
                [Mux(vote == index, entry, 0) for index in range(capacity.n_sums)]
                for entry, vote in zip(self._entries, votes, strict=True)
            ]
        for total, bias, column in zip(self.sums, self._bias, zip(*rows, strict=True), strict=False):
            terms = [term.as_signed() if capacity.entry_bits > 1 else term for term in column]
            votes_of_round = _add(m, terms, total.name)
            with m.If(loads_bias):
                m.d.sync += total.eq(bias)
            with m.Elif(self._stages[stage].ends_node):
                m.d.sync += total.eq(total + votes_of_round)
        if capacity.cutoff:
            # A sample keeps the cut-off of its own walk, even if the host writes another while its result waits.
            with m.If(loads_bias):
                m.d.sync += self.sums[-1].eq(self._bias[-1])
        return m

    def _voting_round(self, m: Module, stage: int) -> Value:
        """The round at a stage, counted from the first of the voting nodes."""
        if not (hidden := self._capacity.hidden_rounds):
            return self._stages[stage].round
        turn = self._stages[stage - 1].round
        return delayed(
            m, Mux(turn < hidden, 0, turn - hidden)[: width(0, self._capacity.voting_rounds - 1)], 1, "voting_round"
        )


def _add(m: Module, terms: Sequence[Value], name: str) -> Value:
    while len(terms) > 1:
        groups = [terms[start : start + FAN_IN] for start in range(0, len(terms), FAN_IN)]
        terms = [delayed(m, _balanced(group), 1, f"{name}_part{index}") for index, group in enumerate(groups)]
    return terms[0]


def _balanced(terms: Sequence[Value]) -> Value:
    half = len(terms) // 2
    return _balanced(terms[:half]) + _balanced(terms[half:]) if half else terms[0]
