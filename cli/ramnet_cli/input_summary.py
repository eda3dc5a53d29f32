"""The table of input rules that `ramnet info` prints, with one row for all the inputs that share a rule."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ramnet_cli.console import abridged, show_table

if TYPE_CHECKING:
    from ramnet.network import Input

MOST_ROWS = 30
MOST_NAMES = 3


def show_inputs(inputs: Sequence["Input"]) -> None:
    """Inputs share a row even if their missing values are filled differently, since each has its column's median."""
    positions_by_rule: dict[Input, list[int]] = defaultdict(list)
    for position, rule in enumerate(inputs):
        positions_by_rule[replace(rule, name="", missing=None if rule.missing is None else 0)].append(position)
    rows = [
        [
            _names(inputs, positions),
            len(positions),
            f"{'int' if rule.signed else 'uint'}{rule.bits}",
            _conversion(rule),
            _missing_value([inputs[position] for position in positions]),
        ]
        for rule, positions in positions_by_rule.items()
    ]
    show_table(["inputs", "count", "type", "conversion", "if missing"], rows[:MOST_ROWS], left=(0, 2, 3, 4))
    if len(rows) > MOST_ROWS:
        print(f"… of {len(rows):,} rules. --json gives every input's.")


def _names(inputs: Sequence["Input"], positions: list[int]) -> str:
    names = [inputs[position].name for position in positions]
    if len(names) <= MOST_NAMES:
        return ", ".join(names)
    are_neighbours = positions[-1] - positions[0] == len(positions) - 1
    return f"{names[0]} to {names[-1]}" if are_neighbours else f"{names[0]}, {names[1]} and {len(names) - 2:,} more"


def _conversion(rule: "Input") -> str:
    if rule.kind == "category":
        return f"index in {abridged(rule.categories, MOST_NAMES)}"
    return f"floor(x * 2^{rule.fraction_bits})" if rule.kind == "real" else "unchanged"


def _missing_value(rules: list["Input"]) -> str:
    """The integer that stands for a missing value, or the range of those integers."""
    if rules[0].missing is None:
        return f"{rules[0].fill} (own code)"
    lowest, highest = min(rule.fill for rule in rules), max(rule.fill for rule in rules)
    return str(lowest) if lowest == highest else f"{lowest} to {highest}, by input"
