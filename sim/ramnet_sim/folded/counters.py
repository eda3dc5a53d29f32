"""The reference for learning on the chip."""

import numpy as np
from numpy.typing import ArrayLike

from ramnet.network import Array, Model, as_network


class Counters:
    """What a trainable core holds and answers after `network` was loaded, in plain NumPy.

    Parameters
    ----------
    network : Network, or a fitted estimator
        Its entries give the first counts. An anomaly detector's nodes add 1 where their count is below the bleach.
    counter_bits : int
        The width of a counter, which saturates.

    Attributes
    ----------
    counts : list of arrays of shape (entries, classes)
        One for each node. An anomaly detector's have one column.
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
        self._is_detector = network.task == "anomaly"
        tables = [node.table.matrix.astype(np.int64) for node in network.nodes]
        self.counts = [1 - table for table in tables] if self._is_detector else tables
        self.bias = network.bias.copy()
        self.bleach: ArrayLike = 1

    def clear(self) -> None:
        for table in self.counts:
            table[:] = 0

    def run(self, integers: Array, labels: ArrayLike) -> Array:
        """The (samples, scores) scores of port integers, each from before the sample itself is learned.

        A sample is learned as the class with its index in `labels`, or not at all if that is negative. A detector's
        one class, the normal state, is 0.
        """
        front_end = self._network.front_end
        bits = self._network.encoder.apply(front_end.apply(integers) if front_end else integers)
        addresses = np.stack([node.addresses(bits) for node in self._network.nodes], axis=1).tolist()
        scores = np.empty((len(integers), self._network.n_scores), dtype=np.int32)
        for index, label in enumerate(np.asarray(labels).tolist()):
            rows = [table[address] for table, address in zip(self.counts, addresses[index], strict=True)]
            n_seen = (np.array(rows) >= np.asarray(self.bleach)).sum(axis=0)
            scores[index] = self.bias + ([len(rows) - n_seen[0], 0] if self._is_detector else n_seen)
            if label >= 0:
                if not self._is_detector:
                    self.bias[label] = 0
                for row in rows:
                    row[label] = min(row[label] + 1, self._greatest)
        return scores
