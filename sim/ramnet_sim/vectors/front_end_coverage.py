"""Counting the corners of a front end that a set of windows reaches."""

import numpy as np

from ramnet.network import Array, Schema
from ramnet.stages import FrontEnd, Pool, Statistic
from ramnet.threads import chunks
from ramnet_sim.vectors.coverage import Covered
from ramnet_sim.vectors.extremes import CHUNK_STEPS, filter_sums


def front_end_coverage(front_end: FrontEnd, schema: Schema, windows: Array) -> dict[str, Covered]:
    """Both count the upper and the lower end of the sum of each filter and each pool, by the bounds that size them.

    An end is "full" once a sum needs as many bits as that bound. Behind another bank a bound may be out of reach.
    """
    ranges = front_end.map_ranges(schema.ranges)
    bounds = [each for bank in front_end.banks for each in bank.sum_ranges(ranges[bank.source])]
    bounds += [pool.statistic_range(*ranges[pool.source][pool.channel]) for pool in front_end.pools]
    narrowings = [(bank.shift, bank.bits) for bank in front_end.banks for _ in range(len(bank))]
    narrowings += [(pool.shift, pool.bits) for pool in front_end.pools]
    full, saturated = [], []
    for (shift, bits), (lowest, highest), (least, greatest) in zip(
        narrowings, bounds, _reached_ranges(front_end, windows), strict=True
    ):
        if highest > 0:
            full.append(greatest >= 1 << highest.bit_length() - 1)
        if lowest < 0:
            full.append(least < -(1 << (~lowest).bit_length() >> 1))
        ceiling = (1 << bits - 1) - 1
        if highest >> shift > ceiling:
            saturated.append(greatest >= ceiling + 1 << shift)
        if lowest >> shift < -ceiling:
            saturated.append(least < -ceiling << shift)
    return {
        "full accumulators": Covered(sum(full), len(full)),
        "saturations": Covered(sum(saturated), len(saturated)),
    }


def _reached_ranges(front_end: FrontEnd, windows: Array) -> list[tuple[float, float]]:
    """The least and the greatest sum of each filter, and then of each pool."""
    count = sum(map(len, front_end.banks)) + len(front_end.pools)
    least, greatest = np.full(count, np.inf), np.full(count, -np.inf)
    for rows in chunks(len(windows), max(CHUNK_STEPS // front_end.window, 1)):
        maps = front_end.maps(windows[rows])
        sums = [filter_sums(bank, maps[bank.source]) for bank in front_end.banks]
        sums += [_statistic(pool, maps[pool.source])[:, None, None] for pool in front_end.pools]
        least = np.minimum(least, np.concatenate([each.min(axis=(0, 1)) for each in sums]))
        greatest = np.maximum(greatest, np.concatenate([each.max(axis=(0, 1)) for each in sums]))
    return list(zip(least.tolist(), greatest.tolist(), strict=True))


def _statistic(pool: Pool, source: Array) -> Array:
    """Before it is narrowed."""
    x = source[:, pool.start : pool.stop, pool.channel]
    if pool.statistic in (Statistic.MAXIMUM, Statistic.MINIMUM):
        return np.asarray(x.max(axis=1) if pool.statistic is Statistic.MAXIMUM else x.min(axis=1))
    terms = {Statistic.SUM: x, Statistic.ABSOLUTE_SUM: np.abs(x), Statistic.COUNT: x > pool.threshold}
    return np.asarray(terms[pool.statistic].sum(axis=1))
