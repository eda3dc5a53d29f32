"""The estimates against Yosys, on designs that they were not fitted to.

    python -m benchmarks.estimates DATA_FOLDER [FAMILY ...]

It fails if an estimate of LUTs is more than 15% off, or one of RAMs or multipliers is not exact.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import mean
from typing import NamedTuple, cast, get_args

from benchmarks.estimate_designs import HELD_OUT
from benchmarks.measuring import table
from ramnet_hdl import Resources, estimate, synthesize
from ramnet_hdl.options import Family

MOST_ERROR = 0.15


class Comparison(NamedTuple):
    counted: Resources
    estimated: Resources

    @property
    def error(self) -> float:
        return self.estimated.luts / self.counted.luts - 1

    @property
    def is_close(self) -> bool:
        return abs(self.error) <= MOST_ERROR

    @property
    def has_exact_blocks(self) -> bool:
        """Whether the block RAMs, the large RAMs and the multipliers are all right."""
        return replace(self.counted, luts=0, flip_flops=0) == replace(self.estimated, luts=0, flip_flops=0)


def design_rows(folder: str, by_family: dict[Family, list[Comparison]]) -> Iterator[list[object]]:
    """Yosys's LUTs and the estimate's error for each family. Each comparison is also added to `by_family`."""
    for design in HELD_OUT:
        cells = []
        for family, comparisons in by_family.items():
            network, options = design.core(family, folder)
            comparisons.append(each := Comparison(synthesize(network, options).resources, estimate(network, options)))
            cells.append(f"{each.counted.luts:,} ({each.error:+.0%})")
        yield [design, *cells]


def summary_row(family: Family, comparisons: Sequence[Comparison]) -> list[object]:
    errors = [each.error for each in comparisons]
    return [
        family,
        f"{sum(each.is_close for each in comparisons)} of {len(comparisons)}",
        f"{mean(map(abs, errors)):.1%}",
        f"{min(errors):+.0%} to {max(errors):+.0%}",
        f"{sum(each.has_exact_blocks for each in comparisons)} of {len(comparisons)}",
    ]


def main(folder: str, *families: str) -> None:
    by_family = {cast(Family, family): list[Comparison]() for family in families or get_args(Family)}
    table(["Design", *by_family], design_rows(folder, by_family))
    header = "Family", "LUTs within 15%", "Mean error, either way", "Range of errors", "RAMs and multipliers exact"
    table(header, (summary_row(*each) for each in by_family.items()))
    if not all(each.is_close and each.has_exact_blocks for some in by_family.values() for each in some):
        sys.exit("Some estimates are too far off.")


if __name__ == "__main__":
    main(*sys.argv[1:])
