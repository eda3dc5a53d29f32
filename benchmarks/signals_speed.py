"""Predicting the activity windows beside aeon's MiniRocket: `python -m benchmarks.signals_speed DATA_FOLDER`.

Both run on one thread, from raw windows in memory to labels.
"""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from threadpoolctl import threadpool_limits

from benchmarks.measuring import seconds, table
from benchmarks.signals import load, trained

KERNELS = 2016, 10_000
"""As in `signals_peer`, and aeon's default."""
PEER_WINDOWS = 500
"""MiniRocket is fitted to only so many, since that makes no difference to the time that it takes to predict."""


def rows(folder: str) -> Iterator[list[str]]:
    (train, test, _), network = load("activity", folder), trained("activity", folder)
    windows, few = np.asarray(test.X), np.random.default_rng(0).permutation(len(train.y))[:PEER_WINDOWS]
    peer_train, peer_test = (
        np.ascontiguousarray(X.swapaxes(1, 2), np.float32) for X in (np.asarray(train.X[few]), windows)
    )
    network.predict(windows)
    ours = seconds(partial(network.predict, windows, n_jobs=1))
    yield ["ramnet, defaults", f"{len(windows) / ours:,.0f}", "1"]
    for n_kernels in KERNELS:
        peer = MiniRocketClassifier(n_kernels, n_jobs=1, random_state=0).fit(peer_train, train.y[few])
        theirs = seconds(partial(peer.predict, peer_test), budget=3)
        yield [f"MiniRocket, {n_kernels:,} kernels", f"{len(windows) / theirs:,.0f}", f"{theirs / ours:.1f}"]


def main(folder: str) -> None:
    with threadpool_limits(1):
        table(["Model", "Windows a second", "Its time ÷ ramnet's"], rows(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
