"""How time and memory grow with the recordings and with the windows' overlap, on the uncut activity streams."""

import sys
import time
from functools import partial

import numpy as np

from benchmarks.datasets import set_folder
from benchmarks.measuring import in_own_process, table
from ramnet import LearnedNTupleClassifier, SignalFrontEnd

CASES = (1, 64), (10, 64), (1, 8)
"""How many times the training subjects' recordings are repeated, and the hop."""
ACTIVITIES = range(1, 7)


def run(folder: str, times: int, hop: int) -> tuple[int, float, float]:
    """The windows, and the seconds to fit and to predict."""
    with np.load(set_folder("signals/activity", folder) / "streams.npz") as stored:
        subjects, is_test = (np.repeat(stored[name], np.diff(stored["offsets"])) for name in ("subject", "is_test"))
        used = ~is_test & np.isin(stored["label"], ACTIVITIES)
        X, y, groups = (np.concatenate([each[used]] * times) for each in (stored["signal"], stored["label"], subjects))
    start = time.perf_counter()
    model = LearnedNTupleClassifier(front_end=SignalFrontEnd(128, hop)).fit(X, y, groups=groups)
    fitted = time.perf_counter()
    return len(model.predict(X)), fitted - start, time.perf_counter() - fitted


def main(folder: str) -> None:
    results = [in_own_process(partial(run, folder, *case)) for case in CASES]
    figures = np.array([[*measured, megabytes] for measured, megabytes in results])
    rows = [
        [f"{times} ×", hop, f"{each[0]:,.0f}", *(f"{ratio:.1f} ×" for ratio in each[1:] / figures[0, 1:])]
        for (times, hop), each in zip(CASES, figures, strict=True)
    ]
    table(["Recordings", "Hop", "Windows", "Time to fit", "Time to predict", "Peak memory"], rows)
    print("\nThe first row's: {:.0f} s, {:.2f} s and {:.0f} MB.".format(*figures[0, 1:]))


if __name__ == "__main__":
    main(*sys.argv[1:])
