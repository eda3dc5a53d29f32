"""How well each method's probabilities are calibrated: `python -m benchmarks.calibration DATA_FOLDER [METHOD ...]`."""

import sys
from typing import Any

import numpy as np
from sklearn.base import clone

from benchmarks.datasets import TrainTest, load
from benchmarks.measuring import table
from ramnet import BayesClassifier, BloomClassifier, LearnedNTupleClassifier, NTupleClassifier, TemplateClassifier
from ramnet.network import Array
from ramnet.network.probabilities import best_temperature, evidence

SETS = "mnist", "uci/letter", "mass-spectra", "noisy-tables/adult", "noisy-tables/caravan"
LEARNERS = {
    "learned": LearnedNTupleClassifier(),
    "ntuple": NTupleClassifier(),
    "ntuple --bleach 1": NTupleClassifier(bleach=1),
    "bloom": BloomClassifier(),
    "bayes": BayesClassifier(),
    "bayes --tuple-size 6": BayesClassifier(tuple_size=6),
    "template": TemplateClassifier(),
    "template --distance tanimoto": TemplateClassifier(distance="tanimoto"),
}
SEEDS = range(3)
BINS = 15


def log_loss(probabilities: Array, targets: Array) -> float:
    return float(-np.log(np.maximum(probabilities[np.arange(len(targets)), targets], 1e-300)).mean())


def calibration_error(probabilities: Array, targets: Array) -> float:
    """How far a probability is from how often it comes true, in bins: the winner's or, of two classes, the second's."""
    judged = np.ones_like(targets) if probabilities.shape[1] == 2 else probabilities.argmax(axis=1)
    confidence, is_right = probabilities[np.arange(len(targets)), judged], judged == targets
    bins = np.minimum((confidence * BINS).astype(np.int64), BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - is_right)).sum() / len(targets))


def figures(learner: Any, data: TrainTest, seed: int) -> list[float]:
    """The test rows' log loss and calibration error, as trained and by the softmax that suits those very rows best."""
    seeded = {"random_state": seed} if "random_state" in learner.get_params() else {}
    network = clone(learner).set_params(**seeded).fit(data.X_train, data.y_train).network_
    targets = network.schema.class_indices(data.y_test)
    scores = network.scores(data.X_test)
    by_class = evidence(network.output, network.output.merits(scores))
    best = network.replace(notes={"temperature": best_temperature(by_class, targets)})
    both = network.probabilities(scores), best.probabilities(scores)
    return [measure(each, targets) for measure in (log_loss, calibration_error) for each in both]


def main(folder: str, *methods: str) -> None:
    splits = [load(name, folder) for name in SETS]
    names = [name for name in LEARNERS if not methods or name.split()[0] in methods]
    means = {
        name: [np.mean([figures(LEARNERS[name], data, seed) for seed in SEEDS], axis=0) for data in splits]
        for name in names
    }
    table(
        ["Log loss (at the best temperature)", *SETS],
        ([f"`{name}`", *(f"{ours:.3f} ({best:.3f})" for ours, best, _, _ in means[name])] for name in names),
    )
    table(
        ["Calibration error (at the best temperature)", *SETS],
        ([f"`{name}`", *(f"{ours:.1%} ({best:.1%})" for _, _, ours, best in means[name])] for name in names),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
