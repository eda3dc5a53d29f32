"""Fits the LUT estimates of parallel and folded cores to Yosys: `python -m benchmarks.estimate_weights DATA_FOLDER`.

Run it when a core or Yosys changes. Copy the first table to `FABRICS` in families.py, and the rows of the second to the
columns of `LUTS` in folded/inventory.py. The second builds on the first, so run it again in between.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple, get_args
from unittest.mock import patch

import numpy as np
from scipy.optimize import nnls

from benchmarks.estimate_designs import FITTED
from benchmarks.measuring import table
from ramnet import Network
from ramnet_hdl import Options, estimate, folded, synthesize
from ramnet_hdl.families import FABRICS, Weights
from ramnet_hdl.folded.inventory import LUTS, Inventory
from ramnet_hdl.options import Arch, Family

GROUPS: list[list[Family]] = [["xilinx"], ["ice40"], ["ecp5", "gowin"]]
"""The families of a group map alike. They share their weights, and take the designs in turn."""
PRICES = "select_luts", "compare_luts", "threshold_luts"
PULL = 0.2
"""Doubling a weight costs as much as this error in one design, so what the designs leave open stays as it is."""
ERRORS = "Worst error before", "And after"


class Sample(NamedTuple):
    """A design's `luts` by Yosys. Its estimate is `fixed`, plus each of its `parts` times that part's weight."""

    luts: int
    fixed: float
    parts: Mapping[str, float]


def fit(samples: Sequence[Sample], present: Mapping[str, float]) -> tuple[dict[str, float], list[str]]:
    """The weights with the least squared relative error, and the worst error with the present ones and with those."""
    shares = np.array([[sample.parts[part] / sample.luts for part in present] for sample in samples])
    targets, start = [1 - sample.fixed / sample.luts for sample in samples], np.array(list(present.values()))
    pulls = PULL / start.clip(min=0.5)
    fitted, _ = nnls(np.vstack([shares, np.diag(pulls)]), [*targets, *pulls * start])
    errors = [f"{np.abs(shares @ weights - targets).max():.0%}" for weights in (start, fitted)]
    return dict(zip(present, fitted, strict=True)), errors


def fitted_row(samples: Sequence[Sample], weights: Weights, family: Family) -> list[str]:
    column = get_args(Family).index(family)
    fitted, errors = fit(samples, {part: each[column] for part, each in weights.items()})
    return [*(f"{weight:.3g}" for weight in fitted.values()), *errors]


def cores(arch: Arch, families: list[Family], folder: str) -> Iterator[tuple[Network, Options, int]]:
    for design, family in zip(FITTED, cycle(families)):
        network, options = design.core(family, folder)
        if options.arch == arch:
            yield network, options, synthesize(network, options).resources.luts


def parallel_sample(network: Network, options: Options, luts: int) -> Sample:
    """Each part is found as what the estimate gains when its price goes from 0 to 1."""

    def estimated(**prices: float) -> int:
        free = dict.fromkeys([*PRICES, "mapping_loss"], 0.0)
        with patch.dict(FABRICS, {options.family: replace(FABRICS[options.family], **free | prices)}):  # type: ignore[arg-type]
            return estimate(network, options).luts

    fixed, unpriced = estimated(), estimated(mapping_loss=1)
    parts = {price: estimated(mapping_loss=1, **{price: 1}) - unpriced for price in PRICES}
    return Sample(luts, fixed, parts | {"mapping_loss": unpriced - fixed})


def parallel_row(families: list[Family], folder: str) -> list[str]:
    """The estimate multiplies each price by `mapping_loss`, so it is linear in those products."""
    fabric = FABRICS[families[0]]
    present = {price: fabric.mapping_loss * getattr(fabric, price) for price in PRICES}
    samples = [parallel_sample(*core) for core in cores("parallel", families, folder)]
    fitted, errors = fit(samples, present | {"mapping_loss": fabric.mapping_loss})
    loss = fitted["mapping_loss"]
    return [", ".join(families), *(f"{fitted[price] / loss:.2f}" for price in PRICES), f"{loss:.2f}", *errors]


def folded_row(families: list[Family], folder: str) -> list[str]:
    samples = []
    for network, options, luts in cores("folded", families, folder):
        bus = estimate(network, options).luts - folded.estimate(network, options).luts
        samples.append(Sample(luts, bus, Inventory(network, options).parts))
    return [", ".join(families), *fitted_row(samples, LUTS, families[0])]


def main(folder: str) -> None:
    table(["Families", *PRICES, "mapping_loss", *ERRORS], (parallel_row(group, folder) for group in GROUPS))
    table(["Families", *LUTS, *ERRORS], (folded_row(group, folder) for group in GROUPS))


if __name__ == "__main__":
    main(*sys.argv[1:])
