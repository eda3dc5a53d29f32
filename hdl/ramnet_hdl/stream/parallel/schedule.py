"""Which tap each multiplier of a filter bank applies in which clock.

A filter is in transposed polyphase form. It has a chain of ceil(reach / stride) accumulators, one for each output that
is under way. Each position of the source is multiplied by one tap for each accumulator, chosen by the *phase*: the
position modulo the stride. At phase 0 every sum moves on by one accumulator.

Where the source gives a position only every few clocks, these are used as *slots*: a multiplier takes several channels
in *turns*, and then several neighbouring accumulators, a *group*, whose sums rotate past one adder.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ramnet.integers import Array
from ramnet.stages.filters import FilterBank
from ramnet_hdl.families import FABRICS, multipliers
from ramnet_hdl.options import Options
from ramnet_hdl.stream.parallel.arithmetic import ACTIVATION_CLOCKS


class Product(NamedTuple):
    """One multiplier: the channel that it reads in each turn, and its (phases, slots) taps.

    Unless it is a DSP block, it adds a term for each of its `digits`: the taps in base 4, each from -2 to 2, by the
    place of their lowest bit. A negative digit only inverts its term, which leaves it short by one.
    """

    channels: tuple[int, ...]
    taps: Array
    digits: dict[int, Array]

    @property
    def n_terms(self) -> int:
        return len(self.digits) or 1

    @property
    def shortfall(self) -> int:
        """What its inverted terms leave out of a response. Each tap comes once in it, so the offset can make it up."""
        return sum(int((digit < 0).sum()) << place for place, digit in self.digits.items())


class Schedule:
    """The schedule of a bank whose source holds each position for at least `clocks` clocks."""

    def __init__(self, bank: FilterBank, clocks: int, options: Options) -> None:
        self.bank, self._options = bank, options
        self.n_phases, self.n_accumulators = min(bank.stride, bank.reach), -(-bank.reach // bank.stride)
        most_channels = max(int(bank.taps.any(axis=1).sum(axis=1).max()), 1)
        self.n_turns = _balanced(most_channels, clocks)
        # Sums that rotate need a slot of their own, the first, to move on in.
        self.group_size = _balanced(self.n_accumulators, max((clocks - 1) // self.n_turns, 1))
        self.n_slots = self.n_turns if self.group_size == 1 else 1 + self.group_size * self.n_turns

    @cached_property
    def filters(self) -> list[list[list[Product]]]:
        """For each filter, the products of each group along its chain. The chain starts at its first tap."""
        return [self._chain(taps) for taps in self.bank.taps]

    @cached_property
    def tree_clocks(self) -> int:
        """The depth of the deepest tree that adds a group's products."""
        most_terms = max(sum(product.n_terms for product in group) for chain in self.filters for group in chain)
        return max(most_terms - 1, 0).bit_length()

    @property
    def latency(self) -> int:
        """Clocks from the last position that a response needs, to the response."""
        return self.n_slots + self.tree_clocks + ACTIVATION_CLOCKS[self.bank.activation] + 2

    def _chain(self, taps: Array) -> list[list[Product]]:
        size, n_turns = self.group_size, self.n_turns
        channels = np.flatnonzero(taps.any(axis=0)).tolist()
        n_groups, n_products = -(-self.n_accumulators // size), -(-len(channels) // n_turns)
        accumulators, phases = np.divmod(np.arange(len(taps)) * self.bank.dilation, self.bank.stride)
        spread = np.zeros((n_groups * size, self.n_phases, n_products * n_turns), dtype=np.int8)
        spread[accumulators + n_groups * size - self.n_accumulators, phases, : len(channels)] = taps[:, channels]
        # A group's last accumulator is served first.
        grouped = spread.reshape(n_groups, size, self.n_phases, n_products, n_turns)[:, ::-1].transpose(0, 3, 2, 1, 4)
        tables = np.zeros((n_groups, n_products, self.n_phases, self.n_slots), dtype=np.int8)
        tables[..., -size * n_turns :] = grouped.reshape(n_groups, n_products, self.n_phases, size * n_turns)
        is_used = np.asarray(tables.any(axis=(2, 3)))
        return [
            [
                self._product(tuple(channels[index * n_turns :][:n_turns]), tables[group, index])
                for index in np.flatnonzero(is_used[group])
            ]
            for group in range(int(is_used.any(axis=1).argmax()), n_groups)
        ]

    def _product(self, channels: tuple[int, ...], taps: Array) -> Product:
        digits, rest, place = {}, taps.astype(np.int16), 0
        while rest.any():
            digit = rest if np.abs(rest).max() <= 2 else (rest + 1) % 4 - 1
            if digit.any():
                digits[place] = digit
            rest, place = (rest - digit) // 4, place + 2
        is_long = len(digits) > FABRICS[self._options.family].digits_in_logic
        in_block = is_long and taps.min() < taps.max() and multipliers(1, self._options)
        return Product(channels, taps, {} if in_block else digits)


def _balanced(count: int, most: int) -> int:
    """The size of the fewest equal shares of `count` that are no larger than `most`."""
    return -(-count // -(-count // most))
