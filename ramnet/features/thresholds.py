"""Fitting an encoder: thermometer thresholds for numbers, and a bit for each category and for "missing"."""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.features.noise import NoiseModel
from ramnet.network import Array, Encoder, Input, Projection, Schema, Test

MAX_CATEGORY_BITS = 255
"""Only a column's commonest categories get a bit; the rest look unseen."""

MAX_THRESHOLDS = 1024

Spacing = Callable[[Array, Array, int], list[int]]
"""From a column's distinct values (two or more, rising), their weights and a count, to at most that many thresholds."""


def by_quantile(values: Array, weights: Array, count: int) -> list[int]:
    """Bins of equal weight. Each threshold is the roundest in the middle half between the values beside it."""
    _, cuts = equal_bins(weights, count)
    return [round_between(int(values[cut]), int(values[cut + 1])) for cut in cuts]


def by_roundness(values: Array, weights: Array, count: int) -> list[int]:
    """Near the quantiles, but moved by up to half a bin to where the comparator needs the fewest bits.

    Given more than three thresholds, those beside a value that holds half the weight stay, to set that value apart.
    """
    ends, cuts = equal_bins(weights, count)
    pinned = (count > 3) & (np.maximum(weights[cuts], weights[cuts + 1]) >= weights.sum() / 2)
    half = np.where(pinned | (len(values) <= count + 1), 0, ends[-1] / (count + 1) / 2)
    first = np.minimum(np.searchsorted(ends, ends[cuts] - half, side="right"), cuts)
    last = np.clip(np.searchsorted(ends, ends[cuts] + half) - 1, cuts, len(values) - 2)
    return [
        round_between(int(values[a]), int(values[a + 1]))
        if a == b
        else roundest(int(values[a]), int(values[b + 1]) - 1)
        for a, b in zip(first, last, strict=True)
    ]


