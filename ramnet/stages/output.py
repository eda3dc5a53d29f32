"""What every output stage has."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from ramnet.integers import Array
from ramnet.stages.result import ResultLayout
from ramnet.stages.stage import Stage

Task = Literal["classification", "regression", "anomaly"]


class Output(Stage):
    """The last stage. It says what the scores mean, takes the decision from them, and lays the result out in bits.

    Its `apply` gives (samples,) decisions. Outputs compare equal when they decide alike.

    Attributes
    ----------
    task : {"classification", "regression", "anomaly"}
        The kind of schema that it goes with.
    decision_name : str
        The name of the decision's field in a result.
    always_gives_scores : bool
        Whether the scores are part of the answer, so that every core puts them on its port.

    Examples
    --------
    >>> from ramnet.stages import HighestScore
    >>> [field.name for field in HighestScore().layout(["a", "b"], with_scores=True).fields]
    ['class', 'error', 'score_a', 'score_b']
    """

    reads = ("scores",)
    gives = "decisions"
    task: ClassVar[Task] = "classification"
    decision_name: ClassVar[str] = "class"
    always_gives_scores: ClassVar[bool] = False

    def score_names(self, names: Sequence[object]) -> list[str]:
        """The name of each score that it reads, in tables and in a manifest, from the schema's classes or targets."""
        return [f"score_{label}" for label in names]

    def answers(self, classes: Sequence[Any]) -> tuple[Any, ...]:
        """The label that each decision stands for."""
        return tuple(classes)

    def layout(self, names: Sequence[object], *, with_scores: bool) -> ResultLayout:
        """How a result lies on a core's port."""
        carried = self.score_names(names) if with_scores or self.always_gives_scores else []
        return ResultLayout.of(carried, self.decision_name)

    @abstractmethod
    def merits(self, scores: Array) -> Array:
        """(samples, classes) numbers that rank the classes as the decision does. They are for margins and searches."""

    def to_json(self) -> dict[str, Any]:
        return {"output": {"kind": self.kind} | self.save().settings}
