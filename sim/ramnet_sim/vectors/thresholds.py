"""The numbers at which a wrong comparison shows, for each of the encoder's values that some node depends on."""

from collections.abc import Callable, Iterable

from ramnet.network import Network, Test


def sides(network: Network) -> dict[int, list[int]]:
    """Both sides of each test, and the ends of the range. A set is a table, so each of its rows is wanted."""

    def beside(test: int, operand: int, low: int, high: int) -> list[int]:
        if test == Test.BIT:
            return [low, high, (1 << operand) - 1, 1 << operand, ~(1 << operand)]
        if test == Test.MEMBER:
            return [low, high, *range(-1, 2 ** (operand.bit_length() - 1).bit_length() + 1)]
        return [low, high, operand, operand + 1, operand - (test == Test.EQUAL)]

    return _by_source(network, beside)


def near_misses(network: Network) -> dict[int, list[int]]:
    """Each power of two away from each comparison's sides, so that one stuck bit of an input changes its outcome.

    A projection needs none: every bit of an input already reaches many bits of a value.
    """

    def apart(test: int, operand: int, low: int, high: int) -> list[int]:
        steps = [1 << place for place in range((high - low).bit_length()) if test != Test.BIT]
        if test == Test.MEMBER:
            operand = operand.bit_length() - 1  # Its last member.
        return [number for step in steps for number in (operand + step, operand + (test == Test.ABOVE) - step)]

    return {} if network.encoder.projection else _by_source(network, apart)


def _by_source(network: Network, numbers: Callable[[int, int, int, int], Iterable[int]]) -> dict[int, list[int]]:
    encoder, found = network.encoder.take(network.used_bits), dict[int, set[int]]()
    for source, test, operand in encoder:
        low, high = network.value_ranges[source]
        found.setdefault(source, set()).update(x for x in numbers(test, operand, low, high) if low <= x <= high)
    return {source: sorted(values) for source, values in found.items()}
