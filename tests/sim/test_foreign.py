"""`verify` of other people's RTL, through a port map."""

import re
import runpy
from pathlib import Path

import pytest

from ramnet import Input, InputError, Network, Node, Schema
from ramnet.stages import Alarm, Value
from ramnet_hdl import generate
from ramnet_sim import VerificationFailed, verify
from ramnet_sim.cosim import plan
from tests.pages import ROOT
from tests.sim.test_verify_signals import MODEL as PUMP
from tests.sim.test_verify_signals import SIGNAL

EXAMPLE = ROOT / "examples/plain_verilog"
STRIPES = runpy.run_path(str(EXAMPLE / "stripes_model.py"))["MODEL"]
STRIPES_V, STRIPES_MAP = (EXAMPLE / "stripes.v").read_text(), (EXAMPLE / "stripes.toml").read_text()


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "LONG_STRESS_CLOCKS", 2000)
    monkeypatch.setattr(plan, "SHORT_STRESS_CLOCKS", 200)
    (tmp_path / "my rtl").mkdir()
    monkeypatch.chdir(tmp_path / "my rtl")

    def run(model, files, top, port_map, X=None, simulator="icarus", max_directed=24):
        for name, text in {**files, "ports.toml": port_map}.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text)
        rtl = [name for name in files if name.endswith((".v", ".sv"))]
        return verify(model, X, rtl=rtl, top=top, ports="ports.toml", simulator=simulator, max_directed=max_directed)

    return run


def edited(text, old, new):
    assert old in text
    return text.replace(old, new, 1)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("done <= node == 3;", "done <= 0;", "vector 0 got no result in 55 clocks"),
        ("{node, across, down} <= 0", "{node, across} <= 0", "result_tdata has X or Z"),
    ],
)
def test_faults_in_the_example_are_found(check, old, new, fault):
    with pytest.raises(VerificationFailed, match=fault):
        check(STRIPES, {"stripes.v": edited(STRIPES_V, old, new)}, "stripes", "timeout = 50\n" + STRIPES_MAP)


def test_the_latency_is_exact_and_what_is_left_out_is_reported(check):
    files = {"stripes.v": STRIPES_V}
    with pytest.raises(VerificationFailed, match="takes 5 clocks, but the port map's latency is 6"):
        check(STRIPES, files, "stripes", edited(STRIPES_MAP, "latency = 5", "latency = 6"))
    files = {"stripes.v": edited(STRIPES_V, "down > across", "down >= across")}
    with pytest.raises(VerificationFailed, match="core:  class index 1\n") as failure:
        check(STRIPES, files, "stripes", re.sub("(latency|scores) = .*", "", STRIPES_MAP))
    report = failure.value.report
    for missing in "the scores", "the latency", "resets", "back-pressure", "TLAST", "the ports across, down":
        assert any(line.startswith(missing) for line in report.not_checked)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"start"', '"strat"', "`sample.valid` names `strat`, which is no port. Did you mean `start`?"),
        ('valid = "done"', 'vaild = "done"', "`result.vaild` is no key. Did you mean `valid`?"),
        ("[sample]", "[samples]", "`samples` is no key"),
        ("[result]", "[result]\nclock = 'clk'", "`clock` stands under [result]"),
        ('inputs = "pixels"', "", "there is no key `inputs` in `sample`"),
        ('valid = "start"', "", "nothing drives `start`"),
        ('clock = "clk"', "clock = 1", "got `int` in `clock`"),
        ('"done"', '"start"', "`result.valid` needs an output, but `start` is an input"),
        ('"done"', '"down"', "`result.valid` names `down`, whose width is 2, but it needs 1"),
        ('"pixels"', '"pixels[23:0]"', "whose width is 24, but it needs 32 for 4 inputs"),
        ('"pixels"', '"pixels[32:1]"', "the indices of `pixels` go from 31 to 0"),
        ('"pixels"', '["pixels"]', "has 1 signals, but needs 4"),
        ('"pixels"', '{ x9 = "pixels" }', "the model has no input 'x9'"),
        ('"across"', '"across[0]"', "gives score_across 1 bits of `across[0]`, but it goes from 0 to 2"),
        ('"across"', '"down"', "both name `down`"),
        ("latency = 5", "reset = 'start'", "`reset` and `reset_active`"),
        ("latency = 5", "tie = { start = 1 }", "`sample.valid` and `tie` both name `start`"),
    ],
)
def test_a_faulty_port_map_names_the_fault_and_lists_the_ports(check, old, new, message):
    with pytest.raises(InputError) as refusal:
        check(STRIPES, {"stripes.v": STRIPES_V}, "stripes", edited(STRIPES_MAP, old, new))
    assert message in str(refusal.value) and "  input  pixels (32 bits)\n  output done (1 bit)" in str(refusal.value)


