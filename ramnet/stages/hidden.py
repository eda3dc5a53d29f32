"""A hidden layer, whose nodes give the bits that the next layer reads."""

from collections.abc import Sequence
from typing import Any, Self, final

import numpy as np

from ramnet.errors import InputError
from ramnet.integers import Array, Range
from ramnet.stages.layer import Layer
from ramnet.stages.stage import Saved


@final
class HiddenLayer(Layer):
    """Nodes that each give one bit to the next layer.

    Parameters
    ----------
    nodes : sequence of Node
        Each has a 1-D table of 0 and 1, and no `vote`.

    Examples
    --------
    >>> import numpy as np
    >>> from ramnet import Node
    >>> half_adder = HiddenLayer([Node([0, 1], [0, 1, 1, 0]), Node([0, 1], [0, 0, 0, 1])])
    >>> half_adder.apply(np.array([[1, 0], [1, 1]])).tolist()
    [[1, 0], [0, 1]]
    """

    kind = "hidden layer"
    gives = "hidden"

    def output_ranges(self, inputs: Sequence[Range]) -> list[Range]:
        self._check_wires(len(inputs))
        for index, node in enumerate(self.nodes):
            if not node.table.one_bit or len(node.table.shape) > 1 or node.vote is not None:
                raise InputError(f"node {index} of a hidden layer must have a 1-D table of 0/1 and no vote.")
        return [(0, 1)] * len(self.nodes)

    def apply(self, inputs: Array) -> Array:
        return np.hstack([node.read(inputs) for node in self.nodes])

    def save(self) -> Saved:
        return Saved({}, self._saved_nodes())

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(cls._loaded_nodes(saved.tensors))

    def to_json(self) -> dict[str, Any]:
        return {"hidden": [self._json_nodes()]}
