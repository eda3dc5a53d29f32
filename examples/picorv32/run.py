"""A PicoRV32 classifies handwritten digits with a core, gives it a second model, and classifies them again.

The first model knows the digits 0 to 8, and has a spare class. The second has learned the 9 too.
Run it with ramnet's development dependencies installed: python examples/picorv32/run.py [wishbone|axi-lite] [FOLDER]
"""

import sys
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pythondata_cpu_picorv32
from sklearn.datasets import load_digits

from ramnet import LearnedNTupleClassifier, Network, Schema
from ramnet.network import Array
from ramnet_hdl import Options, generate, tools
from ramnet_sim import export_model
from ramnet_sim.simulators import Design, build_harness

HERE = Path(__file__).parent
N_NODES, N_ROWS, LANES = 100, 100, 4
CPU = ["-target", "riscv32-freestanding-none", "-mcpu=generic_rv32+m"]


class Outcome(NamedTuple):
    rows: int
    mismatches: int
    core_clocks: float
    """The mean for a classification, from the call to its return."""
    software_clocks: float
    load_clocks: float


def train() -> tuple[Network, Network, Array]:
    """The two models, and rows that neither has learned."""
    X, y = load_digits(return_X_y=True)
    X, y, test = X[N_ROWS:].astype(int), y[N_ROWS:], X[:N_ROWS].astype(int)
    schema = Schema.uniform(64, range(9), bits=8).with_spare_classes(1)
    learner = LearnedNTupleClassifier(n_nodes=N_NODES, entry_bits=1, random_state=0)
    first = learner.set_params(schema=schema).fit(X[y < 9], y[y < 9]).network_
    second = learner.set_params(schema=schema.with_classes_named([9])).fit(X, y).network_
    return first, second, test


def build_firmware(folder: Path) -> None:
    """firmware.hex, from the C files in the folder."""
    zig = find_spec("ziglang")
    if zig is None or zig.origin is None:
        raise tools.ToolError("there is no RISC-V compiler. Install it with: pip install ziglang")
    compiler, cache = Path(zig.origin).with_name("zig"), str(tools.cache_folder("zig"))
    env = {"ZIG_GLOBAL_CACHE_DIR": cache, "ZIG_LOCAL_CACHE_DIR": cache}
    sources = [HERE / "start.c", HERE / "firmware.c", *map(Path, ("net_driver.c", "first.c", "second.c"))]
    for source in sources:
        flags = [
            "-std=gnu99",
            "-O2",
            "-g0",
            "-Wall",
            "-Wextra",
            "-Werror",
            "-ffreestanding",
            "-ffunction-sections",
            "-I.",
        ]
        tools.run(compiler, ["cc", *CPU, *flags, "-c", source, "-o", f"{source.stem}.o"], cwd=folder, env=env)
    # The exported models' conversions from floating point are not used, and are left out, so no library is needed.
    link = ["ld.lld", "--gc-sections", "--oformat=binary", "-T", str(HERE / "memory.ld"), "-o", "firmware.bin"]
    tools.run(compiler, [*link, *(f"{source.stem}.o" for source in sources)], cwd=folder, env=env)
    program = (folder / "firmware.bin").read_bytes()
    words = np.frombuffer(program + bytes(-len(program) % 4), dtype="<u4")
    (folder / "firmware.hex").write_text("".join(f"{word:08x}\n" for word in words))


def simulate(interface: str, folder: Path) -> list[list[str]]:
    """The fields of each line that the firmware prints."""
    cpu = Path(pythondata_cpu_picorv32.data_location, "picorv32.v")
    sources = {
        path.name: path.read_text() for path in (cpu, folder / "net.v", HERE / "memory.v", HERE / f"{interface}.v")
    }
    program = build_harness(Design("system", sources), {"clock.cpp": (HERE / "clock.cpp").read_text()})
    return [line.rstrip("\t").split("\t") for line in tools.run(program, cwd=folder).output.splitlines()]


def run(interface: str, first: Network, second: Network, X: Array, folder: Path) -> Outcome:
    """Generate the core from `first`, and its update from `second`; then build, simulate and judge."""
    core = {"arch": "folded", "lanes": LANES, "reloadable": True, "max_nodes": N_NODES, "max_tuple_size": 6}
    generate(first, folder, Options(name="net", scores=True), interface=interface, **core)
    export_model(second, folder, "update", rtl=folder)
    export_model(first, folder, "c", options=Options(name="first"))
    export_model(second, folder, "c", options=Options(name="second"))
    rows = "".join(f"    {{{', '.join(map(str, row))}}},\n" for row in first.integers(X).tolist())
    declaration = "static const net_device_input rows[ROWS][NET_DEVICE_INPUTS]"
    (folder / "rows.h").write_text(f"#define ROWS {len(X)}\n{declaration} = {{\n{rows}}};\n")
    build_firmware(folder)
    return judge(simulate(interface, folder), [first, second], X)


def judge(lines: list[list[str]], models: list[Network], X: Array) -> Outcome:
    """A row is a mismatch unless its label and all its scores are the reference's."""

    def printed(kind: str) -> list[list[str]]:
        return [fields for first, *fields in lines if first == kind]

    if printed("exit") != [["00000000"]] or printed("model") != [[model.hash] for model in models]:
        raise SystemExit(f"The firmware returned {printed('exit')}, having found the models {printed('model')}.")
    expected = [
        [str(model.answers[scores.argmax()]), *(f"{score % 2**32:08x}" for score in scores.tolist())]
        for model in models
        for scores in model.reference_scores(model.integers(X))
    ]
    mismatches = sum(row[1:] != right for row, right in zip(printed("row"), expected, strict=True))
    clocks = (fmean(int(fields[0], 16) for fields in printed(kind)) for kind in ("row", "software", "load"))
    return Outcome(len(expected), mismatches, *clocks)


def main(interface: str = "wishbone", folder: str | None = None) -> None:
    work = Path(folder) if folder else tools.work_folder("picorv32")
    outcome = run(interface, *train(), work)
    print(f"{interface}: {outcome.rows} classifications, {outcome.mismatches} mismatches. The files are in {work}")
    print(f"clocks for one: {outcome.core_clocks:,.0f} with the core, {outcome.software_clocks:,.0f} with the C model")
    print(f"clocks to check and load {(work / 'net_update.bin').stat().st_size:,} bytes: {outcome.load_clocks:,.0f}")
    sys.exit(outcome.mismatches > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
