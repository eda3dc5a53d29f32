"""The voting layer, and the scores that it adds up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, final

import numpy as np
from numpy.typing import ArrayLike

from ramnet import limits
from ramnet.errors import InputError, LimitError
from ramnet.integers import Array, Range, exact, hull, width
from ramnet.stages.layer import Layer
from ramnet.stages.node import Node, column_classes
from ramnet.stages.stage import Saved


@final
@dataclass(frozen=True, eq=False, init=False)
class Votes(Layer):
    """Each score is its bias plus the entries that the nodes read for it.

    Parameters
    ----------
    nodes : sequence of Node
        Each has a `vote`, or else a table with a column for every score.
    bias : array of shape (scores,)

    Examples
    --------
    >>> import numpy as np
    >>> votes = Votes([Node([0], [0, 3], vote=1), Node([1], [[1, 0], [0, -2]])], bias=[0, 10])
    >>> votes.apply(np.array([[1, 0], [0, 1]])).tolist(), votes.score_ranges
    ([[1, 13], [0, 8]], [(0, 1), (8, 13)])
    """

    kind = "votes"
    gives = "scores"
    bias: Array

    def __init__(self, nodes: Sequence[Node], bias: ArrayLike) -> None:
        super().__init__(nodes)
        vars(self).update(bias=exact(bias, "the bias"))

    def output_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        self._check_wires(len(inputs))
        limits.check_bleached_columns(sum(node.table.n_columns for node in self.nodes if node.table.levels))
        count = len(self.bias)
        for index, node in enumerate(self.nodes):
            if node.table.shape[1:] != (count,) and node.vote not in range(count):
                raise InputError(f"node {index} must vote for one of the {count} classes, or hold an entry for each.")
        lowest, highest = hull(self.score_ranges)
        if width(min(lowest, -1), highest) > limits.SCORE_BITS:
            raise LimitError(f"scores could reach {lowest} and {highest}; the limit is 32 bits. Use smaller entries.")
        return self.score_ranges

    @cached_property
    def score_ranges(self) -> list[Range]:
        """Bounds on each score."""
        lowest, highest = np.zeros((2, len(self.bias)), dtype=np.int64)
        classes = column_classes(self.nodes)
        np.add.at(lowest, classes, np.concatenate([node.table.lowest for node in self.nodes]))
        np.add.at(highest, classes, np.concatenate([node.table.highest for node in self.nodes]))
        return [
            (int(b) + int(low), int(b) + int(high)) for b, low, high in zip(self.bias, lowest, highest, strict=True)
        ]

    def apply(self, inputs: Array) -> Array:
        return np.asarray(sum((self._vote(node, inputs) for node in self.nodes), start=self.bias)).astype(np.int32)

    def addresses(self, inputs: Array) -> Array:
        """(samples, nodes): each node's address, before any hashing."""
        return np.stack([node.addresses(inputs) for node in self.nodes], axis=1)

    def votes(self, inputs: Array) -> Array:
        """(samples, nodes, scores): what each node adds to each score."""
        return np.stack([self._vote(node, inputs) for node in self.nodes], axis=1)

    def _vote(self, node: Node, bits: Array) -> Array:
        result = np.zeros((len(bits), len(self.bias)), dtype=np.int32)
        result[:, node.classes.start : node.classes.stop] = node.read(bits)
        return result

    def describe(self) -> str:
        scores = "one score" if len(self.bias) == 1 else f"{len(self.bias):,} scores"
        return f"{super().describe()}, add up to {scores}"

    def save(self) -> Saved:
        return Saved({}, self._saved_nodes() | {"bias": self.bias})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(cls._loaded_nodes(saved.tensors), saved.tensors["bias"])

    def to_json(self) -> dict[str, Any]:
        nodes = [
            {"classes": list(node.classes[: node.table.kept.n_columns]), "vote": node.vote} | rest
            for node, rest in zip(self.nodes, self._json_nodes(), strict=True)
        ]
        return {"nodes": nodes, "bias": self.bias.tolist(), "score_ranges": self.score_ranges}
