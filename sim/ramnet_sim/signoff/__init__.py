"""Evidence that the benches can fail: mutation cover, code coverage and many seeds. See docs/reference/testplan.md."""
