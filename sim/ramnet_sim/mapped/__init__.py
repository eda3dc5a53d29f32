"""Verifying a memory-mapped core.

A `cpu` writes down, as a `script`, the accesses that firmware would make and what each must give. Either of two
`benches` performs the script: harness.cpp, which is quick and checks the bus's rules on every clock, or cocotb_test.py,
with the outside bus models in `masters`. The `session` turns the usual plans and the `scenarios` into scripts.
A core that loads other models also gets those in `reloading`, which test its `loader` word by word.
"""
