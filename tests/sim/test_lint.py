"""Edits that a simulator without X, or Yosys alone, would not notice. Neither `verify` nor `prove` may pass them."""

import hashlib
import re

import pytest

from ramnet import InputError
from ramnet_hdl import Options, render, tools
from ramnet_sim import ProofFailed, VerificationFailed, prove, prove_stream_rules, verify
from ramnet_sim.cosim import plan, session
from ramnet_sim.lint import lint
from ramnet_sim.shipped import Shipped
from ramnet_sim.signoff.cores import small_network, tiny_network

SMALL = small_network()
TEST = r"  assign test_0 = .*;"
VALID = r"assign results__valid = n_arrived != n_given;"


@pytest.fixture(scope="module")
def cores():
    return {interface: render(SMALL, Options(interface=interface))[1] for interface in ("axis", "plain")}


@pytest.fixture
def edited(cores, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "LONG_STRESS_CLOCKS", 5000)
    monkeypatch.setattr(plan, "SHORT_STRESS_CLOCKS", 400)

    def write(pattern, replacement, interface="axis"):
        text, count = re.subn(pattern, replacement, cores[interface]["ramnet_core.v"], count=1)
        assert count == 1
        (tmp_path / "ramnet_core.v").write_bytes(text.encode())
        (tmp_path / "ramnet_core.json").write_text(cores[interface]["ramnet_core.json"])
        return tmp_path

    return write


@pytest.mark.parametrize(
    ("replacement", "reason"),
    [
        ('`include "/elsewhere/part.vh"', "'`include' is a compiler directive"),
        (r"`ifdef YOSYS\n\g<0>\n`elsif SYNTHESIS\n  assign test_0 = 0;\n`else\n\g<0>\n`endif", "'`ifdef'"),
        (r"`ifndef SYNTHESIS\n\g<0>\n`endif", "'`ifndef'"),
        (r"\g<0> `define ONE 1", "'`define'"),
        (r"\g<0> wire one = `ONE;", "'`ONE'"),
        (r"// synthesis translate_off\n\g<0>\n// synthesis translate_on", "pragma"),
        (r"/* PRAGMA Translate_Off */\g<0>", "pragma"),
        (r"\g<0> // synthesis read_comments_as_HDL on", "pragma"),
        (r"\g<0> /* verilator public */", "pragma"),
        (r"(* black_box *) \g<0>", "an attribute"),
        (r"\g<0> reg r; always @* (* full_case *) casez (test_0) 1'h0: r = 1; endcase", "untrue"),
        (r'\g<0> reg m [0:1]; initial $readmemh("m", m);', r"'\$readmemh' is a system task"),
        (r"\g<0> initial $finish;", "system task"),
        (r"\g<0> wire late; assign #3 late = test_0;", "a delay"),
        (r"\g<0> wire known = test_0 === 1'b1;", "a test for X"),
        (r"\g<0> wire part = 1 / test_0;", "can give X"),
        (r"\g<0> reg r; always @(rst) r = test_0;", "sensitivity list"),
        (r"\g<0> reg r; always @* r = 1'b1;", "reads no signal"),
        (r"\g<0> reg r = 0; always @(posedge clk) r = test_0;", "blocking"),
        (r"\g<0> function f(input a); if (a) f = 1; endfunction", "a function"),
        (r"\g<0> initial force test_0 = 0;", "'force'"),
        (r"// hidden from some tools\r\g<0>", "control character"),
        (r"wire \\a//b ;\g<0>", "unusual characters"),
    ],
)
def test_text_that_tools_read_differently_is_refused(edited, replacement, reason):
    rtl = edited(TEST, replacement)
    for check in verify, prove:
        with pytest.raises(InputError, match=rf"ramnet_core\.v, line \d+: .*{reason}"):
            check(SMALL, rtl=rtl)


