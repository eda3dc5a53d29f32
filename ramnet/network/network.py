"""`Network`: the one integer model that every learner makes and all hardware is built from."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.files import PathLike
from ramnet.integers import Array
from ramnet.network import file, probabilities
from ramnet.network.arrays import encoder_of, layer_of
from ramnet.network.chain import Chain
from ramnet.network.columns import Table, as_table, take_rows
from ramnet.network.labels import Label
from ramnet.network.schema import Schema
from ramnet.stages import (
    AnyFrontEnd,
    BackEnd,
    Encoder,
    HiddenLayer,
    HighestScore,
    Node,
    Output,
    Projection,
    Stage,
    Value,
    Votes,
)
from ramnet.threads import chunks, map_threads

if TYPE_CHECKING:
    from ramnet.engine import Engine
    from ramnet.explaining.explanation import Explanation

CHUNK_VALUES = 1 << 23
"""Rows are converted and scored in chunks of about this many values, so that working memory is bounded."""


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Network(Chain):
    """A trained model, in integers only. Training ends in one, and every core, export and check starts from one.

    Input conversion turns raw columns into the integers on a core's port, and a chain of stages leads from those to a
    decision. You usually get a network from an estimator's `network_`, or from `Network.load`. It cannot be changed.
    Networks are equal when their hashes are. docs/reference/model.md gives the rules that they follow.

    Parameters
    ----------
    schema : Schema
        The input rules and the classes.
    encoder : Encoder
        It makes bits of the inputs, or of its projection of them.
    nodes : sequence of Node
        The voting layer.
    bias : array of shape (scores,), optional
        What each score starts from; 0 by default.
    hidden : sequence of sequences of Node
        Layers of 1-bit nodes between the encoder and the voting layer.
    notes : mapping, optional
        Plain data about how the model was made. They are saved, but change no answer and are not hashed.
    output : Output, optional
        How the scores decide. By default each class has a score, and the highest wins.

    Attributes
    ----------
    stages : tuple of Stage
        The chain. The parameters above are attributes too, and are read from it.
    ranges : tuple of lists of (lowest, highest)
        What each stage can be given, over all that the port can carry; and last, what the output can give.

    Examples
    --------
    >>> from ramnet import Encoder, Network, Node, Schema
    >>> network = Network(Schema.uniform(1, ["cold", "hot"]), Encoder.thermometer([[30]]), [Node([0], [0, 1], vote=1)])
    >>> network.predict([[12], [40]]).tolist()
    ['cold', 'hot']
    >>> [stage.kind for stage in network.stages]
    ['encoder', 'votes', 'highest score']
    """

    notes: Mapping[str, Any]

    def __init__(
        self,
        schema: Schema,
        encoder: Encoder,
        nodes: Sequence[Node],
        bias: ArrayLike | None = None,
        hidden: Sequence[Sequence[Node]] = (),
        notes: Mapping[str, Any] | None = None,
        *,
        output: Output | None = None,
    ) -> None:
        output = output or HighestScore()
        votes = Votes(nodes, [0] * len(output.score_names(schema.classes or schema.targets)) if bias is None else bias)
        self._link(schema, [*encoder.stages, *map(HiddenLayer, hidden), votes, output])
        vars(self).update(notes=_plain(notes))

    @classmethod
    def from_stages(cls, schema: Schema, stages: Sequence[Stage], notes: Mapping[str, Any] | None = None) -> Self:
        """The network of any chain of stages that starts at the schema's integers and ends in an output."""
        network = cls.__new__(cls)
        network._link(schema, stages)
        vars(network).update(notes=_plain(notes))
        return network

    @classmethod
    def from_arrays(
        cls,
        schema: Schema,
        wiring: Sequence[ArrayLike] | Array,
        tables: Sequence[ArrayLike] | Array,
        *,
        votes: Sequence[int | None] | Array | None = None,
        bias: ArrayLike | None = None,
        thresholds: Sequence[ArrayLike] | Array | None = None,
        hidden: Sequence[tuple[Any, Any]] = (),
    ) -> Self:
        """A LUT network that was made elsewhere.

        Parameters
        ----------
        schema : Schema
        wiring, tables : one array for each voting node
            Node i reads the bits `wiring[i]` as an address into `tables[i]`.
        votes : one class index for each node, optional
            The class that its entry is added to. Without it, a table has a column for each class.
        bias : array of shape (classes,), optional
        thresholds : one array for each input, optional
            The first layer reads the bits `x > t`, for each input's thresholds in turn. They are in the column's own
            units, and two that its rule cannot tell apart are refused. By default each input gives the bit `x > 0`.
        hidden : sequence of (wiring, tables)
            The layers before the voting nodes.

        Examples
        --------
        >>> schema = Schema.uniform(1, ["high", "low"], kind="real", bits=8, fraction_bits=7)
        >>> network = Network.from_arrays(schema, [[0]], [[[0, 1], [1, 0]]], thresholds=[[0.5]])
        >>> network.predict([[0.25], [0.75]]).tolist()
        ['low', 'high']
        """
        encoder = encoder_of(schema, [[0]] * len(schema.inputs) if thresholds is None else thresholds)
        return cls(schema, encoder, layer_of(wiring, tables, votes), bias, [layer_of(*pair) for pair in hidden])

    def replace(self, **changes: Any) -> Self:
        """A copy with some of the constructor's arguments changed, as in `network.replace(bias=[0, 5])`."""
        schema, notes = changes.pop("schema", self.schema), changes.pop("notes", self.notes)
        if not changes:
            return self.from_stages(schema, self.stages, notes)
        if self.front_end:
            voting = self.after_front_end().replace(**changes)
            return self.from_stages(schema, [self.front_end, *voting.stages], notes)
        self._check_plain_chain("`replace`")
        parts = {name: getattr(self, name) for name in ("encoder", "nodes", "bias", "hidden", "output")}
        return type(self)(schema, notes=notes, **parts | changes)

    def with_notes(self, **notes: Any) -> Self:
        """The same network with these notes added. Its stages are not checked again, so this is quick."""
        network = type(self).__new__(type(self))
        vars(network).update(vars(self), notes=_plain({**self.notes, **notes}))
        return network

    def _check_plain_chain(self, name: str) -> None:
        """Refuse a chain that the constructor could not build again."""
        for stage in self.stages:
            if not isinstance(stage, Projection | Encoder | HiddenLayer | Votes | Output):
                raise InputError(f"{name} would lose the {stage.kind} stage. Use `Network.from_stages`.")

    def lowered(self, back_end: BackEnd) -> "Network":
        """This network in the stages that a back end knows. A stage or a table that it cannot have is refused."""
        stages = back_end.accept(self.stages)
        return self if stages == self.stages else Network.from_stages(self.schema, stages, self.notes)

    def without_encoder(self) -> "Network":
        """The network whose 1-bit inputs are this one's `used_bits`. It gives the same scores from those bits."""
        if self.front_end:
            return self.after_front_end().without_encoder()
        self._check_plain_chain("`without_encoder`")
        place = {bit: index for index, bit in enumerate(self.used_bits.tolist())}
        first = [node.rewired([place[wire] for wire in node.wires]) for node in self.layers[0]]
        *hidden, nodes = (first, *self.layers[1:])
        schema = Schema.uniform(len(place), self.classes, targets=self.schema.targets, bits=1)
        encoder = Encoder.thermometer([[0]] * len(place))
        return Network(schema, encoder, nodes, self.bias, hidden, self.notes, output=self.output)

    def after_front_end(self) -> "Network":
        """The network whose inputs are the front end's values. It gives the same scores from those."""
        if self.front_end is None:
            return self
        schema = Schema.of_ranges(self.ranges[1], self.classes, self.schema.targets)
        return Network.from_stages(schema, self.stages[1:], self.notes)

    def behind(self, front_end: AnyFrontEnd, schema: Schema) -> Self:
        """The inverse of `after_front_end`: the network that makes this one's inputs from the `schema`'s windows."""
        return self.from_stages(schema, [front_end, *self.stages], self.notes)

    # Evaluation by the compiled engine.

    def scores(self, X: Table, *, n_jobs: int | None = None) -> Array:
        """Each sample's integer scores, exactly as a core gives them.

        Parameters
        ----------
        X : array or DataFrame
            Raw columns, with a row for each sample. A model of signals or images takes what `Schema.cut` does.
        n_jobs : int, optional
            The threads to use; by default RAMNET_THREADS, or one for each processor core.

        Returns
        -------
        array of shape (samples, scores)
            In the order of `score_names`. A classifier usually has a score for each class.
        """
        return self._evaluate(X, n_jobs, self.engine.scores, all_scores=True)

    def merits(self, X: Table, *, n_jobs: int | None = None) -> Array:
        """(samples, classes) numbers that rank the classes as the decision does: usually the scores.

        For a model that bleaches each sample they are the scores of the level that decides, and far quicker than all.
        """
        return self._evaluate(X, n_jobs, self.engine.merits)

    def decide(self, X: Table, *, n_jobs: int | None = None) -> Array:
        """Each sample's index into `answers`: usually its class index."""
        return self._evaluate(X, n_jobs, self.engine.decide)

    def predict(self, X: Table, *, n_jobs: int | None = None) -> Array:
        """Each sample's label, or its value in the target's own units; (samples, targets) if there are several."""
        if isinstance(self.output, Value):
            values = self.output.values(self.scores(X, n_jobs=n_jobs))
            return values[:, 0] if values.shape[1] == 1 else values
        return self.labels(self.decide(X, n_jobs=n_jobs))

    def _evaluate(
        self, X: Table, n_jobs: int | None, run: Callable[[Any], Array], *, all_scores: bool = False
    ) -> Array:
        """What a method of the engine gives for raw columns."""
        if self.front_end:
            windows = self.schema.convert(X).integers
            parts = chunks(len(windows), 512) or [slice(0)]
            return np.concatenate(map_threads(lambda rows: run(windows[rows]), parts, n_jobs))
        table, engine = as_table(X), self.engine
        self.schema.locate(table)
        is_bytes = isinstance(table, np.ndarray) and table.dtype in (np.uint8, bool)
        skips_rules = is_bytes and self.schema.only_saturates_bytes and engine.saturates_inputs

        def evaluate(part: Table) -> Array:
            return run(part.view(np.uint8) if skips_rules else self.integers(part))

        rows = max(CHUNK_VALUES // engine.values_per_sample(all_scores=all_scores) // 512, 1) * 512
        if len(table) <= rows:
            return evaluate(table)
        first = evaluate(take_rows(table, slice(0, 1)))
        result = np.empty((len(table), *first.shape[1:]), dtype=first.dtype)

        def work(part: slice) -> None:
            result[part] = evaluate(take_rows(table, part))

        map_threads(work, chunks(len(table), rows), n_jobs)
        return result

    @cached_property
    def engine(self) -> "Engine":
        """The compiled evaluator. Its `scores` and `decide` take the port's integers."""
        from ramnet.engine import Engine  # numba is slow to load, and generating hardware does not need it.

        return Engine(self.stages, self.schema.ranges)

    # Probabilities and reasons. docs/how-to/explaining.md says what they mean.

    def predict_proba(self, X: Table, *, n_jobs: int | None = None) -> Array:
        """The (samples, classes) probability of each of `classes`."""
        probabilities.check_calibrated(self)
        return probabilities.of_merits(self, self.merits(X, n_jobs=n_jobs))

    def probabilities(self, scores: Array) -> Array:
        """`predict_proba`, from (samples, scores) scores such as a core gives."""
        return probabilities.probabilities(self, scores)

    @property
    def is_calibrated(self) -> bool:
        """Whether it can give probabilities."""
        return probabilities.is_calibrated(self)

    def calibrated(self, X: Table, y: ArrayLike) -> "Network":
        """The same network, with probabilities that suit these labelled samples. It must not have learned them."""
        return probabilities.calibrated(self, X, y)

    def explain(
        self,
        X: Table,
        row: int = 0,
        *,
        background: Table | None = None,
        against: Label | None = None,
        target: str | None = None,
    ) -> "Explanation":
        """Why one sample got its answer, in the columns' own names and units.

        Parameters
        ----------
        X : array or DataFrame
        row : int, default 0
            The sample's index; for a signal, the window's.
        background : array or DataFrame, optional
            The samples to compare it with. By default they are drawn from `X`, or made up if that has too few.
        against : label, optional
            The class to compare the leading one with; by default the runner-up.
        target : str, optional
            Which of a regression's targets to explain; by default the first.

        Examples
        --------
        >>> from ramnet import Input
        >>> network = Network.from_arrays(Schema([Input("age")], "ab"), [[0]], [[[4, 0], [0, 4]]], thresholds=[[37]])
        >>> network.explain([[52]], background=[[20], [60]]).reasons
        (Reason(column='age', value='52', condition='age > 37', contribution=4.0),)
        """
        from ramnet.explaining.explanation import explain  # It builds on this module.

        return explain(self, X, row, background=background, against=against, target=target)

    # Identity, and the model file.

    @cached_property
    def hash(self) -> str:
        """SHA-256, in hex, of everything that can change an answer."""
        return file.Contents.of(self.schema, self.stages).hash()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self.hash == other.hash

    def __hash__(self) -> int:
        return hash(self.hash)

    def __repr__(self) -> str:
        answers = f"{len(self.classes)} classes" if self.classes else self.task
        return f"<Network {self.hash[:12]}: {len(self.schema.inputs)} inputs, {self.n_nodes} nodes, {answers}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_stages, (self.schema, self.stages, dict(self.notes))

    def save(self, path: PathLike) -> None:
        """Write the model file, whose name usually ends in `.ramnet`. `Network.load` reads it."""
        file.save(path, file.Contents.of(self.schema, self.stages), self.hash, self.notes)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """The saved model. A file that is truncated, altered or from a later release is refused."""
        with file.opened(path) as (contents, expected_hash, notes):
            stages = contents.stages()
            network = cls.from_stages(contents.schema(), stages, notes)
            file.check_hash(network.hash, expected_hash)
        return network


def _plain(notes: Mapping[str, Any] | None) -> Mapping[str, Any]:
    """A read-only copy, as a model file would give it back."""
    return MappingProxyType(json.loads(json.dumps({} if notes is None else dict(notes))))
