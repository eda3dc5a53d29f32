"""Each output stage in logic. Every architecture takes its decision from here."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ramnet.integers import Range
from ramnet.stages import Alarm, BestCluster, Bleaching, ClearLead, HighestScore, Output, Tanimoto, Value
from ramnet_hdl.logic.argmax import argmax, tournament
from ramnet_hdl.logic.circuit import Bit, Circuit, Word, constant, padded
from ramnet_hdl.logic.gates import at_least_two, greater, inverted, matches
from ramnet_hdl.logic.sums import add


class Scores(NamedTuple):
    """Scores that lie within `span`. Each unsigned word holds its score less the span's lowest value."""

    words: Sequence[Word]
    span: Range


def decide(circuit: Circuit, output: Output, scores: Scores) -> Word:
    """The decision that an output takes from these scores, as an index into its answers."""
    return OUTPUTS[type(output)](circuit, output, scores)


def _highest_score(circuit: Circuit, output: HighestScore, scores: Scores) -> Word:
    return argmax(circuit, scores.words)


def _best_cluster(circuit: Circuit, output: BestCluster, scores: Scores) -> Word:
    """One tournament of all clusters. They enter in the order of their classes, so the lowest class wins a tie."""
    words = [scores.words[index] for own in output.clusters for index in own]
    return tournament(circuit, words, sorted(output.owners))[1]


class _Level(NamedTuple):
    """What one level of bleaching, or a run of them, decides."""

    is_tied: Bit
    winner: Word


def _bleaching(circuit: Circuit, output: Bleaching, scores: Scores) -> Word:
    """All levels are decided side by side. A tree then picks the first that is not tied, or else the very first."""
    n_classes, levels = len(scores.words) // output.levels, []
    for start in range(0, len(scores.words), n_classes):
        words = scores.words[start : start + n_classes]
        best, winner = tournament(circuit, words)
        trails = (greater(circuit, "trails", best, padded(word, len(best)), most_luts=3) for word in words)
        levels.append(_Level(at_least_two(circuit, "is_tied", [inverted(circuit, "leads", b) for b in trails]), winner))
    while len(levels) > 1:
        pairs = (levels[i : i + 2] for i in range(0, len(levels), 2))
        levels = [_first_clear(circuit, *pair) if len(pair) == 2 else pair[0] for pair in pairs]
    return levels[0].winner


def _first_clear(circuit: Circuit, lower: _Level, higher: _Level) -> _Level:
    higher_decides = matches(circuit, "higher_decides", [lower.is_tied, higher.is_tied], [1, 0])
    both_tied = matches(circuit, "is_tied", [lower.is_tied, higher.is_tied], [1, 1])
    return _Level(both_tied, _select(circuit, "bleached_class", higher_decides, lower.winner, higher.winner))


def _alarm(circuit: Circuit, output: Alarm, scores: Scores) -> Word:
    score, threshold = scores.words
    return argmax(circuit, [threshold, score])


def _value(circuit: Circuit, output: Value, scores: Scores) -> Word:
    return [0]


def _clear_lead(circuit: Circuit, output: ClearLead, scores: Scores) -> Word:
    """No class leads enough if two of them are above the highest score less the margin.

    That takes a comparator for each class, which is less than a tournament that also finds the second highest.
    """
    *classes, margin = scores.words
    best, winner = tournament(circuit, classes)
    least_margin, most_margin = (scores.span[0] + _number(margin, unknown_bits) for unknown_bits in (0, 1))
    # A word that is moved by the margin may fall below 0. So 2**top is added to all that are compared.
    top = max((1 << len(best)) - 1 + max(-least_margin, 0), most_margin).bit_length()

    def lifted(word: Word, width: int = top + 1) -> Word:
        return [*word, *[0] * (top - len(word)), 1, 0][:width]

    def less_margin(word: Word) -> Word:
        negated = [inverted(circuit, "not_margin", bit) for bit in margin]
        offset = (1 << top) - scores.span[0] - ((1 << len(margin)) - 1)
        return add(circuit, "less_margin", [(word, 0), (negated, 0)], offset, top + 1)

    if len(classes) == 2:
        # Only the first score is moved. It is often a constant, and then no adder is left.
        first, second = classes
        plus_margin = add(circuit, "plus_margin", [(first, 0), (margin, 0)], (1 << top) + scores.span[0], top + 2)
        pairs = [(lifted(second), less_margin(first)), (plus_margin, lifted(second, top + 2))]
    else:
        bar = less_margin(best)
        pairs = [(lifted(word), bar) for word in classes]
    is_close = at_least_two(circuit, "is_close", [greater(circuit, "is_near", a, b, most_luts=3) for a, b in pairs])
    unknown = constant(len(classes), len(classes).bit_length())
    return _select(circuit, "answer", is_close, [*winner, 0][: len(unknown)], unknown)