@pytest.mark.parametrize(
    ("verilog", "top", "keys", "message"),
    [
        (STRIPES_V, "stripe", "", "'stripe' was not found"),
        (STRIPES_V.replace("endcase", ""), "stripes", "", r"stripes.v:\d+:\d+: syntax error"),
        ('`include "gone.vh"\n' + STRIPES_V, "stripes", "", "gone.vh"),
        (STRIPES_V, "stripes", "parameters = { WIDTH = 3 }", "not found in the design: WIDTH"),
        (STRIPES_V, "stripes", "clock = clk", "is not TOML"),
    ],
    ids=range(5),
)
def test_sources_that_cannot_be_read(check, verilog, top, keys, message):
    with pytest.raises(InputError, match=message):
        check(STRIPES, {"stripes.v": verilog}, top, f"{keys}\n{STRIPES_MAP}")


INPUTS = [Input("level", bits=6, signed=True), Input("flow", bits=4)]
PAIR = Network.from_arrays(Schema(INPUTS, "ab"), [[0, 1]], [[0, 1, 1, 0]], votes=[1], thresholds=[[-3], [9]])
SIGNED = PAIR.replace(nodes=[Node([0, 1], [[3, 0], [-5, 1], [2, 7], [-1, -4]])])
SYSTEMVERILOG = {
    "types.sv": "package types; typedef struct packed { logic [3:0] spare, flow; } sensor_t; endpackage",
    "inc/limits.svh": "`define FLOW_LIMIT 9\n",
    "entries.hex": "03 1b 72 cf\n",
    "top.sv": """
`default_nettype none
`include "limits.svh"
module top #(parameter int W = 4, parameter FILE = "none") (
  input wire clk, rst_n, enable, go, accept,
  input wire signed [W-1:0] level,
  input wire types::sensor_t sensor,
  output logic full, busy,
  output logic signed [3:0] scores [2],
  inout wire pad
);
  logic [7:0] entries [4];
  initial $readmemh(FILE, entries);
  wire [7:0] entry = entries[{sensor.flow > `FLOW_LIMIT, level > `LEVEL_LIMIT}];
  logic [7:0] kept;
  assign busy = full && !accept, scores[0] = kept[3:0], scores[1] = kept[7:4];
  always_ff @(posedge clk or negedge rst_n)
    if (!rst_n) full <= 0;
    else if (!busy) full <= go && enable;
  always_ff @(posedge clk) if (!busy) kept <= entry;
endmodule
""",
}
SYSTEMVERILOG_MAP = """
clock = "clk"
reset = "rst_n"
reset_active = "low"
latency = 1
include = ["inc"]
defines = { LEVEL_LIMIT = -3 }
parameters = { W = 8, FILE = "entries.hex" }
tie = { enable = 1 }
sample = { valid = "go", ready = "!busy", inputs = { flow = "sensor[3:0]", level = "level" }, input_bits = 8 }
result = { valid = "full", ready = "accept", scores = "scores" }
"""


def test_systemverilog_with_includes_parameters_arrays_and_a_memory_file(check):
    report = check(SIGNED, SYSTEMVERILOG, "top", SYSTEMVERILOG_MAP, [[-30, 2], [5, 15]], "verilator")
    assert report.passed and report.data_vectors == 2
    assert {"the decision (no result.decision)", "other values of enable", "the ports pad"} <= set(report.not_checked)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("if (!busy) kept", "kept", "changes while it is stalled|differs|X or Z"),
        ("if (!rst_n) full <= 0;", "if (!rst_n) full <= full === 1'b1;", "no sample since the last reset|differs"),
    ],
)
def test_faults_under_stalls_and_resets_are_found(check, monkeypatch, old, new, fault):
    monkeypatch.setattr(plan, "SHORT_STRESS_CLOCKS", 600)
    verilog = edited(SYSTEMVERILOG["top.sv"], old, new)
    with pytest.raises(VerificationFailed, match=fault):
        check(SIGNED, SYSTEMVERILOG | {"top.sv": verilog}, "top", SYSTEMVERILOG_MAP)


