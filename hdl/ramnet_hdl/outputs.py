"""Each output stage in logic. Every architecture takes its decision from here."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ramnet.integers import Range
from ramnet.stages import HighestScore, Output
from ramnet_hdl.logic.argmax import argmax
from ramnet_hdl.logic.circuit import Circuit, Word


class Scores(NamedTuple):
    """Scores that lie within `span`. Each unsigned word holds its score less the span's lowest value."""

    words: Sequence[Word]
    span: Range


def decide(circuit: Circuit, output: Output, scores: Scores) -> Word:
    """The class index that an output takes from these scores."""
    return OUTPUTS[type(output)](circuit, output, scores)


def _highest_score(circuit: Circuit, output: HighestScore, scores: Scores) -> Word:
    return argmax(circuit, scores.words)


OUTPUTS: dict[type[Output], Callable[[Circuit, Any, Scores], Word]] = {HighestScore: _highest_score}
