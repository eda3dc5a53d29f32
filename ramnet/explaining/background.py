"""The samples that an explained one is compared with."""

import math
from typing import NamedTuple

import numpy as np

from ramnet.network import Array, Network, Test
from ramnet.windows import Windows

MOST_KEPT, MOST_KEPT_NUMBERS = 1024, 1 << 22
FEWEST, MOST_USED = 16, 128


class Reservoir:
    """A random sample of the port's integers, in a random order. It is the same however the samples come in parts."""

    def __init__(self) -> None:
        self._rng, self._priorities = np.random.default_rng(0), np.zeros(0)
        self.integers: Array = np.zeros(0)

    def add(self, integers: Array | Windows, weights: Array | None = None) -> "Reservoir":
        """A sample's chance rises with its weight."""
        count = min(max(MOST_KEPT_NUMBERS // math.prod(integers.shape[1:]), FEWEST), MOST_KEPT)
        priorities = self._rng.standard_exponential(len(integers)) / (1 if weights is None else weights)
        best = np.argpartition(priorities, count)[:count] if len(integers) > count else np.arange(len(integers))
        added, priorities = np.asarray(integers[best]), np.append(self._priorities, priorities[best])
        kept = np.argsort(priorities, kind="stable")[:count]
        self.integers = (np.concatenate([self.integers, added]) if len(self.integers) else added)[kept]
        self._priorities = priorities[kept]
        return self

    def drop(self, indices: Array) -> None:
        self.integers, self._priorities = np.delete(self.integers, indices, 0), np.delete(self._priorities, indices)


class Background(NamedTuple):
    """(samples, inputs) integers, or a front end's values; and what they are, in words."""

    integers: Array
    words: str

    @classmethod
    def given(cls, network: Network, integers: Array) -> "Background":
        """All of these samples, or as many as are used."""
        return cls(after_front_end(network, integers[:MOST_USED]), "samples of the background")

    @classmethod
    def chosen(cls, network: Network, integers: Array, source: str) -> "Background":
        """Some of these samples, and for an anomaly model only normal ones. If they are too few, made-up samples."""
        voting, is_anomaly = network.after_front_end(), network.task == "anomaly"
        values = after_front_end(network, integers if is_anomaly else integers[:MOST_USED])
        if is_anomaly:
            values = values[voting.output.apply(voting.reference_scores(values)) == 0]
        if len(values) >= FEWEST:
            return cls(values[:MOST_USED], f"{'normal ' if is_anomaly else ''}samples of {source}")
        made_up = _spread_over_tests(voting)
        if not is_anomaly:
            return cls(made_up[:MOST_USED], "made-up samples, spread over the values that the model tells apart")
        scores = voting.reference_scores(made_up)
        usual = made_up[scores[:, 0] <= max(scores[:, 0].min(), scores[0, 1])]
        return cls(usual[:MOST_USED], "made-up samples that the model finds the least strange")


def after_front_end(network: Network, integers: Array) -> Array:
    return integers if network.front_end is None else network.front_end.apply(integers)


def _spread_over_tests(network: Network) -> Array:
    """Rows whose columns are drawn apart, from beside their thresholds, which mostly lie at the data's quantiles.

    The first row has the middle one of each. A column with no tests has what stands in for a missing value: its median.
    """
    rules, rng = network.schema.inputs, np.random.default_rng(0)
    options: dict[int, set[int]] = {}
    if network.encoder.projection is None:
        for source, test, operand in network.encoder:
            if rules[source].kind == "category":
                options.setdefault(source, set(range(max(len(rules[source].categories), 1))))
            elif test != Test.MEMBER:
                beside = (0, 1 << operand) if test == Test.BIT else (operand, operand + 1)
                options.setdefault(source, set()).update(beside)
    rows = np.empty((max(min(MOST_KEPT, MOST_KEPT_NUMBERS // len(rules)), FEWEST), len(rules)), network.schema.dtype)
    for source, rule in enumerate(rules):
        inside = sorted(value for value in options.get(source, ()) if rule.lowest <= value <= rule.ceiling)
        values = np.array(inside or [rule.fill], dtype=rows.dtype)
        rows[:, source] = rng.choice(values, len(rows))
        rows[0, source] = values[len(values) // 2]
    return rows
