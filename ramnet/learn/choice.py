"""Choosing among models by held-back rows: the smallest core of those that are as good as the best."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ramnet.learn.split import Split
from ramnet.network import Array, Encoder, Node

LEAST_PRICE, MOST_PRICE = 0.003, 0.015
"""Twice the core must lower the error by more than its standard error, kept between these shares of the stake."""
LEAST_STAKE = 0.001
"""As a share of the variance. Without it, a model that is all but perfect would grow for ever."""
ADDER_LUTS = 1.1
"""For each bit that is summed."""


class Fold(NamedTuple):
    """Indices of the rows to learn, and of those to judge on."""

    learned: Array
    held: Array


class Parts(NamedTuple):
    """What a network is made of."""

    encoder: Encoder
    nodes: list[Node]
    bias: Array
    hidden: tuple[list[Node], ...] = ()


class Verdict(NamedTuple):
    """What the held-back rows of the first few folds say of a model."""

    errors: Array
    """Each row's squared error, of its values or of its classes' probabilities, times its weight."""
    figure: Array
    """What users are shown: the accuracy, or each target's mean squared error."""
    variance: float
    """The mean error of the best constant answer."""
    temperature: float = 1

    @property
    def stake(self) -> float:
        """What a difference in error is weighed against: the error that is left or, if less, that which is gone."""
        return max(min(self.error, self.variance - self.error), LEAST_STAKE * self.variance)

    @property
    def error(self) -> float:
        return float(self.errors.mean())

    @property
    def is_flawless(self) -> bool:
        """Whether the error is too small for any gain to pay for a larger core."""
        return self.error < LEAST_PRICE * LEAST_STAKE * self.variance

    def __bool__(self) -> bool:
        """Whether any row was held back."""
        return len(self.errors) > 0


NO_VERDICT = Verdict(np.zeros(0), np.zeros(0), 0)

Judge = Callable[[Array, Array], Verdict]
"""It is given the indices of held-back rows, and their (rows, scores) scores."""


class Candidate(NamedTuple):
    verdict: Verdict
    luts: float
    settings: Any
    so_far: Callable[[], Parts]
    """The model that was fitted to the first fold."""
    finish: Callable[[], Parts]
    """Fit it to all rows."""


def folds_after(held: Array, split: Split, most_held: int, rng: np.random.Generator) -> list[Fold]:
    """The fold that holds these rows back, and more like it until `most_held` rows, or all, are held back in one."""
    rows, parts = np.arange(len(split.targets)), [held]
    if 0 < len(held) < most_held:
        rest, count = np.delete(rows, held), max(min(round(len(rows) / len(held)), 10) - 1, 2)
        groups = None if split.groups is None else np.unique(split.groups[rest], return_inverse=True)[1]
        numbers = Split(split.by, split.targets[rest], groups).folds(count, rng)
        parts += [rest[numbers == number] for number in np.unique(numbers[numbers >= 0])]
    count = int(np.searchsorted(np.cumsum(list(map(len, parts))), most_held)) + 1
    return [Fold(np.delete(rows, part), part) for part in parts[:count]]


def excess(errors: Array, others: Array) -> tuple[float, float]:
    """By how much the errors exceed the others on the rows that both have, and the standard error of that."""
    count = min(len(errors), len(others))
    differences = errors[:count] - others[:count]
    return float(differences.mean()), float(differences.std() / math.sqrt(count))


def preferred(candidates: Sequence[Candidate]) -> Candidate:
    """The smallest whose error is above the least by no more than its smaller size is worth."""
    best = candidates[0]
    for candidate in candidates[1:]:
        if excess(candidate.verdict.errors, best.verdict.errors)[0] < 0:
            best = candidate

    def is_as_good(candidate: Candidate) -> bool:
        more, noise = excess(candidate.verdict.errors, best.verdict.errors)
        worth = best.verdict.stake * math.log2(max(best.luts / candidate.luts, 1))
        return more <= min(max(noise, LEAST_PRICE * worth), MOST_PRICE * worth)

    return min(filter(is_as_good, candidates), key=lambda candidate: candidate.luts)


def is_surely_better(candidate: Candidate, other: Candidate) -> bool:
    """By three standard errors, since the best of many candidates on a few rows is partly the luckiest."""
    more, noise = excess(candidate.verdict.errors, other.verdict.errors)
    return more + 3 * noise < 0


def is_surely_as_good(candidate: Candidate, other: Candidate) -> bool:
    """Whether the rows rule out that it loses more than a trifle. Few rows cannot."""
    more, noise = excess(candidate.verdict.errors, other.verdict.errors)
    return more + 2 * noise <= max(2 * MOST_PRICE * other.verdict.stake, LEAST_PRICE * other.verdict.variance)


def node_luts(n_wires: int, entry_bits: int) -> float:
    """Roughly, with its share of the adders. Small tables share LUTs."""
    return entry_bits * (ADDER_LUTS + max(n_wires / 6, 2.0 ** (n_wires - 6)))


def compact(bits: Sequence[tuple[int, int, int]], nodes: Sequence[Node], like: Encoder) -> tuple[Encoder, list[Node]]:
    """The encoder of only those `bits` that the nodes read, in their natural order, and the nodes wired to it."""
    read = sorted({bits[wire] for node in nodes for wire in node.wires})
    place = {bit: index for index, bit in enumerate(read)}
    rewired = [node.rewired([place[bits[wire]] for wire in node.wires]) for node in nodes]
    return Encoder.of_bits(read, like.projection), rewired