def _number(word: Word, unknown_bits: int) -> int:
    """A word's value if all its bits that are not constants are 0, or all are 1."""
    return sum((bit if bit < 2 else unknown_bits) << place for place, bit in enumerate(word))


class _Ratio(NamedTuple):
    numerator: Word
    denominator: Word
    class_index: Word


_OR, _AND, _SELECT = 0b1110, 0b1000, 0b11100100
"""Truth tables. The last reads a condition, then the bit to give if it is 0, then the bit to give if it is 1."""


def _tanimoto(circuit: Circuit, output: Tanimoto, scores: Scores) -> Word:
    """A tournament of the classes' ratios, in which the lower index wins a tie."""
    lowest, highest = scores.span
    count_bits = max(highest.bit_length(), 1)
    total_bits = max((highest + max(output.templates.values())).bit_length(), 1)
    index_bits = (len(output.template_sizes) - 1).bit_length()
    *shared, own = (add(circuit, "count", [(word, 0)], lowest, count_bits) for word in scores.words)
    ratios = []
    for index, size in output.templates.items():
        numerator, denominator = shared[index], add(circuit, f"total_{index}", [(own, 0)], size, total_bits)
        if size == 0:
            is_empty = matches(circuit, "is_empty", own, [0] * count_bits)
            numerator = _select(circuit, "numerator", is_empty, numerator, constant(1, count_bits))
            denominator = [*circuit.lookup("denominator", [denominator[0], is_empty], [_OR]), *denominator[1:]]
        ratios.append(_Ratio(numerator, denominator, constant(index, index_bits)))
    while len(ratios) > 1:
        pairs = (ratios[i : i + 2] for i in range(0, len(ratios), 2))
        ratios = [_greater_ratio(circuit, *pair) if len(pair) == 2 else pair[0] for pair in pairs]
    return ratios[0].class_index


def _greater_ratio(circuit: Circuit, earlier: _Ratio, later: _Ratio) -> _Ratio:
    left = _multiply(circuit, later.numerator, earlier.denominator)
    right = _multiply(circuit, earlier.numerator, later.denominator)
    later_wins = greater(circuit, "beats", left, right, most_luts=3)
    return _Ratio(*(_select(circuit, "best", later_wins, a, b) for a, b in zip(earlier, later, strict=True)))


def _multiply(circuit: Circuit, a: Word, b: Word) -> Word:
    rows = [[circuit.lookup("partial_product", [a_bit, b_bit], [_AND])[0] for b_bit in b] for a_bit in a]
    return add(circuit, "product", [(row, place) for place, row in enumerate(rows)], 0, len(a) + len(b))


def _select(circuit: Circuit, name: str, condition: Bit, if_low: Word, if_high: Word) -> list[Bit]:
    return [circuit.lookup(name, [condition, a, b], [_SELECT])[0] for a, b in zip(if_low, if_high, strict=True)]


OUTPUTS: dict[type[Output], Callable[[Circuit, Any, Scores], Word]] = {
    HighestScore: _highest_score,
    Tanimoto: _tanimoto,
    ClearLead: _clear_lead,
    Bleaching: _bleaching,
    BestCluster: _best_cluster,
    Alarm: _alarm,
    Value: _value,
}
