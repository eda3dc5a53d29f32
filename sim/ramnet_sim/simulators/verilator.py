"""Building a design with Verilator.

We call the compiler ourselves, because make cannot work where a path has a space. That also lets the work be shared:
Verilator's runtime and headers are compiled once for all designs, and a design once for all its harnesses.
"""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ramnet.files import write_file, write_files
from ramnet.threads import map_threads, thread_count
from ramnet_hdl import tools
from ramnet_sim.simulators.design import Design

VERILATE = [
    *("--cc", "--make", "json", "--vpi", "--prefix", "Vtop", "-Mdir", "model", "--timescale", "1ns/1ps", "--no-timing"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style"),
    *("--x-assign", "unique"),  # A harness can then make each X random. It is 0 otherwise.
    *("--output-split-cfuncs", "400"),  # The compiler's time grows faster than a function's length.
]
COMPILE = ["-std=gnu++17", "-w", "-pipe", "-DVERILATOR=1", "-DVM_VPI=1"]
FAST, SLOW = "-O1", "-O0"
"""For code that runs every clock, and for code that runs once. Higher levels cost more time than they save."""
HEADERS = ["verilated.h", "verilated_dpi.h", "verilated_vpi.h", "cstdio", "fstream", "random", "vector"]
UNIT_BYTES = 400_000
"""A model is split for several compilers at once only if each gets at least this much source."""


def build_harness(design: Design, files: Mapping[str, str], flags: Sequence[str] = (), *, trace: bool = False) -> Path:
    """Build a program from a design and a C++ harness, with Verilator.

    Parameters
    ----------
    design : Design
    files : mapping of file name to text
        C and C++ sources. They find the design's class `Vtop` in "Vtop.h".
    flags : sequence of str
        For the compiler and the linker.
    trace : bool
        Whether VM_TRACE is 1, so that the model can write VCD files.

    Returns
    -------
    Path
        The program, in the cache.

    Examples
    --------
    >>> design = Design("top", {"top.v": "module top(output y); assign y = 1; endmodule"})
    >>> main = '#include "Vtop.h"\\nint main() { Vtop top; top.eval(); return top.y != 1; }'
    >>> program = build_harness(design, {"main.cpp": main})  # doctest: +SKIP
    """
    model = _model(design, trace)
    listing = json.loads((model / "Vtop.json").read_text())
    root = Path(listing["system"]["verilator_root"])
    runtime = map_threads(lambda source: _runtime(root, Path(source)), listing["sources"]["global"])

    def link(folder: Path) -> None:
        write_files(folder, files)
        sources = [name for name in files if name.endswith((".c", ".cpp"))]
        for name in sources:
            if name.endswith(".c"):
                tools.run("cc", [FAST, "-c", name, "-o", f"{name}.o", *flags], cwd=folder, log=f"{name}.log")
            else:
                _compile(folder, name, root, [*_fast(root), *_switches(design, trace), f"-I{model}", *flags])
        objects = [*(folder / f"{name}.o" for name in sources), *sorted(model.glob("*.o")), *runtime]
        tools.run("c++", ["-o", "harness", "-s", "-pthread", *objects, *flags], cwd=folder, log="link.log")

    return tools.cached_folder("harnesses", [str(model), json.dumps(dict(files)), *flags], link) / "harness"


def _model(design: Design, trace: bool) -> Path:
    """A folder with the design's headers and objects."""
    control = ["`verilator_config", f'public_flat_rw -module "{design.top}" -port "*"']
    control += [f'public_flat_rd -module "{design.top}" -var "{name}"' for name in design.public]
    arguments = [*VERILATE, "--top-module", design.top, "public.vlt", *design.compiled]
    if trace:
        arguments += ["--trace", "--trace-max-width", "65536"]
    if design.coverage:
        arguments += ["--coverage-line", "--coverage-toggle", "--coverage-underscore"]

    def build(folder: Path) -> None:
        write_files(folder, {**design.sources, "public.vlt": "\n".join(control) + "\n"})
        tools.run("verilator", arguments, cwd=folder)
        model = folder / "model"
        root = Path(json.loads((model / "Vtop.json").read_text())["system"]["verilator_root"])
        optimised = _fast(root)

        def compile_unit(unit: tuple[int, tuple[bool, list[Path]]]) -> None:
            index, (fast, sources) = unit
            write_file(model / f"unit{index}.cpp", "".join(f'#include "{source.name}"\n' for source in sources))
            _compile(model, f"unit{index}.cpp", root, [*(optimised if fast else [SLOW]), *_switches(design, trace)])

        sources = sorted(model.glob("*.cpp"))
        map_threads(compile_unit, list(enumerate(_units(sources))))
        for source in sources:
            source.unlink()

    return tools.cached_folder("models", [*_toolchain(), design.key, *arguments], build) / "model"


def _units(sources: list[Path]) -> list[tuple[bool, list[Path]]]:
    """Groups of files to compile as one, each with whether to optimise it."""
    if sum(source.stat().st_size for source in sources) < UNIT_BYTES:
        return [(True, sources)]
    slow = [source for source in sources if re.search("Slow|Trace", source.name)]
    fast = sorted(set(sources) - set(slow), key=lambda source: (source.stat().st_size, source))
    count = min(thread_count(), 1 + sum(source.stat().st_size for source in fast) // UNIT_BYTES, len(fast))
    return [*((True, fast[index::count]) for index in range(count)), (False, slow)]


def _runtime(root: Path, source: Path) -> Path:
    def build(folder: Path) -> None:
        write_file(folder / "runtime.cpp", source.read_bytes())
        _compile(folder, "runtime.cpp", root, [SLOW])

    return tools.cached_folder("runtime", [*_toolchain(), source.name], build) / "runtime.cpp.o"


def _fast(root: Path) -> list[str]:
    """Flags that optimise, with headers precompiled to match: parsing those is most of a small design's build."""

    def build(folder: Path) -> None:
        write_file(folder / "common.h", "".join(f"#include <{name}>\n" for name in HEADERS))
        _compile(folder, "common.h", root, [FAST, "-x", "c++-header"], suffix=".gch")

    return [FAST, "-include", str(tools.cached_folder("runtime", [*_toolchain(), *HEADERS], build) / "common.h")]


def _compile(folder: Path, name: str, root: Path, flags: Sequence[str], suffix: str = ".o") -> None:
    includes = [f"-I{root / 'include'}", f"-I{root / 'include/vltstd'}"]
    tools.run("c++", [*COMPILE, *includes, *flags, "-c", name, "-o", name + suffix], cwd=folder, log=f"{name}.log")


def _switches(design: Design, trace: bool) -> list[str]:
    switches = {"VM_TRACE": trace, "VM_TRACE_VCD": trace, "VM_COVERAGE": design.coverage}
    return [f"-D{name}=1" for name, is_on in switches.items() if is_on]


def _toolchain() -> list[str]:
    """What every compiled file depends on."""
    return [repr(tools.find("verilator")), repr(tools.find("c++")), *COMPILE, FAST, SLOW]
