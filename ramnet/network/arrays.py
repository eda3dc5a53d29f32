"""The parts of a network that was made elsewhere, from plain arrays. `Network.from_arrays` joins them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.integers import Array
from ramnet.network.schema import Schema
from ramnet.stages import Encoder, Node


def encoder_of(schema: Schema, thresholds: Sequence[ArrayLike] | Array) -> Encoder:
    """The encoder of each input's thresholds, which are in its column's own units."""
    if len(thresholds) != len(schema.inputs):
        raise InputError(f"there are {len(thresholds)} lists of thresholds for {len(schema.inputs)} inputs.")
    fixed = []
    for rule, each in zip(schema.inputs, thresholds, strict=True):
        rule.check_resolution(each)
        fixed.append(rule.thresholds(each))
    # With one threshold for each input, a rule that is too coarse shows only across the inputs.
    if len({(rule.fraction_bits, t) for rule, each in zip(schema.inputs, fixed, strict=True) for t in each}) == 1:
        schema.inputs[0].check_resolution([t for each in thresholds for t in np.ravel(each)])
    return Encoder.thermometer(fixed)


def layer_of(wiring: Any, tables: Any, votes: Any = None) -> list[Node]:
    votes = [None] * len(wiring) if votes is None else votes
    if not len(wiring) == len(tables) == len(votes):
        raise InputError(f"a layer has {len(wiring)} lists of wires, {len(tables)} tables and {len(votes)} votes.")
    return [Node(wires, table, vote=vote) for wires, table, vote in zip(wiring, tables, votes, strict=True)]
