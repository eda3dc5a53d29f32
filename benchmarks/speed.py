"""Fitting and predicting beside the peers, on an idle machine: `python -m benchmarks.speed DATA_FOLDER`.

Everything runs on one thread, but for the row that says otherwise. Each time is the best of a few.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.naive_bayes import BernoulliNB
from threadpoolctl import threadpool_limits

from benchmarks.datasets import IMAGES, TrainTest, as_bits, load
from benchmarks.measuring import in_own_process, seconds, table, working_megabytes
from benchmarks.models import model
from ramnet import BayesClassifier, Network, NTupleClassifier
from ramnet.network import Array

TUPLE_SIZE = 16
Figures = Iterator[tuple[str, str]]


def rate(job: Callable[[], object], n_rows: int) -> float:
    return n_rows / seconds(job)


def beside(work: str, ours: float, peers: dict[str, float]) -> Figures:
    yield f"{work}: rows a second", f"{ours:,.0f}"
    for peer, theirs in peers.items():
        yield f"… times {peer}", f"{ours / theirs:,.1f}"


def beside_reading(predicting: float, X: Array) -> Figures:
    yield "… its time over that of reading the input once", f"{rate(X.max, len(X)) / predicting:.1f}"


def ntuple(bits: TrainTest) -> Figures:
    from benchmarks.peers import Torchwnn, Wisardpkg  # Not in the process whose memory is measured.

    X, y, _, _ = bits
    fits, predictions = {}, {}
    for kind in Wisardpkg, Torchwnn:
        peer = kind(X[: kind.n_fitted], y[: kind.n_fitted], TUPLE_SIZE)
        fits[kind.title], predictions[kind.title] = rate(peer.fit, kind.n_fitted), rate(peer.predict, kind.n_predicted)
    for bleach, work in (None, "`ntuple` fit, choosing the bleach"), (1, "`ntuple` fit, bleach 1"):
        learner = NTupleClassifier(TUPLE_SIZE, bleach=bleach, n_jobs=1)
        yield from beside(work, rate(partial(learner.fit, X, y), len(X)), fits)
    predicting = rate(partial(learner.predict, X), len(X))
    yield from beside("`ntuple` predict", predicting, predictions)
    yield from beside_reading(predicting, X)


def ntuple_alone(name: str, folder: str) -> None:
    X, y, _, _ = as_bits(load(name, folder))
    NTupleClassifier(TUPLE_SIZE, n_jobs=1).fit(X, y).predict(X)


def bayes(bits: TrainTest) -> Figures:
    X, y, _, _ = bits
    peer, learner, fits, predictions = BernoulliNB(binarize=None), BayesClassifier(n_jobs=1), [], []
    for kind in np.float32, np.float64, np.uint8:
        typed = X.astype(kind)
        fits.append(rate(partial(peer.fit, typed, y), len(X)))
        predictions.append(rate(partial(peer.predict, typed), len(X)))
    yield from beside("`bayes` fit", rate(partial(learner.fit, X, y), len(X)), {"BernoulliNB": max(fits)})
    yield from beside("`bayes` predict", rate(partial(learner.predict, X), len(X)), {"BernoulliNB": max(predictions)})


def learned(network: Network, pixels: TrainTest) -> Figures:
    X, y, X_test, y_test = pixels
    with threadpool_limits(None):
        trees = HistGradientBoostingClassifier(random_state=0).fit(X, y)
    with threadpool_limits(1):
        peer = {"boosted trees": rate(partial(trees.predict, X_test), len(X_test))}
    predicting = rate(partial(network.predict, X, n_jobs=1), len(X))
    yield from beside("`learned` predict, 1,000 nodes, from pixels", predicting, peer)
    yield from beside_reading(predicting, X)
    yield (
        "… its accuracy, and the trees'",
        f"{(network.predict(X_test) == y_test).mean():.1%}, {trees.score(X_test, y_test):.1%}",
    )
    yield (
        "… one sample a call, µs",
        f"{1e6 * seconds(lambda: [network.scores(X[i : i + 1]) for i in range(1000)]) / 1000:.0f}",
    )


def scaling(method: str, network: Network, X: Array) -> Figures:
    many = np.tile(X, (10, 1))
    few, ten, two = (partial(network.decide, rows, n_jobs=n) for rows, n in ((X, 1), (many, 1), (many, 2)))
    yield f"`{method}` predict, two threads over one", f"{seconds(ten) / seconds(two):.2f}"
    yield "… ten times the rows: time over one time's", f"{seconds(ten) / seconds(few):.1f}"
    yield "… working memory at one and ten times, MB", f"{working_megabytes(few):.0f}, {working_megabytes(ten):.0f}"


def figures(name: str, folder: str) -> Figures:
    pixels = load(name, folder)
    bits, network = as_bits(pixels), model(f"{name}-1000", folder)
    with threadpool_limits(1):
        yield from ntuple(bits)
        yield (
            "… peak memory of a process that fits and predicts, MB",
            f"{in_own_process(partial(ntuple_alone, name, folder))[1]:.0f}",
        )
        yield from bayes(bits)
    yield from learned(network, pixels)
    yield from scaling("learned", network, pixels.X_train)
    yield from scaling("ntuple", NTupleClassifier(TUPLE_SIZE).fit(*bits[:2]).network_, bits.X_train)


def main(folder: str) -> None:
    columns = [list(figures(name, folder)) for name in IMAGES]
    table(["", "MNIST", "Fashion-MNIST"], ((work, a, b) for (work, a), (_, b) in zip(*columns, strict=True)))


if __name__ == "__main__":
    main(*sys.argv[1:])
