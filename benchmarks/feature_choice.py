"""Accuracy against bits kept, for each way to choose them: `python -m benchmarks.feature_choice DATA_FOLDER`.

The bits are fixed first (a peak is there; a pixel is above 127), and chosen on the training rows alone.
"""

import sys

import numpy as np

from benchmarks.datasets import load
from benchmarks.measuring import table
from ramnet import BayesClassifier, LearnedNTupleClassifier, Schema
from ramnet.features.choice import SELECTORS, choose_columns
from ramnet.learn.base import NetworkClassifier

CASES: dict[str, tuple[int, str, NetworkClassifier]] = {
    "mass-spectra": (0, "learned --nodes 100 --entry-bits 1", LearnedNTupleClassifier(100, entry_bits=1)),
    "mnist": (127, "bayes --tuple-size 4", BayesClassifier(tuple_size=4)),
}
"""The value above which a bit is 1, and the method that judges a choice."""
KEPT = 16, 64, 256
RANDOM_DRAWS = 5


def compare(name: str, folder: str) -> None:
    (threshold, title, learner), (X, y, X_test, y_test) = CASES[name], load(name, folder)
    X, X_test = ((np.asarray(each) > threshold).view(np.uint8) for each in (X, X_test))
    schema = Schema.uniform(X.shape[1], np.unique(y).tolist(), bits=1)

    def accuracy(columns: list[int]) -> float:
        return float(learner.fit(X[:, columns], y).score(X_test[:, columns], y_test))

    def row(method: str) -> list[str]:
        chosen = (choose_columns(method, k, schema, X, schema.class_indices(y)) for k in KEPT)
        return [f"`{method}`", *(f"{accuracy(columns):.1%}" for columns in chosen)]

    draws = [np.random.default_rng(seed).permutation(X.shape[1]).tolist() for seed in range(RANDOM_DRAWS)]
    by_chance = [f"{np.mean([accuracy(draw[:k]) for draw in draws]):.1%}" for k in KEPT]
    table(
        [f"{name}, `{title}`", *(f"{k} bits" for k in KEPT)],
        [*map(row, SELECTORS), [f"random, mean of {RANDOM_DRAWS}", *by_chance]],
    )
    print(f"\nAll {X.shape[1]} bits: {accuracy(list(range(X.shape[1]))):.1%}")


def main(folder: str) -> None:
    for name in CASES:
        compare(name, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
