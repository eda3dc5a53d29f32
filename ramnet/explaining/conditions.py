"""The encoder's tests in the user's words and units: `age > 37`, `job in {clerk, cook}`, `pressure is missing`."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np

from ramnet.network import Array, Encoder, Input, Test
from ramnet.stages.encoder import set_members

MOST_LISTED = 6
LEAST_SECOND_SHARE = 0.25
"""A second condition on a column is given if it accounts for this much of the column's contribution."""


def deciding_bits(differs: Array, shares: Array) -> list[int]:
    """The one or two of a column's bits that best tell the background rows against which it counted from the others.

    `differs` is (background rows, bits): whether the bit is not the sample's. `shares` is the column's in each row.
    """
    shares, chosen = shares * np.sign(shares.sum()), list[int]()
    least = LEAST_SECOND_SHARE * shares.sum()
    for _ in range(2):
        sums = np.maximum(shares @ differs, 0)
        # What the squared error would fall by, if the rows that differ were given their mean share and the others 0.
        best = int(np.argmax(sums**2 / np.maximum(differs.sum(axis=0), 1)))
        if chosen and (sums[best] < least or not sums[best]):
            break
        chosen.append(best)
        differs = differs & ~differs[:, [best]]
    return chosen


def condition(name: str, rule: Input, integer: int, tests: Encoder) -> str:
    """What these tests of one column found out about its `integer`."""
    if (rule.missing is None and integer == rule.fill) or rule.bits == 1 or (tests.tests == Test.BIT).any():
        return f"{name} is {value_words(rule, integer)}"
    if rule.kind == "category":
        return _category_condition(name, rule, integer, tests)
    lowest, highest, others = None, None, []
    for _, test, operand in tests:
        if rule.missing is None and operand == (rule.ceiling if test == Test.ABOVE else rule.fill):
            others.append(f"{name} is not missing")
        elif test == Test.ABOVE and integer > operand:
            lowest = operand if lowest is None else max(lowest, operand)
        elif test == Test.ABOVE:
            highest = operand if highest is None else min(highest, operand)
        else:
            members = [operand] if test == Test.EQUAL else set_members(operand)
            others.append(_membership(name, [value_words(rule, each) for each in members], integer in members))
    return " and ".join([*_interval(name, rule, lowest, highest), *dict.fromkeys(others)])


def comparison(name: str, rule: Input, integer: int, background: Array) -> str:
    """What can be said of a column that no test reads alone, since it goes through a projection."""
    if not rule.is_quantity:
        return f"{name} is {value_words(rule, integer)}"
    mean = background.astype(np.float64).mean()
    return f"{name} is {'above' if integer > mean else 'below' if integer < mean else 'at'} the background's mean"


def value_words(rule: Input, integer: int) -> str:
    """The value that an integer stands for; for a real, the shortest number that the rule turns into it."""
    if rule.missing is None and integer == rule.fill:
        return "missing"
    if rule.kind == "category":
        unseen = "missing or a new category" if integer == rule.fill else "a new category"
        return rule.categories[integer] if 0 <= integer < len(rule.categories) else unseen
    return _real(rule, integer, ROUND_CEILING) if rule.kind == "real" else str(integer)


def _interval(name: str, rule: Input, above: int | None, at_most: int | None) -> list[str]:
    """`above` < integer <= `at_most`. Reals are rounded down, so theirs runs from the step after each."""
    if rule.kind == "real":
        low = None if above is None else _real(rule, above + 1, ROUND_FLOOR)
        high = None if at_most is None else _real(rule, at_most + 1, ROUND_CEILING)
        before, after, alone = "<=", "<", ">="
    else:
        low, high = (None if end is None else str(end) for end in (above, at_most))
        before, after, alone = "<", "<=", ">"
    if high is None:
        return [] if low is None else [f"{name} {alone} {low}"]
    return [f"{name} {after} {high}" if low is None else f"{low} {before} {name} {after} {high}"]


def _real(rule: Input, integer: int, rounding: str) -> str:
    """The fixed-point number in few digits: within one step and 0.1%, on the side that keeps a condition true."""
    step = Decimal(2) ** -rule.fraction_bits
    exact = integer * step
    tolerance = min(step, abs(exact) / 1000)
    shorter = (Context(prec=digits, rounding=rounding).plus(exact) for digits in range(1, 18))
    number = float(next((each for each in shorter if abs(each - exact) < tolerance), exact))
    return repr(number).removesuffix(".0")


def _category_condition(name: str, rule: Input, code: int, tests: Encoder) -> str:
    """The categories that these tests cannot tell from `code`, or the others if those are fewer."""
    codes = np.array(sorted({*range(len(rule.categories)), *([rule.fill] if rule.missing is None else [])} - {code}))
    bits = Encoder(np.zeros_like(tests.sources), tests.tests, tests.operands).apply(
        np.append(code, codes).astype(np.int64)[:, None]
    )
    is_alike = (bits[1:] == bits[0]).all(axis=1)
    is_listed = is_alike.sum() < max((~is_alike).sum(), 1) or is_alike.all()
    listed = [code, *codes[is_alike].tolist()] if is_listed else codes[~is_alike].tolist()
    return _membership(name, [value_words(rule, each) for each in listed], bool(is_listed))


def _membership(name: str, members: Sequence[str], is_member: bool) -> str:
    if len(members) == 1:
        return f"{name} is {'' if is_member else 'not '}{members[0]}"
    more = [f"and {len(members) - MOST_LISTED:,} more"] if len(members) > MOST_LISTED + 1 else members[MOST_LISTED:]
    return f"{name} {'in' if is_member else 'not in'} {{{', '.join([*members[:MOST_LISTED], *more])}}}"
