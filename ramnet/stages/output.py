"""What every output stage has."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from ramnet.integers import Array
from ramnet.stages.result import ResultLayout
from ramnet.stages.stage import Stage


class Output(Stage):
    """The last stage. It says what the scores mean, takes the decision from them, and lays the result out in bits.

    Its `apply` gives (samples,) decisions. Outputs compare equal when they decide alike.

    Examples
    --------
    >>> from ramnet.stages import HighestScore
    >>> [field.name for field in HighestScore().layout(["a", "b"], with_scores=True).fields]
    ['class', 'error', 'score_a', 'score_b']
    """

    reads = ("scores",)
    gives = "decisions"

    def score_names(self, classes: Sequence[object]) -> list[str]:
        """The name of each score that it reads, in tables and in a manifest."""
        return [f"score_{label}" for label in classes]

    def layout(self, classes: Sequence[object], *, with_scores: bool) -> ResultLayout:
        """How a result lies on a core's port."""
        return ResultLayout.of(self.score_names(classes) if with_scores else [])

    @abstractmethod
    def merits(self, scores: Array) -> Array:
        """(samples, classes) numbers that rank the classes as the decision does. They are for margins and searches."""

    def to_json(self) -> dict[str, Any]:
        return {"output": {"kind": self.kind} | self.save().settings}
