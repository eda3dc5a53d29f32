"""The defaults beside aeon's MiniRocket, on the small sets of the UCR and UEA archives that come with aeon."""

from pathlib import Path

import aeon.datasets
import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier

from benchmarks.measuring import table
from benchmarks.signals import SEEDS
from ramnet import LearnedNTupleClassifier, SignalFrontEnd
from ramnet.data import read_recordings, read_samples

SETS = (
    *("ACSF1", "ArrowHead", "BasicMotions", "GunPoint", "ItalyPowerDemand", "JapaneseVowels", "OSULeaf"),
    "PickupGestureWiimoteZ",
)
KERNELS = 2016


def measure(name: str) -> tuple[tuple[int, int, int], float, float]:
    """The training windows' shape, and our and the peer's mean accuracy on the same windows."""
    folder = Path(aeon.datasets.__file__).parent / "data" / name
    train = read_recordings(folder / f"{name}_TRAIN.ts")
    schema = train.placed(LearnedNTupleClassifier().fit_schema(train.X, train.y))
    test = read_samples(folder / f"{name}_TEST.ts", schema, need_labels=True)
    X, X_test = (np.asarray(each.X, dtype=np.float32) for each in (train, test))
    y, y_test = (schema.class_indices(each.y) for each in (train, test))
    ours, theirs = [], []
    for seed in SEEDS:
        ours.append(
            LearnedNTupleClassifier(front_end=SignalFrontEnd(), random_state=seed).fit(X, y).score(X_test, y_test)
        )
        peer = MiniRocketClassifier(KERNELS, random_state=seed).fit(X.transpose(0, 2, 1), y)
        theirs.append(peer.score(X_test.transpose(0, 2, 1), y_test))
    return train.X.shape, float(np.mean(ours)), float(np.mean(theirs))


def main() -> None:
    results = {name: measure(name) for name in SETS}
    rows = [[name, " × ".join(map(str, shape)), f"{a:.1%}", f"{b:.1%}"] for name, (shape, a, b) in results.items()]
    means = np.mean([accuracies for _, *accuracies in results.values()], axis=0)
    rows.append(["mean", "", *(f"{mean:.1%}" for mean in means)])
    table(["Set", "Windows × steps × channels", "ramnet", "MiniRocket"], rows)


if __name__ == "__main__":
    main()
