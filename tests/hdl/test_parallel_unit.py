"""The parallel front-end unit's arithmetic and timing, on random front ends."""

import random
from dataclasses import replace

import numpy as np
import pytest

from ramnet import pack_samples
from ramnet.stages import Activation, FilterBank, FrontEnd, Pool, Statistic
from ramnet_hdl import Options
from ramnet_hdl.stream.parallel import ParallelDesign
from ramnet_hdl.stream.unit import unpacked
from tests.hdl.benches import as_numbers, run
from tests.hdl.stream_bench import network_of
from tests.networks import random_integers, random_signal_network


def assert_exact_and_on_time(design, windows, seed=0):
    """Half a window is aborted before every third window."""
    unit, rng, found, ends, latencies = design.build(), random.Random(seed), [], [], []
    window, clock = design.front_end.window, 0

    async def bench(ctx):
        async def tick():
            nonlocal clock
            if ctx.get(unit.values.valid):
                found.append([ctx.get(value) for value in unpacked(design.value_schema, unit.values.payload)])
                latencies.append(clock - ends.pop(0))
            await ctx.tick()
            clock += 1

        async def send(steps):
            for index, step in enumerate(as_numbers(pack_samples(design.schema, steps))):
                while index == window - 1 and ends:
                    await tick()
                assert ctx.get(unit.steps.ready)
                ctx.set(unit.steps.payload, step)
                ctx.set(unit.steps.valid, 1)
                ends.extend([clock] * (index == window - 1))
                await tick()
                ctx.set(unit.steps.valid, 0)
                for _ in range(design.pace - 1):
                    await tick()

        ctx.set(unit.values.ready, 1)
        for index, steps in enumerate(windows):
            if index % 3 == 2 and window > 1:
                await send(windows[0][: rng.randint(1, window - 1)])
                ctx.set(unit.abort, 1)
                await tick()
                ctx.set(unit.abort, 0)
            await send(steps)
        for _ in range(design.latency):
            await tick()

    run(unit, bench)
    assert found == design.front_end.apply(windows).tolist()
    assert set(latencies) == {design.latency}


@pytest.mark.parametrize("seed", range(12))
def test_random_front_ends(seed):
    network = random_signal_network(seed, window=[13, 24, 40][seed % 3], n_banks=1 + seed % 4, n_pools=8)
    design = ParallelDesign(network, Options(family=["xilinx", "ecp5"][seed // 2 % 2]), [1, 7][seed % 2])
    assert_exact_and_on_time(design, random_integers(network, 4, seed), seed)


@pytest.mark.parametrize("activation", Activation)
def test_every_response_to_a_sum_that_passes_both_ends(activation):
    bank = FilterBank([[[-3]]], [1], shift=1, bits=6, activation=activation)
    network = network_of(FrontEnd(1, [bank], [Pool(1, 0, Statistic.SUM, 0, 1)]), bits=6)
    assert_exact_and_on_time(ParallelDesign(network, Options()), np.arange(-32, 32).reshape(-1, 1, 1))


def test_multipliers_follow_the_multiply_adds_of_a_step_and_not_the_taps():
    bank = FilterBank(np.random.default_rng(0).integers(-7, 8, (3, 64, 1)), stride=16)

    def multipliers(bank, clocks):
        network = network_of(FrontEnd(256, [bank], [Pool(1, 0, Statistic.SUM, 0, 2)]))
        return ParallelDesign(network, Options(), clocks).resources.multipliers

    assert multipliers(bank, 1) == multipliers(replace(bank, taps=bank.taps.repeat(2, axis=1), stride=32), 1) == 3 * 4
    assert (multipliers(bank, 3), multipliers(bank, 5)) == (3 * 2, 3)


@pytest.mark.parametrize("n_taps", range(2, 10))
@pytest.mark.parametrize("most_clocks", [3, 4, 7])
def test_a_first_response_has_its_offset_however_the_accumulators_are_grouped(n_taps, most_clocks):
    bank = FilterBank(np.resize([2, -1, -1], (1, n_taps, 1)), [99])
    network = network_of(FrontEnd(10, [bank], [Pool(1, 0, Statistic.SUM, 0, 1)]))
    windows = np.random.default_rng(0).integers(-128, 128, (7, 10, 1))
    assert_exact_and_on_time(ParallelDesign(network, Options(arch="stream"), most_clocks), windows)
