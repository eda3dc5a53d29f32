"""The reference for learning on the chip."""

import numpy as np
from numpy.typing import ArrayLike

from ramnet.network import Array, Model, as_network


class Counters:
    """What a trainable core holds and answers after `network` was loaded, in plain NumPy.

    Parameters
    ----------
    network : Network, or a fitted estimator
        Its entries are the first counts.
    counter_bits : int
        The width of a counter, which saturates.

    Attributes
    ----------
    counts : list of arrays of shape (entries, classes)
        One for each node.
    bleach : int, or one for each class
        The least count that votes. Set it as the core's is set.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> empty = Network.from_arrays(Schema.uniform(1, "ab", bits=1), [[0]], [[[0, 0], [0, 0]]])
    >>> Counters(empty, counter_bits=4).run(np.array([[1], [1]]), labels=[1, -1]).tolist()
    [[0, 0], [0, 1]]
    """

    def __init__(self, network: Model, counter_bits: int) -> None:
        network = as_network(network)
        self._network, self._greatest = network, (1 << counter_bits) - 1
        self.counts = [node.table.entries.astype(np.int64) for node in network.nodes]
        self.bias = network.bias.copy()
        self.bleach: ArrayLike = 1

    def clear(self) -> None:
        for table in self.counts:
            table[:] = 0

    def run(self, integers: Array, labels: ArrayLike) -> Array:
        """The (samples, classes) scores of port integers, each from before the sample itself is learned.

        A sample is learned as the class with its index in `labels`, or not at all if that is negative.
        """
        bits = self._network.encoder.apply(integers)
        addresses = np.stack([node.addresses(bits) for node in self._network.nodes], axis=1).tolist()
        scores = np.empty((len(integers), self._network.n_scores), dtype=np.int32)
        for index, label in enumerate(np.asarray(labels).tolist()):
            rows = [table[address] for table, address in zip(self.counts, addresses[index], strict=True)]
            scores[index] = self.bias + (np.array(rows) >= np.asarray(self.bleach)).sum(axis=0)
            if label >= 0:
                self.bias[label] = 0
                for row in rows:
                    row[label] = min(row[label] + 1, self._greatest)
        return scores
