"""Searching for samples that drive scores to their ends, make each class win, tie classes, and touch a limit."""

import math
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ramnet.network import Array, Network
from ramnet.stages import Convolutions
from ramnet_sim.vectors import branches, limits
from ramnet_sim.vectors.space import Space

MOST_CLASSES = 32
CHILDREN = 12
MOST_STEPS = 250
TOUCHES = 24
"""One exact score is hard to hit, so aims at a limit are repeated until there are this many."""
WORK = 1 << 31
"""The search looks up about this many table entries at most."""
MIXING_WORK = 50
"""Varying one number of a window takes about as long as this many look-ups."""
LEAST, GREATEST, WIN, TIE, TOUCH, BRANCH = range(6)


class Aim(NamedTuple):
    """By its `kind`, one of these.

    - LEAST, GREATEST: score `first` is at that end.
    - WIN: class `first` is ahead of all others.
    - TIE: classes `first` and `second` are level in first place.
    - TOUCH: comparison `first` with the output's limit has the excess `second`.
    - BRANCH: the output comes to its answer by branch `first`.
    """

    kind: int
    first: int
    second: int = 0


def _spread(count: int) -> list[int]:
    """All indices below `count` or, of very many, an even spread that has the first and the last."""
    return sorted(set(np.linspace(0, count - 1, min(count, MOST_CLASSES)).round().astype(int).tolist()))


def aimed_pairs(network: Network) -> list[tuple[int, int]]:
    """All pairs of up to 12 classes; of more, each class with its next and with the last."""
    classes = _spread(len(network.classes))
    pairs = combinations(classes, 2)
    return [(a, b) for a, b in pairs if len(classes) <= 12 or b in (classes[classes.index(a) + 1], classes[-1])]


def aimed_excesses(network: Network) -> list[tuple[int, int]]:
    """Comparisons with the output's limit, each with each of its sides."""
    n_comparisons = limits.excesses(network.output, network.bias[None]).shape[1]
    return [(comparison, side) for comparison in _spread(n_comparisons) for side in limits.SIDES]


def aimed_branches(network: Network) -> list[int]:
    return _spread(branches.shortfalls(network.output, network.bias[None]).shape[1])


def _aims(network: Network) -> list[Aim]:
    n_classes = len(network.classes)
    aims = [Aim(kind, c) for kind in (LEAST, GREATEST, WIN) for c in _spread(n_classes)]
    aims += [Aim(TIE, *pair) for pair in aimed_pairs(network)]
    others = [n_classes + index for index in _spread(network.n_scores - n_classes)]
    aims += [Aim(kind, score) for kind in (LEAST, GREATEST) for score in others]
    aims += [Aim(BRANCH, branch) for branch in aimed_branches(network)]
    touches = [Aim(TOUCH, *each) for each in aimed_excesses(network)]
    return aims + touches * math.ceil(TOUCHES / max(len(touches), 1))


def _costs(network: Network, aims: Array, scores: Array) -> Array:
    """How far (aims, candidates, scores) scores are from the (aims, 3) aims, as (aims, candidates) costs."""
    kinds, first, second = aims.T[:, :, None]
    flat, shape = scores.reshape(-1, network.n_scores), (*scores.shape[:2], -1)

    def pick(values: Array, columns: Array) -> Array:
        """Aims of another kind may name a column that is not there. What they get is not used."""
        return np.take_along_axis(values, columns.clip(0, values.shape[2] - 1)[:, :, None], axis=2)[:, :, 0]

    score, merits = pick(scores, first).astype(np.int64), network.output.merits(flat).reshape(shape)
    merit, other = pick(merits, first), pick(merits, second)
    rival = np.where(np.arange(merits.shape[2]) == first[:, :, None], -(2**40), merits).max(axis=2)
    tie = abs(merit - other) + np.maximum(merit, rival) - np.maximum(merit, other)
    touch = branch = np.zeros_like(score)
    if (excesses := limits.excesses(network.output, flat)).size:
        touch = abs(pick(excesses.reshape(shape), first) - second)
    if (shortfalls := branches.shortfalls(network.output, flat)).size:
        branch = pick(shortfalls.reshape(shape), first)
    return np.asarray(np.choose(kinds, [score, -score, np.maximum(rival + 1 - merit, 0), tie, touch, branch]))


