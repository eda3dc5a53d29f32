"""Performing a script on one of the two benches."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from ramnet.errors import CheckFailed
from ramnet_sim.cosim.benches import Bench, Cocotb, Harness
from ramnet_sim.cosim.judge import Fault, Verdict
from ramnet_sim.mapped.cpu import Cpu
from ramnet_sim.mapped.judge import judge
from ramnet_sim.mapped.script import OUTCOME


class _OnABus(Bench):
    @property
    def pins(self) -> dict[str, str]:
        pins = self.core.manifest.pins
        return super().pins | dict(pins.registers) | {"irq": str(pins.interrupt)}


@dataclass(frozen=True)
class BusHarness(_OnABus, Harness):
    package: ClassVar[str] = "ramnet_sim.mapped"


@dataclass(frozen=True)
class BusCocotb(_OnABus, Cocotb):
    package: ClassVar[str] = "ramnet_sim.mapped"


def perform(bench: Bench, cpu: Cpu) -> Verdict:
    write_script(bench.folder, cpu)
    return perform_again(bench, cpu)


def write_script(folder: Path, cpu: Cpu) -> None:
    # An access may wait for a walk, and CLEAR takes a clock for each word, of which the addresses are a bound.
    patience = 2 * cpu.core.manifest.latency + (1 << cpu.map.address_bits - 2) + 200
    (folder / "patience").write_bytes(patience.to_bytes(8, "little"))
    cpu.script.write(folder)


def perform_again(bench: Bench, cpu: Cpu) -> Verdict:
    """The script must be in the bench's folder."""
    for name in "outcomes", "fault":
        (bench.folder / name).write_bytes(b"")
    try:
        bench.simulate(cpu.script.seed)
    except CheckFailed as error:  # The ports are not the manifest's, or an outside model has found a fault.
        return Verdict(0, 1, Fault(-1, str(error)))
    return judge(cpu, np.fromfile(bench.folder / "outcomes", dtype=OUTCOME), (bench.folder / "fault").read_text())
