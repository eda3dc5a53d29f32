"""WiSARD with long tuples beside wisardpkg, on MNIST as bits: `python -m benchmarks.wisard DATA_FOLDER [PART]`.

The part "equal" compares the results, and "speed" needs an idle machine. By default both run. Both learners have the
same tuples and one thread. wisardpkg is given its own `DataSet`, made beforehand, on which it is fastest.
"""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.testing import assert_array_equal

from benchmarks.datasets import TrainTest, as_bits, load
from benchmarks.measuring import in_own_process, seconds, table
from ramnet import NTupleClassifier
from ramnet.network import Array

SIZES = 28, 56
FORGOTTEN = 1000
MOST_MEGABYTES, LEAST_FIT_RATIO, LEAST_PREDICT_RATIO = 1000, 5, 30
SETTINGS: dict[str, dict[str, Any]] = {
    "bleach 1": {"bleach": 1},
    "bleaching for each sample": {"bleach": "sample"},
    "the same, with all levels": {"bleach": "sample", "bleach_levels": "all"},
}


class Peer:
    """wisardpkg's `Wisard` and its data."""

    def __init__(self, bits: TrainTest) -> None:
        import wisardpkg  # Not in the process whose memory is measured.

        X, y, queries, _ = bits
        self._make, self._rows, self._queries = wisardpkg.Wisard, wisardpkg.DataSet(), wisardpkg.DataSet()
        for row, label in zip(X, y, strict=True):
            self._rows.add(row.tolist(), str(label))
        for row in queries:
            self._queries.add(row.tolist())

    def fit(self, like: NTupleClassifier, **options: bool) -> None:
        tuples = [list(each) for each in like.mapping_]
        mapping = dict.fromkeys(map(str, like.classes_), tuples)
        self.model = self._make(len(tuples[0]), mapping=mapping, bleachingActivated=like.bleach == "sample", **options)
        self.model.train(self._rows)

    def predict(self) -> Any:
        return self.model.classify(self._queries)

    def mental_images(self) -> Array:
        return np.array([image for _, image in sorted(self.model.getMentalImages().items())])


def equalities(bits: TrainTest, peer: Peer, size: int) -> Iterator[tuple[str, str]]:
    from benchmarks.peers import wisardpkg_counters

    X, y, queries, truth = bits
    plain, usual, every = (NTupleClassifier(size, **each).fit(X, y) for each in SETTINGS.values())
    counters = wisardpkg_counters(X, y, plain.mapping_, queries)
    assert_array_equal(scores := plain.network_.scores(queries), (counters >= 1).sum(axis=2))
    yield "Scores with bleach 1 that are equal", f"all {scores.size:,}"
    levels = range(1, (usual.bleach_levels_ or 0) + 1)
    assert_array_equal(usual.network_.scores(queries), np.hstack([(counters >= b).sum(axis=2) for b in levels]))
    yield "Default levels, at each of which they are equal too", str(len(levels))

    peer.fit(every, returnClassesDegrees=True)
    results = peer.predict()
    theirs = np.array([int(each["class"]) for each in results])
    is_settled = _one_leads(np.array([[entry["degree"] for entry in each["classesDegrees"]] for each in results]))
    assert_array_equal(every.predict(queries)[is_settled], theirs[is_settled])
    yield "With all levels: answers that are equal, where wisardpkg leaves no tie", f"all {is_settled.sum():,}"
    is_settled &= _one_leads(usual.decision_function(queries))
    assert_array_equal(usual.predict(queries)[is_settled], theirs[is_settled])
    yield "With the default levels, where neither leaves one", f"all {is_settled.sum():,}"

    # wisardpkg cuts an address to 32 bits when it draws, which spoils its images of longer tuples. An image is the same
    # for any tuples that partition the bits, so ours are held to its images at 28 bits.
    peer.fit(NTupleClassifier(SIZES[0], bleach=1).fit(X, y))
    assert_array_equal(plain.mental_images(), peer.mental_images())
    yield "Accuracy with bleach 1", f"{plain.score(queries, truth):.2%}"
    yield "… with the default levels", f"{usual.score(queries, truth):.2%}"
    yield "… with all levels", f"{every.score(queries, truth):.2%}"
    yield "… of wisardpkg", f"{np.mean(theirs == truth):.2%}"
    yield "Tables with bleach 1, MB", f"{plain.network_.table_bits / 8e6:.1f}"
    peer.model.leaveMoreOut(X[:FORGOTTEN].tolist(), y[:FORGOTTEN].astype(str).tolist())
    assert_array_equal(images := plain.forget(X[:FORGOTTEN], y[:FORGOTTEN]).mental_images(), peer.mental_images())
    never = NTupleClassifier(size, bleach=1, schema=plain.schema_).fit(X[FORGOTTEN:], y[FORGOTTEN:])
    assert plain.network_ == never.network_
    yield f"Pixels of mental images that are equal, also after forgetting {FORGOTTEN:,} rows", f"all {images.size:,}"


def _one_leads(scores: Array) -> Array:
    return np.asarray((scores == scores.max(axis=1, keepdims=True)).sum(axis=1) == 1)


def alone(folder: str, settings: dict[str, Any]) -> None:
    X, y, queries, _ = as_bits(load("mnist", folder))
    NTupleClassifier(SIZES[0], n_jobs=1, **settings).fit(X, y).predict(queries)


def speeds(bits: TrainTest, peer: Peer, folder: str) -> None:
    X, y, queries, _ = bits
    rows, missed = [], []
    for name, settings in SETTINGS.items():
        learner = NTupleClassifier(SIZES[0], n_jobs=1, **settings)
        learner.fit(X, y).predict(queries)  # It compiles the kernels, if they are not in the cache.
        fit, predict = seconds(partial(learner.fit, X, y)), seconds(partial(learner.predict, queries))
        fit_ratio, predict_ratio = seconds(partial(peer.fit, learner), budget=3) / fit, seconds(peer.predict) / predict
        _, megabytes = in_own_process(partial(alone, folder, settings))
        figures = f"{len(X) / fit:,.0f}", f"{fit_ratio:.1f}", f"{len(queries) / predict:,.0f}", f"{predict_ratio:.1f}"
        rows.append([name, *figures, f"{megabytes:.0f}"])
        if fit_ratio < LEAST_FIT_RATIO or predict_ratio < LEAST_PREDICT_RATIO or megabytes >= MOST_MEGABYTES:
            missed.append(name)
    rates = [title for work in ("Fit", "Predict") for title in (f"{work}: rows a second", "Times wisardpkg")]
    table([f"{SIZES[0]} bits", *rates, "Peak memory of the process, MB"], rows)
    if missed:
        sys.exit(f"A bound on speed or memory was missed with: {'; '.join(missed)}.")


def main(folder: str, part: str | None = None) -> None:
    if part not in (None, "equal", "speed"):
        sys.exit(f'There is no part {part!r}. Choose "equal" or "speed".')
    bits = as_bits(load("mnist", folder))
    peer = Peer(bits)
    if part != "speed":
        columns = [dict(equalities(bits, peer, size)) for size in SIZES]
        rows = ([title, *(each[title] for each in columns)] for title in columns[0])
        table(["", *(f"{size} bits" for size in SIZES)], rows)
    if part != "equal":
        speeds(bits, peer, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
