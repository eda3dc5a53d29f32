"""`NTupleDetector` with its defaults: on four tables beside two of scikit-learn's detectors, and on healthy signals."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from benchmarks import datasets, signals
from benchmarks.measuring import table
from ramnet import NTupleDetector, SignalFrontEnd

SEEDS = 0, 1, 2


def _figures(models: list[NTupleDetector], X: Any, is_anomaly: Any) -> list[float]:
    """AUC, and the shares of the normal rows and of the anomalies that raise the alarm, in percent; and the nodes."""
    rows = []
    for model in models:
        margins = -model.decision_function(X)
        rates = (np.mean(margins[side] > 0) for side in (~is_anomaly, is_anomaly))
        rows.append([100 * roc_auc_score(is_anomaly, margins), *(100 * r for r in rates), model.network_.n_nodes])
    return list(np.mean(rows, axis=0))


def _table_row(name: str, folder: str) -> list[float]:
    normal, _, X, y = datasets.load(name, folder)
    is_anomaly, scaler = y != "normal", StandardScaler().fit(normal)
    distances = NearestNeighbors().fit(scaler.transform(normal)).kneighbors(scaler.transform(X))[0][:, -1]
    forests = [-IsolationForest(random_state=seed).fit(normal).score_samples(X) for seed in SEEDS]
    peers = roc_auc_score(is_anomaly, distances), np.mean([roc_auc_score(is_anomaly, each) for each in forests])
    default, classical = (
        _figures([NTupleDetector(entry_bits=bits, random_state=seed).fit(normal) for seed in SEEDS], X, is_anomaly)
        for bits in (None, 1)
    )
    sampling_error = 100 * np.sqrt(0.01 * 0.99 * (1 / len(normal) + 1 / np.sum(~is_anomaly)))
    return [*(100 * peer for peer in peers), *default, sampling_error, *classical[:2]]


def _signal_row(data: signals.SignalSet, normal: object) -> list[float]:
    train, test, windowing = data
    chosen = np.flatnonzero(train.y == normal)
    models = [
        NTupleDetector(front_end=SignalFrontEnd(windowing.window), random_state=seed).fit(
            train.X[chosen], groups=train.groups[chosen]
        )
        for seed in SEEDS
    ]
    return _figures(models, test.X, test.y != normal)


def _print(header: list[str], rows: dict[str, list[float]]) -> None:
    if len(rows) > 1:
        rows = rows | {"mean": list(np.mean(list(rows.values()), axis=0))}
    table(header, ([name, *(f"{figure:.2f}" for figure in row)] for name, row in rows.items()))


def main(folder: str, *parts: str) -> None:
    figures = ["AUC", "False alarms, %", "Detected, %", "Nodes"]
    if "tables" in parts or not parts:
        peers, classical = ["Fifth neighbour", "IsolationForest"], ["1-bit AUC", "1-bit false alarms, %"]
        rows = {Path(name).name: _table_row(name, folder) for name in datasets.ANOMALIES}
        _print(["Data", *peers, *figures, "Standard error of 1%", *classical], rows)
    if "bearings" in parts or not parts:
        bearings = signals.load("bearings", folder)
        _print(["Normal", *figures], {"healthy bearings": _signal_row(bearings, "Normal")})
        # The healthy recording has one load. So faults stand in for a normal state that is tested at a new load.
        _print(["Normal", *figures], {each: _signal_row(bearings, each) for each in ("B007", "IR007", "OR007")})
    if "activity" in parts or not parts:
        activity = signals.load("activity", folder)
        _print(["Normal", *figures], {str(each): _signal_row(activity, each) for each in np.unique(activity.train.y)})


if __name__ == "__main__":
    main(*sys.argv[1:])
