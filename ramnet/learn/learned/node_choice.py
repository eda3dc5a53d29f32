"""A classifier's choice between 1-bit nodes and signed ones, by held-back rows. See docs/explanations/learned.md."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from ramnet.learn.boosted.trials import Boosting
from ramnet.learn.choice import (
    Candidate,
    Verdict,
    is_surely_as_good,
    is_surely_better,
    node_luts,
    preferred,
)
from ramnet.learn.learned.one_bit import ENOUGH_ROWS, OneBitSearch
from ramnet.network import Array
from ramnet.network.probabilities import best_temperature

MANY_ROWS, NOISY_STAKE = 20_000, 0.25
"""See `_leaves_only_noise`."""


def try_both(
    one_bit: OneBitSearch, boosting: Boosting, found: list[Candidate], most_nodes: int | None, rng: np.random.Generator
) -> None:
    """Leave in `found` the candidates of both kinds that may be chosen. An interrupt leaves those so far.

    With more than two classes 1-bit nodes usually win, and a few folds show that. Only if they do not win are signed
    nodes boosted on all the folds, which it takes to choose their size.
    """
    n_nodes, has_two_classes = most_nodes or one_bit.default_nodes, len(one_bit.schema.classes) == 2
    n_folds = int(np.searchsorted(np.cumsum([len(fold.held) for fold in boosting.folds]), ENOUGH_ROWS)) + 1
    trials, usual = [boosting], None
    if n_folds < len(boosting.folds) and not has_two_classes:
        trials.insert(0, replace(boosting, folds=boosting.folds[:n_folds]))
    for trial in trials:
        candidates = [] if found else found
        trial.try_first_settings(candidates)
        signed = preferred(candidates)
        is_unbeatable = signed.verdict.is_flawless and signed.luts < n_nodes * node_luts(one_bit.tuple_size, 1)
        if is_unbeatable or (has_two_classes and _leaves_only_noise(trial, candidates)):
            found[:] = candidates
            continue
        candidates.append(usual := usual or one_bit.candidate(n_nodes, signed, rng))
        if not is_surely_better(usual, signed):
            trial.try_other_settings(candidates)
        found[:] = [each for each in candidates if _may_replace(each, usual, has_two_classes=has_two_classes)]
        if preferred(found) is usual:
            if most_nodes is None:
                _try_fewer_nodes(one_bit, usual, found, rng)
            return


def _leaves_only_noise(boosting: Boosting, candidates: list[Candidate]) -> bool:
    """Whether many rows taught signed nodes much, and left much that further nodes could not learn.

    That is noise in the labels. On such a table 1-bit nodes are far behind, and slower boosting gains nothing.
    """
    best = min(candidates, key=lambda each: each.verdict.error)
    has_nodes_left = best.settings.rounds < max(boosting.limits.nodes)
    is_noisy = best.verdict.stake > NOISY_STAKE * best.verdict.variance
    return len(boosting.all_rows) >= MANY_ROWS and has_nodes_left and is_noisy


def _may_replace(candidate: Candidate, one_bit: Candidate, *, has_two_classes: bool) -> bool:
    """A larger core must be surely better than the 1-bit nodes.

    Two classes need signed nodes for only one, and are ranked more finely by them, so there a smaller core has the
    benefit of the doubt. With more classes, 1-bit nodes have it.
    """
    if candidate.luts > one_bit.luts:
        return is_surely_better(candidate, one_bit)
    return has_two_classes or is_surely_as_good(candidate, one_bit)


def _try_fewer_nodes(
    one_bit: OneBitSearch, chosen: Candidate, found: list[Candidate], rng: np.random.Generator
) -> None:
    """Halve the default number of 1-bit nodes for as long as that loses only a trifle."""
    n_nodes = one_bit.default_nodes
    while one_bit.can_judge_half_of(n_nodes):
        half = one_bit.candidate(n_nodes := n_nodes // 2, chosen, rng.spawn(1)[0])
        if not is_surely_as_good(half, chosen):
            break
        found[:] = [chosen := half]


def judge_classes(targets: Array, weights: Array, held: Array, scores: Array) -> Verdict:
    """The squared error of the probabilities follows the accuracy more closely than their logarithm does."""
    targets, weights, evidence = targets[held], weights[held], scores.astype(np.float64)
    temperature = best_temperature(evidence, targets, weights)
    misses = softmax(evidence / temperature, axis=1)
    misses[np.arange(len(held)), targets] -= 1
    accuracy = np.average(scores.argmax(axis=1) == targets, weights=weights)
    variance = float(weights.mean() * (1 - ((np.bincount(targets, weights) / weights.sum()) ** 2).sum()))
    return Verdict((misses**2).sum(axis=1) * weights, np.asarray(accuracy), variance, temperature)
