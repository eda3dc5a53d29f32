"""Stream cores in Verilator, on whole test sets and uncut streams: `python -m benchmarks.signals_verified DATA`."""

import sys
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.measuring import table
from benchmarks.signals import SETS, load, trained
from ramnet import Network
from ramnet.network.columns import Table
from ramnet_hdl import Options
from ramnet_hdl.stream import StreamDesign
from ramnet_sim import verify

FAST, SMALL = Options(interval=8), Options(family="ice40", voting="folded")


def uncut_activity(folder: str) -> Iterator[Table]:
    """The test subjects' recordings, with the transitions and the steps that have no label."""
    with np.load(Path(folder, "signals", "activity", "streams.npz")) as stored:
        signal, offsets, is_test = stored["signal"], stored["offsets"], stored["is_test"]
    return (signal[start:stop] for (start, stop), used in zip(pairwise(offsets), is_test, strict=True) if used)


def cells(network: Network, options: Options, parts: list[Table]) -> list[object]:
    """Only the first part is followed by the directed signals. A mismatch stops the benchmark."""
    start = time.perf_counter()
    reports = [verify(network, X, options=options, max_directed=0 if index else None) for index, X in enumerate(parts)]
    counts = (sum(getattr(report, name) for report in reports) for name in ("data_vectors", "mismatches"))
    design = StreamDesign(network, options)
    return [
        design.describe(),
        f"{design.interval:,}",
        *(f"{n:,}" for n in counts),
        f"{time.perf_counter() - start:.0f}",
    ]


def rows(folder: str) -> Iterator[list[object]]:
    for name in SETS:
        yield [name, *cells(trained(name, folder), FAST, [load(name, folder).test.X])]
    yield ["activity, uncut", *cells(trained("activity", folder), FAST, list(uncut_activity(folder)))]
    for name in (f"{name}+icebreaker" for name in SETS[:3]):
        yield [name, *cells(trained(name, folder), SMALL, [load(name, folder).test.X])]
    fast = trained("bearings+fast", folder)
    yield ["bearings+fast", *cells(fast, Options(interval=1), [load("bearings", folder).test.X])]


def main(folder: str) -> None:
    table(["Model", "Core", "Interval", "Windows", "Mismatches", "Seconds"], rows(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
