"""`prove`: a core equals its model for every input. The outcome says under which conditions that was shown."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ramnet.errors import CheckFailed, InputError
from ramnet.files import PathLike, check_writable
from ramnet.network import Model, as_network
from ramnet.progress import Progress, silent
from ramnet_hdl import tools
from ramnet_hdl.options import Options
from ramnet_sim import records
from ramnet_sim.proof import patterns
from ramnet_sim.proof.claims import Claims
from ramnet_sim.proof.datapath import DatapathProof, Refuted
from ramnet_sim.proof.interface import AxisInterfaceProof, PlainInterfaceProof
from ramnet_sim.proof.netlist import Netlist, check_lint
from ramnet_sim.proof.solving import TIMEOUT, Deadline, Unproved
from ramnet_sim.proof.specification import PROOF
from ramnet_sim.proof.symbolic.sequential import MAX_STATES, SequentialProof
from ramnet_sim.samples import save_integers
from ramnet_sim.shipped import Shipped

COUNTEREXAMPLE = "counterexample.npy"


@dataclass(frozen=True, kw_only=True)
class Proof:
    """The outcome of `prove`.

    Parameters
    ----------
    core : str
        The core's name and chief options.
    verilog_hash : str
        The SHA-256 of the Verilog that was judged.
    status : {"proved", "partly proved", "refuted", "unfinished"}
        A partly proved core is right for every input, but not all that may happen at its ports was covered.
    seconds : float
    shown, not_shown : tuple of str
        What has been proved, and what the proof leaves to `verify`. Both are empty if the proof failed.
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
    status: Literal["proved", "partly proved", "refuted", "unfinished"]
    seconds: float
    shown: tuple[str, ...] = ()
    not_shown: tuple[str, ...] = ()
    reason: str | None = None
    counterexample: Path | None = None
    sample: dict[str, Any] | None = None

    def figures(self) -> dict[str, Any]:
        """The fields as JSON can hold them, and `passed`."""
        passed, path = self.status in ("proved", "partly proved"), self.counterexample
        claims = {"shown": list(self.shown), "not_shown": list(self.not_shown)}
        return {"passed": passed, **vars(self), **claims, "counterexample": path and str(path)}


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
    max_states: int = MAX_STATES,
    output: PathLike | None = None,
    progress: Progress = silent,
) -> Proof:
    """Prove that a core gives the model's decision and scores for every input. See docs/how-to/proof.md.

    Parameters
    ----------
    network : Network, or a fitted estimator
    rtl : path, optional
        The folder that holds the core's Verilog and manifest. Without it, a core is generated.
        A reloadable core that was made from another model is first loaded with this one.
    options : Options, optional
        Those of the core to generate. With `rtl`, its `name` picks one of several cores.
    timeout : float
        The seconds after which the proof is given up as unfinished.
    max_states : int
        For all but a parallel core on a stream: the search through every timing is given up after so many states,
        and the core is then only partly proved. With 0 it is not tried.
    output : path, optional
        The folder for a counterexample. By default it stays in the cache.
    progress : callable, optional
        Called with the task in hand, the steps done, and their total or None.

    Returns
    -------
    Proof
        Its status is "proved" or "partly proved".

    Raises
    ------
    ProofFailed
        If the core is refuted, or the proof is unfinished.
    InputError
        For a stage that the proof does not know, a core that crops or scales its frames,
        or Verilog that tools would read differently.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> xor = Network.from_arrays(Schema.uniform(2, ["even", "odd"], bits=1), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> prove(xor).status
    'proved'
    """
    network, deadline = as_network(network), Deadline(timeout)
    network.lowered(PROOF)  # Refuse an unknown stage before any core is generated.
    if max_states < 0:
        raise InputError(f"--max-states is {max_states:,}. Give 0 or more.")
    if output is not None:
        check_writable(Path(output, COUNTEREXAMPLE))
    with records.attempt(network, "prove") as attempt:
        progress("generating the core" if rtl is None else "reading the core", 0, None)
        core = Shipped.of(network, rtl, options, may_load=True)
        attempt.begin(core)
        if core.scaling:
            raise InputError(
                "the proof does not know how frames are cropped and scaled down. Use `ramnet verify` on this core. "
                "Without --frame-width, --frame-height and --downscale, `ramnet prove` covers the logic behind that."
            )
        try:
            claims = _prove(core, max_states, deadline, progress)
            outcome: dict[str, Any] = {"status": "proved" if claims.is_whole else "partly proved"}
            outcome |= {"shown": tuple(claims.shown), "not_shown": tuple(claims.not_shown)}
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
        if proof.reason:
            raise ProofFailed(proof)
    return proof


def _prove(core: Shipped, max_states: int, deadline: Deadline, progress: Progress) -> Claims:
    manifest, network = core.manifest, core.network.lowered(PROOF)
    is_pipeline = manifest.options.arch == "parallel" and not manifest.options.memory_mapped
    progress("elaborating with Yosys", 0, None)
    check_lint(core, deadline)
    netlist = Netlist(core.verilog, manifest.name, core.pins["clock"], deadline, keep_memories=not is_pipeline)
    ports = {port.name: (port.direction, port.width) for port in manifest.ports}
    if netlist.ports != ports:
        raise Unproved(f"the ports of {manifest.name}.v are not those that {manifest.name}.json gives")
    if not is_pipeline:
        return SequentialProof(netlist, core, deadline, progress).run(max_states)
    if manifest.latency > len(netlist.registers):
        raise Unproved(
            f"the core has too few registers for the latency of {manifest.latency:,} in {manifest.name}.json"
        )
    progress("proving the streams", 0, None)
    interface = (AxisInterfaceProof if core.is_axis else PlainInterfaceProof)(netlist, core)
    interface.prove(deadline)
    progress("following a sample through the pipeline", 0, None)
    DatapathProof(network, interface.datapath(), patterns.samples(network), deadline, progress).run()
    events = "idles, stalls, short frames and resets" if core.is_axis else "idles and resets"
    results = f"every sample gets the model's result, under any pattern of {events}"
    return Claims([results, "the manifest's latency and interval"])
