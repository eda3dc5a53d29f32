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
LEAST, GREATEST, WIN, TIE = range(4)
"""The kinds of aim: a score at either end, a class ahead of all others, and two classes level in first place."""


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
    aims = [(aim, c, c) for aim in (LEAST, GREATEST, WIN) for c in classes]
    aims += [(TIE, a, b) for a, b in aimed_pairs(network)]
    aims += [
        (aim, extra, extra) for aim in (LEAST, GREATEST) for extra in range(len(network.classes), network.n_scores)
    ]
    kinds, first, second = np.array(aims).T[:, :, None]

    def pick(values: Array, columns: Array) -> Array:
        return np.take_along_axis(values, columns[:, :, None], axis=2)[:, :, 0]

    def costs(scores: Array) -> Array:
        """(aims, candidates, scores) scores to (aims, candidates) costs."""
        score = pick(scores, first).astype(np.int64)
        merits = network.output.merits(scores.reshape(-1, network.n_scores)).reshape(*scores.shape[:2], -1)
        a, b = (np.minimum(each, len(network.classes) - 1) for each in (first, second))
        merit, other = pick(merits, a), pick(merits, b)
        np.put_along_axis(merits, a[:, :, None], -(2**40), axis=2)
        rival = merits.max(axis=2)
        tie = abs(merit - other) + np.maximum(merit, rival) - np.maximum(merit, other)
        return np.asarray(np.choose(kinds, [score, -score, np.maximum(rival + 1 - merit, 0), tie]))

    each = np.arange(len(aims))
    starts = starts[: max((1 << 22) // len(aims) // len(network.classes), 1)]
    known = costs(np.tile(network.engine.scores(starts), (len(aims), 1, 1)))
    best, least = starts[known.argmin(axis=1)], known.min(axis=1)
    n_inputs, fresh = best.shape[1], np.vstack([space.draw(64), space.scatter(16)])
    cost_of_sample = n_inputs + sum(
        node.table.n_columns + len(node.wires) for layer in network.layers for node in layer
    )
    for _ in range(min(MOST_STEPS, 25 * n_inputs, WORK // (cost_of_sample * len(aims) * CHILDREN))):
        children = best.repeat(CHILDREN, axis=0)
        # From one input to a sixteenth of them change: large steps climb fast, and small ones land on a tie.
        changes = np.exp(rng.random(len(children)) * np.log(max(n_inputs / 16, 4))).astype(int)
        rows = np.arange(len(children)).repeat(changes)
        columns = rng.integers(n_inputs, size=len(rows))
        children[rows, columns] = fresh[rng.integers(len(fresh), size=len(rows)), columns]
        tried = costs(network.engine.scores(children).reshape(len(aims), CHILDREN, -1))
        chosen = tried.argmin(axis=1)
        better = tried[each, chosen] <= least
        best[better], least[better] = children[(each * CHILDREN + chosen)[better]], tried[each, chosen][better]
    return np.asarray(best)
