"""R7 in logic: a tournament, in which the lower index wins a tie."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

from ramnet_hdl.logic.circuit import Bit, Circuit, Word, constant, padded
from ramnet_hdl.logic.gates import greater

Entrant = tuple[Word, Word]
"""A score and its index."""


def argmax(circuit: Circuit, scores: Sequence[Word]) -> Word:
    """The index of the highest of two or more unsigned words."""
    return tournament(circuit, scores)[1]


def tournament(circuit: Circuit, scores: Sequence[Word], indices: Sequence[int] = ()) -> Entrant:
    """The highest of two or more unsigned words, and its index: its place, or its own among the `indices`."""
    indices = indices or range(len(scores))
    width, index_bits = max(map(len, scores)), max(indices).bit_length()
    entrants: list[Entrant] = [
        (padded(score, width), constant(index, index_bits)) for index, score in zip(indices, scores, strict=True)
    ]
    # A LUT6 picks a bit from three entrants by their three comparisons, which takes fewer LUTs than two matches of two.
    size = 3 if circuit.fabric.lut_inputs >= 6 else 2
    while len(entrants) > 1:
        entrants = [_match(circuit, entrants[i : i + size]) for i in range(0, len(entrants), size)]
    return entrants[0]


def _match(circuit: Circuit, entrants: Sequence[Entrant]) -> Entrant:
    scores, indices = zip(*entrants, strict=True)
    upsets = [greater(circuit, "beats", later, earlier, most_luts=3) for earlier, later in combinations(scores, 2)]

    def pick(name: str, words: Sequence[Word]) -> list[Bit]:
        table = _picker(len(words))
        return [circuit.lookup(name, [*upsets, *bits], [table])[0] for bits in zip(*words, strict=True)]

    return pick("best_score", scores), pick("best_class", indices)


@cache
def _picker(n: int) -> int:
    """The table that reads whether the later beats the earlier in each pair, then a bit of each of n entrants."""
    pairs = list(combinations(range(n), 2))
    table = 0
    for address in range(1 << len(pairs) + n):
        winner = 0
        for challenger in range(1, n):
            if address >> pairs.index((winner, challenger)) & 1:
                winner = challenger
        table |= (address >> len(pairs) + winner & 1) << address
    return table
