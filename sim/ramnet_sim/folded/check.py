"""Co-simulating what only a reloadable or trainable core does."""

import io
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.files import PathLike, write_files
from ramnet.network import Array, Network, Node
from ramnet.network.packing import pack_samples
from ramnet_hdl.folded import Capacity
from ramnet_hdl.manifest import Manifest
from ramnet_sim.simulators import Design, Simulator, run_cocotb


def check_registers(
    network: Network,
    integers: Array,
    design: Design,
    manifest: Manifest,
    folder: PathLike,
    *,
    other: Network | None = None,
    labels: ArrayLike | None = None,
    simulator: Simulator = "verilator",
    seed: int = 0,
) -> list[Array]:
    """Judge the core of `network` through its AXI4-Lite port, on (samples, inputs) port integers.

    The bench breaks off a load with a reset, then loads `other`: by default a network with the same nodes, but in
    another order, rewired and with their tables reversed. A trainable core is then cleared and learns the samples,
    with the class indices `labels` or with random ones. Its counters are returned. A fault raises `CheckFailed`.
    `design` must make the wires `scores` and `scores_valid` public. The simulation runs in `folder`.
    """
    if not manifest.options.writable or not len(integers):
        raise InputError("checking registers takes a core generated with --reloadable or --trainable, and a sample.")
    other = other or _scrambled(network)
    Capacity.of(network, manifest.options).check(other)
    if labels is None:
        labels = np.random.default_rng(seed).integers(len(network.classes), size=len(integers))
    folder, samples = Path(folder), io.BytesIO()
    np.savez(samples, packed=pack_samples(network.schema, integers), labels=np.asarray(labels, dtype=np.int64))
    write_files(folder, {"core.json": manifest.to_json(), "samples.npz": samples.getvalue()})
    network.save(folder / "first.ramnet")
    other.save(folder / "second.ramnet")
    run_cocotb(
        design,
        "ramnet_sim.folded.register_tests,ramnet_sim.folded.port_tests",
        folder=folder,
        simulator=simulator,
        seed=seed,
    )
    if not manifest.options.trainable:
        return []
    with np.load(folder / "counts.npz") as counts:
        return list(counts.values())


def _scrambled(network: Network) -> Network:
    last = len(network.encoder) - 1
    nodes = [
        Node([last - wire for wire in node.wires], node.table[::-1], vote=node.vote, hashes=node.hashes)
        for node in reversed(network.nodes)
    ]
    return network.replace(nodes=nodes, bias=network.bias[::-1])
