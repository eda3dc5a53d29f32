"""Input rules under which a detector can see what its training rows never held."""

from dataclasses import replace

from ramnet import limits
from ramnet.integers import width
from ramnet.network import Array, Input, Schema
from ramnet.network.columns import Table, as_table, column
from ramnet.schema_fitting import WIDTHS, fit_schema
from ramnet.windows import Windows

ROOM = 12
"""A column's type holds this many times its span beyond each end of its range."""


def fit_roomy_schema(X: Table, *, input_bits: int | None = None, signed: bool = False) -> Schema:
    """`fit_schema`, with types that reach past the values seen, and with missing values put out there too.

    A width that is given stays. A signal's channel grows only if it fills its type, since its filters grow with it.
    """
    schema = fit_schema(X, input_bits=input_bits, signed=signed)
    is_signal = isinstance(X, Windows)
    table = as_table(X.signal if is_signal else X)
    room, widest = (0, limits.MAX_CHANNEL_BITS) if is_signal else (ROOM, WIDTHS[-1])
    rules = [
        rule if rule.kind == "category" else _roomy(rule, column(table, i), room, None if input_bits else widest)
        for i, rule in enumerate(schema.inputs)
    ]
    return replace(schema, inputs=tuple(rules))


def _roomy(rule: Input, cells: Array, room: int, widest: int | None) -> Input:
    lowest, highest = seen_range(rule, rule.convert(cells).integers)
    if widest:
        margin = room * (highest - lowest or max(abs(highest), 1)) + 1
        low, high = min(lowest - margin, rule.lowest), max(highest + margin + (rule.missing is None), rule.highest)
        wider = replace(rule, bits=min(width(low, high), widest), signed=low < 0, missing=None)
        if highest <= wider.ceiling:
            rule = replace(wider, missing=rule.missing)
            lowest, highest = seen_range(rule, rule.convert(cells).integers)  # What saturated may now lie further out.
    if rule.missing is None:
        return rule
    is_free = {rule.highest: highest < rule.highest, rule.lowest: lowest > rule.lowest}
    return replace(rule, missing=next((end for end, free in is_free.items() if free), rule.missing))


def seen_range(rule: Input, integers: Array) -> tuple[int, int]:
    """The lowest and the highest of the values that are not missing, or 0 and 0 if there are none."""
    present = integers[integers <= rule.ceiling]
    return (int(present.min()), int(present.max())) if len(present) else (0, 0)
