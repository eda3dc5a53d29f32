"""How long real cores take to prove, and to refute: `python -m benchmarks.proofs DATA_FOLDER [PART ...]`.

The parts are `parallel`, and the names in `SEQUENTIAL`.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import datasets, signals
from benchmarks.flipped_entries import digits_model
from benchmarks.measuring import table
from benchmarks.models import model
from ramnet import ImageFrontEnd, LearnedNTupleClassifier, Network, SignalFrontEnd
from ramnet_hdl import Options, generate
from ramnet_sim import Proof, ProofFailed, prove
from ramnet_sim.signoff import faults

UNCHANGED = "as generated"
SEQUENTIAL = {
    "folded": ("mnist", Options(arch="folded", lanes=2, bus_width=32)),
    "reloadable": ("few digits", Options(arch="folded", reloadable=True)),
    "wishbone": ("digits", Options(interface="wishbone")),
    "signal": ("bearings", Options(interval=1000)),
    "image": ("convolved", Options()),
}


def proof_of(network: Network, rtl: Path) -> Proof:
    # A comment that was never seen keeps Yosys's reading of the file from coming out of the cache.
    with (rtl / f"{Options.name}.v").open("a") as file:
        file.write(f"// {time.time_ns()}\n")
    try:
        return prove(network, rtl=rtl, output=rtl)
    except ProofFailed as failure:
        return failure.proof


def cores(network: Network, rtl: Path) -> Iterator[str]:
    """Write the right core, and then each wrong one. Yields what was done to it."""
    generate(network, rtl)
    yield UNCHANGED
    middle = len(network.nodes) // 2
    for edit, faulty in {
        "a table bit flipped": faults.flipped_entry(network, middle, 0),
        "two wires swapped": faults.swapped_wires(network, middle),
        "a threshold one too high": faults.raised_threshold(network, network.nodes[middle].wires[0]),
    }.items():
        faults.write_impostor(network, faulty, rtl, Options())
        yield edit
    faults.write_reversed_ties(network, rtl)
    yield "the tie rule reversed"


def rows(data_folder: str | None, rtl: Path) -> Iterator[list[str]]:
    for name, network in ("digits", digits_model()), ("MNIST", model("mnist-1000", data_folder)):
        for edit in cores(network, rtl):
            proof = proof_of(network, rtl)
            yield [name, f"{network.n_nodes:,}", edit, proof.status, f"{proof.seconds:.0f}"]
            if proof.status != ("proved" if edit == UNCHANGED else "refuted"):
                sys.exit(f"That verdict is wrong. {proof.reason or ''}")


def briefly_trained(name: str, data_folder: str | None) -> Network:
    """A model of a real size, from few samples. Its accuracy does not matter to a proof."""
    if name == "digits":
        return digits_model()
    if name == "few digits":  # Small enough to be proved for any load.
        return (network := digits_model()).replace(nodes=network.nodes[:50])
    if name == "bearings":
        assert data_folder
        train = signals.load(name, data_folder).train
        learner = LearnedNTupleClassifier(100, front_end=SignalFrontEnd(256), random_state=0)
        return learner.fit(np.asarray(train.X)[::10], train.y[::10]).network_
    X, y, _, _ = datasets.load("mnist", data_folder)
    if name == "mnist":
        return LearnedNTupleClassifier(400, random_state=0).fit(X[:1000], y[:1000]).network_
    learner = LearnedNTupleClassifier(200, front_end=ImageFrontEnd(max_taps=2400), random_state=0)
    return learner.fit(X[:600].reshape(-1, 28, 28), y[:600]).network_


def sequential_row(name: str, data_folder: str | None, rtl: Path) -> list[str]:
    model_name, options = SEQUENTIAL[name]
    network = briefly_trained(model_name, data_folder)
    generate(network, rtl, options)
    start = sum(os.times()[:4])
    proof = proof_of(network, rtl)
    if proof.reason:
        sys.exit(f"{proof.core}: {proof.reason}")
    front_end = f"; {network.front_end.describe()}" if network.front_end else ""
    return [proof.core, f"{network.n_nodes:,} nodes{front_end}", proof.status, f"{sum(os.times()[:4]) - start:.0f}"]


def main(data_folder: str | None = None, *parts: str) -> None:
    with tempfile.TemporaryDirectory(prefix="ramnet-") as folder:
        if not parts or "parallel" in parts:
            table(["Core", "Nodes", "Verilog", "Verdict", "Seconds"], rows(data_folder, Path(folder)))
        names = [name for name in SEQUENTIAL if not parts or name in parts]
        found = (sequential_row(name, data_folder, Path(folder)) for name in names)
        table(["Core", "Model", "Verdict", "CPU seconds"], found)


if __name__ == "__main__":
    main(*sys.argv[1:])
