"""A classifier's choice between 1-bit nodes and signed ones, by held-back rows. See docs/explanations/learned.md."""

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
from ramnet.learn.learned.one_bit import OneBitSearch
from ramnet.network import Array
from ramnet.network.probabilities import best_temperature


def try_both(
    one_bit: OneBitSearch, boosting: Boosting, found: list[Candidate], most_nodes: int | None, rng: np.random.Generator
) -> None:
    """Add 1-bit nodes to the candidates that boosting has `found`, and drop those that may not replace them.

    A larger core must be surely better. Two classes need signed nodes for only one, and are ranked more finely by
    them, so there a smaller core has the benefit of the doubt. With more classes, 1-bit nodes have it.
    """
    n_nodes, signed = most_nodes or one_bit.default_nodes, preferred(found)
    if signed.verdict.is_flawless and signed.luts < n_nodes * node_luts(one_bit.tuple_size, 1):
        return
    found.append(usual := one_bit.candidate(n_nodes, signed, rng))
    if not is_surely_better(usual, signed):
        boosting.try_other_settings(found)
    smaller = [each for each in found if each.luts <= usual.luts]
    if len(one_bit.schema.classes) > 2:
        smaller = [each for each in smaller if is_surely_as_good(each, usual)]
    found[:] = smaller + [each for each in found if each.luts > usual.luts and is_surely_better(each, usual)]
    while most_nodes is None and preferred(found) is usual and one_bit.can_judge_half_of(n_nodes):
        half = one_bit.candidate(n_nodes := n_nodes // 2, usual, rng.spawn(1)[0])
        if not is_surely_as_good(half, usual):
            break
        found[:] = [usual := half]


def judge_classes(targets: Array, weights: Array, held: Array, scores: Array) -> Verdict:
    """The squared error of the probabilities follows the accuracy more closely than their logarithm does."""
    targets, weights, evidence = targets[held], weights[held], scores.astype(np.float64)
    temperature = best_temperature(evidence, targets, weights)
    misses = softmax(evidence / temperature, axis=1)
    misses[np.arange(len(held)), targets] -= 1
    accuracy = np.average(scores.argmax(axis=1) == targets, weights=weights)
    variance = float(weights.mean() * (1 - ((np.bincount(targets, weights) / weights.sum()) ** 2).sum()))
    return Verdict((misses**2).sum(axis=1) * weights, np.asarray(accuracy), variance, temperature)
