"""The MNIST models that several benchmarks share. Each is trained once, and kept in build/models."""

from pathlib import Path

from benchmarks.datasets import load
from ramnet import LearnedNTupleClassifier, Network

CACHE = Path(__file__).parents[1] / "build" / "models"
AUGMENTED = "mnist-270", "mnist-400"


def learner(name: str, seed: int = 0) -> LearnedNTupleClassifier:
    """The untrained estimator for a name such as "mnist-1000" or "mnist-260+105": its voting and hidden nodes.

    One with hidden nodes learns augmented images, and reads only the top bit of each pixel.
    """
    voting, _, hidden = name.rpartition("-")[2].partition("+")
    estimator = LearnedNTupleClassifier(int(voting), image_shape=(28, 28), augment=name in AUGMENTED, random_state=seed)
    if hidden:
        estimator.set_params(n_hidden_nodes=int(hidden), augment=True, thresholds=[127])
    return estimator


def path(name: str, seed: int = 0) -> Path:
    return CACHE / f"{name}-seed{seed}.ramnet"


def model(name: str, folder: Path | str | None, seed: int = 0) -> Network:
    if not path(name, seed).exists():
        X, y, _, _ = load(name.rpartition("-")[0], folder)
        learner(name, seed).fit(X, y).network_.save(path(name, seed))
    return Network.load(path(name, seed))
