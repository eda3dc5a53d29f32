"""Back ends: what turns stages into something else, and refuses those that it does not know."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from ramnet.errors import LimitError
from ramnet.stages.stage import Stage
from ramnet.stages.tables import NodeTable


class Unsupported(LimitError):
    """A back end was given a stage or a table that it does not know. It is a `LimitError`.

    Examples
    --------
    >>> from ramnet.stages import HighestScore
    >>> BackEnd("this core", []).accept([HighestScore()])
    Traceback (most recent call last):
    ramnet.stages.back_end.Unsupported: this core does not support the model's highest score stage. ...
    """


@dataclass(frozen=True)
class BackEnd:
    """The types of stage and of table that an engine, a core, an export or a check can take.

    Parameters
    ----------
    name : str
        What a refusal calls it.
    known : collection of types
        Usually the keys of the dictionaries that it dispatches with.
    remedy : str
        What a refusal advises.

    Examples
    --------
    >>> from ramnet import Encoder, Projection
    >>> back_end = BackEnd("this core", [Encoder], "Drop --project")
    >>> back_end.accept([Projection([[1, 2]], [0])])
    Traceback (most recent call last):
    ramnet.stages.back_end.Unsupported: this core does not support the model's projection stage. Drop --project.
    """

    name: str
    known: Collection[type[Stage] | type[NodeTable]]
    remedy: str = "Use a model without it"

    def accept(self, stages: Iterable[Stage]) -> tuple[Stage, ...]:
        """The stages, with each unknown one replaced by its expansion. One that has none is refused by name."""
        return tuple(self._lower(stages, tuple(self.known)))

    def _lower(self, stages: Iterable[Stage], known: tuple[type, ...]) -> Iterator[Stage]:
        for stage in stages:
            if isinstance(stage, known):
                for node in stage.layer:
                    if not isinstance(node.table, known):
                        raise self._refusal(f"{node.table.kind} tables")
                yield stage
            elif expansion := stage.expand():
                yield from self._lower(expansion, known)
            else:
                raise self._refusal(f"{stage.kind} stage")

    def _refusal(self, part: str) -> Unsupported:
        return Unsupported(f"{self.name} does not support the model's {part}. {self.remedy}.")
