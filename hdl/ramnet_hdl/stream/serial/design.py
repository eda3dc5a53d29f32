"""The serial unit's sizes and clocks. Its schedule is static, so the clocks are exact."""

from functools import cached_property

import numpy as np

from ramnet.network import Network
from ramnet_hdl.options import Options
from ramnet_hdl.resources import Resources
from ramnet_hdl.stream.serial import filtering, pooling
from ramnet_hdl.stream.serial.inventory import estimate
from ramnet_hdl.stream.serial.program import VALUE_STAGE, Program
from ramnet_hdl.stream.serial.table import Target
from ramnet_hdl.stream.serial.unit import SerialUnit
from ramnet_hdl.stream.unit import UnitDesign

LANES = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
LUTS_PER_BLOCK, LUTS_PER_SCARCE_BLOCK = 128, 512


class SerialDesign(UnitDesign):
    """A unit in which `lanes` filters of a bank at a time take one tap a clock. Any number of lanes is allowed.

    Lanes share the words that they read, so they help most where a bank's filters read the same taps and channels.
    A table goes into block RAM where each block saves `luts_per_block` LUTs.
    """

    kind = "serial"
    beat_bits = 8

    def __init__(
        self, network: Network, options: Options, lanes: int = 1, luts_per_block: int = LUTS_PER_BLOCK
    ) -> None:
        super().__init__(network, options)
        self.program = program = Program(self.front_end, self.map_ranges, lanes, Target(options.family, luts_per_block))
        self.lanes = program.lanes
        fills = [len(self.schema.inputs)]
        for walk, groups in zip(program.walks, program.groups, strict=True):
            fills.append(filtering.OVERHEAD + walk + len(groups[-1].filters))
        self.gaps = np.ones(self.front_end.window, dtype=np.int64)
        has_bank_due = np.zeros(self.front_end.window, dtype=bool)
        for number, (ring, fill, pools) in enumerate(zip(program.rings, fills, program.pool_counts, strict=True)):
            due = slice(ring.due.start, None, ring.due.step)
            self.gaps[due] += 1 + fill + (pooling.OVERHEAD + pools if pools else 0)
            has_bank_due[due] |= number > 0
        self.gaps[has_bank_due] += len(self.front_end.banks)
        self.gaps[-1] += VALUE_STAGE + self.n_beats
        self.latency = int(self.gaps[-1]) - 1

    @cached_property
    def resources(self) -> Resources:
        return estimate(self.program, self.options)

    def details(self) -> dict[str, int]:
        return {"filter_lanes": self.lanes}

    def build(self) -> SerialUnit:
        return SerialUnit(self, self.program)


def serial_designs(network: Network, options: Options) -> list[UnitDesign]:
    """Designs with 1, 2, 3, 4, 6, 8, 12 ... lanes, of which each is faster than the one before.

    The iCE40's block RAMs run out long before its LUTs, so there each also comes with more of its tables in logic.
    """
    designs = [SerialDesign(network, options)]
    most_filters = max(map(len, designs[0].front_end.banks), default=1)
    for lanes in sorted({min(each, most_filters) for each in LANES}):
        design = SerialDesign(network, options, lanes)
        if design.gaps.sum() < designs[-1].gaps.sum():
            designs.append(design)
    sparing = designs if options.family == "ice40" else []
    return [*designs, *(SerialDesign(network, options, each.lanes, LUTS_PER_SCARCE_BLOCK) for each in sparing)]
