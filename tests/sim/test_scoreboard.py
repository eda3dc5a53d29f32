"""The public scoreboard on its own, and with the driver in a user's cocotb bench."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from cocotb.types import Logic, LogicArray
from cocotbext.axi import AxiStreamFrame

from ramnet import CheckFailed, InputError, pack_results
from ramnet.stages import Alarm, ClearLead, Value
from ramnet_hdl import Options, generate
from ramnet_sim import Mismatch, Scoreboard
from ramnet_sim.signoff import faults
from ramnet_sim.signoff.cores import small_network, tiny_network
from ramnet_sim.simulators import Design, run_cocotb
from tests.networks import random_integers, tanimoto_network, with_output
from tests.sim.test_verify_signals import MODEL as PUMP

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = small_network()
X = random_integers(SMALL, 3)
SCORES = SMALL.reference_scores(X)
DECISIONS = SCORES.argmax(axis=1)


@pytest.fixture
def board():
    return Scoreboard(SMALL)


def test_right_results_pass_in_every_form(board):
    first, second, _ = board.expect(X)
    board.expect_packed(first + b"\xff")
    board.expect_packed(int.from_bytes(second, "little") | 0xE0 << 32)
    board.expect_error()
    board.check(DECISIONS[0])
    board.check(scores=SCORES[1])
    board.check(DECISIONS[2], SCORES[2])
    board.check_packed(pack_results(SCORES, with_scores=True)[0].tobytes())
    board.check_packed(pack_results(SCORES, with_scores=False)[1].tobytes())
    assert board.pending == 1
    board.check_packed(bytes([0, 0, 1, 0]))
    board.finish()
    assert board.checked == 6


def test_a_mismatch_shows_both_answers_and_the_trace(board):
    board.expect(X)
    with pytest.raises(Mismatch) as mismatch:
        board.check(DECISIONS[0], SCORES[0] + [0, 0, 1])
    said, trace = str(mismatch.value), SMALL.trace(X[:1])
    assert (
        "sample 0 differs" in said and str(SCORES[0].tolist()) in said and str((SCORES[0] + [0, 0, 1]).tolist()) in said
    )
    assert f"addresses: {' '.join(map(str, trace.addresses[0]))}\n" in said
    assert f"class 2:   {SCORES[0, 2]} from bias -1" in said


@pytest.mark.parametrize(
    ("judge", "said"),
    [
        (lambda board: board.check((DECISIONS[0] + 1) % 3), "differs"),
        (lambda board: board.check(scores=SCORES[0, :2]), "differs"),
        (lambda board: board.check(DECISIONS[0], error=True), "error flag"),
        (lambda board: board.check_packed(bytes([DECISIONS[0], 0, 2, 0])), "padding"),
        (lambda board: board.check_packed(b"\0"), "at least 4 bytes"),
        (lambda board: board.finish(), "3 of the results never came"),
        (lambda board: (board.reset(), board.check(0)), "no sample is waiting"),
        (lambda board: (board.reset(), board.finish()), "no result was checked"),
    ],
)
def test_whatever_is_wrong_is_a_failed_assertion(board, judge, said):
    board.expect(X)
    with pytest.raises(AssertionError, match=said):
        judge(board)


def test_a_check_of_nothing_is_refused(board):
    board.expect(X)
    with pytest.raises(InputError, match="nothing to check"):
        board.check()
    with pytest.raises(InputError, match="expect_error"):
        board.expect_packed(b"\0")


@pytest.mark.parametrize("encoder", [True, False])
def test_with_a_manifest_the_bytes_are_the_buss(tmp_path, encoder):
    """A beat of 16 bytes is as long as a result with scores, which this core does not have."""
    manifest = generate(SMALL, tmp_path, bus_width=128, encoder=encoder)
    board = Scoreboard(SMALL, tmp_path / "ramnet_core.json")
    port = X if encoder else SMALL.trace(X).bits[:, SMALL.used_bits]
    assert b"".join(board.expect(X)) == manifest.pack(port) and manifest.sample_stride == 16
    for wrong, said in (bytes(4), "16 bytes on this bus"), (bytes(15) + b"\1", "padding"):
        with pytest.raises(Mismatch, match=said):
            board.check_packed(wrong)
    for decision in DECISIONS.tolist():
        board.check_packed(decision.to_bytes(16, "little"))
    board.finish()
    with pytest.raises(InputError, match="not those of ramnet_core"):
        Scoreboard(tiny_network(), manifest)


@pytest.mark.parametrize(("output", "said"), [(Value, "value_y2:"), (Alarm, "threshold:"), (ClearLead, "margin:")])
def test_every_task_is_judged_by_every_score(tmp_path, output, said):
    manifest = generate(network := with_output(SMALL, output), tmp_path)
    board, scores = Scoreboard(network, manifest), network.reference_scores(X)
    board.expect(X)
    board.check_packed(network.pack_results(scores, with_scores=False)[0].tobytes())
    scores[1, -1] += 1
    with pytest.raises(Mismatch, match=f"\n{said} "):
        board.check(scores=scores[1])
    with pytest.raises(InputError, match="not those of"):
        Scoreboard(SMALL, manifest)


def test_a_regressions_decision_alone_is_no_check():
    board = Scoreboard(with_output(SMALL, Value))
    board.expect(X)
    with pytest.raises(InputError, match="Give the scores"):
        board.check(0)


def test_the_decision_is_the_output_stages():
    network = tanimoto_network(6, n_classes=3, n_bits=9)
    board, integers = Scoreboard(network), random_integers(network, 20)
    board.expect_integers(integers)
    scores = network.reference_scores(integers)
    assert (network.output.apply(scores) != scores.argmax(axis=1)).any()
    for result in network.pack_results(scores[:-1], with_scores=True):
        board.check_packed(result.tobytes())
    with pytest.raises(Mismatch, match=f"sample_ones: {scores[-1, -1]} from bias 0"):
        board.check(scores=scores[-1] + 1)


def test_cocotbs_values_and_integers(board):
    network = SMALL.replace(bias=[-40, -50, -60])
    board, scores = Scoreboard(network), network.reference_scores(X)
    samples, results = Scoreboard(network).expect(X), network.pack_results(scores, with_scores=True)
    decisions = scores.argmax(axis=1).tolist()
    assert scores.max() < 0
    board.expect_packed(LogicArray.from_bytes(samples[0], byteorder="little"), last=Logic("1"))
    board.expect_packed(AxiStreamFrame(samples[1]))
    board.expect_packed(int.from_bytes(samples[2], "little"))
    board.check_packed(int.from_bytes(results[0], "little"))
    board.check_packed(LogicArray.from_bytes(results[1].tobytes(), byteorder="little"))
    board.check_packed(AxiStreamFrame(results[2].tobytes()))
    board.expect([*X, *X])
    words = [[LogicArray.from_signed(score, 9) for score in row] for row in scores.tolist()]
    board.check(LogicArray(decisions[0], 2), words[0], error=Logic("0"))
    board.check(scores=LogicArray("".join(map(str, reversed(words[1])))))
    board.check_packed(np.uint32(decisions[2]))
    assert board.checked == 6
    with pytest.raises(Mismatch, match="the decision has X or Z: 0X"):
        board.check(LogicArray("0X"))
    with pytest.raises(Mismatch, match="sample 6 differs"):
        board.check_packed(int.from_bytes(results[0], "little") + (1 << 64))


def test_frames_of_several_samples_and_results(tmp_path):
    manifest = generate(SMALL, tmp_path, bus_width=96, scores=True)
    board, results = Scoreboard(SMALL, manifest), np.pad(pack_results(SCORES, with_scores=True), [(0, 0), (0, 8)])
    for _ in range(2):
        board.expect_packed(AxiStreamFrame(manifest.pack(X)))
    board.check_packed(AxiStreamFrame(results.tobytes()))
    assert (board.checked, board.pending) == (3, 3)
    results[2, 4] ^= 1
    with pytest.raises(Mismatch, match="sample 5 differs"):
        board.check_packed(results.tobytes())


BENCH = """
import cocotb
from ramnet_sim import CoreDriver, Scoreboard
from ramnet_sim.signoff.cores import small_network
from tests.networks import random_integers

