"""What `verify` found."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ramnet.errors import CheckFailed
from ramnet_sim.vectors import Covered


@dataclass(kw_only=True)
class Report:
    """What `verify` found.

    Parameters
    ----------
    core, simulator : str
        The core's name and chief options; the simulator and its version.
    verilog_hash : str
        The SHA-256 of the Verilog that was judged.
    latency, interval : int
        The manifest's or the port map's, which the core was held to. They are None and 0 if the port map has none.
    seed : int
    vectors, data_vectors : int
        The results that were compared with the reference, and those of them that are of the given samples.
    mismatches : int
        Results that are wrong or missing, and one for each other fault.
    coverage : dict
        For each kind of goal, how many the directed vectors reach, and of how many.
    waves : Path or None
    checks : list of str
        The steps that were begun, in order. After a fault, the last is the one that found it.
    not_checked : list of str
        What this run says nothing about, though a run on a generated core would.
    reason : str or None
        The first fault.
    sample : dict or None
        If that is a wrong result: the sample's `name`, its port `integers`, and the .npy `file` that holds them.

    Examples
    --------
    >>> Report(core="digits", simulator="verilator", latency=9, interval=1, seed=0).passed  # Nothing was compared.
    False
    """

    core: str
    verilog_hash: str = ""
    simulator: str
    latency: int | None
    interval: int
    seed: int
    vectors: int = 0
    data_vectors: int = 0
    mismatches: int = 0
    coverage: dict[str, Covered] = field(default_factory=dict)
    waves: Path | None = None
    checks: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    reason: str | None = None
    sample: dict[str, Any] | None = None

    @property
    def passed(self) -> bool:
        return self.vectors > 0 and self.mismatches == 0

    def figures(self) -> dict[str, Any]:
        """The fields as JSON can hold them, and `passed`."""
        return {"passed": self.passed, **vars(self), "waves": self.waves and str(self.waves)}


class VerificationFailed(CheckFailed):
    """The hardware differs from the model, breaks a rule of its interface, or can give X.

    Parameters
    ----------
    message : str
    report : Report
        What was found up to the fault. It is kept as the attribute `report`.

    Examples
    --------
    >>> report = Report(core="digits", simulator="verilator", latency=9, interval=1, seed=0, vectors=5, mismatches=1)
    >>> VerificationFailed("sample 3 differs", report).report.mismatches
    1
    """

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message)
        self.report = report
