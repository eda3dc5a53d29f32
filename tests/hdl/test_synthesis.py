"""Synthesis for each family, and the estimates beside it."""

from dataclasses import replace

import numpy as np
import pytest

from ramnet import LimitError, Node
from ramnet_hdl import Resources, estimate, synthesize
from ramnet_hdl.lut_ram import clocked_memory, unclocked_memory
from ramnet_hdl.placement import place
from ramnet_hdl.synthesis import count, map_verilog, mapped_cells
from tests.hdl.benches import lut_network


def with_rom(network):
    table = np.random.default_rng(0).integers(0, 2, (1 << 11, len(network.classes)))
    return network.replace(nodes=[*network.nodes, Node(range(1, 34, 3), table)])


@pytest.mark.parametrize("family", ["xilinx", "ice40", "ecp5", "gowin"])
def test_estimates_are_near_what_yosys_counts(family):
    network = with_rom(lut_network(45, 3, n_inputs=12, wires=6 if family == "xilinx" else 4))
    guess = estimate(network, family=family, bus_width=32)
    synthesis = synthesize(network, family=family, bus_width=32)
    found = synthesis.resources
    assert guess.block_rams == found.block_rams > 0
    assert guess.luts == pytest.approx(found.luts, rel=0.15)
    assert guess.flip_flops == pytest.approx(found.flip_flops, rel=0.15)
    with pytest.raises(LimitError, match="cannot place xilinx" if family == "xilinx" else "takes 999,999 LUTs"):
        place(replace(synthesis, resources=Resources(luts=999_999)))


def test_wide_luts_do_not_swell_a_core_of_long_paths():
    network = lut_network(24, 3)
    fields = {"family": "gowin", "levels": 4, "interface": "plain", "encoder": False}
    synthesis = synthesize(network, **fields)
    verilog = (synthesis.netlist.parent / "design.v").read_text()
    for_least_delay = count(mapped_cells(map_verilog(verilog, "ramnet_core", "gowin", "synth_gowin -noiopads")))
    assert synthesis.resources.luts < 0.9 * for_least_delay.luts
    assert estimate(network, **fields).luts == pytest.approx(synthesis.resources.luts, rel=0.15)


def mapped_memories(shapes, family, read):
    """What Yosys makes of a memory of each (depth, width). `read` is the statement that gives its word."""
    ports = "".join(f", output reg [{width - 1}:0] q{i}" for i, (_, width) in enumerate(shapes))
    body = "".join(
        f"reg [{width - 1}:0] words{i} [0:{depth - 1}];\n"
        f"always @(posedge clk) if (we[{i}]) words{i}[at[{depth.bit_length() - 2}:0]] <= d;\n"
        f"{read.format(f'q{i}', f'words{i}[from[{depth.bit_length() - 2}:0]]')}\n"
        for i, (depth, width) in enumerate(shapes)
    )
    verilog = f"module memories(input clk, input [7:0] we, at, from, input [63:0] d{ports});\n{body}endmodule\n"
    return count(mapped_cells(map_verilog(verilog, "memories", family)))


# A Xilinx RAM holds 6 bits of a word in 4 LUTs, and the others' hold 4 bits in 6.
@pytest.mark.parametrize(("family", "luts"), [("xilinx", 4 * (1 + 3)), ("ecp5", 6 * (2 + 4)), ("gowin", 6 * (2 + 4))])
def test_lut_ram_counts_as_luts(family, luts):
    shapes = (4, 6), (16, 13)
    assert mapped_memories(shapes, family, "always @* {} = {};").luts == luts
    assert sum(unclocked_memory(*shape, family).luts for shape in shapes) == luts


def test_a_clocked_memory_goes_into_block_ram_when_yosys_puts_it_there():
    shapes = (64, 24), (64, 36)
    assert [clocked_memory(*shape, "ecp5").block_rams for shape in shapes] == [0, 1]
    assert mapped_memories(shapes, "ecp5", "always @(posedge clk) {} <= {};").block_rams == 1
