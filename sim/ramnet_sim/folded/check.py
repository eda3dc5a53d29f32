"""Co-simulating what only a reloadable or trainable core does."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.files import PathLike, write_files
from ramnet.network import Array, Encoder, Model, Network, Node, as_network
from ramnet.network.packing import pack_samples
from ramnet.stages import NodeTable
from ramnet_hdl.folded.comparisons import code_sets
from ramnet_hdl.folded.support import CUTOFFS, output_hash
from ramnet_hdl.manifest import Manifest
from ramnet_sim.shipped import Shipped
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
    load_first: bool = False,
    simulator: Simulator = "verilator",
    seed: int = 0,
) -> list[Array]:
    """Test a reloadable or trainable core through its AXI4-Lite port, under cocotb.

    The tests break off a load with a reset, load another model among samples, and then set any threshold or margin on
    its own. A trainable core then meets every bit of TUSER, and learns the samples; a detector also does so without
    TUSER. Last come partial writes, every address bit, and skew and stalls on each AXI4-Lite channel.

    Parameters
    ----------
    network : Network, or a fitted estimator
        The model that the core was generated from, or with `load_first` any that fits.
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
        The class index that each sample is learned as. By default they are random, or all 0 for a detector.
    load_first : bool
        Load `network` before the tests.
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
    Shipped(network, manifest, "").capacity.check(other)
    folder, modules = Path(folder), ["ramnet_sim.folded.port_tests"]
    write_files(folder, {"core.json": manifest.to_json()})
    if integers is not None:
        if labels is None:
            labels = np.random.default_rng(seed).integers(len(network.classes) or 1, size=len(integers))
        packed = pack_samples(network.schema, np.reshape(integers, (-1, np.shape(integers)[-1])))
        np.savez(folder / "samples.npz", packed=packed, labels=np.asarray(labels, dtype=np.int64))
        modules.insert(0, "ramnet_sim.folded.register_tests")
    network.save(folder / "first.ramnet")
    other.save(folder / "second.ramnet")
    env = {"RAMNET_LOAD_FIRST": "1" if load_first else ""}
    run_cocotb(design, ",".join(modules), folder=folder, simulator=simulator, env=env, seed=seed)
    if integers is None or not manifest.options.trainable:
        return []
    with np.load(folder / "counts.npz") as counts:
        return list(counts.values())


def scrambled(network: Network) -> Network:
    """Another model that fits the same core."""
    used = network.used_bits.tolist()
    mirrored = dict(zip(used, reversed(used), strict=True))
    first = [node.rewired([mirrored[wire] for wire in node.wires]) for node in network.layers[0]]
    *hidden, nodes = (
        [Node(node.wires, _reversed(node.table), vote=node.vote) for node in layer[::-1]]
        for layer in (first, *network.layers[1:])
    )
    bias = network.bias.tolist()
    bias = [*bias[-2::-1], bias[-1] - 1] if output_hash(network.output) in CUTOFFS else bias[::-1]
    return network.replace(encoder=_with_other_sets(network), hidden=hidden, nodes=nodes, bias=bias)


def _reversed(table: NodeTable) -> NodeTable:
    return table.kept.with_entries(table.kept.entries[::-1]).bleached_like(table)


def _with_other_sets(network: Network) -> Encoder:
    """Each set in use has its members and the other codes swapped, up to its greatest."""
    bits = list(network.encoder)
    for bit, (_, mask) in code_sets(network.after_front_end()).items():
        source, test, _ = bits[bit]
        bits[bit] = source, test, mask ^ (1 << mask.bit_length()) - 1
    sources, tests, operands = zip(*bits, strict=True)
    return Encoder(sources, tests, operands)
