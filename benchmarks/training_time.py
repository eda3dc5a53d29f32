"""The default learner's time beside HistGradientBoosting's: `python -m benchmarks.training_time DATA_FOLDER [N ...]`.

Each N is a number of threads; by default one, and all cores. Both learners have their defaults, and take turns.
"""

import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from benchmarks.datasets import TrainTest, load
from benchmarks.measuring import table
from benchmarks.tables import SEEDS, for_peer
from ramnet import LearnedNTupleClassifier
from ramnet.threads import thread_count

SETS = {"Letter": "uci/letter", "Satimage": "uci/satimage", "Adult": "noisy-tables/adult"}


def measure(learner: Any, data: TrainTest) -> list[float]:
    """The wall and the CPU seconds of `fit`, and the test accuracy."""
    wall, cpu = time.perf_counter(), time.process_time()
    learner.fit(data.X_train, data.y_train)
    return [time.perf_counter() - wall, time.process_time() - cpu, learner.score(data.X_test, data.y_test)]


def rows(folder: str, thread_counts: list[int]) -> Iterator[list[object]]:
    for title, name in SETS.items():
        data = load(name, folder)
        coded = for_peer(data)  # The peer's text is turned into categories before its clock starts.
        LearnedNTupleClassifier(130).fit(data.X_train[::20], data.y_train[::20])  # Load or compile the kernels.
        for threads in thread_counts:
            with threadpool_limits(threads):
                runs = [
                    [
                        measure(LearnedNTupleClassifier(random_state=seed, n_jobs=threads), data),
                        measure(HistGradientBoostingClassifier(random_state=seed), coded),
                    ]
                    for seed in SEEDS
                ]
            wall, cpu, accuracy = np.mean(runs, axis=0).T
            times = (f"{ours:.1f} ÷ {theirs:.1f} = {ours / theirs:.2f}" for ours, theirs in (wall, cpu))
            yield [title, threads, *times, *(f"{each:.2%}" for each in accuracy)]


def main(folder: str, *threads: str) -> None:
    header = "Data", "Threads", "Wall time, s: ours ÷ HGB's", "CPU time, s: ours ÷ HGB's", "Test accuracy", "HGB's"
    table(header, rows(folder, list(map(int, threads)) or sorted({1, thread_count()})))


if __name__ == "__main__":
    main(*sys.argv[1:])
