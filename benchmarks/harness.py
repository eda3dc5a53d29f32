"""How fast a 1,000-node `plain` core is built and checked: `python -m benchmarks.harness DATA_FOLDER`."""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.datasets import load
from benchmarks.measuring import seconds, table
from benchmarks.models import model
from ramnet.network import Array, Network
from ramnet_hdl import Options
from ramnet_sim import samples
from ramnet_sim.cosim.benches import Bench, Cocotb, Harness, design_of
from ramnet_sim.cosim.judge import judge
from ramnet_sim.cosim.plan import full_rate
from ramnet_sim.shipped import Shipped


def measure(bench: Bench, network: Network, X: Array) -> list[str]:
    def expected(rows: Array) -> list[samples.Vectors]:
        return list(samples.from_columns(network, bench.core, rows, samples.batch_size(network, bench.core)))

    def check(batches: list[samples.Vectors]) -> None:
        """Pack the samples, simulate them, and compare every score."""
        for vectors in batches:
            plan = full_rate(bench.core, vectors, seed=0)
            verdict = judge(plan, bench.play(plan))
            if (verdict.checked, verdict.wrong) != (len(vectors.integers), 0):
                sys.exit(f"{bench.core} differs from the model.")

    first, batches = expected(X[:1]), expected(X)
    build = seconds(lambda: check(first), budget=0)
    checking, reference = seconds(lambda: check(batches), budget=3), seconds(lambda: expected(X))
    return [f"{build:.1f}", f"{len(X) / checking:,.0f}", f"{len(X) / (checking + reference):,.0f}"]


def main(data_folder: str) -> None:
    network, X = model("mnist-1000", data_folder), load("mnist", data_folder).X_test
    core = Shipped.of(network, options=Options(interface="plain"))
    # A comment that was never seen makes a design that is not in the cache.
    design = design_of(replace(core, verilog=f"{core.verilog}// {time.time_ns()}\n"))
    with tempfile.TemporaryDirectory(prefix="ramnet-") as folder:
        rows = [
            ["batch harness", *measure(Harness(core, design, Path(folder)), network, np.tile(X, (10, 1)))],
            ["cocotb, on the same build", *measure(Cocotb(core, design, Path(folder)), network, X)],
        ]
    table(["Bench", "First build (s)", "Vectors a second", "With the NumPy reference's time"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
