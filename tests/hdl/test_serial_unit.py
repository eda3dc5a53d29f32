"""The serial front-end unit alone, in Amaranth's simulator, against the reference."""

import random

import numpy as np
import pytest
from amaranth import ResetInserter, Signal
from amaranth.sim import Simulator

from ramnet.network.packing import pack_samples, unpack_samples
from ramnet_hdl import Options
from ramnet_hdl.stream.serial import SerialDesign, table
from tests.networks import random_signal, random_signal_network


def play(design, seed, n_windows, *, idling=0.0, stalling=0.0, upsets=0):
    """Feed random steps until so many windows are out, and check each. The first `upsets` are cut short at any clock.

    Gives the clocks at which each step was taken, and those of each window's last beat.
    """
    rng, window, unit, reset = random.Random(seed), design.front_end.window, design.build(), Signal()
    signal = random_signal(design.schema, window * (n_windows + 3 * upsets + 2), seed)
    words = [int.from_bytes(step.tobytes(), "little") for step in pack_samples(design.schema, signal)]
    window_clocks, taken_at, sent_at = int(design.gaps.sum()), [], []

    async def bench(ctx):
        held, owed, beats, offered = [], [], [], False
        upsets_left, upset_at = upsets, rng.randrange(window_clocks)
        for clock in range(20 * window_clocks * (n_windows + upsets)):
            is_upset = upsets_left > 0 and clock == upset_at
            aborts = is_upset and bool(held) and rng.random() < 0.5
            offered = not is_upset and (offered or rng.random() >= idling)
            ctx.set(unit.abort, aborts)
            ctx.set(reset, is_upset and not aborts)
            ctx.set(unit.steps.valid, offered)
            ctx.set(unit.steps.payload, words[len(taken_at)] if offered else rng.getrandbits(8))
            ctx.set(unit.values.ready, accepts := rng.random() >= stalling)
            *_, ready, valid, byte = await ctx.tick().sample(unit.steps.ready, unit.values.valid, unit.values.payload)
            if is_upset:
                assert ctx.get(unit.steps.ready)
                assert not (aborts and owed)
                held, owed, beats = [], [], []
                upsets_left, upset_at = upsets_left - 1, clock + rng.randint(1, window_clocks + 9)
                continue
            if offered and ready:
                held, offered = [*held, signal[len(taken_at)]], False
                taken_at.append(clock)
                if len(held) == window:
                    held, owed = [], [*owed, design.front_end.apply(np.array([held])).tolist()]
            if valid and accepts:
                assert owed
                beats.append(byte)
            if len(beats) == design.n_beats:
                assert unpack_samples(design.value_schema, np.array([beats], dtype=np.uint8)).tolist() == owed.pop(0)
                beats = []
                sent_at.extend([] if upsets_left else [clock])
                if len(sent_at) == n_windows:
                    return

    simulator = Simulator(ResetInserter(reset)(unit))
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    assert len(sent_at) == n_windows
    return taken_at, sent_at


def random_design(seed):
    return SerialDesign(random_signal_network(seed), Options(family="ice40"), [1, 2, 1, 4, 3][seed % 5])


@pytest.mark.parametrize("seed", range(16))
def test_values_equal_the_reference_and_the_clocks_are_exact(seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(table, "LUTS_PER_BLOCK", 0)  # Such small tables would never be in block RAM.
    design = random_design(seed)
    window = design.front_end.window
    taken_at, sent_at = play(design, seed, 2)
    assert np.diff(taken_at).tolist() == (2 * design.gaps.tolist())[:-1]
    assert sent_at[0] - taken_at[window - 1] == design.latency


@pytest.mark.parametrize("seed", range(100, 112))
def test_stalls_aborts_and_resets_change_no_value(seed):
    play(random_design(seed), seed, 2, idling=[0, 0.8][seed % 2], stalling=[0.7, 0.3, 0][seed % 3], upsets=4)
