"""Which outcomes a few encoder tests of one value can have together, and the values that give each."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

from ramnet.integers import Range
from ramnet.network import Network, Test
from ramnet.stages.encoder import set_members

MOST_BIT_TESTS = 10
"""Every combination of this many bit tests is tried. With more, some outcomes may be missed."""


class Cells(NamedTuple):
    """Every value in `ranges[i]` gives the tests the `outcomes[i]`. No outcome is listed twice."""

    outcomes: tuple[tuple[bool, ...], ...]
    ranges: tuple[Range, ...]
    complete: bool


def cells_by_source(network: Network, bits: Iterable[int]) -> dict[int, tuple[list[int], Cells]]:
    """For each value that these encoder bits test: the places in `bits` of its tests, and their cells."""
    encoder = network.encoder
    groups: dict[int, dict[int, tuple[int, int]]] = {}
    for place, bit in enumerate(bits):
        groups.setdefault(int(encoder.sources[bit]), {})[place] = int(encoder.tests[bit]), int(encoder.operands[bit])
    return {
        source: (list(tests), cells(tuple(tests.values()), network.value_ranges[source]))
        for source, tests in groups.items()
    }


@lru_cache(4096)
def cells(tests: tuple[tuple[int, int], ...], span: Range) -> Cells:
    """The cells of these (test, operand) pairs, for a value in `span`."""
    lowest, highest = span
    picked = sorted({operand for test, operand in tests if test == Test.BIT})
    cuts = {cut for test in tests for cut in _cuts(*test)}
    starts = [lowest, *sorted(cut for cut in cuts if lowest < cut <= highest), highest + 1]
    ranges = [(start, stop - 1) for start, stop in pairwise(starts)]
    if picked:
        mask = sum(1 << bit for bit in picked[:MOST_BIT_TESTS])
        wanted = [sum(choice) for choice in product(*((0, 1 << bit) for bit in picked[:MOST_BIT_TESTS]))]
        firsts = [(_first_with_bits(low, mask, want), high) for low, high in ranges for want in wanted]
        ranges = [(first, first) for first, high in firsts if first is not None and first <= high]
    found = {tuple(_outcome(low, *test) for test in tests): (low, high) for low, high in ranges}
    return Cells(tuple(found), tuple(found.values()), len(picked) <= MOST_BIT_TESTS)


def _cuts(test: int, operand: int) -> list[int]:
    """The values whose outcome differs from that of the value before. A bit test is only cut where the sign changes."""
    if test == Test.BIT:
        return [0]
    if test == Test.MEMBER:
        return set_members(operand ^ operand << 1)
    return [operand + 1] if test == Test.ABOVE else [operand, operand + 1]


def _outcome(value: int, test: int, operand: int) -> bool:
    if test == Test.MEMBER:
        return value >= 0 and bool(operand >> value & 1)
    if test == Test.BIT:
        return bool(value >> operand & 1)
    return value > operand if test == Test.ABOVE else value == operand


def _first_with_bits(start: int, mask: int, want: int) -> int | None:
    """The least value from `start` on, of the same sign, whose bits under `mask` are `want`."""
    # A greater value shares the top of `start`, has a 1 where `start` has a 0, and is as small as can be below that.
    greater = ((start >> bit | 1) << bit | want % (1 << bit) for bit in range(64) if not start >> bit & 1)
    return next((value for value in (start, *greater) if value & mask == want), None)
