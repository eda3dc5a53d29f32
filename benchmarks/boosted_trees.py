"""The hardware peer's models: XGBoost ensembles with short integer leaves, tuned for accuracy within a size."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np
import xgboost

from ramnet.network import Array

ROUNDS = (*range(1, 9), 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 64)
ROOMY = 5000
"""Above this size, slower and finer boosting is tried too."""


@dataclass(frozen=True)
class Grid:
    """The settings to choose from."""

    depths: tuple[int, ...] = 3, 4, 5, 6
    rates: tuple[float, ...] = 0.5, 1.0
    least_gains: tuple[float, ...] = 2, 16
    bins: tuple[int, ...] = (16,)
    """With few thresholds for each column, trees share their comparators."""
    leaf_bits: tuple[int, ...] = 2, 3, 4, 5
    most_rounds: int = 32
    objective: str = "multi:softprob"


@dataclass(frozen=True)
class Settings:
    depth: int
    rate: float
    least_gain: float
    bins: int
    objective: str
    rounds: int = 0
    leaf_bits: int = 0

    def __str__(self) -> str:
        return f"{self.rounds} × depth {self.depth}, {self.leaf_bits}-bit leaves"


class Ensemble:
    """A tree for each class in each round. `leaves` has each tree's output at each of its nodes; `bias` is by class.

    Each tree's least leaf moves into the bias, so that the rest are unsigned and as short as they can be.
    """

    def __init__(self, booster: xgboost.Booster, settings: Settings) -> None:
        self.booster, self.settings = booster[: settings.rounds], settings
        trees = json.loads(self.booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
        values = np.full((len(trees), 2 << settings.depth), np.nan)
        self._tests: list[tuple[int, float]] = []
        for row, tree in zip(values, trees, strict=True):
            for node, test in enumerate(zip(tree["split_indices"], tree["split_conditions"], strict=True)):
                if tree["left_children"][node] < 0:
                    row[node] = test[1]
                else:
                    self._tests.append(test)
        least = np.nanmin(values, axis=1, keepdims=True)
        self._scale = scale = ((1 << settings.leaf_bits) - 1) / np.nanmax(values - least)
        self.leaves: Array = np.nan_to_num(np.rint((values - least) * scale)).astype(np.int64)
        bias = self.by_class(least.T)[0]
        self._offset = bias.min()
        self.bias: Array = np.rint((bias - bias.min()) * scale).astype(np.int64)

    def by_class(self, outputs: Array) -> Array:
        """The (rows, classes) sums of (rows, trees)."""
        return np.asarray(outputs.reshape(len(outputs), self.settings.rounds, -1).sum(axis=1))

    def scores(self, X: Array) -> Array:
        nodes = self.booster.predict(xgboost.DMatrix(X), pred_leaf=True).astype(np.int64)
        return self.bias + self.by_class(self.leaves[np.arange(len(self.leaves)), nodes])

    def values(self, X: Array) -> Array:
        """For an ensemble with one score: that score in the units of the target."""
        return np.asarray(self.scores(X)[:, 0] / self._scale + self._offset)

    def size(self, input_bits: int) -> float:
        """A rough count of LUTs, to choose by: comparators, then branches and their leaves, then adders."""
        bits = self.settings.leaf_bits
        return len(set(self._tests)) * input_bits / 4 + len(self._tests) * (2 + bits / 2) + len(self.leaves) * bits


def boost(X: Array, y: Array, settings: Settings) -> Iterator[xgboost.Booster]:
    """The booster after each round, without end."""
    rows = xgboost.DMatrix(X, y)
    parameters: dict[str, object] = {"objective": settings.objective, "base_score": 0, "max_bin": settings.bins}
    if settings.objective == Grid.objective:
        parameters["num_class"] = y.max() + 1
    elif settings.objective == "binary:logistic":
        parameters["base_score"] = y.mean()
    parameters |= {"max_depth": settings.depth, "eta": settings.rate, "gamma": settings.least_gain, "nthread": 1}
    booster = xgboost.Booster(parameters, [rows])
    while True:
        booster.update(rows, booster.num_boosted_rounds())
        yield booster


def candidates(X: Array, y: Array, input_bits: int, most: float, grid: Grid) -> Iterator[Ensemble]:
    """Every ensemble of the grid whose size is at most `most`."""
    if most > ROOMY:
        grid = replace(grid, rates=(0.25, *grid.rates), least_gains=(0.5, *grid.least_gains))
    for each in product(grid.depths, grid.rates, grid.least_gains, grid.bins):
        settings = Settings(*each, grid.objective)
        for rounds, booster in enumerate(islice(boost(X, y, settings), grid.most_rounds), 1):
            if rounds not in ROUNDS:
                continue
            ensembles = [Ensemble(booster, replace(settings, rounds=rounds, leaf_bits=bits)) for bits in grid.leaf_bits]
            if not (fitting := [ensemble for ensemble in ensembles if ensemble.size(input_bits) <= most]):
                break
            yield from fitting


def fit(X: Array, y: Array, settings: Settings) -> Ensemble:
    return Ensemble(next(b for b in boost(X, y, settings) if b.num_boosted_rounds() == settings.rounds), settings)
