"""`verify` of memory-mapped cores, and that it notices faults in their bus logic."""

import re
from dataclasses import dataclass

import numpy as np
import pytest

from ramnet import Node
from ramnet.stages import Alarm, ClearLead, Value
from ramnet_hdl import Options, generate
from ramnet_sim import VerificationFailed, verify
from ramnet_sim.cosim import plan
from ramnet_sim.mapped import playing, scenarios
from ramnet_sim.mapped.benches import BusHarness, perform
from ramnet_sim.mapped.cpu import Cpu
from ramnet_sim.samples import Vectors
from ramnet_sim.shipped import Shipped
from ramnet_sim.simulators import Design
from tests.networks import random_integers, random_network, with_output
from tests.sim.test_verify_signals import MODEL as PUMP
from tests.sim.test_verify_signals import SIGNAL

ROWS = random_network(3, n_nodes=5, n_classes=3, n_inputs=5, max_wires=3, n_hidden=0, projection=False, hashed=False)


def learner(network):
    draw = np.random.default_rng(0).integers
    return network.replace(nodes=[Node(node.wires, draw(2, size=(2 ** len(node.wires), 3))) for node in network.nodes])


def detector(network):
    draw, alarm = np.random.default_rng(0).integers, with_output(network, Alarm)
    nodes = [Node(node.wires, draw(2, size=2 ** len(node.wires)), vote=0) for node in network.nodes]
    return alarm.replace(nodes=nodes, bias=[0, 1])


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(plan, "LONG_STRESS_CLOCKS", 5000)
    monkeypatch.setattr(plan, "SHORT_STRESS_CLOCKS", 300)


CORES = {
    "a parallel regression": (with_output(ROWS, Value), {"interface": "wishbone"}, "icarus"),
    "a folded learner": (learner(ROWS), {"interface": "axi-lite", "arch": "folded", "trainable": True}, "verilator"),
    "a stream detector that learns": (
        detector(PUMP),
        {"interface": "wishbone", "trainable": True, "interval": 4},
        "verilator",
    ),
    "a stream input": (
        with_output(PUMP, ClearLead),
        {"interface": "axi-lite", "stream_input": True, "interval": 2},
        "verilator",
    ),
}


@pytest.mark.parametrize(("network", "options", "simulator"), CORES.values(), ids=CORES)
def test_each_architecture_and_output_passes(network, options, simulator):
    integers = SIGNAL if network.front_end else random_integers(network, 5)
    options = Options().for_network(network, **options)
    report = verify(network, integers=integers, options=options, simulator=simulator, max_directed=6)
    assert report.passed and report.vectors > report.data_vectors == 5 and "register map" in report.checks[-1]


def test_a_wrong_score_is_named_through_the_outside_model(tmp_path):
    generate(ROWS, tmp_path, interface="wishbone", scores=True)
    path = tmp_path / "ramnet_core.v"
    path.write_text(path.read_text().replace("(wb_adr)", "(wb_adr == 6'h21 ? 6'h20 : wb_adr)", 1))
    with pytest.raises(
        VerificationFailed, match=r"sample 0 differs\nmodel: .*\ncore: .* on the `scores` wire"
    ) as failure:
        verify(ROWS, integers=(rows := random_integers(ROWS, 2)), rtl=tmp_path, simulator="icarus")
    assert failure.value.report.sample["integers"] == rows[0].tolist()


SHARED_FAULTS = [
    ("irq", "irq & 1'b0", "irq is"),
    ("irq", "1'b1", "irq is 1, not 0"),
]
FAULTS = {
    "wishbone": [
        ("wb_sel", "4'hf", ""),
        ("wb_sel", "{wb_sel[0], wb_sel[2:1], wb_sel[3]}", ""),
        ("wb_cyc", "1'b1", ""),
        ("wb_stb", "1'b1", ""),
        ("wb_adr", "wb_adr & ~6'h08", ""),
        ("wb_dat_r", "wb_adr == 4 ? wb_dat_r[15:0] : wb_dat_r", "RESULT at 0x10 reads 0x0, not 0x10000"),
        ("wb_dat_r", "wb_dat_r & ~32'h4", ""),
        ("wb_ack", "wb_ack & wb_adr != 6'h7", "an access gets no response"),
        ("rst", "1'b0", ""),
        *SHARED_FAULTS,
    ],
    "axi-lite": [
        ("s_axil_wstrb", "4'hf", "without their lowest byte"),
        ("s_axil_wvalid", "s_axil_awvalid", ""),
        ("s_axil_awvalid", "s_axil_wvalid", ""),
        ("s_axil_bready", "1'b1", "BVALID falls before the response is taken"),
        ("s_axil_rready", "1'b1", "RVALID falls before the response is taken"),
        ("s_axil_bresp", "2'h0", "gets OKAY, not SLVERR"),
        ("s_axil_rresp", "2'h0", "gets OKAY, not SLVERR"),
        ("s_axil_araddr", "s_axil_awvalid ? s_axil_awaddr : s_axil_araddr", ""),
        ("s_axil_wdata", "s_axil_wdata | {32{s_axil_awaddr > 400}} & 32'h4", ""),
        *SHARED_FAULTS,
    ],
}
"""A port, what it is miswired to, and the message if that does not depend on the random delays."""


def with_faults(core, faults):
    """The core in a top module whose input `fault` chooses one miswired port, or with 0 none."""
    declared, lines, joints = ["input [7:0] fault"], [], []
    for port in core.manifest.ports:
        name, inner = port.name, f"inner_{port.name}"
        source, target = (name, inner) if port.direction == "input" else (inner, name)
        choices = [
            f"fault == {n} ? ({wrong.replace(name, source)}) : "
            for n, (at, wrong, _) in enumerate(faults, 1)
            if at == name
        ]
        declared.append(f"{port.direction} [{port.width - 1}:0] {name}")
        lines.append(f"wire [{port.width - 1}:0] {inner}; assign {target} = {''.join(choices)}{source};")
        joints.append(f".{name}({inner})")
    top = f"module top({', '.join(declared)}); {' '.join(lines)} ramnet_core core({', '.join(joints)}); endmodule"
    return Design("top", {"core.v": core.verilog, "top.v": top})


@dataclass(frozen=True)
class FaultyHarness(BusHarness):
    fault: int = 0

    def simulate(self, seed):
        self._start(self.program, {"seed": seed, "set:fault": self.fault})


@pytest.mark.parametrize("interface", FAULTS)
def test_the_bench_fails_on_each_fault_in_the_bus(tmp_path, interface):
    options = Options(interface=interface, scores=True, arch="folded", reloadable=interface == "axi-lite")
    core, integers = Shipped.of(ROWS, options=options), random_integers(ROWS, 8)
    cpu = Cpu(core, 0, wires=False, in_harness=True)
    scenarios.play_all(cpu, integers, 2000)
    if options.reloadable:
        cpu.write_loader(core.loaded_with(ROWS, ROWS.hash).load)
    cpu.reset()
    playing.play(cpu, plan.stress(core, Vectors(integers, ROWS.reference_scores(integers), "vector"), 0, 3000))
    design = with_faults(core, FAULTS[interface])
    assert perform(FaultyHarness(core, design, tmp_path), cpu).fault is None
    for number, (port, wrong, message) in enumerate(FAULTS[interface], 1):
        verdict = perform(FaultyHarness(core, design, tmp_path, number), cpu)
        assert verdict.wrong, (port, wrong)
        assert re.search(message, verdict.fault.text)
