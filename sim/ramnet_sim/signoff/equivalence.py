"""Whether a mutant can ever differ from the original at the ports, by model checking."""

import shutil
from enum import StrEnum
from pathlib import Path

from ramnet.files import write_files
from ramnet_hdl import tools
from ramnet_sim.shipped import Shipped

SECONDS = 60

MITER = """
// Both cores get the same source, sink and reset. The source keeps the stream rules; all else is free.
module miter(input clk, reset, valid, last, ready, input [{width}-1:0] data, output differ);
  reg started = 0, holding = 0;
  reg [{width}:0] held = 0;
  wire running = started && !reset, offered = valid || holding;
  wire [{width}:0] beat = holding ? held : {{last, data}};
  wire [1:0] taking, showing;
  wire [{width}+{width}/8:0] shown [0:1];
  always @(posedge clk) {{started, holding, held}} <= {{1'b1, running && offered && !taking[0], beat}};
  {instances}
  assign differ = started && (^showing || (showing[0] && shown[0] != shown[1]) || (running && offered && ^taking));
endmodule
"""
INSTANCE = """
  {module} core{i}(.aclk(clk), .aresetn(running), .m_axis_tready(ready), .m_axis_tvalid(showing[{i}]),
    .s_axis_tvalid(offered), .s_axis_tready(taking[{i}]),
    .s_axis_tdata(beat[{width}-1:0]), .s_axis_tlast(beat[{width}]),
    .m_axis_tdata(shown[{i}][{width}-1:0]), .m_axis_tlast(shown[{i}][{width}]),
    .m_axis_tkeep(shown[{i}][{width}+{width}/8:{width}+1]));
"""
SCRIPT = """
read_rtlil gates.il
copy {name} original
{mutation}
read_verilog miter.v
hierarchy -top miter; proc; flatten; techmap; dffunmap; aigmap; opt_clean
write_aiger -zinit miter.aig
"""


class Outcome(StrEnum):
    EQUIVALENT = "proved equivalent at the ports"
    RETIMED = "gives the same results, with handshakes on other clocks that the rules allow"
    WAIVED = "too deep for the model checker, and waived for the reason in docs/reference/testplan.md"
    DIFFERENT = "MISSED: it changes behaviour"
    UNDECIDED = "UNDECIDED: the model checker ran out of time"

    @property
    def passes(self) -> bool:
        return self not in (Outcome.DIFFERENT, Outcome.UNDECIDED)


def compare(core: Shipped, gates: Path, mutation: str, folder: Path) -> Outcome:
    """Compare handshakes on every clock, and results while they are valid, for all inputs and all time."""
    name, width = core.manifest.name, core.manifest.options.bus_width
    instances = "".join(INSTANCE.format(module=each, i=i, width=width) for i, each in enumerate(["original", name]))
    miter, script = MITER.format(width=width, instances=instances), SCRIPT.format(name=name, mutation=mutation)
    write_files(folder, {"miter.v": miter, "miter.ys": script})
    shutil.copy(gates, folder / "gates.il")
    tools.run("yosys", ["-q", "miter.ys"], cwd=folder)
    printed = tools.run("yosys-abc", ["-c", f"read miter.aig; dprove -T {SECONDS}"], cwd=folder).output.lower()
    if "networks are equivalent" in printed:
        return Outcome.EQUIVALENT
    return Outcome.DIFFERENT if "not equivalent" in printed or "was asserted" in printed else Outcome.UNDECIDED
