"""`verify`, the scoreboard and the driver on stream cores: sound ones pass, and edited ones fail."""

import re
from dataclasses import replace

import numpy as np
import pytest

from ramnet import Encoder, InputError, Network, Node, Schema, Windowing
from ramnet.stages import Alarm, FilterBank, FrontEnd, Pool, Statistic
from ramnet_hdl import Options, generate
from ramnet_hdl.stream.parallel import ParallelDesign
from ramnet_sim import Mismatch, Scoreboard, VerificationFailed, verify
from ramnet_sim.cosim import plan, signal_plan
from ramnet_sim.cosim.benches import Cocotb, design_of
from ramnet_sim.cosim.judge import judge
from ramnet_sim.cosim.protocol import STALL
from ramnet_sim.shipped import Shipped
from ramnet_sim.signoff.faults import write_impostor
from ramnet_sim.simulators import Design, run_cocotb
from ramnet_sim.vectors import directed
from tests.networks import random_signal, with_output
from tests.sim.stream_benches import recordings_plan

BANK = FilterBank([[[7], [-6], [5], [-7], [6], [-5]], [[1], [1], [1], [1], [1], [1]]], shift=4, bits=8)
POOLS = [Pool(1, 0, Statistic.SUM, 0, 3), Pool(1, 1, Statistic.MAXIMUM, 0, 3)]
FAST = Options(interval=1)


def model(bank=BANK, hop=8):
    """The first value is never above its threshold, so no score shows a fault in the first filter."""
    schema = replace(Schema.uniform(1, "ab", bits=8, signed=True), windowing=Windowing(8, hop))
    front_end = FrontEnd(8, [bank], POOLS)
    values = Schema.of_ranges(front_end.output_ranges(schema.ranges), "ab")
    nodes = [Node([0, 1], [0, 1, 2, 3], vote=1), Node([2], [1, 0], vote=0)]
    return Network(values, Encoder.thermometer([[500], [-3, 9]]), nodes).behind(front_end, schema)


MODEL = model()
SIGNAL = random_signal(MODEL.schema, 40)


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(plan, "LONG_STRESS_CLOCKS", 2000)
    monkeypatch.setattr(plan, "SHORT_STRESS_CLOCKS", 300)


def fault_of(core, folder, stimulus=None):
    """What the benches say of this core, by default after its first directed signals."""
    stimulus = stimulus or recordings_plan(core, directed(core.network, limit=16).integers)
    return judge(stimulus, Cocotb(core, design_of(core), folder, "icarus").play(stimulus)).fault.text


def passed_off(core, network=MODEL):
    return replace(core, network=network)


def test_both_benches_pass_a_reloadable_core_on_whole_recordings(ramnet, tmp_path):
    network = model(hop=5)
    network.save(tmp_path / "model.ramnet")
    np.save(tmp_path / "data.npy", SIGNAL.reshape(2, 20, 1))
    generate(network, tmp_path / "rtl", reloadable=True, bus_width=8)
    arguments = tmp_path / "model.ramnet", tmp_path / "data.npy", "--rtl", tmp_path / "rtl", "--arch", "folded"
    printed = ramnet("verify", *arguments, "--max-directed", 30).out
    assert re.search(r"data vectors +6\n", printed) and re.search(r"mismatches +0\n", printed)
    assert re.search(r"saturations +2 of 2\n", printed) and re.search(r"bits both ways +2 of 3\n", printed)


def test_a_reloadable_detector_passes_behind_a_front_end():
    network = with_output(MODEL, Alarm)
    options = Options().for_network(network, reloadable=True, interval=20)
    report = verify(network, SIGNAL, options=options, simulator="icarus", max_directed=2)
    assert report.passed and report.data_vectors == 5 and "alarm threshold sides" in report.coverage


def test_a_changed_tap_fails_though_no_score_shows_it(tmp_path):
    taps = BANK.taps.copy()
    taps[0, 2] += 1
    write_impostor(MODEL, faulty := model(replace(BANK, taps=taps)), tmp_path, FAST)
    recordings = np.zeros((2, 16, 1), dtype=int)
    recordings[1, 10] = 16
    assert faulty.scores(recordings).tolist() == MODEL.scores(recordings).tolist()
    with pytest.raises(VerificationFailed) as failure:
        verify(MODEL, recordings, rtl=tmp_path, simulator="icarus", output=tmp_path)
    first, *_, count, value, _, _ = str(failure.value).splitlines()
    assert first == "the window at step 8 of recording 1 differs" and count == "1 of the front end's 2 values differ"
    assert value == "value 0 (sum of map 1, channel 0): model 6, core 7"
    assert np.load(tmp_path / "mismatch.npy").tolist() == recordings[1:, 8:].tolist()


def test_a_wrong_saturation_fails(tmp_path):
    core = Shipped.of(MODEL, options=FAST)
    verilog, count = re.subn(r"(\? \d+'h\w*)81 :", r"\g<1>80 :", core.verilog)  # -128 in place of -127.
    assert count and "value 0" in fault_of(replace(core, verilog=verilog), tmp_path)


def test_an_accumulator_that_is_a_bit_too_narrow_fails(tmp_path, monkeypatch):
    true_ranges = FilterBank.sum_ranges
    with monkeypatch.context() as patch:
        patch.setattr(FilterBank, "sum_ranges", lambda *given: [(-4096, 4095), true_ranges(*given)[1]])
        core = Shipped.of(model(), options=FAST)
    noise = np.random.default_rng(0).integers(-128, 128, (200, 8, 1))
    assert abs(replace(BANK, shift=0, bits=32).apply(noise)).max() < 4096  # Noise alone would not show it.
    assert "value 0" in fault_of(passed_off(core), tmp_path)


