"""Planning a sum: which counters reduce columns of bits to one bit each in the fewest LUTs.

A counter takes some bits from neighbouring columns and gives back their weighted sum in binary. Its merit is the bits
that it removes for each LUT. A LUT6 counter reaches 1: six bits in, three out. A carry chain does better, up to 5/3,
where the LUT before each position has inputs to spare for a small counter of its own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate

from ramnet_hdl.families import Fabric

Heights = tuple[int, ...]
"""A number of bits for each column, lowest weight first."""

# The small counters: their inputs in each of their output columns.
_IN_LUTS = (6, 0, 0), (5, 1, 0), (3, 2, 0), (5, 0, 0), (3, 3, 0, 0), (3, 0), (2, 0)
_IN_CHAINS = (5, 0, 0), (3, 2, 0), (4, 1, 0), (3, 0), (4, 0, 0), (3, 1, 0), (2, 2, 0), (1,), (2, 0)
_LONGEST_CHAIN = 12
_WORTH_A_SEARCH = 256
"""Sums of at most so many bits are planned in several ways, and the cheapest is kept."""


@dataclass(frozen=True)
class Counter:
    """Small counters, the `parts`, side by side from `column` up.

    If `direct` is not empty, a carry chain adds their result to a second word, which takes so many bits (0 or 1) from
    each column, and to `carry` more from the first.
    """

    column: int
    parts: tuple[Heights, ...]
    direct: Heights = ()
    carry: int = 0

    @cached_property
    def takes(self) -> Heights:
        counts = [count for part in self.parts for count in part]
        for place, count in enumerate(self.direct):
            counts[place] += count
        counts[0] += self.carry
        return tuple(counts)

    def gives(self, n_columns: int) -> int:
        """The result's width in a sum of so many columns."""
        return min(sum(count << place for place, count in enumerate(self.takes)).bit_length(), n_columns - self.column)

    def lone_bits(self, width: int) -> int:
        """How many of a chain's first `width` positions add at most one bit to their carry."""
        starts = accumulate(map(len, self.parts), initial=0)
        singles = ((start, part[0]) for start, part in zip(starts, self.parts, strict=False) if len(part) == 1)
        return sum(count + self.direct[start] <= 1 for start, count in singles if start < width)

    def luts(self, n_columns: int, fabric: Fabric) -> int:
        return min(len(self.takes), self.gives(n_columns)) + (fabric.chain_ends if self.direct else 0)


Plan = tuple[tuple[Counter, ...], ...]
"""Rounds of counters. Those of a round work side by side, on the bits that earlier rounds gave or left."""


@lru_cache(maxsize=1024)
def plan(heights: Heights, fabric: Fabric) -> Plan:
    """Rounds that leave at most one bit in each column. Carries out of the last column are dropped."""

    def cost(rounds: Plan) -> int:
        # A round is charged too, for its latency and the registers behind it.
        return sum(1 + sum(counter.luts(len(heights), fabric) for counter in counters) for counters in rounds)

    patiences = (0.0, 0.7, 0.8, 0.9) if sum(heights) <= _WORTH_A_SEARCH else (0.8,)
    return min((_rounds(heights, fabric, patience) for patience in patiences), key=cost)


def _rounds(heights: Heights, fabric: Fabric, patience: float) -> Plan:
    """Bits wait for the next round if their best counter has less than `patience` times the merit of the round's."""
    n_columns = len(heights)
    rounds: list[tuple[Counter, ...]] = []
    while max(heights) > 1:
        if last := _last(heights, fabric):
            return (*rounds, (last,))
        free, made, counters, least = list(heights), [0] * n_columns, list[Counter](), 0.0
        while max(free) > 1:
            # No counter takes more than seven bits of a column, so taller ones look alike to the cache.
            clipped = tuple(min(height, 7) for height in free)
            choices = (_best(column, clipped[column:], fabric) for column in range(n_columns) if free[column] > 1)
            (merit, _), best = max(choices, key=lambda choice: choice[0])
            if merit <= least:
                break
            least = least or patience * merit
            # Half as many as would fit: tall columns go quickly, and the rest may suit another counter better.
            taken = [(column, count) for column, count in enumerate(best.takes, best.column) if count]
            copies = (min(free[column] // count for column, count in taken) + 1) // 2
            counters += [best] * copies
            for column, count in taken:
                free[column] -= copies * count
            for column in range(best.column, best.column + best.gives(n_columns)):
                made[column] += copies
        rounds.append(tuple(counters))
        heights = tuple(map(sum, zip(free, made, strict=True)))
    return tuple(rounds)


def _last(heights: Heights, fabric: Fabric) -> Counter | None:
    """One counter that finishes the sum, if there is one."""
    column = next(column for column, height in enumerate(heights) if height > 1)
    rest = heights[column:]
    if sum(rest) <= fabric.lut_inputs:
        return Counter(column, (rest,))
    return next((chain for chain in _chains(column, rest, fabric, len(rest)) if sum(chain.takes) == sum(rest)), None)


@lru_cache(maxsize=1 << 16)
def _best(column: int, free: Heights, fabric: Fabric) -> tuple[tuple[float, int], Counter]:
    """The best counter from a column up, after its merit and the bits that it removes. `free` starts at that column."""

    def rated(counter: Counter) -> tuple[tuple[float, int], Counter]:
        removed = sum(counter.takes) - counter.gives(column + len(free))
        # Between equals, LUTs win over a chain: they are faster, and can be placed anywhere.
        return (removed / (counter.luts(column + len(free), fabric) + 0.1 * bool(counter.direct)), removed), counter

    in_luts = [Counter(column, (part,)) for part in _IN_LUTS if sum(part) <= fabric.lut_inputs and _fits(part, free)]
    chains = [chain for chain in _chains(column, free, fabric, _LONGEST_CHAIN) if len(chain.direct) > 1]
    return max(map(rated, in_luts + chains), key=lambda choice: choice[0])


def _chains(column: int, free: Heights, fabric: Fabric, longest: int) -> Iterator[Counter]:
    """Ever longer chains from a column up, each adding the best part that fits."""
    direct = [min(height, 1) for height in free] + [0, 0]
    spare = [max(height - 1, 0) for height in free]
    carry = int(spare[0] >= 2)
    spare[0] -= carry
    parts: tuple[Heights, ...] = ()
    length = 0
    while length < min(longest, len(spare)):
        fitting = (part for part in _IN_CHAINS if sum(part) <= fabric.adder_inputs and _fits(part, spare[length:]))
        parts += (next(fitting, (0,)),)
        length += len(parts[-1])
        yield Counter(column, parts, tuple(direct[:length]), carry)


def _fits(part: Heights, free: Sequence[int]) -> bool:
    return all(count <= height for count, height in zip(part, [*free[: len(part)], 0, 0, 0], strict=False))