@cocotb.test()
async def samples(dut):
    board, driver = Scoreboard(small_network()), CoreDriver(dut, "ramnet_core.json", idle=0.3, stall=0.3)
    await driver.start()
    for seed in range(2):
        for result in await driver.run(board.expect(random_integers(board.network, 15, seed))):
            board.check_packed(result)
        await driver.reset()
    board.finish()
    assert board.checked == 30
    integers, exact = random_integers(board.network, 5), Scoreboard(small_network(), driver.manifest)
    for result in await driver.run(exact.expect(integers)):
        exact.check_packed(result)
    exact.finish()
    assert (await driver.classify(integers)).scores.tolist() == board.network.reference_scores(integers).tolist()
"""


@pytest.fixture
def drive(tmp_path, monkeypatch):
    (tmp_path / "users_bench.py").write_text(BENCH)
    monkeypatch.syspath_prepend(tmp_path)

    def run(network, edit=lambda text: text, **options):
        faults.write_impostor(SMALL, network, tmp_path, Options(scores=True, **options))
        design = Design("ramnet_core", {"core.v": edit((tmp_path / "ramnet_core.v").read_text())})
        run_cocotb(design, "users_bench", folder=tmp_path, simulator="icarus")

    return run


@pytest.mark.parametrize("options", [{"interface": "plain"}, {"arch": "folded", "bus_width": 24, "reloadable": True}])
def test_the_driver_carries_samples_through_a_core(drive, options):
    drive(SMALL, **options)


SYSTEM_BENCH = """
import cocotb, pytest
from cocotb.clock import Clock
from ramnet import InputError, Network
from ramnet_sim import CoreDriver, Scoreboard
from tests.networks import random_integers, random_signal

