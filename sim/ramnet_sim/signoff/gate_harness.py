"""`verify`'s harnesses around a netlist and its mutants, in place of Verilator's model. design.h is the simulator."""

import json
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path

import numpy as np

from ramnet.files import write_files
from ramnet.network import Array
from ramnet_hdl import tools
from ramnet_hdl.edges import Pins
from ramnet_sim.cosim.benches import Harness, design_of
from ramnet_sim.mapped.benches import BusHarness
from ramnet_sim.shipped import Shipped
from ramnet_sim.signoff.behaviour import Observed, observe
from ramnet_sim.signoff.netlist import Literal, Mutant, Netlist

MOST_MUTANTS = 128
"""The bits of the simulator's words."""
COMPILE = ["-std=gnu++17", "-O2", "-w", "-o", "harness", "harness.cpp"]


@dataclass(frozen=True)
class GateHarness(Harness):
    """The file `netlist` in its folder is the core."""

    @cached_property
    def program(self) -> Path:
        sources = self.sources | {"design.h": (files(__package__) / "design.h").read_text()}

        def build(folder: Path) -> None:
            write_files(folder, sources)
            tools.run("c++", COMPILE, cwd=folder)

        key = [repr(tools.find("c++")), *COMPILE, json.dumps(sources)]
        return tools.cached_folder("harnesses", key, build) / "harness"

    def choose(self, mutants: Sequence[Mutant]) -> None:
        """From now on, the bench meets the first. The others only get the same inputs."""
        np.array(mutants, dtype="<u4").tofile(self.folder / "mutants")

    def differences(self) -> Array:
        """(mutants, kinds of `Observed`): when each first differed from the first in the latest run, or infinity."""
        clocks = np.fromfile(self.folder / "differences", dtype="<i8").reshape(len(Observed._fields), -1).T
        return np.where(clocks < 0, np.inf, clocks)

    def disturbed(self) -> Array:
        """(`MOST_MUTANTS`, registers): whether each register ever differed from the first mutant's in that run."""
        words = np.fromfile(self.folder / "disturbed", dtype=np.uint8).reshape(-1, MOST_MUTANTS // 8)
        return np.unpackbits(words, axis=1, bitorder="little").T.astype(bool)


@dataclass(frozen=True)
class GateBusHarness(GateHarness, BusHarness):
    """The same for a memory-mapped core."""


def gate_harness(core: Shipped, netlist: Netlist, folder: Path) -> GateHarness:
    write_files(folder, {"netlist": _as_text(deepcopy(netlist), core.manifest.pins)})
    kind = GateBusHarness if core.manifest.options.memory_mapped else GateHarness
    return kind(core, design_of(core), folder)


def _as_text(netlist: Netlist, pins: Pins) -> str:
    """Each list starts with its length."""

    def listed(literals: Sequence[Literal]) -> str:
        return " ".join(map(str, [len(literals), *literals]))

    def ports(bits: Mapping[str, Sequence[Literal]]) -> list[str]:
        return [str(len(bits)), *(f"{name} {listed(each)}" for name, each in bits.items())]

    observed = observe(netlist, pins, netlist.inputs | netlist.outputs)
    lines = [f"{netlist.registers.start} {netlist.registers.stop}", listed(netlist.next_states)]
    lines += [listed([pin for gate in netlist.gates for pin in gate]), *ports(netlist.inputs), *ports(netlist.outputs)]
    return "\n".join([*lines, str(len(observed)), *map(listed, observed)])
