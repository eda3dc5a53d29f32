"""The compiled evaluator behind `Network.scores`. Tests hold it to each stage's reference."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ramnet.engine.bit_nodes import BitNodes
from ramnet.engine.convolutions import CompiledConvolutions
from ramnet.engine.front_end import CompiledFrontEnd
from ramnet.engine.planes import PlaneEncoder
from ramnet.engine.simd import kernel
from ramnet.engine.voting import Voting
from ramnet.errors import InputError
from ramnet.integers import Array, Range
from ramnet.stages import (
    AnyFrontEnd,
    BackEnd,
    BloomTable,
    Convolutions,
    DenseTable,
    Encoder,
    FrontEnd,
    HiddenLayer,
    HighestScore,
    Output,
    Projection,
    Stage,
    Test,
    Votes,
)
from ramnet.windows import Windows

Step = Callable[[Array, int], Array]
"""A compiled stage. It is given the stage before's output and the number of samples. Bits travel as bit planes."""


def compiled_front_end(stage: AnyFrontEnd, ranges: Sequence[Range]) -> Callable[[Array | Windows], Array]:
    """From windows of the port's integers to (windows, values)."""
    return CompiledFrontEnd(stage, ranges) if isinstance(stage, FrontEnd) else CompiledConvolutions(stage)


def _on_rows(evaluate: Callable[[Array], Array]) -> Step:
    return lambda rows, _: evaluate(rows)


_COMPILERS: dict[type[Stage], Callable[[Any, Sequence[Range]], Step]] = {
    FrontEnd: lambda stage, ranges: _on_rows(compiled_front_end(stage, ranges)),
    Convolutions: lambda stage, ranges: _on_rows(compiled_front_end(stage, ranges)),
    Projection: lambda stage, _: _on_rows(stage.apply),
    Encoder: lambda stage, ranges: _on_rows(PlaneEncoder(stage, ranges)),
    HiddenLayer: lambda stage, _: BitNodes(stage.nodes),
    Votes: lambda stage, _: Voting(stage.nodes, stage.bias),
}
ENGINE = BackEnd("the engine", [*_COMPILERS, Output, DenseTable, BloomTable])
"""It takes any output, since an output's reference is quick enough."""


class Engine:
    """A chain of stages, compiled for inputs of these ranges."""

    def __init__(self, stages: Sequence[Stage], ranges: Sequence[Range]) -> None:
        first, *_, output = stages = ENGINE.accept(stages)
        self._sample_shape = (first.window, len(ranges)) if isinstance(first, AnyFrontEnd) else (len(ranges),)
        self._steps: list[Step] = []
        for stage in stages[:-1]:
            self._steps.append(_COMPILERS[type(stage)](stage, ranges))
            ranges = stage.output_ranges(ranges)
        self._decide = _highest if isinstance(output, HighestScore) else output.apply
        self.saturates_inputs = isinstance(first, Encoder) and bool((first.tests == Test.ABOVE).all())
        """Whether a byte above an input's range gets the scores of the range's top, so that it need not be lowered."""

    def decide(self, integers: Array) -> Array:
        """Each sample's decision: usually its class index."""
        return np.asarray(self._decide(self.scores(integers)), dtype=np.int32)

    def scores(self, integers: Array) -> Array:
        """(samples, scores) scores of the port's (samples, inputs) integers, or its windows, on the calling thread."""
        if integers.shape[1:] != self._sample_shape:
            sides = ", ".join(map(str, self._sample_shape))
            raise InputError(f"the engine takes (samples, {sides}) integers, not {integers.shape}.")
        signal = integers
        for step in self._steps:
            signal = step(signal, len(integers))
        return signal


@kernel
def _highest(scores: Array) -> Array:
    """`HighestScore`. NumPy's argmax is slow on short rows."""
    decisions = np.empty(len(scores), dtype=np.int32)
    for row in range(len(scores)):
        best = -(1 << 62)
        for c in range(scores.shape[1]):
            best = max(best, (scores[row, c] << 16) - c)
        decisions[row] = -best & 0xFFFF
    return decisions
