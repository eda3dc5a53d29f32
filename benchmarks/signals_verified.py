"""Stream cores in Verilator, on whole test sets and uncut streams: `python -m benchmarks.signals_verified DATA`."""

import sys
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.datasets import set_folder
from benchmarks.measuring import table
from benchmarks.signals import SETS, load, trained
from ramnet import Network, Windows
from ramnet.data import Recordings
from ramnet_hdl import Options
from ramnet_hdl.stream import StreamDesign
from ramnet_sim import verify

FASTEST, FAST, SMALL = Options(interval=1), Options(interval=8), Options(family="ice40", voting="folded")
QUICKEST_TO_SIMULATE = {"keywords": SMALL, "heartbeats": FASTEST}


def uncut_activity(folder: str) -> Recordings:
    """The test subjects' recordings, with the transitions and the steps that have no label."""
    with np.load(set_folder("signals/activity", folder) / "streams.npz") as stored:
        signal, lengths, is_test = stored["signal"], np.diff(stored["offsets"]), stored["is_test"]
    names, bounds = np.flatnonzero(is_test), np.append(0, np.cumsum(lengths[is_test]))
    return Recordings(signal[np.repeat(is_test, lengths)], bounds, names, np.zeros_like(names))


def cells(network: Network, options: Options, X: Windows | Recordings) -> list[object]:
    """A mismatch stops the benchmark."""
    start, design = time.perf_counter(), StreamDesign(network, options)
    report = verify(network, X, options=options)
    counts = design.interval, report.data_vectors, report.mismatches, round(time.perf_counter() - start)
    return [design.describe(), *(f"{count:,}" for count in counts)]


def rows(folder: str) -> Iterator[list[object]]:
    for name in SETS:
        yield [name, *cells(trained(name, folder), QUICKEST_TO_SIMULATE.get(name, FAST), load(name, folder).test.X)]
    yield ["activity, uncut", *cells(trained("activity", folder), FAST, uncut_activity(folder))]
    for name in (f"{name}+icebreaker" for name in SETS[:3]):
        yield [name, *cells(trained(name, folder), SMALL, load(name, folder).test.X)]
    fast = trained("bearings+fast", folder)
    yield ["bearings+fast", *cells(fast, FASTEST, load("bearings", folder).test.X)]


def main(folder: str) -> None:
    table(["Model", "Core", "Interval", "Windows", "Mismatches", "Seconds"], rows(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
