"""The compiled steps of training a layer of sparse filters, each followed by the maximum of 2 × 2 responses.

A map is (groups, height, width, channels, LANES) floats: one vector holds the same place of `LANES` images. Filter f
has the taps from `ends[f]` to `ends[f + 1]`, and `places` are their offsets from a window's first number. `routes` has,
for each output, four masks of the lanes in which each of the 2 × 2 responses was the maximum, and was not clipped.
"""

import numpy as np

from ramnet.engine.convolutions import LANES
from ramnet.engine.simd import at_least, convert, kernel, larger, load, splat, store, where
from ramnet.integers import Array


@kernel
def forward(
    maps: Array, ends: Array, places: Array, weights: Array, biases: Array, top: float, outputs: Array, routes: Array
) -> None:
    """Fill `outputs` with whole numbers from 0 to `top`, as the hardware gives them."""
    _, height, width, n_channels, _ = maps.shape
    right, down, done = n_channels * LANES, width * n_channels * LANES, 0
    for group, y, x in np.ndindex(outputs.shape[:3]):
        corner = (group * height + 2 * y) * down + 2 * x * right
        for f in range(len(biases)):
            a = b = c = d = splat(biases[f], LANES)
            for tap in range(np.uint64(ends[f]), np.uint64(ends[f + 1])):
                place, weight = corner + places[tap], weights[tap]
                a = a + load(maps, place, LANES) * weight
                b = b + load(maps, place + right, LANES) * weight
                c = c + load(maps, place + down, LANES) * weight
                d = d + load(maps, place + down + right, LANES) * weight
            peak = larger(larger(a, b), larger(c, d))
            too_high = at_least(peak, top + 1)
            level = where(too_high, splat(np.float32(top), LANES), larger(peak, 0))
            store(outputs, done, convert(convert(level, np.int32), np.float32))
            done += LANES
            left, route = at_least(peak, 0) & ~too_high, np.uint64(0)
            for index, response in enumerate((a, b, c, d)):
                won = left & at_least(response, peak)
                left, route = left ^ won, route | won << np.uint64(index * LANES)
            routes[group, y, x, f] = route


@kernel
def backward(
    maps: Array,
    ends: Array,
    places: Array,
    weights: Array,
    routes: Array,
    by_output: Array,
    by_weight: Array,
    by_bias: Array,
    by_map: Array,
) -> None:
    """From the loss's gradient by the outputs, add up those by the (taps, LANES) weights and (filters, LANES) biases.

    So too that by the maps, unless `by_map` is empty.
    """
    _, height, width, n_channels, _ = maps.shape
    right, down, done = n_channels * LANES, width * n_channels * LANES, 0
    for group, y, x in np.ndindex(routes.shape[:3]):
        corner = (group * height + 2 * y) * down + 2 * x * right
        for f in range(len(by_bias)):
            gradient, route = load(by_output, done, LANES), routes[group, y, x, f]
            done += LANES
            if not route:
                continue
            a, b = where(route, gradient, 0), where(route >> np.uint64(LANES), gradient, 0)
            c, d = where(route >> np.uint64(2 * LANES), gradient, 0), where(route >> np.uint64(3 * LANES), gradient, 0)
            store(by_bias, f * LANES, load(by_bias, f * LANES, LANES) + (a + b) + (c + d))
            for tap in range(np.uint64(ends[f]), np.uint64(ends[f + 1])):
                place = corner + places[tap]
                upper = load(maps, place, LANES) * a + load(maps, place + right, LANES) * b
                lower = load(maps, place + down, LANES) * c + load(maps, place + down + right, LANES) * d
                store(by_weight, tap * LANES, load(by_weight, tap * LANES, LANES) + (upper + lower))
            for tap in range(np.uint64(ends[f]), np.uint64(ends[f + 1] if by_map.size else 0)):
                place, weight = corner + places[tap], weights[tap]
                store(by_map, place, load(by_map, place, LANES) + a * weight)
                store(by_map, place + right, load(by_map, place + right, LANES) + b * weight)
                store(by_map, place + down, load(by_map, place + down, LANES) + c * weight)
                store(by_map, place + down + right, load(by_map, place + down + right, LANES) + d * weight)