@pytest.mark.parametrize(
    ("pattern", "replacement", "interface", "reason"),
    [
        (r"assign out_data = .*", r"\g<0>\n  assign out_data[16] = 1'b1;", "plain", "conflicting drivers"),
        (r"assign out_data = .*", r"\g<0>\n  assign out_data[16] = 1'b0;", "plain", "conflicting drivers"),
        (TEST, r"\g<0>\n\g<0>", "axis", "conflicting drivers"),
        (r"assign m_axis_tkeep = .*", r"\g<0>\n  assign s_axis_tlast = 1'b0;", "axis", "conflicting drivers"),
        (r"always @\(posedge clk\)\s+n_taken <= .*", r"\g<0>\n  \g<0>", "axis", "conflicting drivers"),
        (TEST, r"\g<0> assign rst = 1'b0;", "axis", "conflicting drivers"),
        (VALID, r"\g<0> always @(posedge clk) if (rst) queue[0] <= 0;", "axis", "written in several places"),
        (r"assign scores = \{ .*", "", "axis", "no driver"),
        (r"(module ramnet_core\()(.*)", r"\1debug, \2 input debug;", "axis", "port debug is not in the manifest"),
        (TEST, "", "axis", "no driver"),
        (r"assign out_data = \{ 30'h0+, ", "assign out_data[1:0] = { ", "plain", "no driver"),
        (r"\.s_axis_tlast\(s_axis_tlast\)", ".s_axis_tlast()", "axis", "no driver"),
        (VALID, "assign results__valid = n_arrived != n_given | results__valid & rst & ~rst;", "axis", "loop"),
        (r"queue\[n_given\[\d:0\]\]", "queue[n_given]", "axis", "index of bus.core.queue"),
        (r"queue\[n_arrived\[\d:0\]\]", "queue[n_arrived]", "axis", "index of bus.core.queue"),
        (VALID, "assign results__valid = n_arrived != n_given | n_given[40];", "axis", "out of bounds"),
        (VALID, "assign results__valid = n_arrived != n_given | n_given[n_taken] & 1'b0;", "axis", "select in line"),
        (r"30'h0+", "30'hx", "plain", "X or Z"),
        (r"30'h0+", "30'b0?", "plain", "X or Z"),
        (r"  initial n_given = .*", "", "axis", "no initial value"),
        (r"    queue\[3\] = .*", "", "axis", "memory queue"),
        (r"  reg \[\d:0\] n_given;", r"(* init = 5'h01 *) \g<0>", "axis", "contradicts"),
        (
            VALID,
            "reg l; always @* if (rst) l = 0; else if (n_taken[0]) l = 1; assign results__valid = l;",
            "axis",
            "atch",
        ),
        (r"\.clk\(aclk\)", ".clk(aclk | s_axis_tlast & ~s_axis_tlast)", "axis", "core's clock"),
        (VALID, "assign results__valid = n_arrived != n_given | rst;", "axis", "aresetn reaches the output m_axis"),
        (
            VALID,
            "reg was = 1; always @(posedge clk) was <= rst; assign results__valid = n_arrived != n_given | rst & ~was;",
            "axis",
            "aresetn reaches the output m_axis",
        ),
        (r"assign out_data = \{", "assign out_data = rst ? 32'h0 : {", "plain", "rst reaches the output out_data"),
    ],
)
def test_a_source_of_x_or_an_asynchronous_reset_fails(edited, pattern, replacement, interface, reason):
    rtl = edited(pattern, replacement, interface)
    with pytest.raises(VerificationFailed, match=reason) as failure:
        verify(SMALL, rtl=rtl)
    assert failure.value.report.mismatches == 1 and not failure.value.report.passed
    with pytest.raises(ProofFailed, match=reason):
        prove(SMALL, rtl=rtl)


def test_a_fault_is_given_with_its_line(edited):
    rtl = edited(r"  initial n_given = .*", "")
    line = (rtl / "ramnet_core.v").read_text().partition("n_given <=")[0].count("\n")
    with pytest.raises(ProofFailed, match=f"the register in line {line} has no"):
        prove(SMALL, rtl=rtl)


def test_a_name_inside_another_module_is_no_way_round(edited):
    with pytest.raises(tools.ToolError, match="implicitly declared"):
        verify(SMALL, rtl=edited(r"assign m_axis_tkeep = .*", r"\g<0> assign bus.core.results__valid = 1'b0;"))


def test_the_proof_of_the_stream_rules_is_linted_too(tmp_path):
    for name, text in render(tiny := tiny_network(), Options())[1].items():
        (tmp_path / name).write_text(text.replace("endmodule", "`ifdef A\n`endif\nendmodule"))
    with pytest.raises(InputError, match="ifdef"):
        prove_stream_rules(tiny, rtl=tmp_path)


def test_harmless_edits_pass_and_the_verdict_names_the_text(edited):
    heading = "`timescale 1ns / 1ps\n// Ours: © 2 µs, `include and $readmemh are only words here. Synthesis is next.\n"
    rtl = edited(r"(?s).*", lambda found: (heading + found[0]).replace("\n", "\r\n"))
    assert prove(SMALL, rtl=rtl).verilog_hash == hashlib.sha256((rtl / "ramnet_core.v").read_bytes()).hexdigest()
    cases = "casez (n_given[1:0]) 2'b?1: r = 1; 2'h0: r = 0; 2'h2: r = rst; endcase"
    lint(Shipped.of(SMALL, edited(VALID, rf"\g<0> (* keep *) reg r; always @* (* full_case = 1 *) {cases}")))


@pytest.mark.parametrize(
    ("pattern", "replacement", "simulator", "reason"),
    [
        (r"assign out_data = \{", "assign out_data = rst ? 32'h0 : {", "verilator", "differs"),
        (r"assign out_data = \{", "assign out_data = rst ? 32'h7 : {", "icarus", "differs"),
        (r"30'h0+", "30'hx", "verilator", "differs"),
    ],
)
def test_the_benches_also_see_the_first_clock_of_reset_and_x(
    edited, monkeypatch, pattern, replacement, simulator, reason
):
    monkeypatch.setattr(session, "lint", lambda core: None)
    with pytest.raises(VerificationFailed, match=reason):
        verify(SMALL, rtl=edited(pattern, replacement, "plain"), simulator=simulator, max_directed=30)


LATE_IN_RESET = "reg [2:0] was = 0; always @(posedge clk) was <= {was, rst}; " + VALID.replace("= n", "= &was | n", 1)


@pytest.mark.parametrize(
    ("pattern", "replacement", "interface", "reason"),
    [
        (VALID, LATE_IN_RESET, "axis", "could not be shown"),
        (r"initial valid_line = (\d+)'h\w+", r"initial valid_line = \1'd1 << \1 - 1", "plain", "low at power-up"),
    ],
)
def test_a_result_at_power_up_or_late_in_a_reset_fails(edited, pattern, replacement, interface, reason):
    rtl = edited(pattern, replacement, interface)
    with pytest.raises(VerificationFailed, match="no sample"):
        verify(SMALL, rtl=rtl, max_directed=30)
    with pytest.raises(ProofFailed, match=reason):
        prove(SMALL, rtl=rtl)
