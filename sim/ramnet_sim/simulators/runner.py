"""Running a cocotb module on a design.

cocotb's own runner builds with make, has no time-out, and passes when no test ran, so we start the simulator here.
"""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

import find_libpython
from cocotb_tools import config

from ramnet.errors import CheckFailed
from ramnet_hdl import tools
from ramnet_sim.simulators import icarus
from ramnet_sim.simulators.design import Design, Simulator
from ramnet_sim.simulators.verilator import build_harness

WAVES = "waves.vcd"


def run_cocotb(
    design: Design,
    module: str,
    *,
    folder: Path,
    simulator: Simulator = "verilator",
    env: Mapping[str, str] | None = None,
    test: str | None = None,
    seed: int = 0,
    waves: bool = False,
    timeout: float = 3600,
) -> None:
    """Run cocotb tests on a design, and raise `CheckFailed` unless at least one ran and all passed.

    Parameters
    ----------
    design : Design
    module : str
        The importable module with the tests, or several with commas between.
    folder : Path
        Where the simulation runs, and leaves cocotb.log, results.xml and any waveform.
    simulator : {"verilator", "icarus"}
    env : mapping, optional
        More environment variables for the tests.
    test : str, optional
        Run only the test of this name.
    seed : int
    waves : bool
        Write waves.vcd.
    timeout : float
        In seconds.

    Examples
    --------
    >>> design = Design("core", {"core.v": Path("rtl/core.v").read_text()})  # doctest: +SKIP
    >>> run_cocotb(design, "my_tests", folder=Path("run"), simulator="icarus")  # doctest: +SKIP
    """
    program: str | Path
    if simulator == "icarus":
        compiled = icarus.build(design, waves=WAVES if waves else None)
        program, arguments = "vvp", ["-n", "-m", config.lib_entry("vpi", "icarus"), str(compiled)]
    else:
        main = {"main.cpp": (config.share_dir / "lib/verilator/verilator.cpp").read_text()}
        library = [f"-L{config.libs_dir}", "-Xlinker", f"-rpath={config.libs_dir}", "-lcocotbvpi_verilator"]
        program = build_harness(design, main, library, trace=waves)
        arguments = ["--trace", "--trace-file", WAVES] if waves else []
    variables = {
        "GPI_USERS": f"{_libpython()};{config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        "TOPLEVEL_LANG": "verilog",
        "COCOTB_TOPLEVEL": design.top,
        "COCOTB_TEST_MODULES": module,
        "COCOTB_TEST_FILTER": rf"\.{re.escape(test)}(/|$)" if test else "",
        "COCOTB_RANDOM_SEED": str(seed),
        # Otherwise pytest rewrites the assertions of every module that is loaded, NumPy's and numba's too.
        "COCOTB_REWRITE_ASSERTION_FILES": " ".join(f"{each.rpartition('.')[2]}.py" for each in module.split(",")),
        "COCOTB_RESULTS_FILE": "results.xml",
        "COCOTB_TRUST_INERTIAL_WRITES": str(int(simulator == "verilator")),
        **(env or {}),
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.xml").unlink(missing_ok=True)
    log = tools.run(program, arguments, cwd=folder, log="cocotb.log", env=variables, timeout=timeout).log
    _check_results(folder / "results.xml", log)


def _libpython() -> str:
    found = os.environ.get("LIBPYTHON_LOC") or find_libpython.find_libpython()
    if not found:
        raise tools.ToolError(
            "cocotb needs Python's shared library, and this Python has none. "
            "Install it (libpython3 on Debian and Ubuntu), or name it in LIBPYTHON_LOC."
        )
    return str(found)


def _check_results(results: Path, log: Path) -> None:
    cases = list(ElementTree.parse(results).iter("testcase")) if results.exists() else []
    if all(case.find("skipped") is not None for case in cases):
        raise CheckFailed(f"no cocotb test ran. See {log}")
    failures = [
        f"cocotb test {case.get('name')} failed: {fault.get('message') or fault.get('type')}"
        for case in cases
        for fault in (*case.iter("failure"), *case.iter("error"))
    ]
    if failures:
        raise CheckFailed("\n".join([*failures, f"See {log}"]))
