"""What an explanation talks about: a table's columns, an image's pixels, or the values of a front end."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ramnet.explaining.regions import regions
from ramnet.front_ends.responses import Band, gains, impulse_responses, value_shares
from ramnet.network import Array, Input, Network
from ramnet.stages import Activation, Convolutions, FrontEnd, Pool, Statistic

_STATISTICS = {
    Statistic.SUM: "sum",
    Statistic.MAXIMUM: "maximum",
    Statistic.MINIMUM: "minimum",
    Statistic.ABSOLUTE_SUM: "sum of magnitudes",
    Statistic.COUNT: "count",
}
_ACTIVATIONS = {Activation.ABSOLUTE: "rectified", Activation.POSITIVE: "cut at zero", Activation.LOG: "logarithmic"}
MOST_CHANNELS_NAMED = 3


class Subject(NamedTuple):
    """A column or a front end's value: its name in a condition, the columns it is made of, and its units' rule."""

    name: str
    column: str
    rule: Input


def noted_image_shape(network: Network) -> list[int] | None:
    """The (height, width, and perhaps channels) of a row of pixels, if the notes hold one. Anyone may write notes."""
    shape = network.notes.get("image_shape")
    is_shape = isinstance(shape, list) and len(shape) in (2, 3) and all(type(n) is int and n > 0 for n in shape)
    return shape if is_shape else None


def column_names(network: Network) -> list[str]:
    """Columns with no names go by their position from 1, as in the commands, and pixels by their place from 0."""
    schema, shape = network.schema, noted_image_shape(network)
    if schema.named:
        return schema.titles
    if shape and math.prod(shape) == len(schema.inputs):
        return [f"pixel {list(place)}" for place in np.ndindex(*shape)]
    return [f"{'channel' if schema.windowing else 'column'} {title}" for title in schema.titles]


def subjects(network: Network) -> list[Subject]:
    """One for each input of `network.after_front_end()`."""
    names, front_end, windowing = column_names(network), network.front_end, network.schema.windowing
    if front_end is None or windowing is None:
        return list(map(Subject, names, names, network.schema.inputs))
    if isinstance(front_end, Convolutions):
        places, last = regions(front_end), len(front_end.layers)
        values = zip(
            product(places, range(len(front_end.layers[-1]))), network.after_front_end().schema.inputs, strict=True
        )
        return [Subject(f"filter {last}.{index + 1} ({place})", str(place), rule) for (place, index), rule in values]
    responses, result = impulse_responses(front_end, len(names)), []
    rules = network.after_front_end().schema.inputs
    for pool, shares, rule in zip(front_end.pools, channel_shares(network), rules, strict=True):
        read = [names[index] for index in np.argsort(-shares, kind="stable") if shares[index]]
        channels = ", ".join(read) if len(read) <= MOST_CHANNELS_NAMED else f"{read[0]} and {len(read) - 1} more"
        # What pools a channel itself is given in the channel's units. A filter's output has no units but its own.
        if pool.source:
            series, fraction_bits = f"{channels} through {_filter(front_end, pool, responses, windowing.rate)}", 0
        else:
            series, fraction_bits = channels, network.schema.inputs[pool.channel].fraction_bits
        if pool.statistic is Statistic.COUNT:
            series, fraction_bits = f"{series} above {math.ldexp(pool.threshold, -fraction_bits):g}", 0
        if not pool.source and fraction_bits != pool.shift:
            rule = replace(rule, kind="real", fraction_bits=fraction_bits - pool.shift)
        _, stride, reach = front_end.timings[pool.source]
        steps = f"steps {pool.start * stride} to {(pool.stop - 1) * stride + reach - 1}"
        result.append(Subject(f"{_STATISTICS[pool.statistic]} of {series} in {steps}", channels, rule))
    return result


def _filter(front_end: FrontEnd, pool: Pool, responses: Mapping[int, Array], rate: float | None) -> str:
    """The filter that a pool reads, by its bank and its place from 1; with its pass band, if its path is linear."""
    details = []
    if pool.source in responses and (response := responses[pool.source][pool.channel]).any():
        band = Band.of(gains(response), rate or 1)
        details.append(f"{_figure(band.low)} to {_figure(band.high)} {'Hz' if rate else 'cycles a step'}")
    if activation := _ACTIVATIONS.get(front_end.banks[pool.source - 1].activation):
        details.append(activation)
    return f"filter {pool.source}.{pool.channel + 1}" + (f" ({', '.join(details)})" if details else "")


def contributions(network: Network, shares: Array) -> dict[str, float]:
    """From those of `subjects`: a share for each column, each channel of a signal, or each region of an image."""
    names, front_end = column_names(network), network.front_end
    if isinstance(front_end, Convolutions):
        names = list(map(str, regions(front_end)))
        shares = shares.reshape(len(names), -1).sum(axis=1)
    elif front_end:
        shares = shares @ channel_shares(network)
    return dict(zip(names, shares.tolist(), strict=True))


def channel_shares(network: Network) -> Array:
    """(values, channels): how a front end's value is shared out among the channels that it is made of."""
    assert isinstance(network.front_end, FrontEnd)
    shares = value_shares(network.front_end, len(network.schema.inputs))
    totals = shares.sum(axis=1, keepdims=True)
    return np.asarray(shares / np.where(totals > 0, totals, 1))


def _figure(number: float) -> str:
    return np.format_float_positional(number, 3, fractional=False, trim="-")
