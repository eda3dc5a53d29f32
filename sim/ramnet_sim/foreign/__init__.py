"""Verifying RTL that ramnet did not generate. See docs/how-to/your-rtl.md.

A `port_map` says what each port of the `module` does. The `connections` that follow from it go into an `adapter`,
which has the streams that the benches drive. The `session` then plays only what the module has promised to handle.
"""
