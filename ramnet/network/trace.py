"""Every stage of an evaluation by the reference."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self, cast

from ramnet.integers import Array
from ramnet.stages import Stage, Votes
from ramnet.stages.stage import Signal


class Step(NamedTuple):
    """What one stage read and gave."""

    stage: Stage
    inputs: Array
    outputs: Array


@dataclass(frozen=True)
class Trace:
    """What every stage read and gave, with a row for each sample. `Network.trace` makes one.

    Attributes
    ----------
    steps : tuple of (stage, inputs, outputs)
        One for each of the network's stages. The other attributes are short ways into it.
    integers : array of shape (samples, inputs)
        What input conversion made, and the port carries. For a signal it is (windows, steps, channels).
    values : array of shape (samples, values)
        What the encoder tests: a projection's or a front end's results, or else the integers again.
    bits : array of shape (samples, bits)
        The encoder's output.
    hidden : tuple of arrays of shape (samples, nodes)
        Each hidden layer's output.
    addresses : array of shape (samples, voting nodes)
        Before any hashing.
    votes : array of shape (samples, voting nodes, scores)
    scores : array of shape (samples, scores)
    decisions : array of shape (samples,)
        The winning class's index.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> network = Network.from_arrays(Schema.uniform(2, "ab"), [[0, 1]], [[0, 0, 0, 5]], votes=[1])
    >>> [(step.stage.kind, step.outputs.tolist()) for step in network.trace([[3, 4]]).steps]
    [('encoder', [[1, 1]]), ('votes', [[0, 5]]), ('highest score', [1])]
    """

    steps: tuple[Step, ...]

    @classmethod
    def of(cls, stages: Sequence[Stage], integers: Array) -> Self:
        steps: list[Step] = []
        for stage in stages:
            inputs = steps[-1].outputs if steps else integers
            steps.append(Step(stage, inputs, stage.apply(inputs)))
        return cls(tuple(steps))

    def _giving(self, signal: Signal) -> Iterator[Step]:
        return (step for step in self.steps if step.stage.gives == signal)

    @property
    def integers(self) -> Array:
        return self.steps[0].inputs

    @property
    def values(self) -> Array:
        return next(self._giving("bits")).inputs

    @property
    def bits(self) -> Array:
        return next(self._giving("bits")).outputs

    @property
    def hidden(self) -> tuple[Array, ...]:
        return tuple(step.outputs for step in self._giving("hidden"))

    @cached_property
    def addresses(self) -> Array:
        stage, bits, _ = next(self._giving("scores"))
        return cast(Votes, stage).addresses(bits)

    @cached_property
    def votes(self) -> Array:
        stage, bits, _ = next(self._giving("scores"))
        return cast(Votes, stage).votes(bits)

    @property
    def scores(self) -> Array:
        return next(self._giving("scores")).outputs

    @property
    def decisions(self) -> Array:
        return self.steps[-1].outputs
