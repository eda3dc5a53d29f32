"""Test accuracy of the counting methods: `python -m benchmarks.classical DATA_FOLDER`."""

import sys

import numpy as np
from sklearn.naive_bayes import BernoulliNB

from benchmarks.datasets import TrainTest, load
from benchmarks.measuring import table
from ramnet import BayesClassifier, BloomClassifier, NTupleClassifier, TemplateClassifier

SETS = "mnist", "uci/letter", "mass-spectra"
LEARNERS = {
    "`ntuple`": NTupleClassifier(),
    "`ntuple --mapping information`": NTupleClassifier(mapping="information"),
    "`bayes`": BayesClassifier(),
    "`bayes --tuple-size 6`": BayesClassifier(tuple_size=6),
    "`bloom`": BloomClassifier(),
    "`template`": TemplateClassifier(),
}
SEEDS = range(5)


def defaults(splits: list[TrainTest]) -> None:
    def row(name: str) -> list[str]:
        return [name, *(f"{LEARNERS[name].fit(X, y).score(X_test, y_test):.1%}" for X, y, X_test, y_test in splits)]

    table(["Method", *SETS], map(row, LEARNERS))


def small_bthowen(mnist: TrainTest) -> None:
    learners = [BloomClassifier(28, n_entries=1024, n_hashes=2, thresholds=2, random_state=seed) for seed in SEEDS]
    scores = [learner.fit(mnist.X_train, mnist.y_train).score(mnist.X_test, mnist.y_test) for learner in learners]
    each, size = ", ".join(f"{score:.2%}" for score in scores), learners[0].network_.table_bits / 8192
    table(
        ["`bloom` with BTHOWeN's small MNIST settings", "Each seed", "Tables"],
        [[f"{np.mean(scores):.2%}", each, f"{size:.0f} KiB"]],
    )


def rounded_weights(mnist: TrainTest) -> None:
    bits, test_bits = mnist.X_train > 127, mnist.X_test > 127
    exact = BernoulliNB(binarize=None).fit(bits, mnist.y_train).predict(test_bits)
    table(
        ["`bayes --weight-bits`", "MNIST answers equal to BernoulliNB's"],
        (
            [n, f"{BayesClassifier(weight_bits=n).fit(bits, mnist.y_train).score(test_bits, exact):.2%}"]
            for n in (6, 8, 12)
        ),
    )


def main(folder: str) -> None:
    splits = [load(name, folder) for name in SETS]
    defaults(splits)
    small_bthowen(splits[0])
    rounded_weights(splits[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
