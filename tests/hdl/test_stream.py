"""Stream cores of random front ends against the reference, in Amaranth's simulator."""

import random

import pytest

from ramnet.errors import LimitError
from ramnet_hdl.stream import StreamDesign
from ramnet_hdl.stream.pacing import Arrangement
from tests.hdl.stream_bench import edge_for, expected, least_interval, simulate
from tests.networks import random_signal, random_signal_network

# The kind of unit, whether there are several, the ports of each one's ring, and whether windows overlap.
ARRANGEMENTS = [
    ("parallel", False, 0, False),
    ("parallel", True, 0, True),
    ("parallel", False, 2, True),
    ("parallel", True, 2, True),
    ("parallel", False, 1, True),
    ("serial", False, 0, False),
    ("serial", False, 2, False),
    ("serial", False, 2, True),
    ("serial", False, 1, False),
    ("serial", False, 1, True),
]
SEEDS = range(10)


def random_core(seed, monkeypatch, interface):
    """A core of the seed's arrangement, which need not be the smallest, and mostly with no clock to spare."""
    rng, (kind, several, ring_ports, overlaps) = random.Random(seed), ARRANGEMENTS[seed % len(ARRANGEMENTS)]
    window = rng.choice([4, 5, 7] if overlaps else [1, 2, 5, 7])
    hop = rng.choice([window // 2, rng.randint(2, window - 1)] if overlaps else [window, window, window + 2])
    hop = 1 if several and ring_ports else hop
    network = random_signal_network(seed, window=window, hop=hop, n_banks=rng.randint(0, 1), n_pools=rng.randint(1, 2))
    fields = {"interface": interface, "scores": rng.random() < 0.3, "voting": rng.choice(["parallel"] * 2 + ["folded"])}
    if interface == "axis" and rng.random() < 0.3:
        fields["bus_width"] = rng.choice([8, 16])
    fields["family"] = "ice40" if ring_ports == 1 else "xilinx"

    def keeps_up(design, way, interval, original=StreamDesign._keeps_up):
        is_wanted = (way.unit.kind, way.n_units > 1, way.ring_ports) == (kind, several, ring_ports)
        return is_wanted and original(design, way, interval)

    monkeypatch.setattr(StreamDesign, "_keeps_up", keeps_up)
    # Let the ring be as short as the interval allows, and not as long as a RAM.
    monkeypatch.setattr(Arrangement, "rams", lambda way, interval: way.ring(interval).depth if ring_ports else 0)
    try:
        return network, edge_for(network, interval=rng.choice([1, 1, 3, 8, 30]), **fields)
    except LimitError as refusal:
        return network, edge_for(network, interval=least_interval(refusal), **fields)


def assert_in_time(edge, windowing, played):
    ends = windowing.starts(len(played.step_clocks)) + windowing.window - 1
    latencies = [clock - played.step_clocks[end] for clock, end in zip(played.result_clocks, ends, strict=True)]
    assert 0 < min(latencies) <= max(latencies) <= edge.latency


@pytest.mark.parametrize("seed", SEEDS)
def test_axis_keeps_its_interval_and_is_exact_under_stalls_tlasts_and_resets(seed, monkeypatch):
    network, edge = random_core(seed, monkeypatch, "axis")
    windowing, rng = network.schema.windowing, random.Random(seed)
    window, hop = windowing.window, windowing.hop

    def recording(n_steps):
        return random_signal(network.schema, n_steps, rng.getrandbits(32))

    async def script(bench):
        steps = recording(window + 3 * hop)
        await bench.play(steps, [edge.interval] * len(steps))
        played = await bench.drain()
        assert played.results == expected(network, steps)
        assert played.step_clocks[-1] - played.step_clocks[0] == (len(steps) - 1) * edge.interval
        assert_in_time(edge, windowing, played)

        await bench.play(steps := recording(rng.randint(1, 2 * window)), [1] * len(steps))
        await bench.reset()
        wanted = []
        for _ in range(4):
            steps = recording(rng.choice([window + hop * rng.randrange(4), rng.randint(1, window + 3 * hop)]))
            cut = edge.core.sample_beats > 1 and rng.random() < 0.4
            bench.stalling, pauses = rng.choice([0, 0.5, 0.95]), rng.choice([[1], [1, 1, 1, 2, 2 * edge.interval]])
            await bench.play(steps, [rng.choice(pauses) for _ in steps], ends=True, cut=cut)
            wanted += expected(network, steps, ends=True, cut=cut)
        assert (await bench.drain()).results == wanted

    simulate(edge, script, seed)


@pytest.mark.parametrize("seed", [1000 + seed for seed in SEEDS])
def test_plain_flags_exactly_the_windows_that_hold_an_early_step(seed, monkeypatch):
    network, edge = random_core(seed, monkeypatch, "plain")
    windowing, rng, interval = network.schema.windowing, random.Random(seed), edge.interval
    window, hop = windowing.window, windowing.hop

    async def script(bench):
        steps = random_signal(network.schema, 4 * window + 6 * hop, seed)
        gaps = [rng.choice([interval] * 9 + [interval + 3]) for _ in steps]
        for _ in range(2 if interval > 1 else 0):
            start, length = rng.randrange(window + 2 * hop, len(steps)), rng.choice([1, 1, 2, window + hop])
            gaps[start : start + length] = [rng.choice([1, 1, interval - 1]) for _ in gaps[start : start + length]]
        await bench.play(steps[: rng.randint(1, 2 * window)], [interval] * 2 * window)
        await bench.reset()
        await bench.play(steps, gaps)
        played = await bench.drain()
        early = [index for index, gap in enumerate(gaps) if gap < interval]
        assert played.results == expected(network, steps, early=early)
        assert_in_time(edge, windowing, played)

    simulate(edge, script, seed)
