"""The compiled evaluator behind `Network.scores`. Tests hold it to each stage's reference."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from ramnet.engine.bit_nodes import BitNodes
from ramnet.engine.bleached import BleachedVoting
from ramnet.engine.convolutions import CompiledConvolutions
from ramnet.engine.front_end import CompiledFrontEnd
from ramnet.engine.keys import RowFinder
from ramnet.engine.planes import PlaneEncoder
from ramnet.engine.simd import kernel
from ramnet.engine.voting import Voting
from ramnet.errors import InputError
from ramnet.integers import Array, Range
from ramnet.stages import (
    AnyFrontEnd,
    BackEnd,
    Bleaching,
    BloomTable,
    Convolutions,
    DenseTable,
    Encoder,
    FrontEnd,
    HiddenLayer,
    HighestScore,
    Node,
    Output,
    Projection,
    SparseTable,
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


def _voting(nodes: Sequence[Node], bias: Array) -> Step:
    return BleachedVoting(nodes, bias) if BleachedVoting.takes(nodes, bias) else Voting(nodes, bias)


_COMPILERS: dict[type[Stage], Callable[[Any, Sequence[Range]], Step]] = {
    FrontEnd: lambda stage, ranges: _on_rows(compiled_front_end(stage, ranges)),
    Convolutions: lambda stage, ranges: _on_rows(compiled_front_end(stage, ranges)),
    Projection: lambda stage, _: _on_rows(stage.apply),
    Encoder: lambda stage, ranges: _on_rows(PlaneEncoder(stage, ranges)),
    HiddenLayer: lambda stage, _: BitNodes(stage.nodes),
    Votes: lambda stage, _: _voting(stage.nodes, stage.bias),
}
ENGINE = BackEnd("the engine", [*_COMPILERS, Output, DenseTable, BloomTable, SparseTable])
"""It takes any output, since an output's reference is quick enough."""


class Engine:
    """A chain of stages, compiled for inputs of these ranges."""

    def __init__(self, stages: Sequence[Stage], ranges: Sequence[Range]) -> None:
        first, *_, output = stages = ENGINE.accept(stages)
        self._sample_shape = (first.window, len(ranges)) if isinstance(first, AnyFrontEnd) else (len(ranges),)
        self._steps: list[Step] = []
        self._row_values = len(ranges)
        for stage in stages[:-1]:
            self._steps.append(_COMPILERS[type(stage)](self._without_keys(stage, len(ranges)), ranges))
            ranges = stage.output_ranges(ranges)
        self._output, self._n_scores, voting = cast(Output, output), len(ranges), self._steps[-1]
        self._deciding_scores: Step | None = None
        if isinstance(voting, BleachedVoting) and isinstance(output, Bleaching) and voting.levels == output.levels:
            self._deciding_scores = voting.deciding_scores
        self.saturates_inputs = isinstance(first, Encoder) and bool((first.tests == Test.ABOVE).all())
        """Whether a byte above an input's range gets the scores of the range's top, so that it need not be lowered."""

    def _without_keys(self, stage: Stage, n_bits: int) -> Stage:
        """The stage, with dense tables in place of any sparse ones. The step that finds their rows is added."""
        if not any(isinstance(node.table, SparseTable) for node in stage.layer):
            return stage
        self._steps.append(finder := RowFinder(stage.layer, n_bits))
        self._row_values = max(self._row_values, finder.n_planes // 8)
        return Votes(finder.nodes, stage.bias) if isinstance(stage, Votes) else HiddenLayer(finder.nodes)

    def values_per_sample(self, *, all_scores: bool) -> int:
        """About how many numbers it holds for each sample at a time, which says how many samples to give it."""
        needs_scores = all_scores or self._deciding_scores is None
        return max(self._row_values, self._n_scores if needs_scores else 0)

    def decide(self, integers: Array) -> Array:
        """Each sample's decision: usually its class index."""
        if self._deciding_scores:
            return np.asarray(_highest(self._run(integers, self._deciding_scores)))
        decide = _highest if isinstance(self._output, HighestScore) else self._output.apply
        return np.asarray(decide(self.scores(integers)), dtype=np.int32)

    def merits(self, integers: Array) -> Array:
        """The output's (samples, classes) merits. Of a bleached model's levels, only those that matter are added up."""
        if self._deciding_scores:
            return self._run(integers, self._deciding_scores).astype(np.int64)
        return self._output.merits(self.scores(integers))

    def scores(self, integers: Array) -> Array:
        """(samples, scores) scores of the port's (samples, inputs) integers, or its windows, on the calling thread."""
        return self._run(integers, self._steps[-1])

    def _run(self, integers: Array, last_step: Step) -> Array:
        if integers.shape[1:] != self._sample_shape:
            sides = ", ".join(map(str, self._sample_shape))
            raise InputError(f"the engine takes (samples, {sides}) integers, not {integers.shape}.")
        signal = integers
        for step in self._steps[:-1]:
            signal = step(signal, len(integers))
        return last_step(signal, len(integers))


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
