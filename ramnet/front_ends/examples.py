"""The windows that a front end is fitted to: the training windows, and altered copies that are made as needed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ramnet.front_ends.copies import altered
from ramnet.integers import Array, Range
from ramnet.threads import chunks, map_threads
from ramnet.windows import Windows

CHUNK_READINGS = 1 << 21
FEWEST_COPIES, COPIED_WINDOWS = 4, 16_000
"""With `augment`, each window gets at least four copies, and few windows get enough to make this many."""


@dataclass(frozen=True, eq=False)
class Examples:
    """Windows of the port's integers, whose channels have these `ranges`, with each one's class index."""

    windows: Windows
    targets: Array
    class_weights: Array
    ranges: list[Range]
    augment: bool
    seed: int
    n_jobs: int | None

    def take(self, rows: Array) -> Self:
        return replace(self, windows=self.windows[rows], targets=self.targets[rows])

    def evaluate(self, function: Callable[[Array | Windows], Array], most: int = 2**31) -> tuple[Array, Array]:
        """A function's results for at most so many windows and copies, and their targets. The windows come first."""
        rows = self.sample(most)
        total = min(max((1 + FEWEST_COPIES) * len(rows), COPIED_WINDOWS), most) if self.augment else len(rows)
        copied = np.resize(np.random.default_rng(self.seed).permutation(rows), total - len(rows))
        size = max(CHUNK_READINGS // (self.windows.length * len(self.ranges)) // 32, 1) * 32

        def on_copies(part: slice) -> Array:
            rng = np.random.default_rng([self.seed, part.start])
            return function(altered(self.windows[copied[part]], self.ranges, rng))

        results = map_threads(lambda part: function(self.windows[rows[part]]), chunks(len(rows), size), self.n_jobs)
        results += map_threads(on_copies, chunks(len(copied), size), self.n_jobs)
        return np.concatenate(results), self.targets[np.concatenate([rows, copied])]

    def sample(self, most: int) -> Array:
        """The indices of at most so many windows, in order. Rare classes lose fewer of theirs than common ones."""
        if len(self.targets) <= most:
            return np.arange(len(self.targets))
        chances = np.bincount(self.targets)[self.targets] ** -0.5
        rng = np.random.default_rng(self.seed)
        return np.sort(rng.choice(len(chances), most, replace=False, p=chances / chances.sum()))
