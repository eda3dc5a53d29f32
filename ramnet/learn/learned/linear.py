"""Nodes for the values of convolutions: each reads one value, and holds its weight times that for every class.

The filters were trained for a linear classifier, and searched nodes fall a point or more short of one.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from ramnet.front_ends.convolution import Weights
from ramnet.learn.choice import Parts
from ramnet.learn.rows import MakeCopies, Rows
from ramnet.network import Array, Encoder, Node, Test
from ramnet.progress import Progress

ENTRY_BITS = 7
BATCH, EPOCHS, FEWEST_STEPS, MOST_STEPS = 256, 6, 200, 3000
RATE, WEIGHT_DECAY, DROPOUT, SMOOTHING = 0.002, 0.05, 0.25, 0.1
CHUNK = 16 * BATCH
"""Copies are made for so many rows at a time."""
PRUNING = 0.2, 0.3, 0.4, 0.5
"""Values beyond the cap on nodes are dropped in steps, at these shares of the training."""


class LinearNodes:
    """Multinomial logistic regression on the (rows, values) levels. `parts` may be asked for at any moment."""

    def __init__(self, rows: Rows, weights: Array, n_classes: int, n_nodes: int | None) -> None:
        self._rows, self._row_weights = rows, weights.astype(np.float32)
        sample = rows.integers[:: max(len(rows.targets) // CHUNK, 1)].astype(np.float32)
        self._means, self._spreads = sample.mean(axis=0), sample.std(axis=0)
        self._scale = np.float32(1 / max(np.sqrt(np.mean(self._spreads**2)), 0.1))
        self._used = np.flatnonzero(self._spreads) if self._spreads.any() else np.arange(1)
        self._most = min(n_nodes or len(self._used), len(self._used))
        self._weights = Weights(np.zeros((len(self._used), n_classes)), WEIGHT_DECAY)
        self._biases = Weights(np.zeros(n_classes), 0)

    def train(self, copies: MakeCopies | None, rng: np.random.Generator, progress: Progress) -> None:
        n_rows = len(self._row_weights)
        n_steps = min(max(EPOCHS * n_rows // BATCH, FEWEST_STEPS), MOST_STEPS)
        order = np.concatenate([rng.permutation(n_rows) for _ in range(n_steps * BATCH // n_rows + 1)])
        kept = (rng.random(2 * BATCH * len(self._used), dtype=np.float32) >= DROPOUT) * self._scale / (1 - DROPOUT)
        prunings = {round(share * n_steps): len(PRUNING) - count for count, share in enumerate(PRUNING)}
        # One thread for each product of matrices, so that the model does not depend on the number of cores.
        with threadpool_limits(1):
            for first in range(0, n_steps * BATCH, CHUNK):
                rows = order[first : min(first + CHUNK, n_steps * BATCH)]
                values = copies(rows, rng) if copies else self._rows.integers[rows]
                for step, part in enumerate(np.arange(len(rows)).reshape(-1, BATCH), start=first // BATCH):
                    if step in prunings:
                        self._keep(round(len(self._used) * (self._most / len(self._used)) ** (1 / prunings[step])))
                    inputs = values[part].take(self._used, axis=1) - self._means[self._used]
                    inputs *= kept[rng.integers(inputs.size) :][: inputs.size].reshape(inputs.shape)
                    self._step(inputs, rows[part], min(1.6 - 1.6 * step / n_steps, 1))
                progress("Fitting tables", first // BATCH, n_steps)

    def _step(self, inputs: Array, rows: Array, pace: float) -> None:
        errors = inputs @ self._weights.values + self._biases.values
        errors = np.exp(errors - errors.max(axis=1, keepdims=True))
        errors = errors / errors.sum(axis=1, keepdims=True) - SMOOTHING / errors.shape[1]
        errors[np.arange(len(rows)), self._rows.targets[rows]] -= 1 - SMOOTHING
        errors *= self._row_weights[rows, None]
        # Few values each need a larger weight, and must get there in as few steps.
        self._weights.step(inputs.T @ errors, pace * RATE * max(1000 / len(self._used), 1) ** 0.5)
        self._biases.step(errors.sum(axis=0), pace * 10 * RATE)

    def _keep(self, count: int) -> None:
        effects = self._weights.values.std(axis=1) * self._spreads[self._used]
        kept = np.sort(np.argsort(-effects, kind="stable")[:count])
        self._used = self._used[kept]
        self._weights.keep(kept)

    def parts(self, entry_bits: int, tuple_size: int) -> tuple[Parts, float]:
        """The nodes, and the temperature at which their scores are the logits."""
        self._keep(self._most)
        weights, top = self._weights.values.astype(np.float64) * self._scale, (1 << entry_bits - 1) - 1
        weights -= (weights.max(axis=1, keepdims=True) + weights.min(axis=1, keepdims=True)) / 2
        highest = np.maximum(self._rows.integers.max(axis=0)[self._used], 1).tolist()
        # The very largest entries are clipped: they are seldom read, and all others are then finer.
        temperature = top / max(float(np.quantile(np.abs(weights.T) * highest, 0.998)), 1e-9)
        bits: list[tuple[int, int, int]] = []
        nodes, places = [], range(max(highest).bit_length())[-tuple_size:]
        levels = (np.arange(1 << len(places)) << places[0]) + ((1 << places[0]) - 1) / 2
        for source, row in zip(self._used.tolist(), weights * temperature, strict=True):
            table = np.round(np.outer(levels, row)).clip(-top, top).astype(np.int32)
            nodes.append(Node(range(len(bits), len(bits) + len(places)), table))
            bits += [(source, Test.BIT, place) for place in places]
        bias = np.round((self._biases.values - self._means[self._used] @ weights) * temperature).astype(np.int64)
        return Parts(Encoder.of_bits(bits), nodes, bias), temperature
