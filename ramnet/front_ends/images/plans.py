"""How many layers an image gets, and how the taps are shared among them."""

import math

from ramnet.errors import InputError
from ramnet.front_ends.images.layer import Plan

SMALLEST_SIDE, ROOMY_SIDE = 4, 24
GREY_TAPS, COLOUR_TAPS = 8000, 10_000
MOST_PLACES = 36
"""Layers are added until the last map has no more places than this."""
MOST_FILTERS_ALONE = 48
"""For an image so small that it gets one layer."""
VALUE_BITS = 3
"""Of the last map's levels. One more would double the nodes' tables, and gains nothing."""


def default_taps(n_channels: int) -> int:
    return GREY_TAPS if n_channels == 1 else COLOUR_TAPS


def plan_layers(height: int, width: int, n_channels: int, n_taps: int) -> list[Plan]:
    """The first layer works on every pixel, so its taps cost most, and it gets few."""
    if min(height, width) < SMALLEST_SIDE:
        raise InputError(
            f"images of {height} × {width} are smaller than a filter, which needs {SMALLEST_SIDE} × {SMALLEST_SIDE}. "
            "Use larger images, or leave out --convolve (the front end, in Python)."
        )
    is_photograph = n_channels > 1 and min(height, width) >= ROOMY_SIDE
    first, *others = _sizes(height, width, 5 if is_photograph else 3)
    if not others:
        return [Plan(min(_filters(n_taps / (first**2 * n_channels)), MOST_FILTERS_ALONE), first, n_taps, VALUE_BITS)]
    first_taps = min(round((10 if is_photograph else 2) * math.sqrt(n_taps)), n_taps // 3)
    taps = (n_taps - first_taps) // len(others)
    plans = [Plan(_filters(0.3 * math.sqrt(n_taps)), first, first_taps)]
    plans += [Plan(_filters(0.72 * math.sqrt(taps)), size, taps) for size in others]
    return [*plans[:-1], plans[-1]._replace(bits=VALUE_BITS)]


def _sizes(height: int, width: int, first: int) -> list[int]:
    """Of each layer's filters: 3, or 4 on a map whose side is odd, so that no row of responses is left over."""
    sizes = [first]
    while True:
        height, width = ((side - sizes[-1] + 1) // 2 for side in (height, width))
        if height * width <= MOST_PLACES or min(height, width) < SMALLEST_SIDE:
            return sizes
        sizes.append(3 + min(height, width) % 2)


def _filters(about: float) -> int:
    """A round number, since the core sends a place's values in beats that divide it."""
    step = 8 if about > 20 else 4 if about > 6 else 2
    return max(round(about / step), 1) * step
