"""Co-simulating what only a reloadable or trainable core does."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.files import PathLike, write_files
from ramnet.network import Array, Model, Network, Node, as_network
from ramnet.network.packing import pack_samples
from ramnet_hdl.folded import Capacity
from ramnet_hdl.manifest import Manifest
from ramnet_sim.simulators import Design, Simulator, run_cocotb


def check_registers(
    network: Model,
    integers: Array | None,
    design: Design,
    manifest: Manifest,
    folder: PathLike,
    *,
    other: Model | None = None,
    labels: ArrayLike | None = None,
    simulator: Simulator = "verilator",
    seed: int = 0,
) -> list[Array]:
    """Test a reloadable or trainable core through its AXI4-Lite port, under cocotb.

    The tests break off a load with a reset, and load another model among samples. A trainable core then meets every
    bit of TUSER, and learns the samples. Last come partial writes, every address bit, and skew and stalls on each
    AXI4-Lite channel.

    Parameters
    ----------
    network : Network, or a fitted estimator
        The model that the core was generated from.
    integers : array of shape (samples, inputs), or None
        Samples as the port carries them; for a stream core, (windows, steps, channels). With None, only the last
        tests are run.
    design : Design
        The core's Verilog, with the wires `scores` and `scores_valid` public.
    manifest : Manifest
    folder : path
        Where the simulation runs and leaves its log.
    other : Network or a fitted estimator, optional
        The model to load. By default it has the same nodes in another order, rewired and with their tables reversed.
    labels : array of shape (samples,), optional
        The class index that each sample is learned as. By default they are random.
    simulator : {"verilator", "icarus"}
    seed : int

    Returns
    -------
    list of arrays of shape (entries, classes)
        A trainable core's counters after learning, for each node. It is empty for other cores.

    Raises
    ------
    CheckFailed
        On any fault.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> xor = Network.from_arrays(Schema.uniform(2, ["even", "odd"], bits=1), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> from ramnet_hdl import Options, render
    >>> manifest, files = render(xor, Options(name="core", arch="folded", reloadable=True))
    >>> design = Design("core", {"core.v": files["core.v"]}, public=("scores", "scores_valid"))
    >>> check_registers(xor, np.array([[0, 1]]), design, manifest, "run", simulator="icarus")
    []
    """
    if not manifest.options.writable or (integers is not None and not len(integers)):
        raise InputError("checking registers takes a core generated with --reloadable or --trainable, and a sample.")
    network = as_network(network)
    other = scrambled(network) if other is None else as_network(other)
    Capacity.of(network, manifest.options).check(other)
    folder, modules = Path(folder), ["ramnet_sim.folded.port_tests"]
    write_files(folder, {"core.json": manifest.to_json()})
    if integers is not None:
        if labels is None:
            labels = np.random.default_rng(seed).integers(len(network.classes), size=len(integers))
        packed = pack_samples(network.schema, np.reshape(integers, (-1, np.shape(integers)[-1])))
        np.savez(folder / "samples.npz", packed=packed, labels=np.asarray(labels, dtype=np.int64))
        modules.insert(0, "ramnet_sim.folded.register_tests")
    network.save(folder / "first.ramnet")
    other.save(folder / "second.ramnet")
    run_cocotb(design, ",".join(modules), folder=folder, simulator=simulator, seed=seed)
    if integers is None or not manifest.options.trainable:
        return []
    with np.load(folder / "counts.npz") as counts:
        return list(counts.values())


def scrambled(network: Network) -> Network:
    """Another model that fits the same core."""
    last = len(network.encoder) - 1
    nodes = []
    for node in reversed(network.nodes):
        table = node.table.with_entries(node.table.entries[::-1])
        nodes.append(Node([last - wire for wire in node.wires], table, vote=node.vote))
    return network.replace(nodes=nodes, bias=network.bias[::-1])
