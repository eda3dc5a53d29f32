"""Evidence that the benches can fail: mutation cover and code coverage. See docs/reference/testplan.md.

`signing` takes each core of the `catalogue` through the `trials` that `verify` would play. For `mutation`, those run
on the core's `netlist` in a `gate_harness`, and a mutant that survives goes to the `equivalence` check. For
`coverage` they run on its Verilog, and a point that is not hit must be proved `unreachable`.
"""
