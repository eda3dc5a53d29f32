"""Validation beside the accuracy on other people: `python -m benchmarks.validation DATA_FOLDER`."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.datasets import set_folder
from benchmarks.measuring import table
from ramnet import LearnedNTupleClassifier
from ramnet.network import Array

Recordings = tuple[Array, Array, Array]
"""Rows, labels and subjects."""
NODES, SEEDS, STEP = 300, 3, 25


def window_statistics(folder: Path) -> Iterator[Recordings]:
    for part in "train", "test":
        data = np.load(folder / f"{part}.npz")
        statistics = [each(data["X"], axis=1) for each in (np.mean, np.std, np.min, np.max)]
        yield np.hstack(statistics).round().astype(np.int64), data["y"], data["groups"]


def single_readings(folder: Path) -> Iterator[Recordings]:
    data = np.load(folder / "streams.npz")
    subjects, is_test = (np.repeat(data[name], np.diff(data["offsets"])) for name in ("subject", "is_test"))
    signal, labels = data["signal"], data["label"]
    for part in False, True:
        rows = np.flatnonzero((is_test == part) & (labels >= 1) & (labels <= 6))[::STEP]
        yield signal[rows], labels[rows], subjects[rows]


def results(title: str, training: Recordings, test: Recordings) -> Iterator[list[str]]:
    X, y, subjects = training
    shuffled = np.random.default_rng(0).permutation(len(y))
    for rows, groups in (shuffled, None), (slice(None), None), (slice(None), subjects):
        fits = [
            LearnedNTupleClassifier(NODES, entry_bits=1, random_state=s).fit(X[rows], y[rows], groups=groups)
            for s in range(SEEDS)
        ]
        validation, accuracy = np.transpose([(fit.validation_score_, fit.score(*test[:2])) for fit in fits])
        spread = f"{validation.min():.1%} to {validation.max():.1%}"
        yield [title, str(fits[0].held_back_by_), f"{validation.mean():.1%}", spread, f"{accuracy.mean():.1%}"]


def main(data_folder: str) -> None:
    folder = set_folder("signals/activity", data_folder)
    rows = [
        *results("Statistics of each window", *window_statistics(folder)),
        *results(f"Every {STEP}th reading", *single_readings(folder)),
    ]
    table(["Rows", "Held back", "Validation", "Over the seeds", "Other people"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
