"""The microphone's clock, its decimation and their gateware."""

from dataclasses import replace

import numpy as np
import pytest
from amaranth import Module, Shape, Signal
from amaranth.sim import Simulator

from ramnet import Input, Schema
from ramnet.errors import InputError
from ramnet.windows import Windowing
from ramnet_boards import BOARDS, Microphone
from ramnet_boards.gateware.steps import saturate
from ramnet_boards.microphone.decimation import Decimation
from ramnet_boards.microphone.decimator import Decimator

FULL_SCALE = 1 << 23
RATES = 1000, 4000, 8000, 11_025, 12_000, 16_000, 22_050, 32_000, 44_100, 48_000


def sound_schema(rate, channels=1, **rule):
    schema = Schema.uniform(channels, "ab", **{"bits": 16, "signed": True, **rule})
    return replace(schema, windowing=Windowing(16, 16, rate))


def simulate(design, bench, clocked=True):
    simulator = Simulator(design)
    if clocked:
        simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


@pytest.mark.parametrize("clock_hz", sorted({board.clock_hz for board in BOARDS.values()}))
def test_every_usual_rate_is_served_within_the_data_sheets_limits(clock_hz):
    for rate in RATES:
        microphone = Microphone.of(sound_schema(rate), clock_hz)
        assert 0.5e6 <= clock_hz / microphone.divider <= 3.2e6
        assert abs(clock_hz / microphone.divider / 64 * microphone.up / microphone.down / rate - 1) <= 0.005
        assert microphone.interval > max(0.95 * clock_hz / rate, microphone.decimations[0].n_words + 3)


@pytest.mark.parametrize("rate", [1000, 8000, 12_000, 16_000])
def test_tones_below_0_4_of_the_rate_pass_and_those_above_0_6_do_not_alias(rate):
    microphone = Microphone.of(sound_schema(rate), 12e6, gain=4)
    time = np.arange(8000) / microphone.frame_rate

    def decibels(hertz):
        words = np.rint(FULL_SCALE / 8 * np.sin(2 * np.pi * hertz * time + 1)).astype(np.int64)
        steps = microphone.steps(words[:, None])[:, 0]
        steps = steps[len(steps) // 2 :]  # The running mean has settled by then.
        return 20 * np.log10(np.sqrt(2 * np.average(steps**2.0, weights=np.hanning(len(steps)))) / 2**14 + 1e-9)

    assert all(abs(decibels(share * microphone.rate)) < 0.05 for share in np.linspace(0.1, 0.4, 7))
    stopped = np.linspace(0.6 * microphone.rate, microphone.frame_rate / 2, 40)
    assert max(map(decibels, stopped)) < -60


def test_an_offset_is_taken_away_before_the_gain():
    """At this gain, the offset alone would saturate 16 times over."""
    words = -FULL_SCALE // 16 + np.rint(9000 * np.sin(np.arange(20_000) / 5)).astype(np.int64)
    steps = Decimation(1, 3, 256, 16).apply(words)[-1000:]
    assert abs(steps.mean()) < 50
    assert 8950 < steps.max() < 9050


@pytest.mark.parametrize(
    "decimation",
    [Decimation(3, 5, 16, 16), Decimation(1, 1, 1, 7), Decimation(5, 4, 512, 12), Decimation(1, 2, 2, 32)],
    ids=str,
)
def test_the_decimator_equals_its_model(decimation):
    rng, pace = np.random.default_rng(0), 32
    quiet = rng.integers(-FULL_SCALE, FULL_SCALE, decimation.n_words + 10) // (4 * decimation.gain)
    extremes = np.repeat([FULL_SCALE - 1, -FULL_SCALE] * 3, 4 * decimation.down // decimation.up)
    words = np.concatenate([quiet, extremes, quiet[:20]])
    interval = pace * decimation.down // decimation.up - 1
    design, steps, times = Decimator(decimation, interval), [], []

    async def bench(ctx):
        for clock in range(pace * len(words) + 3 * interval):
            index, phase = divmod(clock, pace)
            if phase < 2 and index < len(words):
                ctx.set(design.words.valid, phase == 0)
                ctx.set(design.words.payload, -1 if phase else int(words[index]))
            *_, valid, step = await ctx.tick().sample(design.steps.valid, design.steps.payload)
            if valid:
                steps.append(step), times.append(clock)

    simulate(design, bench)
    assert steps == decimation.apply(words).tolist()
    assert np.diff(times).min() >= interval
    assert max(steps) > 0.99 * 2 ** (decimation.bits - 1) - 1


def test_readings_saturate_as_input_rules_do():
    for source in Shape(5, True), Shape(4, False), Shape(2, True):
        m, reading = Module(), Signal(source)
        rules = [Input("x", bits=bits, signed=signed) for bits in (2, 4, 5, 6) for signed in (False, True)]
        results = [Signal(Shape(rule.bits, rule.signed)) for rule in rules]
        m.d.comb += [result.eq(saturate(reading, result.shape())) for result in results]

        async def bench(ctx, reading=reading, rules=rules, results=results):
            for value in range(-32, 32):
                ctx.set(reading, value)
                given = np.array([ctx.get(reading)])
                assert [ctx.get(result) for result in results] == [rule.convert(given).integers[0] for rule in rules]

        simulate(m, bench, clocked=False)


@pytest.mark.parametrize(
    ("schema", "gain", "cause"),
    [
        (sound_schema(50), None, "cannot give the model's 50 steps a second"),
        (sound_schema(96_000), None, "96,000 steps a second"),
        (sound_schema(8000, channels=3), None, "3 channels"),
        (sound_schema(8000, signed=False), None, "signed readings"),
        (sound_schema(8000), 10, "--gain is 10"),
        (sound_schema(8000), 0, "--gain is 0"),
    ],
)
def test_what_a_microphone_cannot_give_is_refused(schema, gain, cause):
    with pytest.raises(InputError, match=cause):
        Microphone.of(schema, 12e6, gain)
