"""Small models of signals, for boards."""

from dataclasses import replace

from ramnet import Encoder, Network, Node, Schema
from ramnet.stages import Activation, FilterBank, FrontEnd, Pool, Statistic, Test
from ramnet.windows import Windowing


def telltale_network(window=12, hop=8, rate=8000, channels=1, bits=16, order=1):
    """Its scores spell out the low bits of sums over the whole window, so any wrong or misplaced step shows."""
    schema = replace(Schema.uniform(channels, "abc", bits=bits, signed=True), windowing=Windowing(window, hop, rate))
    bank = FilterBank(
        [[[1 + 2 * channel for channel in range(channels)], [-2] * channels]], activation=Activation.ABSOLUTE, bits=24
    )
    pools = [
        Pool(1, 0, Statistic.SUM, 0, window - 1, bits=32),
        Pool(0, channels - 1, Statistic.SUM, 0, window, bits=32),
    ]
    front_end = FrontEnd(window, [bank], pools)
    encoder = Encoder([0] * 6 + [1] * 3, [Test.BIT] * 9, [*range(6), *range(3)])
    nodes = [Node(range(3 * vote, 3 * vote + 3), range(-4, 4)[::order], vote=vote) for vote in range(3)]
    voting = Network(Schema.of_ranges(front_end.output_ranges(schema.ranges), schema.classes), encoder, nodes)
    return voting.behind(front_end, schema)
