"""What a wider beam gains, on rows held back from the training data: `python -m benchmarks.beam DATA_FOLDER`."""

import sys
import time
from collections.abc import Iterator

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import train_test_split

from benchmarks.datasets import load
from benchmarks.measuring import table
from ramnet import LearnedNTupleClassifier, NTupleClassifier

BEAMS = (1, None), (4, None), (4, 1), (16, None), (16, 4)
"""Widths and sibling caps."""
TRIALS = {
    "`learned`, 260 nodes, Letter": ("uci/letter", LearnedNTupleClassifier(260, entry_bits=1, n_jobs=1)),
    "`learned`, 1,040 nodes, Letter": ("uci/letter", LearnedNTupleClassifier(1040, entry_bits=1, n_jobs=1)),
    "`learned`, 100 nodes, MNIST": ("mnist", LearnedNTupleClassifier(100, entry_bits=1, n_jobs=1)),
    "`ntuple`, 10 tuples, Letter": ("uci/letter", NTupleClassifier(n_tuples=10, mapping="information", n_jobs=1)),
    "`ntuple`, 10 tuples, MNIST": ("mnist", NTupleClassifier(n_tuples=10, mapping="information", n_jobs=1)),
}
TRAINING_ROWS = 8000


def rows(folder: str) -> Iterator[list[str]]:
    for title, (name, learner) in TRIALS.items():
        X, X_held, y, y_held = train_test_split(*load(name, folder)[:2], train_size=TRAINING_ROWS, random_state=0)
        clone(learner).fit(X[:500], y[:500])  # Loads the compiled code.
        cells, times = [], []
        for width, siblings in BEAMS:
            start, tuned = time.process_time(), clone(learner).set_params(beam_width=width, siblings=siblings)
            scores = [tuned.set_params(random_state=seed).fit(X, y).score(X_held, y_held) for seed in range(3)]
            times.append(time.process_time() - start)
            cells.append(f"{np.mean(scores):.2%} ({times[-1] / times[0]:.1f})")
        yield [title, *cells]


if __name__ == "__main__":
    table(["", *(f"Width {width}" + (f", cap {cap}" if cap else "") for width, cap in BEAMS)], rows(*sys.argv[1:]))
