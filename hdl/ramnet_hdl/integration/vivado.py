"""What Vivado reads: the attributes of the ports, as its user guide UG994 has them, and a script."""

from ramnet_hdl.edges import Pins
from ramnet_hdl.manifest import Manifest

_BUSES = {"s_axis": "axis", "m_axis": "axis", "s_axil": "aximm"}
"""The IP integrator's bus definition for each prefix of a port's name. It has none for Wishbone."""


def port_attributes(pins: Pins) -> dict[str, dict[str, str]]:
    """For each port, the attributes by which the IP integrator groups it with others, or knows its role."""
    attributes: dict[str, dict[str, str]] = {}

    def add(port: str, definition: str, interface: str, role: str, *parameters: str) -> None:
        attributes[port] = {"X_INTERFACE_INFO": f"xilinx.com:{definition}:1.0 {interface} {role}"}
        if parameters:
            attributes[port]["X_INTERFACE_PARAMETER"] = ", ".join([f"XIL_INTERFACENAME {interface}", *parameters])

    buses: dict[str, None] = {}
    for port in pins.directions:
        bus, _, signal = port.rpartition("_")
        if bus in _BUSES:
            protocol = ["PROTOCOL AXI4LITE"] if signal == "awaddr" else []
            add(port, f"interface:{_BUSES[bus]}", bus, signal.upper(), *protocol)
            buses[bus] = None
    associated = [f"ASSOCIATED_BUSIF {':'.join(buses)}"] if buses else []
    add(pins.clock, "signal:clock", pins.clock, "CLK", *associated, f"ASSOCIATED_RESET {pins.reset}")
    add(pins.reset, "signal:reset", pins.reset, "RST", f"POLARITY ACTIVE_{'HIGH' if pins.reset_level else 'LOW'}")
    if pins.interrupt:
        add(pins.interrupt, "signal:interrupt", pins.interrupt, "INTERRUPT", "SENSITIVITY LEVEL_HIGH")
    return attributes


def vivado_script(manifest: Manifest) -> str:
    name, clock = manifest.name, manifest.pins.clock
    return f"""\
# Places and routes {name} out of context, and writes its reports in the current folder.
#     vivado -mode batch -source {name}_ooc.tcl -tclargs PART PERIOD_NS
# This script is untried: ramnet is tested with open tools only.
set part [expr {{$argc > 0 ? [lindex $argv 0] : "xc7a100tcsg324-1"}}]
set period [expr {{$argc > 1 ? [lindex $argv 1] : 5.0}}]

read_verilog [list [file join [file dirname [file normalize [info script]]] {name}.v]]
synth_design -mode out_of_context -top {name} -part $part
create_clock -name {clock} -period $period [get_ports {clock}]
opt_design
place_design
route_design
report_utilization -file {name}_utilization.txt
report_timing_summary -file {name}_timing.txt
write_checkpoint -force {name}.dcp
"""
