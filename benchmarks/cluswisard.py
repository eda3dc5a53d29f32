"""ClusWiSARD beside wisardpkg's, plain WiSARD and k-means: `python -m benchmarks.cluswisard DATA_FOLDER`.

All get the same bits, and a tuple size that is chosen on the last quarter of the training rows.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self

import numpy as np
import wisardpkg
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from benchmarks.datasets import TrainTest, load
from benchmarks.measuring import table
from ramnet import ClusWisard, ClusWisardClassifier, NTupleClassifier, TemplateClassifier
from ramnet.learn.cluswisard.classifier import TRIED_SIZES
from ramnet.network import Array

SETS, SEEDS, MOST_ROWS, MOST_CLUSTERED = ("digits", "uci/letter", "uci/satimage", "mnist"), range(3), 16_000, 2000


class Peer:
    """wisardpkg's ClusWisard, with our default limit and growth interval. It takes no seed, and bleaches ties."""

    def __init__(self, tuple_size: int, random_state: int) -> None:
        self._size = tuple_size

    def fit(self, rows: list[list[int]], y: Array) -> Self:
        self._model = wisardpkg.ClusWisard(self._size, 0.3, max(len(y) // len(set(y)) // 10, 1), 16)
        self._model.train(rows, y.astype(str).tolist())
        return self

    def predict(self, rows: list[list[int]]) -> Array:
        return np.array(self._model.classify(rows), dtype=int)


LEARNERS: dict[str, Callable[..., Any]] = {
    "WiSARD, tuned bleach": partial(NTupleClassifier, n_jobs=1),
    "ClusWiSARD": partial(ClusWisardClassifier, n_jobs=1),
    'ClusWiSARD, `assign="all"`': partial(ClusWisardClassifier, assign="all", n_jobs=1),
    "wisardpkg's ClusWisard": Peer,
}


def bits(name: str, folder: str) -> TrainTest:
    X, y, X_test, y_test = load(name, folder)
    rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
    X, y = np.asarray(X)[rows], y[rows]
    network, labels = TemplateClassifier().fit(X, y).network_, np.unique(y)
    X, X_test = (
        np.ascontiguousarray(network.encoder.apply(network.integers(each))) for each in (X, np.asarray(X_test))
    )
    return TrainTest(X, labels.searchsorted(y), X_test, labels.searchsorted(y_test))


def measure(make: Callable[..., Any], data: TrainTest, size: int, seed: int) -> tuple[float, float, float]:
    """The accuracy, and the CPU seconds to fit and to predict."""
    X, X_test = (each.tolist() if make is Peer else each for each in (data.X_train, data.X_test))
    start = time.process_time()
    model = make(size, random_state=seed).fit(X, data.y_train)
    fitted = time.process_time()
    return (model.predict(X_test) == data.y_test).mean(), fitted - start, time.process_time() - fitted


def classified(name: str, data: TrainTest) -> Iterator[list[object]]:
    cut = len(data.y_train) * 3 // 4
    held = TrainTest(data.X_train[:cut], data.y_train[:cut], data.X_train[cut:], data.y_train[cut:])
    for title, make in LEARNERS.items():
        size = TRIED_SIZES[np.argmax([measure(make, held, size, 0)[0] for size in TRIED_SIZES])]
        accuracy, fit, predict = np.mean([measure(make, data, size, seed) for seed in SEEDS], axis=0)
        yield [name, title, size, f"{accuracy:.1%}", f"{fit:.2f}", f"{predict:.3f}"]


def clustered(name: str, data: TrainTest) -> list[object]:
    """The adjusted Rand index against the labels, with as many clusters as classes. The peer has two tries."""
    X, y = data.X_train[:MOST_CLUSTERED], data.y_train[:MOST_CLUSTERED]
    count, indices = len(set(y)), []
    for seed in SEEDS:
        found = [kind(count, random_state=seed).fit_predict(X) for kind in (ClusWisard, KMeans)]
        for min_score in 0.5, 0.9:
            peer = wisardpkg.ClusWisard(4, min_score, len(y) // 10, count)
            peer.trainUnsupervised(X.tolist())
            found.append(peer.classifyUnsupervised(X.tolist()))
        indices.append([adjusted_rand_score(y, each) for each in found])
    ours, k_means, *theirs = np.mean(indices, axis=0)
    return [name, *(f"{each:.2f}" for each in (ours, max(theirs), k_means))]


def main(folder: str) -> None:
    sets = {name: bits(name, folder) for name in SETS}
    rows = (row for name, data in sets.items() for row in classified(name, data))
    table(["Set", "Method", "Tuple size", "Accuracy", "Fit (s)", "Predict (s)"], rows)
    table(["Set", "ClusWisard", "wisardpkg", "k-means"], (clustered(name, data) for name, data in sets.items()))


if __name__ == "__main__":
    main(*sys.argv[1:])
