"""How many layers an image gets, and how the taps are shared among them."""

import math

from ramnet.errors import InputError
from ramnet.front_ends.images.layer import Plan

SMALLEST_SIDE = 4
GREY_TAPS, COLOUR_TAPS = 3200, 10_000
MOST_FILTERS_ALONE = 48
"""For an image so small that it gets one layer."""
MOST_PLACES = 36
"""Layers are added until the last map has no more places than this."""


def default_taps(n_channels: int) -> int:
    return GREY_TAPS if n_channels == 1 else COLOUR_TAPS


def plan_layers(height: int, width: int, n_channels: int, n_taps: int) -> list[Plan]:
    if min(height, width) < SMALLEST_SIDE:
        raise InputError(
            f"images of {height} × {width} are smaller than a filter, which needs {SMALLEST_SIDE} × {SMALLEST_SIDE}. "
            "Use larger images, or leave out --convolve (the front end, in Python)."
        )
    sizes: list[int] = []
    while not sizes or (height * width > MOST_PLACES and min(height, width) >= SMALLEST_SIDE):
        # A side of 4 leaves no row of responses over where the map's side is odd.
        sizes.append(3 + min(height, width) % 2)
        height, width = ((side - sizes[-1] + 1) // 2 for side in (height, width))
    if len(sizes) == 1:
        return [Plan(min(max(n_taps // (sizes[0] ** 2 * n_channels), 2), MOST_FILTERS_ALONE), sizes[0], n_taps)]
    first_taps = min(round(2.2 * math.sqrt(n_taps * n_channels)), n_taps // 2)
    plans = [Plan(max(round(0.3 * math.sqrt(n_taps)), 2), sizes[0], first_taps)]
    for size in sizes[1:]:
        taps = (n_taps - first_taps) // len(sizes[1:])
        plans.append(Plan(max(round(0.75 * math.sqrt(taps)), 2), size, taps))
    return plans
