"""Noisy tables and regression beside boosted trees: `python -m benchmarks.tables DATA_FOLDER [PART ...]`.

The parts are `noisy`, `look-up` and `regression`, to which `catboost` adds models of 64 nodes or trees. All learners
have their defaults, and figures are means of seeds.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import accuracy_score, roc_auc_score, root_mean_squared_error

from benchmarks.datasets import NOISY_TABLES, REGRESSIONS, TrainTest, load
from benchmarks.measuring import table
from ramnet import LearnedNTupleClassifier, LearnedNTupleRegressor, Network, NTupleRegressor
from ramnet_hdl import estimate

SEEDS = range(3)
PEER_CATEGORIES = 254


def for_peer(data: TrainTest) -> TrainTest:
    """Text as categoricals. HistGradientBoosting takes 255 values of one, so the rarest beyond that are missing."""
    X, y, X_test, y_test = data
    kept = {name: X[name].value_counts().index[:PEER_CATEGORIES] for name in X.select_dtypes(exclude="number")}

    def coded(rows: Any) -> Any:
        return rows.assign(**{name: rows[name].astype("category").cat.set_categories(kept[name]) for name in kept})

    return TrainTest(coded(X), y, coded(X_test), y_test)


def accuracy_and_auc(learner: Any, data: TrainTest) -> list[float]:
    X, y, X_test, y_test = data
    chances = learner.fit(X, y).predict_proba(X_test)
    auc = roc_auc_score(y_test, chances[:, 1]) if chances.shape[1] == 2 else np.nan
    return [100 * accuracy_score(y_test, learner.predict(X_test)), 100 * auc]


def size_of(network: Network) -> list[float]:
    return [network.n_nodes, estimate(network, interface="plain").luts]


def noisy_run(data: TrainTest) -> list[float]:
    runs = []
    for seed in SEEDS:
        ours, peer = LearnedNTupleClassifier(random_state=seed), HistGradientBoostingClassifier(random_state=seed)
        (accuracy, auc), theirs = accuracy_and_auc(ours, data), accuracy_and_auc(peer, for_peer(data))
        runs.append([accuracy, theirs[0], auc, theirs[1], *size_of(ours.network_)])
    return list(np.mean(runs, axis=0))


def noisy_cells(figures: Any) -> list[str]:
    return [*("" if np.isnan(x) else f"{x:.2f}" for x in figures[:4]), *(f"{x:,.0f}" for x in figures[4:])]


def noisy_rows(folder: str) -> Iterator[list[str]]:
    results = []
    for name in NOISY_TABLES:
        results.append(noisy_run(load(name, folder)))
        yield [name.rpartition("/")[2], *noisy_cells(results[-1])]
    yield ["Mean", *noisy_cells(np.nanmean(results, axis=0))]


def look_up(n_classes: int) -> TrainTest:
    """4,000 training rows whose label is a random function of a column of 200 words. Another column is noise."""
    rng = np.random.default_rng(0)
    codes = rng.integers(200, size=6000)
    X = pd.DataFrame({"word": [f"w{code}" for code in codes], "noise": rng.normal(size=len(codes))})
    y = rng.integers(n_classes, size=200)[codes]
    return TrainTest(X[:4000], y[:4000], X[4000:], y[4000:])


def rmse(learner: Any, data: TrainTest) -> float:
    X, y, X_test, y_test = data
    return float(root_mean_squared_error(y_test, learner.fit(X, y).predict(X_test)))


def small_regressors() -> dict[str, Callable[[int], Any]]:
    """Each makes a learner from a seed."""
    from catboost import CatBoostRegressor

    return {
        "With 64 nodes": lambda seed: LearnedNTupleRegressor(64, random_state=seed),
        "CatBoost, 64 trees": lambda seed: CatBoostRegressor(
            64, random_seed=seed, verbose=False, allow_writing_files=False
        ),
        "`ntuple`": lambda seed: NTupleRegressor(random_state=seed),
    }


def regression_rows(folder: str, small: Iterable[Callable[[int], Any]]) -> Iterator[list[str]]:
    others = [lambda seed: HistGradientBoostingRegressor(random_state=seed), *small]
    results = []
    for name in REGRESSIONS:
        data, runs = load(name, folder), []
        for seed in SEEDS:
            ours = LearnedNTupleRegressor(random_state=seed)
            runs.append([rmse(ours, data), *(rmse(make(seed), data) for make in others), *size_of(ours.network_)])
        results.append(np.mean(runs, axis=0))
        errors = (f"{x:,.0f}" if x > 1000 else f"{x:#.3g}" for x in results[-1][:-2])
        yield [name.rpartition("/")[2], *errors, *(f"{x:,.0f}" for x in results[-1][-2:])]
    means = np.exp(np.log(results).mean(axis=0))
    yield ["Geometric mean, over HGB's", *(f"{x:.3f}" for x in means[:-2] / means[1]), "", ""]


def main(folder: str, *parts: str) -> None:
    header = ["Accuracy", "HGB's", "AUC", "HGB's", "Nodes", "Estimated LUTs"]
    if "noisy" in parts or not parts:
        table(["Data", *header], noisy_rows(folder))
    if "look-up" in parts or not parts:
        table(["Look-up", *header], ([f"{n} classes", *noisy_cells(noisy_run(look_up(n)))] for n in (2, 5)))
    if "regression" in parts or not parts:
        small = small_regressors() if "catboost" in parts or not parts else {}
        table(["Data", "RMSE", "HGB's", *small, "Nodes", "Estimated LUTs"], regression_rows(folder, small.values()))


if __name__ == "__main__":
    main(*sys.argv[1:])