def test_a_hop_that_is_one_off_fails(tmp_path):
    core = passed_off(Shipped.of(model(hop=9), options=FAST))
    assert "the window at step 8 of recording 0" in fault_of(core, tmp_path, recordings_plan(core, [SIGNAL]))


@pytest.mark.parametrize("pin", ["abort", "rst"])
def test_a_window_that_survives_tlast_or_a_reset_fails(pin, tmp_path):
    core = Shipped.of(MODEL, options=FAST)
    verilog, count = re.subn(rf"(?s)( unit0 \([^;]*?\.{pin}\()[^)]*", r"\g<1>1'b0", core.verilog)
    stress = signal_plan.stress(core, SIGNAL, seed=0, clocks=300)
    assert count == 1 and "stress recording" in fault_of(replace(core, verilog=verilog), tmp_path, stress)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:  # The slowest unit, whichever the estimates favour.
        patch.setattr(ParallelDesign, "is_within_limits", property(lambda unit: unit.pace == 7))
        core = Shipped.of(MODEL, options=Options(interval=12))
    stress = recordings_plan(core, [SIGNAL])
    return stress, Cocotb(core, design_of(core), tmp_path_factory.mktemp("played"), "icarus").play(stress)


@pytest.mark.parametrize("figure", ["latency", "interval"])
def test_a_manifest_that_promises_too_much_fails(played, figure):
    stress, record = played
    assert judge(stress, record).fault is None
    manifest = replace(stress.core.manifest, **{figure: getattr(stress.core.manifest, figure) // 2})
    assert (
        f"manifest's {figure}"
        in judge(replace(stress, core=replace(stress.core, manifest=manifest)), record).fault.text
    )


def test_values_that_never_show_are_no_pass(played):
    stress, record = played
    assert "values_valid" in judge(stress, record._replace(pooled=record.pooled[:0])).fault.text


def test_the_stress_has_tlasts_and_resets_at_every_step(played):
    stress = signal_plan.stress(played[0].core, SIGNAL, seed=0, clocks=100_000)
    whole = [episode for episode in stress.episodes if not episode.cut]
    lengths = {length for episode in whole for length in np.diff(np.flatnonzero(episode.lasts), prepend=-1)}
    assert lengths >= set(range(1, 25)) and any(each.hold for each in whole)
    assert any((each.pauses & STALL).any() for each in whole)
    assert {each.cut // stress.core.manifest.interval for each in stress.episodes if each.cut} >= set(range(16))


def test_early_steps_on_a_plain_core_flag_just_their_windows(tmp_path):
    core = Shipped.of(model(hop=3), options=Options(interface="plain", interval=4))
    stress = signal_plan.stress(core, SIGNAL, seed=0, clocks=1000)
    flagged = np.concatenate([each.flagged for each in stress.expected])
    assert 0 < flagged.mean() < 1
    record = Cocotb(core, design_of(core), tmp_path, "icarus").play(stress)
    assert judge(stress, record).fault is None
    lenient = replace(core, manifest=replace(core.manifest, interval=core.manifest.interval - 1))
    assert "error flag" in judge(replace(stress, core=lenient), record).fault.text


def test_without_its_encoder_a_signals_core_takes_each_windows_bits():
    report = verify(MODEL, SIGNAL, options=Options(encoder=False), simulator="icarus", max_directed=0)
    assert report.passed and report.data_vectors == 5


def test_signals_that_cannot_be_verified_are_refused():
    with pytest.raises(InputError, match="shorter than the window of 8"):
        verify(MODEL, integers=SIGNAL[:7], options=FAST, simulator="icarus")


def test_the_scoreboard_follows_a_monitor_step_by_step():
    board = Scoreboard(network := model(hop=3))
    scores = network.scores(SIGNAL[:12]).tolist()
    for _ in "twice":
        for index, step in enumerate(SIGNAL[:12]):
            board.expect_packed(int(step[0]), last=index == 11)
        board.check(scores=scores[0])
        board.check(scores=scores[1])
        board.check(error=True)
        board.expect_packed(0)
        board.reset()
    board.finish()
    board.expect(SIGNAL[:11])
    board.check(scores=scores[0])
    with pytest.raises(Mismatch, match=r"(?s)the window at step 3 of recording 10 differs.*pooled:"):
        board.check(scores=[7, 7])


BENCH = """
import cocotb
from ramnet import Network
from ramnet_sim import CoreDriver, Scoreboard
from tests.networks import random_signal

@cocotb.test()
async def recordings(dut):
    network = Network.load("model.ramnet")
    board, driver = Scoreboard(network, "ramnet_core.json"), CoreDriver(dut, "ramnet_core.json", idle=0.3, stall=0.3)
    await driver.start()
    for seed, n_steps in enumerate([12, 8, 9]):
        for result in await driver.run(board.expect(random_signal(network.schema, n_steps, seed))):
            board.check_packed(result)
    board.finish()
    assert board.checked == CHECKED
    await driver.reset()
    signal = random_signal(network.schema, 14)
    assert (await driver.classify(signal)).scores.tolist() == network.scores(signal).tolist()
"""


@pytest.mark.parametrize(("interface", "checked"), [("axis", 6), ("plain", 8)])
def test_the_driver_carries_recordings_through_a_core(interface, checked, tmp_path, monkeypatch):
    (tmp_path / "signal_bench.py").write_text(BENCH.replace("CHECKED", str(checked)))
    monkeypatch.syspath_prepend(tmp_path)
    (network := model(hop=3)).save(tmp_path / "model.ramnet")
    generate(network, tmp_path, interface=interface, interval=4, scores=True)
    design = Design("ramnet_core", {"core.v": (tmp_path / "ramnet_core.v").read_text()})
    run_cocotb(design, "signal_bench", folder=tmp_path, simulator="icarus")
