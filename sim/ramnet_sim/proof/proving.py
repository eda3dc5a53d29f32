"""`prove`: a parallel core equals its model for every input, whatever its neighbours do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ramnet.errors import CheckFailed, InputError
from ramnet.files import PathLike, check_writable
from ramnet.network import Array, Network
from ramnet.network.packing import pack_samples
from ramnet.progress import Progress, silent
from ramnet_hdl import tools
from ramnet_hdl.options import Options
from ramnet_sim import records
from ramnet_sim.proof.datapath import DatapathProof, Refuted
from ramnet_sim.proof.netlist import Netlist, check_lint
from ramnet_sim.proof.shell import AxisShell, PlainShell
from ramnet_sim.proof.solving import TIMEOUT, Deadline, Unproved
from ramnet_sim.samples import save_integers
from ramnet_sim.shipped import Shipped
from ramnet_sim.vectors import directed

COUNTEREXAMPLE = "counterexample.npy"
PATTERNS = 1024
"""Directed vectors to simulate, beside as many uniform ones."""


@dataclass(frozen=True, kw_only=True)
class Proof:
    core: str
    verilog_hash: str = ""
    """The SHA-256 of the Verilog that was judged."""
    status: Literal["proved", "refuted", "unfinished"]
    seconds: float
    reason: str | None = None
    counterexample: Path | None = None
    """A .npy file with the port integers of a sample that the core gets wrong."""

    def figures(self) -> dict[str, Any]:
        """Plain data."""
        passed, path = self.status == "proved", self.counterexample
        return {"passed": passed, **vars(self), "counterexample": path and str(path)}


class ProofFailed(CheckFailed):
    """The core is refuted, or the proof is unfinished."""

    def __init__(self, proof: Proof) -> None:
        verdict = "the core is wrong" if proof.status == "refuted" else "the proof is unfinished"
        super().__init__(f"{verdict}: {proof.reason}.")
        self.proof = proof


def prove(
    network: Network,
    *,
    rtl: PathLike | None = None,
    options: Options | None = None,
    timeout: float = TIMEOUT,
    output: PathLike | None = None,
    progress: Progress = silent,
) -> Proof:
    """Prove the parallel core in the folder `rtl`, or else a new one with `options`, or raise `ProofFailed`.

    A counterexample goes in the folder `output`, or else in the cache. `timeout` is in seconds.
    """
    deadline = Deadline(timeout)
    if output is not None:
        check_writable(Path(output, COUNTEREXAMPLE))
    with records.attempt(network, "prove") as attempt:
        progress("generating the core" if rtl is None else "reading the core", 0, None)
        core = Shipped.of(network, rtl, options)
        attempt.begin(core)
        if core.manifest.options.arch != "parallel":
            raise InputError("only a parallel core can be proved for all inputs. Use `ramnet verify` on a folded one.")
        try:
            _prove(core, deadline, progress)
            outcome: dict[str, Any] = {"status": "proved"}
        except Refuted as error:
            path = Path(output or tools.work_folder("prove"), COUNTEREXAMPLE)
            save_integers(path, error.integers)
            outcome = {"status": "refuted", "reason": str(error), "counterexample": path}
        except Unproved as error:
            outcome = {"status": "unfinished", "reason": str(error)}
        seconds = round(deadline.seconds - deadline.left, 1)
        proof = Proof(core=str(core), verilog_hash=core.verilog_hash, seconds=seconds, **outcome)
        attempt.save(proof.figures())
        if proof.status != "proved":
            raise ProofFailed(proof)
    return proof


def _prove(core: Shipped, deadline: Deadline, progress: Progress) -> None:
    manifest = core.manifest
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
    shell = (AxisShell if core.is_axis else PlainShell)(netlist, manifest)
    shell.prove(deadline)
    progress("following a sample through the pipeline", 0, None)
    DatapathProof(core.network, shell.datapath(), _patterns(core.network), deadline, progress).run()


def _patterns(network: Network) -> Array:
    """(2 * PATTERNS, bits) packed samples. The uniform ones have junk in their padding too."""
    packed = pack_samples(network.schema, directed(network, limit=PATTERNS).integers)
    uniform = np.random.default_rng(0).integers(0, 256, (2 * PATTERNS - len(packed), packed.shape[1]), dtype=np.uint8)
    return np.unpackbits(np.vstack([packed, uniform]), axis=1, bitorder="little")
