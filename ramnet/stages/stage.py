"""What every stage of a network has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self

from ramnet.integers import Array, Range
from ramnet.stages.node import Node

Signal = Literal["integers", "pooled", "values", "bits", "hidden", "scores", "decisions"]
"""What passes between two stages. The chain starts with the port's integers, and ends with decisions."""


class Saved(NamedTuple):
    """A stage's part of the model file. The hash is taken over it, so it holds all that can change an answer."""

    settings: dict[str, Any]
    """Plain data, for the file's JSON header."""
    tensors: dict[str, Array]


class Stage(ABC):
    """One frozen step from a sample's integers to its result.

    A stage maps a row of integers to another row of integers, so its output's shape is the length of its ranges.
    Only a front end is given more: a window, with a row for each time step or pixel.

    Attributes
    ----------
    kind : str
        Its name in model files and messages.
    reads, gives
        The signals that it can follow, and the one that it makes.

    Examples
    --------
    >>> from ramnet import Encoder
    >>> stage = Encoder.thermometer([[3, 7]])
    >>> stage.output_ranges([(0, 255)]), stage.describe()
    ([(0, 1), (0, 1)], '2 bits: 2 thresholds')
    """

    kind: ClassVar[str]
    reads: ClassVar[tuple[Signal, ...]]
    gives: ClassVar[Signal]

    @abstractmethod
    def output_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        """The range of each output, given that of each input. Inputs that the stage does not fit are refused."""

    @abstractmethod
    def apply(self, inputs: Array) -> Array:
        """The reference: (samples, inputs) to (samples, outputs) in plain NumPy. Every back end is held to it."""

    @abstractmethod
    def describe(self) -> str:
        """What the stage does, in a line."""

    @abstractmethod
    def save(self) -> Saved:
        """Its part of the model file."""

    @classmethod
    @abstractmethod
    def load(cls, saved: Saved) -> Self:
        """The inverse of `save`."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Its keys of `ramnet export --format json`. Lists that several stages give under one key are joined."""

    def expand(self) -> Sequence["Stage"]:
        """Other stages that together do the same, if there are any. A back end that lacks this stage uses them."""
        return ()

    @property
    def layer(self) -> tuple[Node, ...]:
        """Its nodes, if it has any."""
        return ()
