"""The output of ClusWiSARD, whose classes have several discriminators each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, final

import numpy as np

from ramnet.errors import InputError
from ramnet.integers import Array, Range, exact
from ramnet.stages.output import Output
from ramnet.stages.stage import Saved


@final
@dataclass(frozen=True)
class BestCluster(Output):
    """Each score belongs to a class. The class of the highest score wins, and the lowest class index wins a tie.

    Parameters
    ----------
    owners : sequence of int
        For each score, the index of its class. Every class owns at least one, and they may come in any order.

    Examples
    --------
    >>> import numpy as np
    >>> BestCluster([0, 1, 0]).apply(np.array([[2, 7, 9], [2, 7, 6], [2, 7, 7]])).tolist()
    [0, 1, 0]
    """

    kind = "best cluster"
    owners: tuple[int, ...]

    def __post_init__(self) -> None:
        owners = exact(self.owners, "the clusters' owners")
        if owners.ndim != 1 or not len(owners) or set(owners.tolist()) != set(range(len(set(owners.tolist())))):
            raise InputError("a best cluster output needs a class index for each score, and a score for every class.")
        object.__setattr__(self, "owners", tuple(owners.tolist()))

    @property
    def clusters(self) -> list[list[int]]:
        """For each class, the indices of its scores."""
        clusters: list[list[int]] = [[] for _ in range(max(self.owners) + 1)]
        for index, owner in enumerate(self.owners):
            clusters[owner].append(index)
        return clusters

    def score_names(self, names: Sequence[object]) -> list[str]:
        clusters = self.clusters
        if len(names) != len(clusters):
            raise InputError(f"the clusters belong to {len(clusters)} classes, but the schema has {len(names)}.")
        numbers = {index: number for own in clusters for number, index in enumerate(own, 1)}
        return [f"score_{names[owner]}_cluster{numbers[index]}" for index, owner in enumerate(self.owners)]

    def output_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        if len(inputs) != len(self.owners):
            raise InputError(f"a best cluster output needs an owner for each of the {len(inputs)} scores.")
        return [(0, max(self.owners))]

    def merits(self, scores: Array) -> Array:
        """The highest score of each class."""
        return np.column_stack([scores[:, own].max(axis=1) for own in self.clusters]).astype(np.int64)

    def apply(self, inputs: Array) -> Array:
        return np.asarray(self.merits(inputs).argmax(axis=1))

    def describe(self) -> str:
        return f"the class of the highest of {len(self.owners):,} clusters' scores wins"

    def save(self) -> Saved:
        return Saved({"owners": list(self.owners)}, {})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(saved.settings["owners"])
