"""`ramnet build`, apart from the bitstream that docs/how-to/boards.md makes."""

import json
import re
from pathlib import Path

import pytest
from amaranth.build import Clock, Pins, Resource
from amaranth_boards.icebreaker import ICEBreakerPlatform

from ramnet_boards import BOARDS, choose
from ramnet_boards.gateware.top import Gateware
from ramnet_boards.project import Project
from ramnet_hdl import tools
from ramnet_hdl.synthesis import RECIPES
from tests.boards.links import small_network

VIVADO = """
cat > ramnet_timing.rpt <<END
    WNS(ns)      TNS(ns)  TNS Failing Endpoints  TNS Total Endpoints      WHS(ns)      THS(ns)
    -------      -------  ---------------------  -------------------      -------      -------
    {setup}        0.000                      0                  845      {hold}        0.000
END
cat > ramnet_utilization_place.rpt <<END
| Slice LUTs                 |  999 |     0 |          0 |     20800 |  4.80 |
| Slice Registers            |  512 |     0 |          0 |     41600 |  1.23 |
| Block RAM Tile    |  1.5 |     0 |          0 |        50 |  3.00 |
END
printf '\\000\\011\\017\\360%s' "$*" > ramnet.bit
"""

# Yosys's library lacks the first of these Xilinx cells, and a parameter of the second.
STUBS = """
module STARTUPE2(output EOS); endmodule
module BUFGCTRL #(parameter SIM_DEVICE = "") (input CE0, CE1, I0, I1, IGNORE0, IGNORE1, S0, S1, output O); endmodule
"""


class Overclocked(ICEBreakerPlatform):
    default_clk = "fast"
    resources = (Resource("fast", 0, Pins("35", dir="i"), Clock(150e6)), *ICEBreakerPlatform.resources[1:])


def test_missed_timing_leaves_no_bitstream_not_even_an_earlier_one(ramnet, small, install):
    ramnet("build", small, "--board", "arty-a7", "-o", "out")
    Path("out/ramnet.bin").write_bytes(b"\xff\0\0\xff\x7e\xaa\x99\x7e an earlier bitstream")
    said = ramnet("build", small, "--board", "tests.boards.test_build:Overclocked", "-o", "out", status=1).err
    assert re.search(r"timing is missed: the design runs at \d\d\.\d MHz, but the clock is 150 MHz", said)
    assert "Critical path" in Path("out/ramnet.tim").read_text()
    assert not {".bin", ".asc", ".bit", ".fs"} & {path.suffix for path in Path("out").iterdir()}


def test_without_vivado_the_arty_gets_a_whole_project(ramnet, small, install):
    printed = ramnet("build", small, "--board", "arty-a7", "-o", "my project", "--json")
    assert json.loads(printed.out)["bitstream"] is None
    assert "cd 'my project' && sh build_ramnet.sh" in printed.err
    files = {path.name: path.read_text() for path in Path("my project").iterdir()}
    named = re.findall(r'(?:add_files|read_xdc) "?([\w.]+)', files["ramnet.tcl"])
    assert set(named) == {"ramnet_board.v", "ramnet.v", "ramnet.xdc"} <= set(files)
    assert "xc7a35ticsg324-1L" in files["ramnet.tcl"]
    assert re.search(r"create_clock .*-period 10\.0", files["ramnet.xdc"])
    assert not any(str(Path.cwd()) in text or "site-packages" in text for text in files.values())
    Path("my project/stubs.v").write_text(STUBS)
    script = "read_verilog -lib +/xilinx/cells_sim.v; read_verilog -lib -overwrite stubs.v"
    script += "; read_verilog ramnet.v ramnet_board.v; hierarchy -check -top ramnet"
    tools.run("yosys", ["-p", script], cwd=Path("my project"))

    install("openFPGALoader", "exit 1")
    assert "no bitstream to program" in ramnet("build", small, "--board", "arty-a7", "--program", status=2).err


