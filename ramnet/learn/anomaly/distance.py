"""The default detector: trees that give the distance from the normal rows, and nodes for what lies out of range."""

import math
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ramnet.learn.anomaly.ranges import Step, Table, joined, place_fences
from ramnet.learn.anomaly.threshold import Calibration, allowed_alarms, calibrate
from ramnet.learn.anomaly.training import Training, too_few_nodes
from ramnet.learn.anomaly.trees import Forest, Grower
from ramnet.network import Array
from ramnet.progress import Progress
from ramnet.threads import map_threads

DEFAULT_NODES = 128
"""Besides those that watch the ranges."""
NEAR_DISTANCE = 1.5
"""What a value that is well out of range adds to a row's distance, in standard deviations."""


class Fitted(NamedTuple):
    tables: list[Table]
    bias: int
    calibration: Calibration


def fit_distance(
    training: Training, n_nodes: int | None, tuple_size: int, entry_bits: int, progress: Progress
) -> Fitted:
    """Each trial grows a forest of its own, on one scale, to score the rows that it leaves out."""
    columns, integers, weights, trials = training.columns, training.integers, training.weights, training.trials
    columns_a_node, n_others = _layout(len(columns), n_nodes)
    grower = Grower(training.schema, n_others, tuple_size, entry_bits, training.seed)
    # One thread for each product of matrices, so that the model does not depend on the number of cores.
    with threadpool_limits(1):
        progress("Learning what is normal", 0, len(trials))
        if len(trials) == 1:
            forests = [forest := grower.grow(trials[0].columns, integers[trials[0].kept], weights[trials[0].kept])]
        else:
            forest = grower.grow(columns, integers, weights)
            progress("Setting the threshold", 1, len(trials))
            forests = map_threads(
                lambda trial: grower.grow(trial.columns, integers[trial.kept], weights[trial.kept], forest.unit),
                trials,
                training.n_jobs,
            )
    reaches = place_fences(columns, trials, allowed_alarms(training.rate, len(training.held_weights)) // 2)
    steps = {Step.EDGE: 1}
    if columns_a_node == 1:
        steps[Step.NEAR] = _power_of_two(NEAR_DISTANCE / forest.unit)

    def unseen_scores(each: Forest, index: int) -> Array:
        scores, held = each.scores(trials[index].held), trials[index].held
        for seen, reach in zip(trials[index].columns, reaches, strict=True):
            scores += sum(weight * seen.is_past(step, reach, held) for step, weight in steps.items())
            scores[seen.is_past(Step.FENCE, reach, held)] = np.iinfo(np.int32).max
        return scores

    scores = np.concatenate([unseen_scores(each, index) for index, each in enumerate(forests)])
    calibration = calibrate(scores, training.held_weights, training.rate)
    least = forest.bias + sum(int(table.entries.min()) for table in forest.tables)
    steps[Step.FENCE] = _power_of_two(max(calibration.threshold - least, sum(steps.values())) + 1)
    guards = [seen.table(steps, reach) for seen, reach in zip(columns, reaches, strict=True)]
    most = sum(steps.values())
    nodes = [joined(guards[i : i + columns_a_node], most) for i in range(0, len(guards), columns_a_node)]
    return Fitted([*forest.tables, *nodes], forest.bias, calibration)


def _layout(n_columns: int, n_nodes: int | None) -> tuple[int, int]:
    """How many columns share a node for their ranges, and the nodes left for the forest: half, if that can be."""
    if n_nodes is None:
        return 1, DEFAULT_NODES
    for columns_a_node in 1, 2, 3:
        n_others = n_nodes - math.ceil(n_columns / columns_a_node)
        if 2 * n_others >= n_nodes:
            break
    if n_others < 1:
        raise too_few_nodes(n_nodes, n_nodes - n_others + 1, n_columns)
    return columns_a_node, n_others


def _power_of_two(least: float) -> int:
    """Such a weight is one bit of a node's entry."""
    return 1 << max(math.ceil(math.log2(least)), 0)
