"""The windows that a front end is fitted to: the training windows, and altered copies that are made as needed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ramnet.engine.front_end import LANES
from ramnet.front_ends.copies import altered
from ramnet.integers import Array, Range
from ramnet.threads import chunks, map_threads
from ramnet.windows import Windows

CHUNK_READINGS = 1 << 21
FEWEST_COPIES, MOST_COPIES, COPIED_WINDOWS = 4, 20, 16_000
"""With `augment`, each window gets from 4 to 20 copies: enough, if that can be, to make this many in all."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Examples:
    """Windows of the port's integers, and what is known of them."""

    windows: Windows
    ranges: list[Range]
    """Of each channel."""
    targets: Array
    class_weights: Array
    folds: Array
    """Each window's fold for cross-validation, or -1 if it must always be trained on."""
    augment: bool
    seed: int
    n_jobs: int | None

    def outside(self, fold: int) -> Array:
        """A mask of the windows that may be trained on while a fold is held back."""
        return ~self.windows.touching(self.folds == fold)

    def evaluate(self, function: Callable[[Array | Windows], Array], most: int = 2**31) -> tuple[Array, Array]:
        """A function's results for at most so many windows and copies, and the index of the window behind each.

        The windows come before the copies.
        """
        rows = self.sample(most)
        total = min(max((1 + FEWEST_COPIES) * len(rows), COPIED_WINDOWS), (1 + MOST_COPIES) * len(rows), most)
        copied = np.resize(np.random.default_rng(self.seed).permutation(rows), total - len(rows) if self.augment else 0)
        size = max(CHUNK_READINGS // (self.windows.length * len(self.ranges)) // LANES, 1) * LANES

        def on_copies(part: slice) -> Array:
            rng = np.random.default_rng([self.seed, part.start])
            return function(altered(self.windows[copied[part]], self.ranges, rng))

        results = map_threads(lambda part: function(self.windows[rows[part]]), chunks(len(rows), size), self.n_jobs)
        results += map_threads(on_copies, chunks(len(copied), size), self.n_jobs)
        return np.concatenate(results), np.concatenate([rows, copied])

    def sample(self, most: int) -> Array:
        """The indices of at most so many windows, in order. Rare classes lose fewer of theirs than common ones."""
        if len(self.targets) <= most:
            return np.arange(len(self.targets))
        chances = np.bincount(self.targets)[self.targets] ** -0.5
        rng = np.random.default_rng(self.seed)
        return np.sort(rng.choice(len(chances), most, replace=False, p=chances / chances.sum()))

    def weights(self, rows: Array) -> Array:
        """What each of these windows counts for, so that each class weighs as it does among all."""
        targets = self.targets[rows]
        return np.asarray(
            self.class_weights[targets] * np.bincount(self.targets)[targets] / np.bincount(targets)[targets]
        )
