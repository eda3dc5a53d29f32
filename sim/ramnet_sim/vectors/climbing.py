"""Searching for samples that drive scores to their ends, make each class win, and tie classes for first place."""

from itertools import combinations

import numpy as np

from ramnet.network import Array, Network
from ramnet_sim.vectors.space import Space

MOST_CLASSES = 32
CHILDREN = 12
MOST_STEPS = 250
WORK = 1 << 31
"""The search looks up about this many table entries at most."""


def aimed_classes(network: Network) -> list[int]:
    """All classes or, of very many, an even spread that has the first and the last."""
    return sorted(set(np.linspace(0, len(network.classes) - 1, MOST_CLASSES).round().astype(int).tolist()))


def aimed_pairs(network: Network) -> list[tuple[int, int]]:
    """All pairs of up to 12 classes; of more, each class with its next and with the last."""
    classes = aimed_classes(network)
    pairs = combinations(classes, 2)
    return [(a, b) for a, b in pairs if len(classes) <= 12 or b in (classes[classes.index(a) + 1], classes[-1])]


def climb(space: Space, starts: Array) -> Array:
    """One sample for each aim. Each starts as the best of `starts`, and takes any change that is no worse.

    The engine scores the candidates. It only steers: what the samples reach is counted with the reference.
    """
    network, rng = space.network, space.rng
    classes = aimed_classes(network)
    aims = [(kind, c, c) for kind in range(3) for c in classes] + [(3, a, b) for a, b in aimed_pairs(network)]
    kinds, first, second = np.array(aims).T[:, :, None]

    def costs(scores: Array) -> Array:
        """(aims, candidates, classes) scores to (aims, candidates) costs."""
        scores = scores.astype(np.int64)
        a, b = (np.take_along_axis(scores, each[:, :, None], axis=2)[:, :, 0] for each in (first, second))
        np.put_along_axis(scores, first[:, :, None], -(2**40), axis=2)
        rival = scores.max(axis=2)
        tie = abs(a - b) + np.maximum(a, rival) - np.maximum(a, b)
        return np.asarray(np.choose(kinds, [a, -a, np.maximum(rival + 1 - a, 0), tie]))

    each = np.arange(len(aims))
    starts = starts[: max((1 << 22) // len(aims) // len(network.classes), 1)]
    known = costs(np.tile(network.engine.scores(starts), (len(aims), 1, 1)))
    best, least = starts[known.argmin(axis=1)], known.min(axis=1)
    n_inputs, fresh = best.shape[1], np.vstack([space.draw(64), space.scatter(16)])
    cost_of_sample = n_inputs + sum(len(node.lowest) + len(node.wires) for layer in network.layers for node in layer)
    for _ in range(min(MOST_STEPS, 25 * n_inputs, WORK // (cost_of_sample * len(aims) * CHILDREN))):
        children = best.repeat(CHILDREN, axis=0)
        # From one input to a sixteenth of them change: large steps climb fast, and small ones land on a tie.
        changes = np.exp(rng.random(len(children)) * np.log(max(n_inputs / 16, 4))).astype(int)
        rows = np.arange(len(children)).repeat(changes)
        columns = rng.integers(n_inputs, size=len(rows))
        children[rows, columns] = fresh[rng.integers(len(fresh), size=len(rows)), columns]
        tried = costs(network.engine.scores(children).reshape(len(aims), CHILDREN, -1))
        pick = tried.argmin(axis=1)
        better = tried[each, pick] <= least
        best[better], least[better] = children[(each * CHILDREN + pick)[better]], tried[each, pick][better]
    return np.asarray(best)
