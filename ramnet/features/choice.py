"""Ranking and choosing a table's columns, of any kind, by the methods that are defined on bits or on numbers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ramnet.engine.planes import PlaneEncoder, unpack
from ramnet.errors import InputError
from ramnet.features import scores, selectors
from ramnet.features.thresholds import fit_encoder
from ramnet.limits import check_whole
from ramnet.network import Array, Encoder, Input, Schema
from ramnet.network.columns import Table
from ramnet.schema_fitting import fit_schema
from ramnet.threads import chunks

SCORES: dict[str, Callable[[Array, Array], Array]] = {
    "information": scores.mutual_information,
    "posterior": scores.posterior_variance,
    "cost-weighted": scores.cost_weighted_variance,
    "fisher": scores.fisher_weight,
    "inclusion": selectors.attribute_inclusion,
}
SELECTORS = *SCORES, "correlation"
TRIED_THRESHOLDS = 7


def column_scores(method: str, schema: Schema, integers: Array, targets: Array) -> Array:
    """A score for each input. Where the method needs bits, a column scores as the best of its bits."""
    if method not in SCORES:
        raise InputError(f"the score {method!r} is unknown. Use one of {', '.join(SCORES)}.")
    result = np.zeros(len(schema.inputs))
    by_value = np.array([method == "fisher" and rule.is_quantity for rule in schema.inputs])
    if by_value.any():
        result[by_value] = scores.fisher_weight(integers[:, by_value], targets)
    if not by_value.all():
        encoder = fit_encoder(schema, integers, 1 if method == "inclusion" else TRIED_THRESHOLDS)
        wanted = np.flatnonzero(~by_value[encoder.sources])
        # Attribute inclusion compares the bits with each other, so it takes them all at once.
        for part in chunks(len(wanted), len(encoder) if method == "inclusion" else 512):
            some = encoder.take(wanted[part])
            np.maximum.at(result, some.sources, SCORES[method](_bits(some, schema, integers), targets))
    return result


def select_columns(X: Table, y: ArrayLike, method: str, k: int) -> Schema:
    """A schema for a learner's `schema=`: it takes the whole table, but has only the chosen columns on the port.

    Parameters
    ----------
    X : array or DataFrame of shape (rows, columns)
        Raw columns.
    y : array-like of shape (rows,)
        The labels.
    method : {"information", "fisher", "posterior", "cost-weighted", "inclusion", "correlation"}
        How to choose: by `mutual_information`, `fisher_weight`, `posterior_variance`, `cost_weighted_variance`,
        `attribute_inclusion` or `CorrelationClustering`.
    k : int
        How many columns to keep.

    Returns
    -------
    Schema

    Examples
    --------
    >>> select_columns([[5, 0], [6, 0], [5, 9], [6, 9]], [0, 0, 1, 1], "information", 1).positions
    (1,)
    """
    schema = fit_schema(X, y)
    return schema.select(choose_columns(method, k, schema, schema.convert(X).integers, schema.class_indices(y)))


def choose_columns(method: str, k: int, schema: Schema, integers: Array, targets: Array) -> list[int]:
    """The `k` inputs that the method keeps, in port order."""
    if method not in SELECTORS:
        raise InputError(f"the selector {method!r} is unknown. Use one of {', '.join(SELECTORS)}.")
    check_whole("the number of columns to keep", k, 1, len(schema.inputs))
    if method == "correlation":
        _, numbers = as_quantities(schema, integers, targets)
        chosen = selectors.CorrelationClustering(k).fit(numbers, targets).get_support(indices=True)
    else:
        chosen = np.argsort(-column_scores(method, schema, integers, targets), kind="stable")[:k]
    return sorted(chosen.tolist())


def as_quantities(schema: Schema, integers: Array, targets: Array) -> tuple[Schema, Array]:
    """The table as plain amounts, for methods that do arithmetic on them.

    A missing value becomes its column's median. A column of text becomes whether it holds its most informative
    category.
    """
    rules, numbers = list(schema.inputs), integers.copy()
    for i, rule in enumerate(schema.inputs):
        if rule.kind == "category":
            alone, codes = schema.select([i]), integers[:, [i]]
            bits = _bits(fit_encoder(alone, codes, 1), alone, codes)
            rules[i], numbers[:, i] = Input(rule.name), bits[:, scores.mutual_information(bits, targets).argmax()]
        elif rule.missing is None:
            missing = integers[:, i] == rule.fill
            present = np.sort(integers[~missing, i])
            median = int(present[len(present) // 2]) if len(present) else 0
            rules[i], numbers[missing, i] = replace(rule, missing=median), median
    return replace(schema, inputs=tuple(rules)), numbers


def _bits(encoder: Encoder, schema: Schema, integers: Array) -> Array:
    return unpack(PlaneEncoder(encoder, schema.ranges)(integers), len(integers))
