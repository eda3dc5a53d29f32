"""Candidate designs, and the Pareto front among them."""

from collections.abc import Iterable
from dataclasses import dataclass

from ramnet_hdl.explore.budget import CoreEstimate
from ramnet_hdl.explore.space import Trial


@dataclass(frozen=True)
class Candidate:
    """A design that fits: a trial's model in one core.

    Parameters
    ----------
    trial : Trial
    score : float
        The task's metric on rows that the model did not learn.
    core : CoreEstimate

    Examples
    --------
    >>> from ramnet_hdl import Options, Resources
    >>> from ramnet_hdl.explore import Candidate, CoreEstimate, Trial
    >>> Candidate(Trial("bayes"), 0.9, CoreEstimate(Options(), Resources(luts=300), latency=6, interval=1)).costs
    (-0.9, 300, 0, 6)
    """

    trial: Trial
    score: float
    core: CoreEstimate

    @property
    def costs(self) -> tuple[float, int, int, int]:
        """Less is better in each."""
        return -self.score, self.core.resources.luts, self.core.resources.block_rams, self.core.latency


def pareto_front(designs: Iterable[Candidate]) -> list[Candidate]:
    """The designs that no other matches or beats in every cost: by falling score, then by rising size."""
    front: list[Candidate] = []
    for design in sorted(designs, key=lambda each: (each.costs, each.trial.name)):
        if not any(all(a <= b for a, b in zip(kept.costs, design.costs, strict=True)) for kept in front):
            front.append(design)
    return front