def climb(space: Space, starts: Array) -> Array:
    """One sample for each aim. A step gives some of a sample's inputs new values."""
    network, rng, n_inputs = space.network, space.rng, starts.shape[1]
    fresh = np.vstack([space.draw(64), space.scatter(16)])

    def vary(children: Array) -> Array:
        # From one input to a sixteenth of them change: large steps climb fast, and small ones land on a tie.
        changes = np.exp(rng.random(len(children)) * np.log(max(n_inputs / 16, 4))).astype(int)
        rows = np.arange(len(children)).repeat(changes)
        columns = rng.integers(n_inputs, size=len(rows))
        children[rows, columns] = fresh[rng.integers(len(fresh), size=len(rows)), columns]
        return children

    return _climb(network, _aims(network), starts, vary, min(MOST_STEPS, 25 * n_inputs))


def climb_windows(network: Network, starts: Array, rng: np.random.Generator, limit: int) -> Array:
    """Up to `limit` windows that aim at the output's limit, or at the extremes of its values.

    A step changes a window's loudness and offset, and mixes a little of one of the `starts` into it.
    """
    aims = [Aim(TOUCH, *each) for each in aimed_excesses(network)]
    aims += [Aim(kind, target) for target in _spread(len(network.schema.targets)) for kind in (LEAST, GREATEST)]
    if not aims[:limit]:
        return starts[:0]
    lowest, highest = np.array(network.schema.ranges).T

    def vary(children: Array) -> Array:
        shape, others = (len(children), 1, children.shape[2]), starts[rng.integers(len(starts), size=len(children))]
        offsets, step = children.mean(axis=1, keepdims=True), np.exp2(rng.uniform(-6, 0, (len(children), 1, 1)))
        loudness = children.std(axis=1, keepdims=True) + 1
        others = (others - others.mean(axis=1, keepdims=True)) / (others.std(axis=1, keepdims=True) + 1)
        gain, shift, share = step * rng.normal(size=(3, *shape))
        varied = offsets + (children - offsets) * np.exp(gain) + loudness * (shift + share * others)
        return np.asarray(np.rint(varied).clip(lowest, highest).astype(children.dtype))

    return _climb(network, aims[:limit], starts, vary, MOST_STEPS)


def _climb(network: Network, wanted: list[Aim], starts: Array, vary: Callable[[Array], Array], steps: int) -> Array:
    """For each aim, start with the best of `starts`, and take any change that is no worse.

    The engine scores the candidates. It only steers: what the samples reach is counted with the reference.
    """
    aims, each = np.array(wanted), np.arange(len(wanted))
    starts = starts[: max((1 << 22) // len(aims) // network.n_scores, 1)]
    known = _costs(network, aims, np.tile(network.engine.scores(starts), (len(aims), 1, 1)))
    best, least = starts[known.argmin(axis=1)], known.min(axis=1)
    work = starts[0].size + sum(node.table.n_columns + len(node.wires) for layer in network.layers for node in layer)
    if stage := network.front_end:
        operations = stage.n_taps * stage.window // 4 if isinstance(stage, Convolutions) else stage.operations
        work += operations + MIXING_WORK * starts[0].size
    for _ in range(min(steps, WORK // (work * len(aims) * CHILDREN))):
        children = vary(best.repeat(CHILDREN, axis=0))
        tried = _costs(network, aims, network.engine.scores(children).reshape(len(aims), CHILDREN, -1))
        chosen = tried.argmin(axis=1)
        better = tried[each, chosen] <= least
        best[better], least[better] = children[(each * CHILDREN + chosen)[better]], tried[each, chosen][better]
    return np.asarray(best)
