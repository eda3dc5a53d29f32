"""Regression through a front end: a motor's load, from 256 readings of its faulty bearings' vibration."""

import sys

import numpy as np

from benchmarks import signals
from benchmarks.measuring import table
from ramnet import SignalFrontEnd
from ramnet.learn.methods import METHODS_BY_TASK
from ramnet.learn.split import stretch_folds
from ramnet.metrics import ValueEvaluation


def main(folder: str) -> None:
    """Each recording has one fault, and one load of 0 to 3 horsepower. Its last quarter is tested."""
    parts = signals.load("bearings", folder)[:2]
    X, faults, loads = (np.concatenate([np.asarray(part[i]) for part in parts]) for i in range(3))
    X, faults, loads = (each[faults != "Normal"] for each in (X, faults, loads))
    is_test = stretch_folds(4 * np.unique(faults, return_inverse=True)[1] + loads, 4) == 3

    def row(method: str) -> list[str]:
        figures = []
        for seed in signals.SEEDS:
            model = METHODS_BY_TASK["regression"][method](front_end=SignalFrontEnd(), random_state=seed)
            network = model.fit(X[~is_test], loads[~is_test]).network_
            result = ValueEvaluation.of_values(["load"], loads[is_test], network.predict(X[is_test]))
            figures.append(
                [result.r2, result.rmse, model.validation_score_, len(network.value_ranges), network.n_nodes]
            )
        *scores, values, nodes = np.array(figures).mean(axis=0)
        return [method, *(f"{score:.3f}" for score in scores), f"{values:.0f}", f"{nodes:.0f}"]

    table(["Method", "R²", "RMSE, hp", "Validation R²", "Values", "Nodes"], map(row, METHODS_BY_TASK["regression"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
