"""Counting down the columns of many 512-bit vectors, by carry-save adders that work on all 512 columns at once."""

from typing import Any

import numpy as np

from ramnet.engine.simd import convert, kernel, load, splat, store, where
from ramnet.integers import Array

DIGITS = 15
"""The counts are int16."""


@kernel
def _add(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """A full adder: the sum and the carry."""
    odd = a ^ b
    return odd ^ c, (a & b) | (odd & c)


@kernel
def _add_four(words: Array, places: Array, at: int, ones: Any, twos: Any) -> tuple[Any, Any, Any]:
    """The two lowest digits with four more vectors counted in, and the carry out of them."""
    k = np.uint64(at)
    ones, a = _add(ones, load(words, places[k], 8), load(words, places[k + np.uint64(1)], 8))
    ones, b = _add(ones, load(words, places[k + np.uint64(2)], 8), load(words, places[k + np.uint64(3)], 8))
    twos, carry = _add(twos, a, b)
    return ones, twos, carry


@kernel
def tally(words: Array, places: Array, first: int, last: int, digits: Array, counts: Array, at: int) -> None:
    """Set 512 `counts` from `at`: how many of the vectors of `words` at `places[first:last]` have each bit.

    `digits` is room for DIGITS vectors, in which the counts are kept in binary, a vector for each digit.
    """
    zero, n_digits = splat(np.uint64(0), 8), 4
    while (last - first) >> n_digits:
        store(digits, n_digits * 8, zero)
        n_digits += 1
    ones = twos = fours = eights = zero
    # The odd ones go first, while there are too few to carry out of the eights.
    whole = first + (last - first & 15)
    for i in range(np.uint64(first), np.uint64(whole)):
        carry = load(words, places[i], 8)
        ones, carry = ones ^ carry, ones & carry
        twos, carry = twos ^ carry, twos & carry
        fours, eights = fours ^ carry, eights | (fours & carry)
    for start in range(whole, last, 16):
        ones, twos, a = _add_four(words, places, start, ones, twos)
        ones, twos, b = _add_four(words, places, start + 4, ones, twos)
        fours, c = _add(fours, a, b)
        ones, twos, a = _add_four(words, places, start + 8, ones, twos)
        ones, twos, b = _add_four(words, places, start + 12, ones, twos)
        fours, d = _add(fours, a, b)
        eights, carry = _add(eights, c, d)
        for digit in range(4, n_digits):
            old = load(digits, digit * 8, 8)
            store(digits, digit * 8, old ^ carry)
            carry = old & carry
    for digit, vector in enumerate((ones, twos, fours, eights)):
        store(digits, digit * 8, vector)
    for word in range(8):
        total = splat(np.int16(0), 64)
        for low in range(0, n_digits, 8):
            byte = splat(np.uint8(0), 64)
            for digit in range(min(low + 8, n_digits) - 1, low - 1, -1):
                byte = byte + byte + where(digits[np.uint64(digit * 8 + word)], splat(np.uint8(1), 64), 0)
            total = total + (convert(byte, np.int16) << low)
        store(counts, at + word * 64, total)
