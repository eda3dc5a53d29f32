"""Playing a plan on one of the two benches."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import ClassVar

import numpy as np

from ramnet.errors import CheckFailed
from ramnet_hdl import tools
from ramnet_sim.cosim.plan import StimulusPlan
from ramnet_sim.cosim.protocol import Recording
from ramnet_sim.shipped import Shipped
from ramnet_sim.simulators import WAVES, Design, Simulator, build_harness, run_cocotb

WRONG_PORTS = 3
"""The harness's exit status when the Verilog's ports are not the manifest's."""
STOPPED = r".*(?:Assertion failed|Verilog \$(?:stop|finish)).*"
"""What Verilator prints for an assertion, `$fatal`, `$stop` or `$finish` in the design."""
WAVE_CLOCKS = 200
MOST_WAVE_CLOCKS = 200_000


def design_of(core: Shipped) -> Design:
    """The file as it ships, with the wires that show the scores and a front end's values."""
    return Design(core.manifest.name, {f"{core.manifest.name}.v": core.verilog}, core.wires)


@dataclass(frozen=True)
class Bench:
    """A design that has the ports of `core`, and the `folder` to simulate it in. Its `load` precedes each plan."""

    core: Shipped
    design: Design
    folder: Path
    package: ClassVar[str] = "ramnet_sim.cosim"
    """Where its harness.cpp or cocotb_test.py is."""

    def play(self, plan: StimulusPlan) -> Recording:
        plan.write(self.folder)
        np.array(self.core.load, dtype="<u8").tofile(self.folder / "writes")
        return self.run(plan.seed)

    def run(self, seed: int) -> Recording:
        """Drive the plan that is in the folder."""
        self.simulate(seed)
        return self._record()

    def simulate(self, seed: int) -> None:
        """Run the bench on the files in the folder."""
        raise NotImplementedError

    def trace(self, seed: int, clock: int) -> None:
        """Drive it again, leaving `WAVES` with at least the clocks that lead up to this one."""
        raise NotImplementedError

    @property
    def pins(self) -> dict[str, str]:
        return self.core.pins | {name: name for name in self.design.public}

    @property
    def widths(self) -> dict[str, int]:
        """Every signal that must be there, and its bits."""
        widths = dict.fromkeys(self.pins.values(), 1) | {port.name: port.width for port in self.core.manifest.ports}
        if self.design.public:
            widths["scores"] = 32 * self.core.network.n_scores
        if "values" in self.design.public:
            widths["values"] = self.core.values_bits
        return widths

    def _record(self) -> Recording:
        beat_bytes = self.widths[self.pins["out_data"]] // 8
        return Recording.read(self.folder, beat_bytes, self.core.network.n_scores, self.core.values_bits // 8)


@dataclass(frozen=True)
class Harness(Bench):
    """harness.cpp on Verilator."""

    @cached_property
    def program(self) -> Path:
        return self._build(trace=False)

    @property
    def sources(self) -> dict[str, str]:
        packages = {"harness.cpp": self.package, "harness.h": Bench.package, "design.h": Bench.package}
        return {name: (files(package) / name).read_text() for name, package in packages.items()}

    def _build(self, trace: bool) -> Path:
        return build_harness(self.design, self.sources, trace=trace)

    def simulate(self, seed: int) -> None:
        self._start(self.program, {"seed": seed})

    def trace(self, seed: int, clock: int) -> None:
        lead = 2 * (self.core.manifest.latency + self.core.sample_clocks) + WAVE_CLOCKS
        lead = min(lead, MOST_WAVE_CLOCKS)
        self._start(self._build(trace=True), {"seed": seed, "waves": WAVES, "from": clock - lead, "to": clock + 10})

    def _start(self, program: Path, settings: Mapping[str, object]) -> None:
        given = {"top": self.design.top, "reset_level": self.core.manifest.pins.reset_level, **self.pins, **settings}
        given |= {f"width:{name}": width for name, width in self.widths.items()}
        if self.core.load:
            given |= {"writes": "writes", **self.core.manifest.pins.registers}
        finished = tools.run(program, [f"{key}={value}" for key, value in given.items()], cwd=self.folder, check=False)
        if finished.status == WRONG_PORTS:
            raise CheckFailed(f"the core does not match its manifest: {finished.output.strip()}.")
        if finished.status and (stop := re.search(STOPPED, finished.output)):
            raise CheckFailed(f"the design stopped the simulation: {stop[0].strip()}")
        finished.check()


@dataclass(frozen=True)
class Cocotb(Bench):
    """cocotb_test.py on either simulator."""

    simulator: Simulator = "verilator"

    def simulate(self, seed: int) -> None:
        self._start(seed, waves=False)

    def trace(self, seed: int, clock: int) -> None:
        self._start(seed, waves=True)

    def _start(self, seed: int, waves: bool) -> None:
        ports = self.core.manifest.ports
        setup = {
            "pins": self.pins,
            "reset_level": self.core.manifest.pins.reset_level,
            "widths": self.widths,
            "load_through": dict(self.core.manifest.pins.registers) if self.core.load else None,
            "inputs": [port.name for port in ports if port.direction == "input"],
            # Verilator has no X to look for.
            "outputs": [port.name for port in ports if port.direction == "output" and self.simulator == "icarus"],
        }
        run_cocotb(
            self.design,
            f"{self.package}.cocotb_test",
            folder=self.folder,
            simulator=self.simulator,
            env={"RAMNET_BENCH": json.dumps(setup)},
            seed=seed,
            waves=waves,
        )
