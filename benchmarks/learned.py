"""The learned method's accuracy, on an idle machine: `python -m benchmarks.learned DATA_FOLDER [PART ...]`.

The parts are `images`, `tables` and `extras`.
Every setting but those named is the default. The image models are left in build/models for the other benchmarks.
"""

import sys
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from benchmarks import models
from benchmarks.datasets import load
from benchmarks.measuring import in_own_process, table
from ramnet import LearnedNTupleClassifier

IMAGE_MODELS = "mnist-1000", "fashion-mnist-2000"
EIGHT = [f"uci-bthowen-split/{name}" for name in ("ecoli", "iris", "letter", "vehicle", "vowel", "wine")]
EIGHT += ["uci/satimage", "uci/shuttle"]


def image_run(name: str, folder: str, seed: int) -> tuple[float, float]:
    """Test accuracy, and the seconds of `fit`."""
    X, y, X_test, y_test = load(name.rpartition("-")[0], folder)
    start = time.perf_counter()
    learner = models.learner(name, seed).fit(X, y)
    took = time.perf_counter() - start
    learner.network_.save(models.path(name, seed))
    return learner.score(X_test, y_test), took


def image_rows(folder: str) -> Iterator[list[object]]:
    for name in IMAGE_MODELS:
        runs, peaks = zip(*(in_own_process(partial(image_run, name, folder, seed)) for seed in range(3)), strict=True)
        scores, times = zip(*runs, strict=True)
        seeds = ", ".join(f"{100 * score:.2f}" for score in scores)
        yield [name, f"{np.mean(scores):.2%}", seeds, f"{times[0]:.0f}", f"{peaks[0] / 1000:.1f}"]


def table_run(name: str, folder: str, n_nodes: int | None = None, weight: str | None = None) -> list[float]:
    """The means over seeds of our nodes, our test accuracy and the forest's. With a `weight` they are balanced."""
    X, y, X_test, y_test = load(name, folder)
    metric, runs = balanced_accuracy_score if weight else accuracy_score, []
    for seed in range(5 if len(y) < 10_000 else 3):
        ours = LearnedNTupleClassifier(n_nodes, class_weight=weight, random_state=seed).fit(X, y)
        forest = RandomForestClassifier(random_state=seed).fit(X, y)
        runs.append([ours.network_.n_nodes, *(metric(y_test, each.predict(X_test)) for each in (ours, forest))])
    return list(np.mean(runs, axis=0))


def row(title: str, nodes: float, ours: float, forest: float) -> list[str]:
    return [title, f"{nodes:,.0f}", f"{ours:.2%}", f"{forest:.2%}"]


def table_rows(folder: str) -> Iterator[list[str]]:
    results = []
    for name in EIGHT:
        results.append(table_run(name, folder))
        yield row(name.rpartition("/")[2].title(), *results[-1])
    yield row("Mean of those eight", *np.mean(results, axis=0))


def extra_rows(folder: str) -> Iterator[list[str]]:
    yield row("Letter, `--nodes 1040`", *table_run("uci-bthowen-split/letter", folder, 1040))
    yield row("Mass spectra", *table_run("mass-spectra", folder))
    yield row(
        "Shuttle, `--class-weight balanced`: balanced accuracy", *table_run("uci/shuttle", folder, None, "balanced")
    )


def main(folder: str, *parts: str) -> None:
    if "images" in parts or not parts:
        table(["Model", "Test accuracy", "Seeds 0, 1, 2", "First fit, s", "Its memory, GB"], image_rows(folder))
    if "tables" in parts or not parts:
        table(["Data", "Nodes", "Test accuracy", "Random forest"], table_rows(folder))
    if "extras" in parts or not parts:
        table(["Data", "Nodes", "Test accuracy", "Random forest"], extra_rows(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
