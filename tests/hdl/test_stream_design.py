"""Which stream core some options give, what they refuse, and the files that ship."""

import shlex
from dataclasses import replace

import numpy as np
import pytest

from ramnet import InputError, LimitError, Node
from ramnet.stages import Activation, FilterBank, FrontEnd, Pool, Statistic
from ramnet.stages.back_end import Unsupported
from ramnet_hdl import Manifest, Options, ParallelCore, StreamCore, build_core, estimate, generate, synthesize, tools
from ramnet_hdl.folded import Device, FoldedCore
from ramnet_hdl.stream import StreamDesign
from tests.hdl.benches import as_numbers, icarus, lut_network
from tests.hdl.folded_bench import FoldedBench
from tests.hdl.stream_bench import expected, least_interval, network_of
from tests.networks import random_integers, random_signal, random_signal_network
from tests.pages import blocks


def bands(window=256, hop=256, rate=None, n_filters=3):
    """The energy in a few bands, as a learner would make it."""
    taps = np.random.default_rng(0).integers(-7, 8, (n_filters, 16, 1))
    bank = FilterBank(taps, stride=8, shift=4, activation=Activation.ABSOLUTE)
    pools = [Pool(1, channel, Statistic.SUM, 0, bank.output_length(window), shift=6) for channel in range(n_filters)]
    return network_of(FrontEnd(window, [bank], pools), bits=16, hop=hop, rate=rate)


def design_of(network, **fields):
    return StreamDesign(network, Options(**fields))


def test_a_model_with_a_front_end_gets_a_stream_core_whose_voting_follows_the_options():
    network = bands()
    for fields, voting in (
        ({}, "parallel"),
        ({"lanes": 2}, "folded"),
        ({"arch": "folded", "interface": "plain"}, "folded"),
    ):
        options = Options().for_network(network, **fields)
        assert (options.arch, options.voting, options.for_network(network)) == ("stream", voting, options)


def test_without_the_encoder_it_is_a_flat_core_on_the_bits():
    network, options = bands(), Options(encoder=False)
    windows, flat = random_integers(network, 9), options.core_network(network)
    assert StreamDesign(network, Options()).options.arch == "stream" != options.for_network(network).arch
    assert estimate(network, options) == estimate(flat)
    bits = options.core_integers(network, windows)
    assert flat.reference_scores(bits).tolist() == network.reference_scores(windows).tolist()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"trainable": True}, "cannot learn on the chip"),
        ({"interval": 0}, "whole number, 1 or more"),
        ({"interval": 10**10}, "the limit is"),
        ({"voting": "serial"}, "parallel or folded"),
        ({"voting": "parallel", "lanes": 2}, "--lanes needs a folded voting part"),
        ({"voting": "parallel", "arch": "folded"}, "--arch folded needs a folded voting part"),
        ({"interface": "plain", "bus_width": 8}, "Drop --bus-width"),
        ({"interface": "plain", "reloadable": True}, "Use --interface axis"),
        ({"encoder": False, "interval": 4}, "leaves out the front end too"),
    ],
)
def test_options_that_do_not_go_together(fields, message):
    with pytest.raises(InputError, match=message):
        estimate(bands(), **fields)


def test_each_core_refuses_the_other_kind_of_model():
    for fields in {"arch": "stream"}, {"interval": 5}, {"voting": "folded"}:
        with pytest.raises(InputError, match="has no front end"):
            build_core(lut_network(3, 2), Options(**fields))
    for core in ParallelCore, FoldedCore:
        with pytest.raises(Unsupported, match="front end stage"):
            core(bands())


@pytest.mark.parametrize(
    ("hop", "fields", "cause"),
    [
        (8, {"voting": "folded"}, "the folded voting part takes"),
        (8, {"scores": True, "bus_width": 8, "interval": 1}, "a step takes 2 beats"),
        (4, {"scores": True, "bus_width": 8, "interval": 2}, "a result takes 12 beats"),
        (1, {}, "more than 32 front-end units"),
    ],
)
def test_an_interval_that_cannot_be_met_is_refused_with_the_least_that_can(hop, fields, cause):
    network = bands(hop=hop)
    with pytest.raises(LimitError, match=cause) as refusal:
        design_of(network, **{"interval": 1} | fields)
    least = least_interval(refusal.value)
    assert design_of(network, **fields | {"interval": least}).interval == least
    with pytest.raises(LimitError):
        design_of(network, **fields | {"interval": least - 1})


def test_a_longer_interval_gives_a_smaller_core():
    network = bands(hop=128, n_filters=24)
    designs = [design_of(network, interval=interval) for interval in (1, 2, 1000)]
    arrangements = [(each.unit.kind, each.n_units, each.ring_steps > 0) for each in designs]
    assert arrangements == [("parallel", 2, False), ("parallel", 1, True), ("serial", 1, True)]
    assert [each.resources.multipliers for each in designs] == [96, 48, 1]


def test_by_default_it_keeps_up_with_the_sensor_at_12_mhz():
    unknown, fast = design_of(bands(n_filters=24)), design_of(bands(n_filters=24, rate=1e6))
    assert fast.interval <= 10 < unknown.interval
    assert unknown.resources.multipliers == 1