@cocotb.test()
async def each_core(dut):
    Clock(dut.system_clock, 2, "us").start()
    with pytest.raises(InputError, match="has no signal s_axis_tdata"):
        CoreDriver(dut, "axis.json", clock=dut.system_clock)
    for name in "axis", "lite", "wishbone", "stream":
        network, manifest = Network.load(f"{name}.ramnet"), f"{name}.json"
        driver = CoreDriver(dut, manifest, prefix=f"{name}_", clock=dut.system_clock, idle=0.3, stall=0.3)
        board = Scoreboard(network, manifest)
        await driver.start()
        samples = board.expect(random_signal(network.schema, 30) if network.front_end else random_integers(network, 5))
        board.check_packed(b"".join(await driver.run(samples)))
        board.finish()
        assert board.checked >= 3
"""


def test_the_driver_finds_cores_on_any_bus_inside_a_larger_design(tmp_path, monkeypatch):
    cores = {
        "axis": (SMALL, {}),
        "lite": (SMALL, {"interface": "axi-lite"}),
        "wishbone": (PUMP, {"interface": "wishbone", "interval": 2}),
        "stream": (PUMP, {"interface": "axi-lite", "interval": 2, "stream_input": True}),
    }
    sources, ports, instances = {}, ["input system_clock"], []
    for name, (network, options) in cores.items():
        network.save(tmp_path / f"{name}.ramnet")
        manifest = generate(network, tmp_path, name=name, scores=True, **options)
        sources[f"{name}.v"] = (tmp_path / f"{name}.v").read_text()
        own = [port for port in manifest.ports if port.name != manifest.pins.clock]
        ports += [f"{port.direction} [{port.width - 1}:0] {name}_{port.name}" for port in own]
        joints = "".join(f", .{port.name}({name}_{port.name})" for port in own)
        instances.append(f"{name} the_{name} (.{manifest.pins.clock}(system_clock){joints});")
    sources["system.v"] = f"module system({', '.join(ports)}); {' '.join(instances)} endmodule"
    (tmp_path / "system_bench.py").write_text(SYSTEM_BENCH)
    monkeypatch.syspath_prepend(tmp_path)
    run_cocotb(Design("system", sources), "system_bench", folder=tmp_path, simulator="icarus", timeout=120)


def test_the_driver_and_the_scoreboard_fail_a_wrong_core_and_a_dead_one(drive):
    with pytest.raises(CheckFailed, match="sample 0 differs"):
        drive(SMALL.replace(bias=[1, 0, 0]))
    with pytest.raises(CheckFailed, match="no result came for sample 0"):
        drive(SMALL, lambda text: text.replace("(s_axis_tvalid)", "(1'b0)", 1))


def test_the_plain_verilog_example_passes_and_can_fail(monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES / "plain_verilog")
    example = runpy.run_path(str(EXAMPLES / "plain_verilog/check_stripes.py"))
    verilog = (EXAMPLES / "plain_verilog/stripes.v").read_text()
    example["check"](verilog)
    assert "equals the model" in capsys.readouterr().out
    with pytest.raises(CheckFailed, match=r"(?s)differs.*addresses:"):
        example["check"](verilog.replace("> 8'd127", ">= 8'd127"))


def test_the_lut_network_example_reports_what_fixed_point_changed(capsys):
    runpy.run_path(str(EXAMPLES / "lut_network.py"), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    changed = [int(line.split()[3]) for line in lines if "answers changed" in line]
    assert changed[0] > changed[-1] == 0 and any("threshold" in line for line in lines) and "proved" in lines[-1]
