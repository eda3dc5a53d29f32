"""From a source's columns and real thresholds to input rules and integer tests that give the same bits."""

import math

import numpy as np

from ramnet.importing.source import Column, Source
from ramnet.integers import Array, width
from ramnet.network import Input, Test
from ramnet.network.columns import Table, as_table, column
from ramnet.network.inputs import is_missing

INTEGER_WIDTHS = 8, 16, 32, 64
REAL_WIDTHS = range(16, 65, 4)
WIDTHS_WITHOUT_DATA = range(32, 65, 4)
ROOM, ROOM_WITHOUT_DATA = 2, 16
"""A real holds so many times the largest value or threshold."""
ROOM_ABOVE_MISSING = 256
"""The same where the lowest integer is tested for, as a missing value. Values that saturate would pass for missing."""
FAR = 2**16
"""Values beyond so many times the largest threshold may saturate. They stay on their side of every threshold."""
MOST_CATEGORIES = 255
FLOAT32_MAX = float(np.finfo(np.float32).max)
"""CatBoost splits the missing values from all others at this border, or at its negative."""

Bit = tuple[int, int, int]
"""An input's index, a `Test` and its operand."""


def rules_and_bits(source: Source, X: Table | None, values: Array | None) -> tuple[list[Input], list[Bit]]:
    """A rule for each column, and a test for each of the source's bits. `values` are `source.values(X)`."""
    order = np.argsort(source.tested, kind="stable")
    by_column = np.split(order, np.searchsorted(source.tested[order], np.arange(1, len(source.columns))))
    all_whole = values is not None and all(map(_is_whole, values))
    all_bits = values is not None and all(np.isin(each, (0, 1)).all() for each in values)
    others = {} if X is None else _categories_in(source, as_table(X))
    rules, bits = [], dict[int, Bit]()
    for index, (each, members) in enumerate(zip(source.columns, by_column, strict=True)):
        thresholds, test = source.thresholds[members], Test.ABOVE
        if each.kind == "category":
            rule, test, operands = each.category_rule(others.get(index, [])), Test.EQUAL, thresholds.tolist()
        else:
            tests_a_bit = all_bits and not each.missing_is_high and ((thresholds >= 0) & (thresholds < 1)).all()
            if each.kind == "bit" or tests_a_bit:
                rule = Input(each.name, bits=1)
            else:
                rule = _number_rule(each, thresholds, None if values is None else values[index], all_whole)
            # The lowest integer stands for a missing value too, or else the one above the ceiling does.
            operands = [min(max(t, rule.lowest), rule.ceiling) for t in rule.thresholds(_boundaries(thresholds))]
        rules.append(rule)
        bits |= {bit: (index, test, int(t)) for bit, t in zip(members.tolist(), operands, strict=True)}
    return rules, [bits[bit] for bit in range(len(bits))]


def _categories_in(source: Source, table: Table) -> dict[int, list[str]]:
    """By column, the categories that no split names. With codes of their own, they are not reported as unseen."""
    found = {}
    for index, (rule, position) in enumerate(zip(source.schema.inputs, source.schema.locate(table), strict=True)):
        if rule.kind == "category":
            cells = column(table, position)
            unnamed = cells[rule.convert(cells).integers == len(rule.categories)]
            texts = sorted({str(cell) for cell in unnamed.tolist() if not is_missing(cell)})
            found[index] = texts if len(texts) <= MOST_CATEGORIES else []
    return found


def _boundaries(thresholds: Array) -> Array:
    """For each threshold, the largest float64 that is not above it once it is rounded to the thresholds' type."""
    exact = thresholds.astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        halfway = exact / 2 + np.nextafter(thresholds, np.array(np.inf, dtype=thresholds.dtype)) / np.float64(2)
        boundaries = np.where(halfway.astype(thresholds.dtype) > thresholds, np.nextafter(halfway, -np.inf), halfway)
    return np.where(np.isfinite(halfway), boundaries, exact)


def _is_whole(values: Array) -> bool:
    return bool((np.isnan(values) | (values == np.floor(values))).all())


def _number_rule(tested: Column, thresholds: Array, values: Array | None, all_whole: bool) -> Input:
    exact = thresholds.astype(np.float64)
    tests_missing, is_ordinary = bool((exact <= -FLOAT32_MAX).any()), np.abs(exact) < FLOAT32_MAX
    exact, boundaries = exact[is_ordinary], _boundaries(thresholds[is_ordinary])
    seen = np.empty(0) if values is None else np.unique(values[np.isfinite(values)])
    far = FAR * np.abs(exact).max(initial=0) or FLOAT32_MAX
    points = np.union1d(exact, seen.clip(-far, far))
    lowest, highest = float(points.min(initial=0)), float(points.max(initial=0))
    reach = max(-lowest, highest) or 1
    if tests_missing:
        lowest = -ROOM_ABOVE_MISSING * reach
    signed = lowest < 0 or values is None

    def rule(bits: int, fraction_bits: int | None = None) -> Input:
        missing = None if tested.missing_is_high else -(1 << bits - 1) if signed else 0
        if fraction_bits is None:
            return Input(tested.name, bits=bits, signed=signed, missing=missing)
        return Input(tested.name, kind="real", bits=bits, signed=signed, fraction_bits=fraction_bits, missing=missing)

    # A column that is constant in the data, such as the corner of an image, shows nothing about its other values.
    if _is_whole(seen) and (all_whole or len(seen) > 1):
        needed = width(math.floor(lowest), math.ceil(highest) + tested.missing_is_high)
        if needed <= max(INTEGER_WIDTHS):
            return rule(min(bits for bits in INTEGER_WIDTHS if bits >= needed))
    room = ROOM_ABOVE_MISSING if tests_missing else ROOM_WITHOUT_DATA if values is None else ROOM
    whole_bits = math.frexp(room * reach)[1] + signed
    # Rounding down can only lose a value that is just above a threshold, so the nearest ones decide.
    next_above = np.append(points, np.inf)[np.searchsorted(points, boundaries, side="right")]
    for bits in WIDTHS_WITHOUT_DATA if values is None else REAL_WIDTHS:
        fixed_above, fixed = (np.floor(np.ldexp(each, bits - whole_bits)) for each in (next_above, boundaries))
        if (fixed_above > fixed).all():
            break
    return rule(bits, bits - whole_bits)
