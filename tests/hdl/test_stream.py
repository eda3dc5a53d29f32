"""Stream cores of random front ends against the reference, in Amaranth's simulator."""

import random

import pytest

from ramnet.errors import LimitError
from ramnet_hdl.stream import design
from tests.hdl.stream_bench import edge_for, expected, simulate
from tests.networks import random_signal, random_signal_network


def random_core(seed, monkeypatch, interface):
    """Half of them may not use a serial unit, which would nearly always win at a long interval."""
    rng = random.Random(seed)
    window = rng.choice([1, 2, 5, 8, 13, 24])
    hop = rng.choice([window, window, window + rng.randint(1, 3), max(window // 2, 1), rng.randint(1, window)])
    network = random_signal_network(seed, window=window, hop=hop)
    fields = {"interface": interface, "scores": rng.random() < 0.3, "voting": rng.choice(["parallel"] * 2 + ["folded"])}
    fields["family"] = rng.choice(["xilinx", "ice40"])
    if interface == "axis" and rng.random() < 0.3:
        fields["bus_width"] = rng.choice([8, 16])
    interval = rng.choice([1, 2, 3, 8, 20, 60])
    if seed % 2:
        monkeypatch.setattr(design, "serial_designs", lambda *_: [])
    if rng.random() < 0.5:  # Any feed that keeps up, and not only the smallest.
        monkeypatch.setattr(design.StreamDesign, "_cost", lambda self, used: -used.large_rams - used.block_rams)
    try:
        return network, edge_for(network, interval=interval, **fields)
    except LimitError as refusal:
        least = int(str(refusal).split("Use --interval ")[1].split()[0])
        return network, edge_for(network, interval=least, **fields)


def assert_in_time(edge, windowing, played):
    ends = windowing.starts(len(played.step_clocks)) + windowing.window - 1
    latencies = [clock - played.step_clocks[end] for clock, end in zip(played.result_clocks, ends, strict=True)]
    assert 0 < min(latencies) <= max(latencies) <= edge.latency


@pytest.mark.parametrize(
    "seed", range(SEEDS := int(__import__("os").environ.get("A", 0)), int(__import__("os").environ.get("B", 14)))
)
def test_axis_keeps_its_interval_and_is_exact_under_stalls_tlasts_and_resets(seed, monkeypatch):
    network, edge = random_core(seed, monkeypatch, "axis")
    windowing, rng = network.schema.windowing, random.Random(seed)
    window, hop = windowing.window, windowing.hop

    def recording(n_steps):
        return random_signal(network.schema, n_steps, rng.getrandbits(32))

    async def script(bench):
        steps = recording(window + 5 * hop)
        await bench.play(steps, [edge.interval] * len(steps))
        played = await bench.drain()
        assert played.results == expected(network, steps)
        assert played.step_clocks[-1] - played.step_clocks[0] == (len(steps) - 1) * edge.interval
        assert_in_time(edge, windowing, played)

        await bench.play(steps := recording(rng.randint(1, 2 * window)), [1] * len(steps))
        await bench.reset()
        wanted = []
        for _ in range(5):
            steps = recording(rng.choice([window + hop * rng.randrange(4), rng.randint(1, window + 3 * hop)]))
            cut = edge.core.sample_beats > 1 and rng.random() < 0.4
            bench.stalling, pauses = rng.choice([0, 0.5, 0.95]), rng.choice([[1], [1, 1, 2, 2 * edge.interval]])
            await bench.play(steps, [rng.choice(pauses) for _ in steps], ends=True, cut=cut)
            wanted += expected(network, steps, ends=True, cut=cut)
        assert (await bench.drain()).results == wanted

    simulate(edge, script, seed)


@pytest.mark.parametrize("seed", range(1000 + SEEDS, 1000 + int(__import__("os").environ.get("B", 14))))
def test_plain_flags_exactly_the_windows_that_hold_an_early_step(seed, monkeypatch):
    network, edge = random_core(seed, monkeypatch, "plain")
    windowing, rng, interval = network.schema.windowing, random.Random(seed), edge.interval
    window, hop = windowing.window, windowing.hop

    async def script(bench):
        steps = random_signal(network.schema, 5 * window + 8 * hop, seed)
        gaps = [rng.choice([interval] * 9 + [interval + 3]) for _ in steps]
        for _ in range(3 if interval > 1 else 0):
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
