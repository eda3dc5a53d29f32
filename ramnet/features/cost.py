"""What an encoder's bits cost in hardware, roughly, for learners to weigh against what they gain."""

from collections.abc import Sequence

import numpy as np

from ramnet.integers import Range, width
from ramnet.network import Array, Encoder, Test


def comparator_luts(encoder: Encoder, input_ranges: Sequence[Range], lut_inputs: int) -> Array:
    """The LUTs for each bit. `x > t` reads only the bits of x above the trailing ones of t; one alone is a wire."""
    widths = [width(*each) for each in encoder.value_ranges(input_ranges)]

    def bits_read(source: int, test: int, operand: int) -> int:
        if test == Test.ABOVE:
            return widths[source] - (((operand + 1) & ~operand).bit_length() or widths[source]) + 1
        return 1 if test == Test.BIT else widths[source]

    read = np.array([bits_read(*bit) for bit in encoder])
    # A set is a table with an entry for each code up to its last.
    entries = np.array([operand.bit_length() * (test == Test.MEMBER) for _, test, operand in encoder])
    return np.asarray(np.ceil(np.maximum(read - 1, 0) / (lut_inputs - 1)) + (entries >> lut_inputs))
