"""Columns as symbols: each gives all the bits of its value, and a tuple reads whole symbols."""

from dataclasses import replace

import numpy as np

from ramnet.errors import InputError
from ramnet.integers import width
from ramnet.limits import check_whole
from ramnet.network import Array, Encoder, Input, Schema, Test

MAX_ALPHABET = 256


def _bits(rule: Input, alphabet: int) -> int:
    last = len(rule.categories) if rule.kind == "category" else alphabet - 1
    return width(0, last + (rule.missing is None))


def check_symbols(schema: Schema, integers: Array, alphabet: object) -> None:
    size = check_whole("alphabet", alphabet, 2, MAX_ALPHABET)
    for rule, values in zip(schema.inputs, integers.T, strict=True):
        if rule.kind == "real":
            raise InputError(f"column {rule.name!r} holds reals, not symbols. Drop it, or use thresholds.")
        present = values[values != rule.fill] if rule.missing is None else values
        if rule.kind == "category" and len(rule.categories) > size:
            raise InputError(f"column {rule.name!r} has {len(rule.categories)} categories. Raise the alphabet to that.")
        if rule.kind == "integer" and len(outside := present[(present < 0) | (present >= size)]):
            raise InputError(f"column {rule.name!r} holds {outside[0]}, outside the alphabet of 0 to {size - 1}.")


def narrow_schema(schema: Schema, alphabet: int) -> Schema:
    """Inputs as wide as their symbols, so that a larger value saturates, and is counted, instead of wrapping."""
    rules = (replace(rule, bits=_bits(rule, alphabet), signed=False) for rule in schema.inputs)
    return replace(schema, inputs=tuple(rules))


def symbol_encoder(schema: Schema, alphabet: int) -> Encoder:
    """The bits of each symbol. Where a given schema is wider, more bits keep other values from wrapping into one."""
    bits: list[tuple[int, Test, int]] = []
    for source, rule in enumerate(schema.inputs):
        count = min(_bits(rule, alphabet), rule.bits)
        bits += [(source, Test.BIT, place) for place in range(count)]
        if rule.kind == "integer" and rule.highest >> count:
            bits.append((source, Test.ABOVE, (1 << count) - 1))
        if rule.signed and rule.bits > count:
            bits.append((source, Test.ABOVE, -1))
    return Encoder(*np.array(bits).T)
