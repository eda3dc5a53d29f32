# Places and routes ramnet_core out of context, and writes its reports in the current folder.
#     vivado -mode batch -source ramnet_core_ooc.tcl -tclargs PART PERIOD_NS
# This script is untried: ramnet is tested with open tools only.
set part [expr {$argc > 0 ? [lindex $argv 0] : "xc7a100tcsg324-1"}]
set period [expr {$argc > 1 ? [lindex $argv 1] : 5.0}]

read_verilog [list [file join [file dirname [file normalize [info script]]] ramnet_core.v]]
synth_design -mode out_of_context -top ramnet_core -part $part
create_clock -name aclk -period $period [get_ports aclk]
opt_design
place_design
route_design
report_utilization -file ramnet_core_utilization.txt
report_timing_summary -file ramnet_core_timing.txt
write_checkpoint -force ramnet_core.dcp
