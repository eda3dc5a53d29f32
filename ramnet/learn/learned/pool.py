"""The rows that the search works on: the training rows, their altered copies, and any validation rows, as bits."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ramnet.engine.bit_nodes import BitNodes
from ramnet.engine.planes import BLOCK, PlaneEncoder, new_planes
from ramnet.engine.voting import Voting
from ramnet.learn.learned import copies
from ramnet.learn.learned.transposing import patterns_of
from ramnet.learn.rows import MakeCopies, Rows
from ramnet.network import Array, Encoder, Node, Schema
from ramnet.progress import Progress
from ramnet.threads import chunks, map_threads

NEIGHBOUR_BITS = 2048
MOST_CHECKED = 10_000
"""About this many held-back rows are enough to judge a sweep on."""


class Pool:
    """`patterns` holds the bits of all rows. Each copy of the training rows starts on a block; padding weighs 0.

    `held` are the training rows that are held back at first. No copy of another row is made from them.
    `judged` are those or the validation rows, `checked` are enough of them to stop by, and `learned` are the
    other training rows.
    """

    def __init__(
        self,
        schema: Schema,
        encoder: Encoder,
        rows: Rows,
        held: Array,
        validation: Rows | None,
        *,
        n_copies: int,
        image_copies: MakeCopies | None,
        rng: np.random.Generator,
        n_jobs: int | None,
        progress: Progress,
    ) -> None:
        self._rows, self._held, self._n_copies, self._images = rows, held, n_copies, image_copies is not None
        n_rows = len(rows.targets)
        # Few rows are packed end to end, or the pool would be mostly padding.
        self._stride = n_rows if n_rows < 8 * BLOCK else -(-n_rows // BLOCK) * BLOCK
        end = -(-self._stride * (n_copies + 1) // BLOCK) * BLOCK
        self.training_targets, self.n_bits = rows.targets, len(encoder)
        extra = validation.targets if validation else rows.targets[:0]
        self.judged = end + np.arange(len(extra)) if validation else held
        self.checked = self.judged if validation else held[:: max(len(held) // MOST_CHECKED, 1)]
        self.learned = np.delete(np.arange(n_rows), held)
        self._planes = new_planes(end + len(extra), len(encoder))
        self._planes[:] = 0
        self.targets = self._spread(rows.targets, rows.targets)
        self.targets[end : end + len(extra)] = extra
        self._encode, self._n_jobs = PlaneEncoder(encoder, schema.ranges), n_jobs
        self._put(0, rows.integers)
        if validation:
            self._put(end, validation.integers)
        if n_copies:
            self._add_copies(schema, image_copies, rng, progress)
        self.patterns = patterns_of(self._planes)

    def _put(self, first: int, integers: Array) -> None:
        for part in chunks(len(integers), 8 * BLOCK):
            self._planes[(first + part.start) // BLOCK : -(-(first + part.stop) // BLOCK)] = self._encode(
                integers[part]
            )

    def _add_copies(
        self, schema: Schema, image_copies: MakeCopies | None, rng: np.random.Generator, progress: Progress
    ) -> None:
        integers, targets = self._rows
        n_rows = len(targets)
        if image_copies is None:
            progress("Finding neighbours", 0, None)
            patterns = patterns_of(self._planes[: -(-n_rows // BLOCK), :NEIGHBOUR_BITS].copy())[:, :n_rows]
            known = np.bincount(self._held, minlength=n_rows) == 0
            near = copies.neighbours(np.hstack(list(patterns)), targets, known, rng, self._n_jobs)
        seed = int(rng.integers(2**63))

        def copy(number: int, part: slice) -> Array:
            own_rng = np.random.default_rng([seed, number, part.start])
            if image_copies is None:
                return copies.jittered(schema, integers, near, part, own_rng)
            return image_copies(part, own_rng)

        def put(number: int, part: slice) -> None:
            self._put((number + 1) * self._stride + part.start, copy(number, part))

        if self._stride % BLOCK:
            self._put(0, np.vstack([integers, *(copy(number, slice(0, n_rows)) for number in range(self._n_copies))]))
            return
        for number in range(self._n_copies):
            progress("Making copies", number, self._n_copies)
            map_threads(partial(put, number), chunks(n_rows, 4 * BLOCK), self._n_jobs)

    def _spread(self, original: Array, copied: Array) -> Array:
        result = np.zeros(len(self._planes) * BLOCK, dtype=original.dtype)
        grid = result[: self._stride * (self._n_copies + 1)].reshape(-1, self._stride)
        grid[0, : len(original)], grid[1:, : len(original)] = original, copied
        return result

    def weights(self, row_weights: Array, *, with_held: bool) -> Array:
        """The weights of all rows, from those of the training rows.

        A row counts for as much as its jittered copies together, or as one distorted image.
        """
        weights = row_weights.copy()
        if not with_held:
            weights[self._held] = 0
        return self._spread(weights, weights / (1 if self._images else max(self._n_copies, 1)))

    def scores(self, wires: Array, tables: Array, votes: Array, n_scores: int, hidden: Sequence[Node]) -> Array:
        """The (rows, scores) sums of the nodes that have these rows of `wires`, `tables` and `votes`.

        The wires count on from the pool's bits through the `hidden` nodes.
        """
        vote, hidden_planes = Voting.of_arrays(wires, tables, votes, n_scores), BitNodes(hidden)
        scores = np.empty((len(self.targets), n_scores), dtype=np.min_scalar_type(-len(wires) - 1))

        def work(blocks: slice) -> None:
            planes = self._planes[blocks]
            if hidden:
                planes = np.hstack([planes, hidden_planes(planes, len(planes) * BLOCK)])
            scores[blocks.start * BLOCK : blocks.stop * BLOCK] = vote(planes, len(planes) * BLOCK)

        map_threads(work, chunks(len(self._planes), 8), self._n_jobs)
        return scores