@pytest.mark.parametrize(
    ("setup", "hold", "cause"), [(2.0, 0.1, None), (-2.5, 0.1, "runs at 80.0 MHz"), (2.0, -0.1, "hold time")]
)
def test_vivado_is_run_and_its_timing_judged(ramnet, small, install, setup, hold, cause):
    """With a stand-in that writes reports in Vivado's form."""
    install("vivado", VIVADO.format(setup=setup, hold=hold))
    printed = ramnet("build", small, "--board", "arty-a7", "--json", status=1 if cause else 0)
    if cause:
        assert cause in printed.err
        assert not Path("bitstream/ramnet.bit").exists()
    else:
        figures = json.loads(printed.out)
        assert (figures["fmax_mhz"], figures["block_rams"]) == (125, {"used": 1.5, "available": 50})
        assert b"-source ramnet.tcl" in Path(figures["bitstream"]).read_bytes()
        install("openFPGALoader", "echo 'error: unable to open ftdi device'; exit 1")
        assert "ftdi device" in ramnet("build", small, "--board", "arty-a7", "--program", status=2).err


def test_gowins_placer_is_told_the_family_the_pins_and_the_clock():
    project = Project.of(choose(small_network(), "tang-nano-9k").gateware(), BOARDS["tang-nano-9k"])
    assert project.is_open
    for words in "--vopt family=GW1N-9C", "--vopt cst=ramnet.cst", "--freq 27":
        assert words in " ".join(project.commands[1])


def test_the_ulx3s_drives_the_esp32s_boot_pin_of_each_version_and_no_other():
    pins = Project.of(choose(small_network(), "ulx3s").gateware(), BOARDS["ulx3s"]).files["ramnet.lpf"]
    assert re.findall(r'LOCATE COMP "esp32\w+" SITE "(\w+)"', pins) == ["L2", "F1"]


def test_the_tang_nanos_leds_are_in_its_bank_of_1_8_volts():
    pins = Project.of_verilog("", BOARDS["tang-nano-9k"]).files["ramnet.cst"]
    standards = re.findall(r'IO_PORT "([a-z]+)\w+" IO_TYPE=(\w+)', pins)
    assert sorted(standards) == [("clk", "LVCMOS33"), *[("led", "LVCMOS18")] * 6, *[("uart", "LVCMOS33")] * 2]


def test_a_missing_programmer_is_found_before_the_build(ramnet, small, install):
    said = ramnet("build", small, "--board", "icebreaker", "--program", status=2).err
    assert re.fullmatch(r"error: iceprog, .* is not on PATH\. Install it .*\n", said)
    assert not Path("bitstream").exists()


def test_a_missing_extra_is_named(ramnet, small, monkeypatch):
    monkeypatch.setitem(tools.PACKAGED, "nextpnr-ice40", ("no-such-package", "no-such-command"))
    assert "ramnet[boards]" in ramnet("build", small, "--board", "icebreaker", status=2).err.splitlines()[-1]
    assert not Path("bitstream").exists()


def test_the_output_may_not_replace_the_model_or_be_a_file(ramnet, small):
    Path(small).rename("ramnet.bin")
    assert "would replace" in ramnet("build", "ramnet.bin", "--board", "icebreaker", "-o", ".", status=2).err
    assert "cannot write" in ramnet("build", "ramnet.bin", "--board", "icebreaker", "-o", "ramnet.bin", status=2).err


def test_a_folder_gives_back_the_design_that_was_built(ramnet, small, install):
    ramnet("build", small, "--board", "arty-a7", "--trainable", "--lanes", "2", "--baud", "115200")
    chosen = choose(small_network(), "arty-a7", trainable=True, lanes=2, baud=115_200)
    assert Gateware.read(Path("bitstream")) == chosen.gateware()


@pytest.mark.parametrize("name", ["ulx3s", "tang-nano-9k"])
def test_a_board_relaxes_the_delay_as_synth_does(name):
    board = BOARDS[name]
    script = Project.of(choose(small_network(), name).gateware(), board).files["ramnet.ys"]
    setting, _, command = RECIPES[board.family].partition("; ")
    assert script.index(f"{setting}\n") < script.index(command.split()[0])
