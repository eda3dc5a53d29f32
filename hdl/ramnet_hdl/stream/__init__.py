"""The stream core, which takes a signal one time step at a time. See docs/stream.md."""
