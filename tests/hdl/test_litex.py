"""A LiteX system with a core in it. Migen's simulator cannot run an instance, so Icarus runs what LiteX writes."""

import re

import numpy as np
import pytest
from litex.build.generic_platform import Pins
from litex.build.sim import SimPlatform
from litex.soc.integration.soc_core import SoCCore, SoCMini
from litex.soc.interconnect import wishbone
from migen import ClockDomain

from ramnet.errors import InputError
from ramnet_hdl import generate, tools
from ramnet_hdl.litex import add_core
from ramnet_hdl.mapped import StatusBit
from tests.hdl.benches import lut_network
from tests.networks import random_integers, random_signal_network

NETWORK = lut_network(9, 3, n_inputs=7, wires=3)
MASTER = """
module bench;
  reg clk = 0, rst = 1, cyc = 0, we = 0;
  reg [31:0] address = 0, value = 0, word;
  wire [31:0] dat_r;
  wire ack, irq;
  system soc(.clk(clk), .rst(rst), .irq(irq), .cpu_adr(address[31:2]), .cpu_dat_w(value), .cpu_dat_r(dat_r),
    .cpu_sel(4'hf), .cpu_cyc(cyc), .cpu_stb(cyc), .cpu_we(we), .cpu_ack(ack), .cpu_cti(3'd0), .cpu_bte(2'd0));
  always #5 clk = !clk;
  initial #100000 $finish(0);
  task access(input writes, input [31:0] a, input [31:0] v);
    begin
      @(posedge clk) {cyc, we, address, value} <= {1'b1, writes, a, v};
      @(posedge clk) while (!ack) @(posedge clk);
      word = dat_r;
      cyc <= 0;
    end
  endtask
  initial begin
    #32 rst = 0;
    %s
    $finish(0);
  end
endmodule
"""


@pytest.mark.parametrize("interface", ["wishbone", "axi-lite"])
def test_a_bus_master_classifies_through_a_litex_system(tmp_path, interface):
    manifest = generate(NETWORK, tmp_path, name="net", interface=interface)
    master = wishbone.Interface(data_width=32, address_width=32, addressing="word")
    platform = SimPlatform("SIM", [(name, 0, Pins(1)) for name in ("clk", "rst", "irq")] + master.get_ios("cpu"))
    soc = SoCMini(platform, clk_freq=int(1e6))
    soc.cd_sys = ClockDomain("sys")
    soc.bus.add_master("cpu", master)
    core = add_core(soc, tmp_path, origin=0x9000_0000)
    soc.comb += master.connect_to_pads(platform.request("cpu"), mode="slave")
    soc.comb += [soc.cd_sys.clk.eq(platform.request("clk")), soc.cd_sys.rst.eq(platform.request("rst"))]
    soc.comb += platform.request("irq").eq(core.irq)
    soc.finalize()
    # With a block for each signal. LiteX's usual blocks can wake each other for ever in an event-driven simulator.
    system = platform.get_verilog(soc.get_fragment(), name="system", regular_comb=False)
    (tmp_path / "system.v").write_text(system.main_source)

    at = {name: f"32'd{0x9000_0000 + offset}" for name, offset in manifest.details["registers"].items()}
    samples, program = random_integers(NETWORK, 12), [f"access(1, {at['irq_enable']}, {StatusBit.DONE.value});"]
    for sample in samples:
        for index, word in enumerate(np.frombuffer(manifest.pack(sample), "<u4")):
            program.append(f"access(1, {at['sample']} + {4 * index}, 32'd{word});")
        program.append(f'wait (irq) access(0, {at["result"]}, 0); $display("%0d", word);')
    decisions = NETWORK.output.apply(NETWORK.reference_scores(samples)).tolist()
    assert len(set(decisions)) > 1
    (tmp_path / "bench.v").write_text(MASTER % "\n".join(program))
    sources = [path for path, *_ in platform.sources]
    tools.run("iverilog", ["-o", "bench", "bench.v", "system.v", *sources], cwd=tmp_path)
    lines = tools.run("vvp", ["-n", "bench"], cwd=tmp_path, timeout=20).output.split()
    assert list(map(int, lines)) == decisions


def test_a_system_with_a_cpu_gets_the_interrupt_and_the_stream_port(tmp_path):
    network = random_signal_network(1, window=4, n_channels=1, widths=[12], n_banks=0, n_pools=1)
    generate(network, tmp_path, name="net", interface="wishbone", stream_input=True)
    platform = SimPlatform("SIM", [])
    soc = SoCCore(platform, int(1e6), cpu_type="picorv32", integrated_rom_size=256, with_uart=False)
    soc.cd_sys = ClockDomain("sys")
    core = add_core(soc, tmp_path)
    soc.finalize()
    verilog = platform.get_verilog(soc.get_fragment(), name="system").main_source
    [irq] = re.findall(r"(?s)\nnet net\(.*?\.irq +\((\w+)\)", verilog)
    assert f"interrupt[{soc.constants['NET_INTERRUPT']}] <= {irq};" in verilog
    assert soc.bus.check_region_is_io(soc.bus.regions["net"])
    assert len(core.sink.data) == 16


def test_a_core_with_stream_ports_is_refused(tmp_path):
    generate(NETWORK, tmp_path)
    with pytest.raises(InputError, match="--interface wishbone"):
        add_core(SoCMini(SimPlatform("SIM", []), clk_freq=int(1e6)), tmp_path)