def test_a_regression_without_a_clock_and_with_a_systemverilog_keyword_for_a_port(check):
    model = Network(
        Schema(INPUTS, (), targets=["y"]), PAIR.encoder, [Node([0, 1], [3, -5, 8, 1], vote=0)], output=Value([2])
    )
    verilog = """module y(input [9:0] bit, output [4:0] final);
      wire high = $signed(bit[9:4]) > -3;
      assign final = bit[3:0] > 9 ? (high ? 1 : 8) : (high ? -5 : 3);
    endmodule"""
    port_map = (
        'latency = 0\nsample = { inputs = "bit", order = "highest-first", interval = 1 }\nresult.scores = "final"'
    )
    assert check(model, {"y.v": verilog}, "y", port_map).passed
    with pytest.raises(VerificationFailed, match=r"model: value 0.75 \(score 3\)\ncore:  value 0.5"):
        check(model, {"y.v": edited(verilog, ": 3)", ": 2)")}, "y", port_map)


def test_a_detector_that_takes_an_input_a_beat_and_keeps_its_done_flag_high(check):
    nodes = [Node([0, 1], [0, 1, 2, 3], vote=0)]
    model = Network(Schema(INPUTS, ()), PAIR.encoder, nodes, bias=[0, 1], output=Alarm())
    verilog = """
    module d(input clk, rst, put, last, input [5:0] x, output reg done, output reg [1:0] score, output alarm);
      assign alarm = score > 1;
      always @(posedge clk) begin
        if (put) done <= last;
        if (put && !last) score[0] <= $signed(x) > -3;
        if (put && last) score[1] <= x > 9;
        if (rst) done <= 0;
      end
    endmodule"""
    port_map = """clock = "clk"\nreset = "rst"\nreset_active = "high"
    sample = { valid = "put", last = "last", inputs = "x", per_beat = 1 }
    result = { valid = "done", sticky = true, decision = "alarm", scores = "score" }"""
    report = check(model, {"d.v": verilog}, "d", port_map)
    assert report.passed and "the threshold itself (not among result.scores)" in report.not_checked


def test_a_module_that_reads_its_inputs_late_needs_them_held(check):
    late = edited(STRIPES_V, "    if (start) begin\n      bright <=", "    if (start) begin\n      early <=")
    late = edited(
        late,
        "reg [3:0] bright;",
        "reg [3:0] early;\nwire [3:0] bright = {pixels[31], pixels[23], pixels[15], pixels[7]};",
    )
    assert check(STRIPES, {"late.v": late}, "stripes", edited(STRIPES_MAP, "[result]", "hold = true\n[result]")).passed


SIGNAL_MAPS = {
    "axis": """clock = "aclk"\nreset = "aresetn"\nreset_active = "low"
        [sample]\ninputs = "s_axis_tdata"\nvalid = "s_axis_tvalid"\nready = "s_axis_tready"\nlast = "s_axis_tlast"
        [result]\ndecision = "m_axis_tdata[15:0]"\nerror = "m_axis_tdata[16]"\nscores = "m_axis_tdata[95:32]"
        valid = "m_axis_tvalid"\nready = "m_axis_tready"\nlast = "m_axis_tlast" """,
    "plain": """clock = "clk"\nreset = "rst"\nreset_active = "high"
        sample = { inputs = "in_data", valid = "in_valid", interval = 2 }
        result = { scores = "out_data[95:32]", valid = "out_valid" }""",
}


@pytest.mark.parametrize("interface", SIGNAL_MAPS)
def test_time_steps_of_a_signal(check, tmp_path, interface):
    generate(PUMP, tmp_path, interface=interface, interval=2, scores=True)
    files = {"core.v": (tmp_path / "ramnet_core.v").read_text()}
    report = check(PUMP, files, "ramnet_core", SIGNAL_MAPS[interface], SIGNAL, max_directed=2)
    assert report.passed and report.data_vectors == len(PUMP.predict(SIGNAL))
