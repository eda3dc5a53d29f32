"""The serial front-end unit alone, in Amaranth's simulator, against the reference."""

import random

import numpy as np
import pytest
from amaranth import ResetInserter, Signal
from amaranth.sim import Simulator

from ramnet.network import Encoder, Input, Network, Node, Schema
from ramnet.network.packing import pack_samples, unpack_samples
from ramnet.stages import Activation, FilterBank, FrontEnd, Pool, Statistic
from ramnet.windows import Windowing
from ramnet_hdl import Options
from ramnet_hdl.stream.serial import SerialDesign, serial_designs
from ramnet_hdl.synthesis import count, map_verilog, mapped_cells, recipe
from ramnet_hdl.verilog import to_verilog
from tests.hdl.benches import icarus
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
    """Half have every table in block RAM, where such small ones would never go by themselves."""
    lanes, luts_per_block = [1, 2, 1, 4, 3][seed % 5], [0, 128][seed // 2 % 2]
    return SerialDesign(random_signal_network(seed), Options(family="ice40"), lanes, luts_per_block)


def network_with(front_end, inputs):
    schema = Schema(inputs, range(2), named=False, windowing=Windowing(front_end.window, front_end.window))
    values = Schema.of_ranges(front_end.output_ranges(schema.ranges), schema.classes)
    return Network(values, Encoder([0], [0], [0]), [Node([0], [0, 1], vote=1)]).behind(front_end, schema)


def every_pool(source, length, **narrowing):
    return [Pool(source, 0, statistic, 0, length, **narrowing) for statistic in Statistic]


def taps(*shape, largest=7):
    return np.random.default_rng(shape).integers(-largest, largest + 1, shape)


def speech_like():
    """Strided bands, then logarithms of their sums, then dense filters with offsets."""
    bands = FilterBank(taps(9, 16, 1), stride=6, shift=6, activation=Activation.ABSOLUTE)
    levels = FilterBank(np.eye(9, dtype=int)[:4, None].repeat(2, axis=1), source=1, activation=Activation.LOG)
    dense = FilterBank(taps(5, 3, 4), taps(5, largest=999), source=2)
    pools = [Pool(3, index % 5, index % 3, index % 2, 3, shift=index % 4, bits=8) for index in range(20)]
    return network_with(FrontEnd(46, [bands, levels, dense], pools), [Input("x", bits=16, signed=True)])


CORNERS = {
    "one-bit channels": (FrontEnd(4, [FilterBank(taps(3, 2, 3))], every_pool(1, 3) + every_pool(0, 4)), [1, 1, 1]),
    "an adder alone": (FrontEnd(4, [FilterBank(taps(3, 3, 2, largest=1), bits=20)], every_pool(1, 2)), [-16, 16]),
    "taps of 0 and 1": (FrontEnd(3, [FilterBank([[[1], [0], [1]]])], every_pool(1, 1)), [8]),
    "taps of 0 and -1": (FrontEnd(3, [FilterBank([[[-1], [0]], [[0], [0]]])], every_pool(1, 2)), [-8]),
    "only zeros": (FrontEnd(2, [FilterBank([[[0]]], activation=Activation.LOG)], every_pool(1, 2)), [4]),
    "the widest sums": (
        FrontEnd(
            3,
            [
                FilterBank(
                    np.full((2, 2, 2), -127), [1 - 2**62, 2**62 - 1], shift=31, bits=32, activation=Activation.LOG
                )
            ],
            [Pool(1, 1, Statistic.SUM, 0, 2), *every_pool(1, 2), *every_pool(0, 3, bits=32, threshold=2**31)],
        ),
        [32, -32],
    ),
    "the longest shift": (
        FrontEnd(2, [FilterBank([[[3]]], shift=62)], every_pool(1, 2) + every_pool(0, 2, shift=62)),
        [-8],
    ),
    "thresholds out of range": (
        FrontEnd(
            3, [], [Pool(0, 0, Statistic.COUNT, 0, 3, threshold=each) for each in (-(2**32), -9, -8, 6, 7, 2**32)]
        ),
        [-4],
    ),
    "pools that fill their addresses": (
        FrontEnd(
            3, [FilterBank(taps(4, 2, 1))], [Pool(n % 2, n % 2 * n // 4, n % 5, 0, 2, shift=n % 3) for n in range(16)]
        ),
        [-12],
    ),
    "a stride longer than the window": (
        FrontEnd(
            5,
            [FilterBank(taps(2, 2, 1), stride=999), FilterBank(taps(3, 1, 2), source=1, dilation=7)],
            every_pool(2, 1),
        ),
        [-8],
    ),
}
"""Front ends, with the bits of each channel: negative for a signed one."""


@pytest.mark.parametrize("seed", range(16))
def test_values_equal_the_reference_and_the_clocks_are_exact(seed):
    design = random_design(seed)
    window = design.front_end.window
    taken_at, sent_at = play(design, seed, 2)
    assert np.diff(taken_at).tolist() == (2 * design.gaps.tolist())[:-1]
    assert sent_at[0] - taken_at[window - 1] == design.latency


@pytest.mark.parametrize("seed", range(100, 112))
def test_stalls_aborts_and_resets_change_no_value(seed):
    play(random_design(seed), seed, 2, idling=[0, 0.8][seed % 2], stalling=[0.7, 0.3, 0][seed % 3], upsets=4)


@pytest.mark.parametrize("name", CORNERS)
def test_corners_that_random_front_ends_miss(name):
    front_end, widths = CORNERS[name]
    inputs = [Input(f"x{index}", bits=abs(bits), signed=bits < 0) for index, bits in enumerate(widths)]
    play(SerialDesign(network_with(front_end, inputs), Options(), lanes=2), 1, 5)


def test_more_lanes_are_faster_and_as_exact():
    designs = serial_designs(speech_like(), Options(family="ecp5"))
    assert [design.lanes for design in designs] == [1, 2, 3, 4, 6, 8, 9]
    assert [design.resources.multipliers for design in designs] == [1, 2, 3, 4, 6, 8, 9]
    assert designs[-1].gaps.sum() < designs[0].gaps.sum() / 2
    for design in designs[-2:]:
        assert np.diff(play(design, 0, 1)[0]).tolist() == design.gaps[:-1].tolist()


def test_a_long_filter_takes_a_clock_for_each_tap_and_an_ice40_can_spare_block_rams():
    bank = FilterBank(taps(120, 64, 1), taps(120, largest=30_000), stride=8, shift=8)
    front_end = FrontEnd(256, [bank], [Pool(1, channel, Statistic.SUM, 0, 25) for channel in range(120)])
    designs = serial_designs(network_with(front_end, [Input("x", bits=16, signed=True)]), Options(family="ice40"))
    usual, sparing = (design for design in designs if design.lanes == 1)
    assert front_end.operations < usual.gaps.sum() < 1.01 * front_end.operations
    assert sparing.resources.block_rams < usual.resources.block_rams
    assert sparing.resources.luts > usual.resources.luts


def verilog_of(design):
    unit = design.build()
    streams = {"steps": unit.steps, "values": unit.values}
    ports = {
        f"{name}_{part}": getattr(each, part)
        for name, each in streams.items()
        for part in ("payload", "valid", "ready")
    }
    for name, port in ports.items():
        port.name = name
    return to_verilog(unit, "unit", [*ports.values(), unit.abort])


def assert_exact_in_icarus(folder, design, verilog):
    """Two windows, after a reset of one clock. No output may be X in any clock."""
    windows = random_signal(design.schema, 2 * design.front_end.window, 3)
    packed = pack_samples(design.schema, windows)
    bits = 8 * packed.shape[1]
    (folder / "steps.hex").write_text("".join(f"{step[::-1].tobytes().hex()}\n" for step in packed))
    (folder / "unit.v").write_text(verilog)
    bench = f"""module bench;
        reg clk = 0, rst = 1; reg [{bits - 1}:0] steps [0:{len(packed) - 1}]; integer n = 0;
        wire ready, valid; wire offered = !rst && n < {len(packed)}; wire [7:0] payload;
        unit unit(.clk(clk), .rst(rst), .abort(1'b0), .steps_payload(steps[n]), .steps_valid(offered),
            .steps_ready(ready), .values_payload(payload), .values_valid(valid), .values_ready(1'b1));
        always @(posedge clk) begin rst <= 0; if (offered && ready) n <= n + 1; end
        initial begin
            $readmemh("steps.hex", steps);
            repeat ({2 * design.gaps.sum() + 9}) begin
                #1 clk = 1; #1 clk = 0; $display("%b %b %b", ready, valid, payload);
            end
        end
        endmodule"""
    lines = icarus(folder, bench, "unit.v")
    assert set("".join(lines)) == set("01 ")
    beats = np.array([int(line[4:], 2) for line in lines if line[2] == "1"], dtype=np.uint8)
    expected = design.front_end.apply(windows.reshape(2, design.front_end.window, -1))
    assert unpack_samples(design.value_schema, beats.reshape(2, -1)).tolist() == expected.tolist()


@pytest.mark.parametrize(("lanes", "luts_per_block"), [(1, 0), (4, 128)])
def test_the_verilog_is_exact_and_gives_no_x(tmp_path, lanes, luts_per_block):
    design = SerialDesign(speech_like(), Options(family="ice40"), lanes, luts_per_block)
    assert_exact_in_icarus(tmp_path, design, verilog_of(design))


def test_luts_are_within_15_percent_and_the_blocks_exact():
    options = Options(arch="stream", family="ice40")
    design = SerialDesign(speech_like(), options, lanes=2)
    used = count(mapped_cells(map_verilog(verilog_of(design), "unit", "ice40", recipe(options))))
    assert (design.resources.block_rams, design.resources.multipliers) == (used.block_rams, used.multipliers)
    assert design.resources.luts == pytest.approx(used.luts, rel=0.15)
