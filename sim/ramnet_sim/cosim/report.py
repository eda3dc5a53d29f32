"""What `verify` found."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ramnet.errors import CheckFailed
from ramnet_sim.vectors import Covered


@dataclass(kw_only=True)
class Report:
    core: str
    verilog_hash: str = ""
    """The SHA-256 of the Verilog that was judged."""
    simulator: str
    latency: int
    interval: int
    seed: int
    vectors: int = 0
    """The results that were compared with the reference, on both benches."""
    data_vectors: int = 0
    """Those of them that are the given samples."""
    mismatches: int = 0
    coverage: dict[str, Covered] = field(default_factory=dict)
    """What the directed vectors reach."""
    waves: Path | None = None

    @property
    def passed(self) -> bool:
        return self.vectors > 0 and self.mismatches == 0

    def figures(self) -> dict[str, Any]:
        """Plain data."""
        return {"passed": self.passed, **vars(self), "waves": self.waves and str(self.waves)}


class VerificationFailed(CheckFailed):
    """The hardware differs from the model, or breaks a rule of its interface."""

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message)
        self.report = report
