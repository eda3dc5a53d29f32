"""Asking ABC whether an output of a netlist can ever be high."""

import re
from pathlib import Path

from ramnet_hdl import tools

REDUCTION = "read {name}; orpos; scleanup; lcorr; scorr; dc2; write_aiger reduced.aig"
BY_SAT = "read reduced.aig; iprove"
BY_BDDS = "&read reduced.aig; &reachy -T {seconds}"
BY_INDUCTION = "read reduced.aig; pdr -nct -T {seconds}"
MOST_BDD_REGISTERS = 40
"""BDDs are good at counters that chase one another, which induction is bad at, but they only manage few registers."""


def is_never_high(aiger: Path, seconds: int) -> bool | None:
    """From power-up, for all time and all inputs. None if ABC cannot tell in so many seconds."""
    folder = aiger.parent
    (folder / "reduced.aig").unlink(missing_ok=True)  # ABC exits with 0 even if it could not read its input.
    tools.run("yosys-abc", ["-c", REDUCTION.format(name=aiger.name)], cwd=folder)
    n_registers = int((folder / "reduced.aig").read_bytes().split()[3])
    script = BY_INDUCTION if n_registers > MOST_BDD_REGISTERS else BY_BDDS if n_registers else BY_SAT
    # Now and then an assertion of ABC's own fails, which decides nothing.
    printed = tools.run("yosys-abc", ["-c", script.format(seconds=seconds)], cwd=folder, check=False).output
    if re.search("Property proved|miter is proved unreachable|UNSATISFIABLE", printed):
        return True
    return False if re.search("was asserted|SATISFIABLE", printed) else None
