"""A chain of stages: that they fit together, their parts and sizes, and their evaluation by the reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ramnet import limits
from ramnet.errors import InputError
from ramnet.integers import Array, Range, exact, hull, width
from ramnet.network.columns import Table
from ramnet.network.labels import Label, label_array
from ramnet.network.schema import Schema
from ramnet.network.trace import Trace
from ramnet.stages import (
    AnyFrontEnd,
    Convolutions,
    Encoder,
    HiddenLayer,
    Node,
    Output,
    Projection,
    ResultLayout,
    Stage,
    Votes,
)
from ramnet.stages.output import Task

S = TypeVar("S", bound=Stage)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Chain:
    """All of a `Network` that follows from its schema and its stages alone."""

    schema: Schema
    stages: tuple[Stage, ...]
    ranges: tuple[list[Range], ...]

    def _link(self, schema: Schema, stages: Sequence[Stage]) -> None:
        """Set the fields, and check that each stage fits the one before it."""
        vars(self).update(schema=schema, stages=tuple(stages))
        signal = "integers"
        for stage in stages:
            if signal not in stage.reads:
                raise InputError(f"the {stage.kind} stage reads {' or '.join(stage.reads)}, but is given {signal}.")
            signal = stage.gives
        if signal != "decisions":
            raise InputError("a network's last stage must be an output, such as HighestScore().")
        if (schema.windowing and schema.windowing.window) != (self.front_end and self.front_end.window):
            raise InputError(
                "a front end needs a schema whose `windowing` has the same window, and the other way round."
            )
        sides = (self.front_end.height, self.front_end.width) if isinstance(self.front_end, Convolutions) else None
        if sides != (schema.windowing and schema.windowing.image):
            raise InputError(
                "convolutions need a schema whose `windowing` has the same image, and the other way round."
            )
        if self.output.task != schema.task:
            needs = {"classification": "classes", "regression": "targets", "anomaly": "no classes and no targets"}
            raise InputError(f"the {self.output.kind} output needs a schema with {needs[self.output.task]}.")
        if len(set(map(str, self.answers))) < len(self.answers):
            raise InputError(f"a class is named {self.answers[-1]!r}, like the model's own answer. Rename the class.")
        if self.bias.shape != (len(self.score_names),):
            raise InputError(f"the bias must have one value for each of the {len(self.score_names)} scores.")
        ranges = [schema.ranges]
        for stage in stages:
            ranges.append(stage.output_ranges(ranges[-1]))
        vars(self).update(ranges=tuple(ranges))
        limits.check_table_bits(self.table_bits)

    # The parts, by the names that `Network`'s constructor has for them.

    def _all(self, kind: type[S]) -> list[S]:
        return [stage for stage in self.stages if isinstance(stage, kind)]

    @cached_property
    def front_end(self) -> AnyFrontEnd | None:
        """The first stage of a model for signals, or for images that it convolves."""
        return self.stages[0] if isinstance(self.stages[0], AnyFrontEnd) else None

    @cached_property
    def encoder(self) -> Encoder:
        """The encoder, with the projection before it if there is one."""
        [tests], projections = self._all(Encoder), self._all(Projection)
        return Encoder(tests.sources, tests.tests, tests.operands, *projections) if projections else tests

    @property
    def hidden(self) -> tuple[tuple[Node, ...], ...]:
        """The nodes of each hidden layer."""
        return tuple(stage.nodes for stage in self._all(HiddenLayer))

    @property
    def nodes(self) -> tuple[Node, ...]:
        """The nodes of the voting layer, whose entries add up to the scores."""
        return self._all(Votes)[0].nodes

    @property
    def bias(self) -> Array:
        """The constant that is added to each score."""
        return self._all(Votes)[0].bias

    @property
    def output(self) -> Output:
        """The last stage, which takes the decision from the scores."""
        return self._all(Output)[0]  # type: ignore[type-abstract]

    @property
    def classes(self) -> tuple[Label, ...]:
        """The class labels, in the order of their indices. Only a classifier has any."""
        return self.schema.classes

    @property
    def task(self) -> Task:
        """What the model does: "classification", "regression" or "anomaly"."""
        return self.schema.task

    @cached_property
    def answers(self) -> tuple[Label, ...]:
        """The label that each decision stands for: the classes and perhaps "unknown", or "normal" and "anomaly"."""
        return self.output.answers(self.classes)

    @property
    def layers(self) -> tuple[tuple[Node, ...], ...]:
        """The nodes of each hidden layer, then those of the voting one."""
        return tuple(stage.layer for stage in self.stages if stage.layer)

    # Sizes.

    @property
    def layer_inputs(self) -> tuple[int, ...]:
        """How many bits each layer can read."""
        return tuple(len(inputs) for stage, inputs in zip(self.stages, self.ranges, strict=False) if stage.layer)

    @cached_property
    def used_bits(self) -> Array:
        """The encoder's bits that some node reads, in rising order."""
        return exact(np.unique([wire for node in self.layers[0] for wire in node.wires]), "wires")

    @cached_property
    def value_ranges(self) -> list[Range]:
        """The range of each value that the encoder tests."""
        return next(inputs for stage, inputs in zip(self.stages, self.ranges, strict=False) if stage.gives == "bits")

    @cached_property
    def score_names(self) -> list[str]:
        """The name of each score. The output says how many there are: usually one for each class."""
        return self.output.score_names(self.classes or self.schema.targets)

    @property
    def n_scores(self) -> int:
        """How many scores a sample gets."""
        return len(self.score_names)

    @property
    def score_ranges(self) -> list[Range]:
        """The lowest and the highest value that each score can have."""
        return self.ranges[-2]

    @property
    def score_range(self) -> Range:
        """The lowest and the highest value that any score can have."""
        return hull(self.score_ranges)

    @property
    def n_nodes(self) -> int:
        """The nodes of all layers."""
        return sum(map(len, self.layers))

    @property
    def table_bits(self) -> int:
        """The bits that all the nodes' tables take."""
        return sum(node.table_bits for layer in self.layers for node in layer)

    @cached_property
    def key_bits(self) -> int:
        """The part of `table_bits` that the keys of sparse tables take."""
        return sum(node.key_bits for layer in self.layers for node in layer)

    @property
    def wiring_bits(self) -> int:
        """The bits that it takes to store the wiring, as an index for each wire."""
        return sum(
            width(0, n_bits - 1) * sum(len(node.wires) for node in layer)
            for layer, n_bits in zip(self.layers, self.layer_inputs, strict=True)
        )

    # Evaluation by the reference.

    def integers(self, X: Table) -> Array:
        """The (samples, inputs) integers that the port carries, or for a signal (windows, steps, channels).

        `schema.convert` also counts what it changed, and does not copy a signal's windows.
        """
        return np.asarray(self.schema.convert(X).integers)

    def reference_scores(self, integers: Array) -> Array:
        """The (samples, scores) scores of the port's integers, in plain NumPy. Every core is checked against these."""
        return reduce(lambda signal, stage: stage.apply(signal), self.stages[:-1], integers)

    def trace(self, X: Table) -> Trace:
        """What every stage reads and gives for raw columns. It shows where your own RTL parts from the model."""
        return self.trace_integers(self.integers(X))

    def trace_integers(self, integers: Array) -> Trace:
        """`trace`, starting from the port's integers."""
        return Trace.of(self.stages, integers)

    def result_layout(self, *, with_scores: bool) -> ResultLayout:
        """How a result lies on the port of a core that does, or does not, give the scores."""
        return self.output.layout(self.classes or self.schema.targets, with_scores=with_scores)

    def pack_results(self, scores: Array, *, with_scores: bool) -> Array:
        """The (results, bytes) bytes that a core must give for these (results, scores) scores."""
        return self.result_layout(with_scores=with_scores).pack(self.output.apply(scores), scores)

    def labels(self, decisions: ArrayLike) -> Array:
        """The answer that each decision stands for."""
        return np.take(label_array(self.answers), np.asarray(decisions))
