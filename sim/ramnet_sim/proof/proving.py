"""`prove`: a parallel core equals its model for every input, under any idles, stalls and resets."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ramnet.errors import CheckFailed, InputError
from ramnet.files import PathLike, check_writable
from ramnet.network import Array, Model, Network, as_network
from ramnet.network.packing import pack_samples
from ramnet.progress import Progress, silent
from ramnet_hdl import tools
from ramnet_hdl.options import Options
from ramnet_sim import records
from ramnet_sim.proof.datapath import DatapathProof, Refuted
from ramnet_sim.proof.interface import AxisInterfaceProof, PlainInterfaceProof
from ramnet_sim.proof.netlist import Netlist, check_lint
from ramnet_sim.proof.solving import TIMEOUT, Deadline, Unproved
from ramnet_sim.proof.specification import PROOF
from ramnet_sim.samples import save_integers
from ramnet_sim.shipped import Shipped
from ramnet_sim.vectors import directed

COUNTEREXAMPLE = "counterexample.npy"
PATTERNS = 1024
"""Directed vectors to simulate, beside as many uniform ones."""


@dataclass(frozen=True, kw_only=True)
class Proof:
    """The outcome of `prove`.

    Parameters
    ----------
    core : str
        The core's name and chief options.
    verilog_hash : str
        The SHA-256 of the Verilog that was judged.
    status : {"proved", "refuted", "unfinished"}
    seconds : float
    reason : str or None
        Why it is not proved.
    counterexample : Path or None
        An .npy file with the port integers of a sample that the core gets wrong.
    sample : dict or None
        That sample's `name`, its port `integers`, and the `file`, as `verify` reports them.

    Examples
    --------
    >>> Proof(core="digits", status="unfinished", seconds=2.0).figures()["passed"]
    False
    """

    core: str
    verilog_hash: str = ""
    status: Literal["proved", "refuted", "unfinished"]
    seconds: float
    reason: str | None = None
    counterexample: Path | None = None
    sample: dict[str, Any] | None = None

    def figures(self) -> dict[str, Any]:
        """The fields as JSON can hold them, and `passed`."""
        passed, path = self.status == "proved", self.counterexample
        return {"passed": passed, **vars(self), "counterexample": path and str(path)}


class ProofFailed(CheckFailed):
    """The core is refuted, or the proof is unfinished.

    Parameters
    ----------
    proof : Proof
        The outcome, which is kept as the attribute `proof`.

    Examples
    --------
    >>> print(ProofFailed(Proof(core="digits", status="unfinished", seconds=2.0, reason="it took more than 2 s")))
    the proof is unfinished: it took more than 2 s.
    """

    def __init__(self, proof: Proof) -> None:
        verdict = "the core is wrong" if proof.status == "refuted" else "the proof is unfinished"
        super().__init__(f"{verdict}: {proof.reason}.")
        self.proof = proof


def prove(
    network: Model,
    *,
    rtl: PathLike | None = None,
    options: Options | None = None,
    timeout: float = TIMEOUT,
    output: PathLike | None = None,
    progress: Progress = silent,
) -> Proof:
    """Prove that a parallel core gives the model's decision and scores for every input. See docs/how-to/proof.md.

    Parameters
    ----------
    network : Network, or a fitted estimator
    rtl : path, optional
        The folder that holds the core's Verilog and manifest. Without it, a core is generated.
    options : Options, optional
        Those of the core to generate. With `rtl`, its `name` picks one of several cores.
    timeout : float
        The seconds after which the proof is given up as unfinished.
    output : path, optional
        The folder for a counterexample. By default it stays in the cache.
    progress : callable, optional
        Called with the task in hand, the steps done, and their total or None.

    Returns
    -------
    Proof
        Its status is "proved".

    Raises
    ------
    ProofFailed
        If the core is refuted, or the proof is unfinished.
    InputError
        For a folded core, a stage that the proof does not know, or Verilog that tools would read differently.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> xor = Network.from_arrays(Schema.uniform(2, ["even", "odd"], bits=1), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> prove(xor).status
    'proved'
    """
    network, deadline = as_network(network), Deadline(timeout)
    network.lowered(PROOF)  # Refuse an unknown stage before any core is generated.
    if output is not None:
        check_writable(Path(output, COUNTEREXAMPLE))
    with records.attempt(network, "prove") as attempt:
        progress("generating the core" if rtl is None else "reading the core", 0, None)
        core = Shipped.of(network, rtl, options)
        attempt.begin(core)
        if core.manifest.options.arch != "parallel":
            raise InputError("only a parallel core can be proved for all inputs. Use `ramnet verify` on a folded one.")
        if core.manifest.options.memory_mapped:
            raise InputError(
                f"the proof knows the rules of streams, not those of --interface {core.manifest.options.interface}. "
                "Use `ramnet verify` on this core. Without that option, `ramnet prove` covers the logic behind the bus."
            )
        try:
            _prove(core, deadline, progress)
            outcome: dict[str, Any] = {"status": "proved"}
        except Refuted as error:
            path = Path(output or tools.work_folder("prove"), COUNTEREXAMPLE)
            save_integers(path, error.integers)
            outcome = {"status": "refuted", "reason": str(error), "counterexample": path}
            outcome["sample"] = {"name": "counterexample", "integers": error.integers[0].tolist(), "file": str(path)}
        except Unproved as error:
            outcome = {"status": "unfinished", "reason": str(error)}
        seconds = round(deadline.seconds - deadline.left, 1)
        proof = Proof(core=str(core), verilog_hash=core.verilog_hash, seconds=seconds, **outcome)
        attempt.save(proof.figures())
        if proof.status != "proved":
            raise ProofFailed(proof)
    return proof


def _prove(core: Shipped, deadline: Deadline, progress: Progress) -> None:
    manifest, network = core.manifest, core.network.lowered(PROOF)
    progress("elaborating with Yosys", 0, None)
    check_lint(core, deadline)
    netlist = Netlist(core.verilog, manifest.name, core.pins["clock"], deadline)
    ports = {port.name: (port.direction, port.width) for port in manifest.ports}
    if netlist.ports != ports:
        raise Unproved(f"the ports of {manifest.name}.v are not those that {manifest.name}.json gives")
    if manifest.latency > len(netlist.registers):
        raise Unproved(
            f"the core has too few registers for the latency of {manifest.latency:,} in {manifest.name}.json"
        )
    progress("proving the streams", 0, None)
    interface = (AxisInterfaceProof if core.is_axis else PlainInterfaceProof)(netlist, core)
    interface.prove(deadline)
    progress("following a sample through the pipeline", 0, None)
    DatapathProof(network, interface.datapath(), _patterns(network), deadline, progress).run()


def _patterns(network: Network) -> Array:
    """(2 * PATTERNS, bits) packed samples. The uniform ones have junk in their padding too."""
    packed = pack_samples(network.schema, directed(network, limit=PATTERNS).integers)
    uniform = np.random.default_rng(0).integers(0, 256, (2 * PATTERNS - len(packed), packed.shape[1]), dtype=np.uint8)
    return np.unpackbits(np.vstack([packed, uniform]), axis=1, bitorder="little")
