"""Making the directed vectors of a model."""

from typing import NamedTuple

import numpy as np

from ramnet.errors import InputError
from ramnet.network import Array, Model, Network, as_network
from ramnet.stages import (
    AnyFrontEnd,
    BackEnd,
    BloomTable,
    Convolutions,
    DenseTable,
    Encoder,
    FrontEnd,
    HiddenLayer,
    Output,
    Projection,
    SparseTable,
    Votes,
)
from ramnet_sim.vectors.climbing import climb, climb_windows
from ramnet_sim.vectors.coverage import Coverage, Covered
from ramnet_sim.vectors.entries import entry_goals, outcome_goals
from ramnet_sim.vectors.front_end_coverage import front_end_coverage
from ramnet_sim.vectors.hidden import hidden_goals
from ramnet_sim.vectors.images import directed_images, image_coverage
from ramnet_sim.vectors.signals import directed_windows
from ramnet_sim.vectors.space import Goals, Space
from ramnet_sim.vectors.thresholds import near_misses

DEFAULT_LIMIT = 20_000
GREATEST_LIMIT = 1_000_000
RANDOM_SAMPLES = 512
MOST_OUTCOMES = 4096
"""A model whose encoder has no more outcomes than this gets every one. So does one with no more samples."""
DIRECTED = BackEnd(
    "the search for directed vectors",
    [FrontEnd, Convolutions, Projection, Encoder, HiddenLayer, Votes, Output, DenseTable, BloomTable, SparseTable],
)
"""It takes any output, since it steers by the output's `merits`. `limits.py` and `branches.py` add to those."""


class Directed(NamedTuple):
    """What `directed` makes.

    Attributes
    ----------
    integers : array of shape (samples, inputs)
        As the port carries them. For a signal they are (windows, steps, channels).
    scores : array of shape (samples, scores)
        By the reference.
    coverage : dict of Covered
        What the samples reach, for each kind of corner.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> made = directed(Network.from_arrays(Schema.uniform(1, "ab"), [[0]], [[0, 1]], votes=[1]), limit=3)
    >>> made.integers.tolist(), made.scores.tolist()
    ([[0], [255], [0]], [[0, 0], [0, 1], [0, 0]])
    """

    integers: Array
    scores: Array
    coverage: dict[str, Covered]


def check_settings(seed: int, limit: int | None) -> None:
    """Refuse a user's `--seed` or `--max-directed` before any work is done.

    Parameters
    ----------
    seed : int
    limit : int or None

    Examples
    --------
    >>> check_settings(0, limit=-1)
    Traceback (most recent call last):
    ramnet.errors.InputError: --max-directed is -1. Use a whole number up to 1,000,000.
    """
    if not 0 <= seed < 2**32:
        raise InputError(f"the seed is {seed}. Use a whole number from 0 to {2**32 - 1}.")
    if limit is not None and not 0 <= limit <= GREATEST_LIMIT:
        raise InputError(f"--max-directed is {limit:,}. Use a whole number up to {GREATEST_LIMIT:,}.")


def directed(network: Model, seed: int = 0, limit: int = DEFAULT_LIMIT) -> Directed:
    """Samples that reach a model's corners.

    In order, they are the inputs' ends, both sides of each threshold and set, the ends and ties of the scores, both
    sides of an alarm's threshold or of a margin, each deciding level or winning cluster, random samples, near misses
    of a sparse table's keys, one for each table entry, and near misses of the encoder's tests. If the inputs have
    at most 12 bits in all, every possible sample comes last.

    A model with a front end gets windows: extremes that fill its accumulators, full-scale constants, alternations,
    steps and impulses, random signals of every loudness, and mixtures that aim at a threshold, a margin or
    the extremes of a value. One that convolves gets images: each filter's extremes, test patterns and random pictures.

    Parameters
    ----------
    network : Network, or a fitted estimator
    seed : int
    limit : int
        The most samples to make.

    Returns
    -------
    Directed
        Their `integers`, their `scores` by the reference, and the `coverage` that they reach.

    Examples
    --------
    >>> from ramnet import Network, Schema
    >>> network = Network.from_arrays(Schema.uniform(2, "ab"), [[0, 1]], [[0, 1, 1, 0]], votes=[1])
    >>> print(directed(network).coverage["table entries"])
    4 of 4
    """
    network = as_network(network).lowered(DIRECTED)
    if network.front_end:
        return _directed_signals(network, network.front_end, np.random.default_rng(seed), limit)
    space = Space(network, np.random.default_rng(seed))
    coverage = Coverage(space)

    def room() -> int:
        return limit - len(coverage.integers)

    count = min(RANDOM_SAMPLES, limit) // 4 + 1
    random = np.vstack([space.draw(2 * count), space.scatter(2 * count)])
    first = [space.ends(), space.visit(space.sides, limit), climb(space, random), space.rng.permutation(random)]
    coverage.add(np.vstack(first)[:limit])
    coverage.add(space.solve(outcome_goals(space, min(MOST_OUTCOMES, room())), room()))
    coverage.add(space.solve(coverage.key_misses.goals, room()))

    goals, unreachable = _first_layer_goals(coverage, limit)
    coverage.add(space.solve(goals, room()))

    goals, unreachable_behind = hidden_goals(space, coverage.rows, room())
    coverage.add(space.solve(goals, room()))
    coverage.add(space.visit(near_misses(network), room()))
    coverage.add(space.every_sample(min(MOST_OUTCOMES, room())))
    return Directed(coverage.integers, coverage.scores, coverage.report(unreachable + unreachable_behind))


def _first_layer_goals(coverage: Coverage, limit: int) -> tuple[list[Goals], int]:
    """Goals for the rows of the first layer's tables that have not been read, and the entries that cannot be."""
    goals, unreachable = [], 0
    for node, hit in zip(coverage.network.layers[0], coverage.rows[0], strict=True):
        wanted, reachable = entry_goals(coverage.space, node, hit, limit)
        goals.append(wanted)
        unreachable += (node.table.n_rows - reachable) * node.table.n_columns
    return goals, unreachable


def _directed_signals(network: Network, front_end: AnyFrontEnd, rng: np.random.Generator, limit: int) -> Directed:
    """The values behind a front end cannot be solved for, so what these reach of the tables is only counted."""
    schema, voting = network.schema, network.after_front_end()
    if isinstance(front_end, Convolutions):
        windows = directed_images(front_end, schema, rng, limit)
    else:
        windows = directed_windows(front_end, schema, rng, limit)
    aimed = climb_windows(network, windows, rng, limit // 4)
    windows = np.concatenate([windows[: limit - len(aimed)], aimed])
    coverage = Coverage(Space(voting, rng))
    coverage.add(front_end.apply(windows))
    bits = voting.trace_integers(coverage.integers).bits[:, voting.used_bits].astype(bool)
    counts = coverage.report(_first_layer_goals(coverage, DEFAULT_LIMIT)[1])
    if isinstance(front_end, Convolutions):
        corners = image_coverage(front_end, schema, windows)
    else:
        corners = front_end_coverage(front_end, schema, windows)
    return Directed(
        windows,
        coverage.scores,
        {
            **corners,
            "encoder bits both ways": Covered(int((bits.any(axis=0) & ~bits.all(axis=0)).sum()), bits.shape[1]),
            **{name: count for name, count in counts.items() if name not in ("threshold sides", "tied pairs")},
        },
    )