def test_a_long_ring_goes_into_a_large_ram_only_where_there_is_one():
    network = bands(window=7000, hop=1000)
    with_it, without = (estimate(network, family="ice40", ultraplus=each) for each in (True, False))
    assert with_it.large_rams == 1 and with_it.block_rams < 8
    assert without.large_rams == without.multipliers == 0 and without.block_rams >= 28


@pytest.mark.parametrize("fields", [{"interval": 1, "family": "ecp5"}, {"family": "ice40", "voting": "folded"}])
def test_estimates_are_near_what_yosys_counts(fields):
    network = bands(window=1024, hop=1024 if "interval" in fields else 256, n_filters=2)
    guess, found = estimate(network, **fields), synthesize(network, **fields).resources
    assert guess.luts == pytest.approx(found.luts, rel=0.25)
    assert replace(guess, luts=0, flip_flops=0) == replace(found, luts=0, flip_flops=0)
    assert found.large_rams == ("voting" in fields)


@pytest.mark.parametrize(
    ("network", "fields"),
    [
        (random_signal_network(1, window=13, hop=7, n_banks=3), {"interval": 1}),
        (bands(window=600, hop=300, n_filters=1), {"family": "ice40", "voting": "folded"}),
    ],
)
def test_the_verilog_is_clean_and_exact_and_gives_no_x(tmp_path, network, fields):
    manifest = generate(network, tmp_path, name="clean", interface="plain", scores=True, **fields)
    assert manifest == Manifest.find(tmp_path)
    assert tools.run("verilator", ["--lint-only", "-Wall", "--quiet-stats", "clean.v"], cwd=tmp_path).output == ""
    assert ('"huge"' in (tmp_path / "clean.v").read_text()) == ("voting" in fields)
    steps = random_signal(network.schema, manifest.windowing.window + manifest.windowing.hop)
    n_in, n_out = manifest.port("in_data").width, manifest.port("out_data").width
    numbers = as_numbers(np.frombuffer(manifest.pack(steps), np.uint8).reshape(len(steps), -1))
    (tmp_path / "steps.hex").write_text("".join(f"{number:x}\n" for number in numbers))
    bench = f"""
        module bench;
          reg clk, go = 0; reg [{n_in - 1}:0] steps [0:{len(steps) - 1}], step = 0; integer t;
          wire [{n_out - 1}:0] result; wire done;
          clean core(.clk(clk), .rst(1'b0), .in_data(step), .in_valid(go), .out_data(result), .out_valid(done));
          initial begin
            $readmemh("steps.hex", steps);
            #1 for (t = 0; t <= {len(steps) * manifest.interval + manifest.latency}; t = t + 1) begin
              go = t % {manifest.interval} == 0 && t < {len(steps) * manifest.interval};
              if (go) step = steps[t / {manifest.interval}];
              clk = 0; #1 if (done || ^{{result, done}} === 1'bx) $display("%h", result);
              clk = 1; #1;
            end
          end
        endmodule"""
    results = manifest.unpack(b"".join(bytes.fromhex(line)[::-1] for line in icarus(tmp_path, bench, "clean.v")))
    assert results.scores.tolist() == [result.scores for result in expected(network, steps)]
    assert not results.errors.any()


def test_the_page_runs_and_a_load_needs_the_same_front_end(ramnet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network = bands(window=16, hop=16, n_filters=1)
    retrained = network.replace(nodes=[Node(node.wires, 1 - node.table.entries, vote=0) for node in network.nodes])
    network.save("motor.ramnet")
    retrained.save("retrained.ramnet")
    bench, recording = (
        FoldedBench(network, pause=0, reloadable=True, interval=4, core=StreamCore),
        random_signal(network.schema, 48),
    )
    for language, text in blocks("stream.md"):
        if language == "sh":
            for line in text.splitlines():
                ramnet(*shlex.split(line)[1:])
        else:
            exec(text, {"bus": bench, "recording": recording})
    bench.send(recording, last=False)
    windows = recording.reshape(3, 16, 1)
    assert (
        bench.receive(3) == retrained.reference_scores(windows).tolist() != network.reference_scores(windows).tolist()
    )

    device = Device(bench, network)
    assert device.status().model_hash == retrained.hash
    [bank], pools = network.front_end.banks, network.front_end.pools
    other_taps = network.after_front_end().behind(FrontEnd(16, [replace(bank, taps=-bank.taps)], pools), network.schema)
    for other in other_taps, bands(window=16, hop=8, n_filters=1):
        with pytest.raises(InputError, match="front ends, windows, hops"):
            device.load(other)
        with pytest.raises(InputError, match="front ends, windows, hops"):
            Device(bench, other)
    with pytest.raises(InputError, match="Give `Device` the model"):
        Device(bench, network.schema)


def test_the_folded_options_need_no_arch_on_the_command_line(ramnet, tmp_path):
    bands(window=16, hop=16).save(model := tmp_path / "motor.ramnet")
    lut_network(3, 2).save(flat := tmp_path / "flat.ramnet")
    assert "block RAMs" in ramnet("info", model, "--lanes", 2, "--interface", "plain").out
    assert "Add --arch folded" in ramnet("info", flat, "--lanes", 2, status=2).err
