"""How well a network's answers agree with labels or targets."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.metrics.alarms import AlarmEvaluation
from ramnet.metrics.classes import Confidence, Evaluation
from ramnet.metrics.values import ValueEvaluation
from ramnet.network import Array, Model, as_network
from ramnet.network.columns import Table, as_table, take_rows
from ramnet.network.labels import Label
from ramnet.network.network import CHUNK_VALUES
from ramnet.stages import Alarm, Value
from ramnet.threads import chunks

__all__ = ["AlarmEvaluation", "AnyEvaluation", "Evaluation", "ValueEvaluation", "evaluate", "evaluate_scores"]

AnyEvaluation = Evaluation | ValueEvaluation | AlarmEvaluation
"""Each has `n_rows`, its few main figures as `headline()`, and all of them as `figures()`."""


def evaluate(network: Model, X: Table, y: ArrayLike | None = None, *, normal: Sequence[Label] = ()) -> AnyEvaluation:
    """Measure a network, whatever its task.

    Parameters
    ----------
    network : Network, or a fitted estimator
    X : array or DataFrame
        Raw columns.
    y : array-like, optional
        The labels or the targets. Only a detector of anomalies can do without.
    normal : sequence, optional
        For a detector, the labels that are normal. By default they are those of its schema, or else words such as
        `normal` and `healthy`, or 0.

    Returns
    -------
    Evaluation, ValueEvaluation or AlarmEvaluation

    Examples
    --------
    >>> from ramnet import BayesClassifier
    >>> result = evaluate(BayesClassifier().fit([[0], [1]], ["a", "b"]), [[0], [1], [1], [1]], list("abba"))
    >>> result.accuracy, result.auc
    (0.75, 0.75)
    """
    network = as_network(network)
    if not network.classes or network.front_end:
        return evaluate_scores(network, network.scores(X), y, normal=normal)
    # A score for every class of every row may not fit in memory.
    table, labels, confidence, decisions = as_table(X), np.asarray([] if y is None else y), Confidence(network), []
    if len(labels) != len(table):
        raise InputError(f"there are {len(table):,} rows but {len(labels):,} labels. Give one label for each row.")
    for rows in chunks(len(table), max(CHUNK_VALUES // network.n_scores, 1)):
        confidence.add(scores := network.scores(take_rows(table, rows)), labels[rows])
        decisions.append(network.output.apply(scores))
    return confidence.evaluation(labels, np.concatenate(decisions))


def evaluate_scores(
    network: Model, scores: Array, y: ArrayLike | None = None, *, normal: Sequence[Label] = ()
) -> AnyEvaluation:
    """`evaluate`, for scores that the network or its core has given.

    Parameters
    ----------
    network, y, normal
        As for `evaluate`.
    scores : ndarray of shape (rows, scores)

    Returns
    -------
    Evaluation, ValueEvaluation or AlarmEvaluation

    Examples
    --------
    >>> from ramnet import BayesClassifier
    >>> network = BayesClassifier().fit([[0], [1]], ["a", "b"]).network_
    >>> evaluate_scores(network, network.scores([[0], [1]]), ["a", "a"]).accuracy
    0.5
    """
    network, y = as_network(network), np.asarray([] if y is None else y)
    schema, output = network.schema, network.output
    if isinstance(output, Value):
        return ValueEvaluation.of_values(schema.targets, y, output.values(scores))
    if isinstance(output, Alarm):
        return AlarmEvaluation.of_scores(scores[:, 0], scores[0, 1], y, normal or schema.normal)
    confidence = Confidence(network)
    confidence.add(scores, y)
    return confidence.evaluation(y, output.apply(scores))