def evenly(values: Array, weights: Array, count: int) -> list[int]:
    """Bins of equal width over the range, leaving outliers out."""
    lowest, highest = (int(value) for value in values[_inliers(values)][[0, -1]])
    return [lowest + (highest - lowest) * step // (count + 1) for step in range(1, count + 1)]


def by_gaussian(values: Array, weights: Array, count: int) -> list[int]:
    """At the quantiles of the normal distribution with the column's mean and variance, leaving outliers out."""
    kept = _inliers(values)
    origin = int(values[kept][0])
    offsets = (values[kept].astype(object) - origin).astype(np.float64)
    mean = np.average(offsets, weights=weights[kept])
    spread = math.sqrt(np.average((offsets - mean) ** 2, weights=weights[kept]))
    places = (NormalDist().inv_cdf(step / (count + 1)) for step in range(1, count + 1))
    return [origin + math.floor(mean + spread * place) for place in places]


SPACINGS: dict[str, Spacing] = {"quantile": by_quantile, "round": by_roundness, "even": evenly, "gaussian": by_gaussian}


def roundest(lowest: int, highest: int) -> int:
    """The threshold in this range for which `x > t` looks at the fewest low bits of x."""
    if lowest <= -1 <= highest:
        return -1
    spare = max((lowest ^ (highest + 1)).bit_length() - 1, 0)
    return ((highest + 1) >> spare << spare) - 1


def round_between(below: int, above: int) -> int:
    """The roundest threshold in the middle half between two values."""
    margin = (above - below) // 4
    return roundest(below + margin, above - 1 - margin)


def equal_bins(weights: Array, count: int) -> tuple[Array, Array]:
    """The weight up to each value, and the indices of the values that end a bin.

    No value counts for more than one bin, or a column that is mostly one value would lose its thresholds to it.
    """
    if len(weights) <= count + 1:
        return np.arange(1.0, len(weights) + 1), np.arange(len(weights) - 1)
    heaviest = np.sort(weights)[::-1][: count + 1]
    shares = (weights.sum() - np.cumsum(heaviest) + heaviest) / np.arange(count + 1, 0, -1)
    share = shares[np.argmax(heaviest <= shares)]
    capped = np.minimum(weights, share)
    ends = np.cumsum(capped)
    cuts = np.searchsorted(ends - capped / 2, share * np.arange(1, count + 1)) - 1
    if count > 3 and weights.max() >= weights.sum() / 2:  # Set such a value apart on both sides.
        heavy = int(weights.argmax())
        after = min(int(np.searchsorted(cuts, heavy)), count - 1)
        cuts[max(after - 1, 0)], cuts[after] = heavy - 1, heavy
    return ends, np.unique(cuts.clip(0, len(weights) - 2))


def _inliers(values: Array) -> slice:
    """All but the distinct values that lie far outside the middle half of them."""
    low, high = int(values[len(values) // 4]), int(values[(3 * len(values) - 1) // 4])
    fence = 6 * (high - low)
    inside = np.flatnonzero((values >= low - fence) & (values <= high + fence))
    return slice(inside[0], inside[-1] + 1)


def fit_encoder(
    schema: Schema,
    integers: Array,
    thresholds: int | Sequence[ArrayLike],
    spacing: str | NoiseModel = "quantile",
    *,
    weights: Array | None = None,
    projection: Projection | None = None,
) -> Encoder:
    """The encoder for the converted `integers`, or for their `projection`. A 0/1 column gives one bit, itself.

    `thresholds` is the most that a column gets, placed by `spacing` among rows of these `weights`. Or it lists them
    in the columns' own units: one list for all columns, or one for each.
    """
    rules = schema.inputs
    if isinstance(spacing, NoiseModel):
        if projection is not None or not isinstance(thresholds, int):
            raise InputError("a noise model spaces a count of thresholds over the pixels themselves, unprojected.")
        units = np.ldexp(1.0, [-rule.fraction_bits for rule in rules])
        known = np.ma.masked_where(integers > [rule.ceiling for rule in rules], integers)
        low, high = (np.ma.filled(end, 0) * units for end in (known.min(axis=0), known.max(axis=0)))
        thresholds, spacing = list(spacing.thresholds(low, high, count=thresholds)), "even"
    if spacing not in SPACINGS:
        raise InputError(f"spacing {spacing!r} is unknown. Use one of {', '.join(SPACINGS)}.")
    if projection is not None:
        integers = projection.apply(integers)
        rules = tuple(Input(f"component {i}", bits=64, signed=True) for i in range(integers.shape[1]))
    given = threshold_lists(thresholds, len(rules))
    bits: list[tuple[int, Test, int]] = []
    for source, rule in enumerate(rules):
        if rule.bits == 1:
            bits.append((source, Test.ABOVE, 0))
            continue
        values, totals = _histogram(integers[:, source], weights)
        if rule.missing is None:
            values, totals = values[values != rule.fill], totals[values != rule.fill]
        if rule.kind == "category":
            commonest = np.sort(values[np.argsort(-totals, kind="stable")[:MAX_CATEGORY_BITS]])
            bits += [(source, Test.EQUAL, int(value)) for value in commonest]
        elif isinstance(thresholds, int | np.integer):
            bits += [(source, Test.ABOVE, t) for t in _place(values, totals, int(thresholds), SPACINGS[spacing])]
        else:
            bits += [(source, Test.ABOVE, t) for t in rule.thresholds(given[source])]
        if rule.missing is None:
            bits.append((source, Test.EQUAL, rule.fill))
    if not bits:
        raise InputError("no column has a threshold. Give at least one.")
    return Encoder.of_bits(bits, projection)


def threshold_lists(thresholds: int | Sequence[ArrayLike], n_columns: int) -> Sequence[ArrayLike]:
    """The values that were listed for each column, or no lists if `thresholds` is a count."""
    if isinstance(thresholds, int | np.integer) and 1 <= thresholds <= MAX_THRESHOLDS:
        return []
    if not isinstance(thresholds, list | tuple | np.ndarray):
        raise InputError(f"thresholds is {thresholds!r}. Give a count from 1 to {MAX_THRESHOLDS}, or lists of values.")
    if all(np.ndim(each) == 0 for each in thresholds):
        return [thresholds] * n_columns
    if len(thresholds) != n_columns:
        raise InputError(f"there are {len(thresholds)} lists of thresholds for {n_columns} columns. Give one for each.")
    return thresholds


def _histogram(values: Array, weights: Array | None) -> tuple[Array, Array]:
    if values.dtype == np.uint8:
        totals = np.bincount(values, weights)
        return np.flatnonzero(totals), totals[totals > 0]
    distinct, inverse = np.unique(values, return_inverse=True)
    return distinct, np.bincount(inverse, weights)


def _place(values: Array, weights: Array, count: int, spacing: Spacing) -> list[int]:
    if len(values) < 2:
        constant = int(values[0]) if len(values) else 0
        return [0 if constant == 1 else constant]
    placed = spacing(values, weights, count) if len(values) > 2 else []
    useful = {t for t in placed if int(values[0]) <= t < int(values[-1])}
    return sorted(useful or by_quantile(values, weights, count))
