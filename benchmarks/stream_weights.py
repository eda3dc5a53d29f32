"""Fits the weights of the parallel front-end unit's LUT estimate to Yosys.

    python -m benchmarks.stream_weights DATA_FOLDER

Run it when the unit or Yosys changes, and copy its rows to the columns of `LUTS` in stream/parallel/inventory.py.
"""

import random
import sys
from dataclasses import replace
from itertools import cycle

import numpy as np

from benchmarks.estimate_weights import ERRORS, GROUPS, Sample, cores, fitted_row
from benchmarks.measuring import table
from ramnet import Input, Network, Schema
from ramnet.integers import hull, width
from ramnet.stages import Activation, FilterBank, FrontEnd, Pool, Statistic
from ramnet.windows import Windowing
from ramnet_hdl import Options, estimate
from ramnet_hdl.options import Family
from ramnet_hdl.stream import stream_design
from ramnet_hdl.stream.parallel import ParallelDesign
from ramnet_hdl.stream.parallel.inventory import LUTS, Inventory
from ramnet_hdl.synthesis import count, map_verilog, mapped_cells, recipe
from ramnet_hdl.verilog import to_verilog

DESIGNS = 6
"""Random units for each group of families, beside the trained cores."""
WINDOW = 128


def random_design(seed: int, family: Family) -> ParallelDesign:
    """Two banks in a chain, as a learner makes them, with a pool for every filter. The seed picks their kinds."""
    choose, rng = random.Random(seed).choice, np.random.default_rng(seed)
    inputs = [Input(f"x{index}", bits=16, signed=True) for index in range(choose([1, 1, 2]))]
    schema = Schema(tuple(inputs), ("a", "b"), windowing=Windowing(WINDOW, WINDOW))
    banks, pools, ranges, length = [], [], schema.ranges, WINDOW
    kinds = [
        (7, 16, 8, Activation.ABSOLUTE),
        (1, 3, 2, Activation.LOG),
        (2, 4, 1, Activation.NONE),
        (7, 8, 4, Activation.POSITIVE),
        (1, 2, 2, Activation.NONE),
    ]
    for source in range(2):
        largest, n_taps, stride, activation = kinds[(seed + source) % len(kinds)]
        taps = rng.integers(-largest, largest + 1, (choose([2, 3]), n_taps, len(ranges)))
        bank = FilterBank(taps, source=source, stride=stride, activation=activation)
        banks.append(bank := replace(bank, shift=max(width(*hull(bank.sum_ranges(ranges))) - choose([16, 19]), 0)))
        ranges, length = bank.output_ranges(ranges), bank.output_length(length)
        pools += [
            Pool(source + 1, channel, choose(list(Statistic)), 0, length, threshold=9, shift=choose([0, 3]))
            for channel in range(len(bank))
        ]
    front_end = FrontEnd(WINDOW, banks, pools)
    values = Schema.of_ranges(front_end.output_ranges(schema.ranges), schema.classes)
    network = Network.from_arrays(values, [[0]], [[0, 1]], votes=[1]).behind(front_end, schema)
    return ParallelDesign(network, Options(arch="stream", family=family), choose([1, 1, 5]))


def mapped_luts(design: ParallelDesign) -> int:
    unit = design.build()
    verilog = to_verilog(unit, "unit", [signal for _, _, signal in unit.signature.flatten(unit)])
    return count(mapped_cells(map_verilog(verilog, "unit", design.options.family, recipe(design.options)))).luts


def row(families: list[Family], folder: str) -> list[str]:
    units = map(random_design, range(DESIGNS), cycle(families))
    samples = [Sample(mapped_luts(unit), 0, Inventory(unit, unit.schedules).parts) for unit in units]
    for network, options, luts in cores("stream", families, folder):
        design = stream_design(network, options)
        if isinstance(unit := design.unit, ParallelDesign) and design.n_units == 1:
            others = estimate(network, options).luts - unit.resources.luts
            samples.append(Sample(luts, others, Inventory(unit, unit.schedules).parts))
    return [", ".join(families), *fitted_row(samples, LUTS, families[0])]


def main(folder: str) -> None:
    table(["Families", *LUTS, *ERRORS], (row(group, folder) for group in GROUPS))


if __name__ == "__main__":
    main(*sys.argv[1:])
