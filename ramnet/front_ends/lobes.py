"""Candidates for motion and other slow signals: a few boxes side by side, with signs, at every width."""

import numpy as np

from ramnet.front_ends.draft import Draft, on_each_channel
from ramnet.integers import Array
from ramnet.stages import Statistic

LOBES = [1, -1], [1, -2, 1], [1, -1, 1, -1]
MIXED_FILTERS, MIXED_LOBES = 24, 9
MOST_POSITIONS = 2048
"""Lobes are offered at the widths whose maps have at most this many positions. Bands cover the finer detail."""

OF_BOXES = Statistic.SUM, Statistic.MAXIMUM, Statistic.MINIMUM, Statistic.COUNT
OF_LOBES = Statistic.ABSOLUTE_SUM, Statistic.MAXIMUM, Statistic.MINIMUM, Statistic.COUNT


def add_lobes(draft: Draft, rng: np.random.Generator) -> None:
    """Offer boxes of 1, 2, 4 … steps, and the lobes made of them.

    Each box is the sum of two of half its width, and is kept at every half width. So a lobe has one tap for each box,
    however wide that is, and the wider ones take less work.
    """
    n_channels, source = draft.channels(0), 0
    while True:
        spacing = 2 if source else 1
        if draft.length(source) <= MOST_POSITIONS:
            draft.add_pools(source, OF_BOXES)
            for taps in [*(on_each_channel([signs], n_channels) for signs in LOBES), _mixed(n_channels, rng)]:
                if (taps.shape[1] - 1) * spacing < draft.length(source):
                    draft.add_pools(draft.add_bank(source, taps, dilation=spacing), OF_LOBES)
        if draft.length(source) <= 2 * spacing:
            return
        source = draft.add_bank(source, on_each_channel([[1, 1]], n_channels), dilation=spacing, stride=spacing)


def _mixed(n_channels: int, rng: np.random.Generator) -> Array:
    """Filters as in MiniRocket: three taps of 2 among six of -1, on a few channels, here each with a random sign."""
    taps = np.zeros((MIXED_FILTERS, MIXED_LOBES, n_channels), dtype=np.int64)
    for each in taps:
        count = int(2 ** rng.uniform(0, np.log2(min(n_channels, MIXED_LOBES) + 1)))
        pattern = rng.permutation([2] * 3 + [-1] * (MIXED_LOBES - 3))
        each[:, rng.choice(n_channels, count, replace=False)] = np.outer(pattern, rng.choice([-1, 1], count))
    return taps
