"""Models that convolve: `python -m benchmarks.images DATA_FOLDER [PART ...] [MODEL ...]`.

The parts are `accuracy`, `area`, `verified` and `scaling`. Each model is trained once, and kept in build/models.
"""

import sys
import tarfile
import time
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from benchmarks import datasets, models
from benchmarks.datasets import TrainTest
from benchmarks.measuring import in_own_process, table
from ramnet import ImageFrontEnd, LearnedNTupleClassifier, Network
from ramnet_hdl import Options, estimate, synthesize
from ramnet_sim import verify


class Case(NamedTuple):
    """Every setting that is not named here is the default, but for `augment`."""

    data: str
    max_taps: int | None = None
    n_nodes: int | None = None
    entry_bits: int | None = None
    interval: int = 1
    n_seeds: int = 3
    n_verified: int = 0


CASES = {
    "fashion-mnist": Case("fashion-mnist", n_verified=10_000),
    "fashion-mnist-small": Case("fashion-mnist", max_taps=3000, n_nodes=600, entry_bits=6, n_seeds=1),
    "mnist": Case("mnist", max_taps=2400),
    "cifar10": Case("cifar10", interval=19, n_verified=1000),
    "cifar10-large": Case("cifar10", max_taps=20_000, interval=19, n_seeds=1),
}


@cache
def load(name: str, folder: str) -> TrainTest:
    """Images as (count, height, width) or (count, height, width, 3) bytes."""
    if name == "cifar10":
        path = datasets.set_folder(name, folder)
        return TrainTest(*_pictures(path / "train.tar.xz"), *_pictures(path / "test.tar.xz"))
    X, y, X_test, y_test = datasets.load(name, folder)
    return TrainTest(X.reshape(-1, 28, 28), y, X_test.reshape(-1, 28, 28), y_test)


def _pictures(path: Path) -> tuple[Any, Any]:
    """An archive with a folder for each class. The pictures are shuffled, so that any few are a fair sample."""
    with tarfile.open(path) as archive:
        files = ((each.name, archive.extractfile(each)) for each in archive if each.isfile())
        pictures = {name: np.asarray(Image.open(file).convert("RGB")) for name, file in files if file}
    names = np.random.default_rng(0).permutation(sorted(pictures))
    return np.stack([pictures[name] for name in names]), np.array([Path(name).parent.name for name in names])


def fit_seconds(name: str, folder: str, seed: int) -> float:
    case = CASES[name]
    front_end, data = ImageFrontEnd(augment=True, max_taps=case.max_taps), load(case.data, folder)
    learner = LearnedNTupleClassifier(case.n_nodes, entry_bits=case.entry_bits, front_end=front_end, random_state=seed)
    start = time.perf_counter()
    learner.fit(data.X_train, data.y_train).network_.save(models.path(f"{name}-convolved", seed))
    return time.perf_counter() - start


def model(name: str, folder: str, seed: int = 0) -> Network:
    if not (path := models.path(f"{name}-convolved", seed)).exists():
        fit_seconds(name, folder, seed)
    return Network.load(path)


def accuracy_row(name: str, folder: str) -> list[str]:
    case = CASES[name]
    (seconds, megabytes), data = in_own_process(partial(fit_seconds, name, folder, 0)), load(case.data, folder)
    networks = [model(name, folder, seed) for seed in range(case.n_seeds)]
    scores = [100 * np.mean(network.predict(data.X_test) == data.y_test) for network in networks]
    figures = f"{np.mean(scores):.2f}% ({', '.join(f'{score:.2f}' for score in scores)})"
    first = networks[0]
    sizes = first.stages[0].describe(), f"{first.n_nodes:,}", "yes" if first.notes["mirrored"] else "no"
    return [name, figures, *sizes, f"{seconds:.0f} s, {megabytes / 1000:.1f} GB"]


def area_row(name: str, folder: str) -> list[str]:
    network = model(name, folder)
    options = Options().for_network(network, interval=CASES[name].interval)
    used = synthesize(network, options).resources
    counts = used.luts, estimate(network, options).luts, used.flip_flops, used.block_rams, used.multipliers
    return [name, str(options.interval), str(options.lanes), *(f"{count:,}" for count in counts)]


def verified_rows(names: list[str], folder: str) -> Iterator[list[str]]:
    for name in (name for name in names if CASES[name].n_verified):
        case = CASES[name]
        images = load(case.data, folder).X_test[: case.n_verified]
        report = verify(model(name, folder), images, options=Options(interval=case.interval))
        yield [name, *(f"{count:,}" for count in (report.data_vectors, report.vectors, report.mismatches))]


def large_fit_seconds(folder: str, count: int, augment: bool) -> float:
    X, y, _, _ = load("cifar10", folder)
    images = X[:count].repeat(3, axis=1).repeat(3, axis=2)
    start = time.perf_counter()
    LearnedNTupleClassifier(front_end=ImageFrontEnd(augment=augment)).fit(images, y[:count])
    return time.perf_counter() - start


def scaling_rows(folder: str) -> Iterator[list[str]]:
    """CIFAR-10's pictures, with each pixel repeated 3 × 3 times."""
    for count, augment in (2000, False), (2000, True), (8000, False):
        seconds, megabytes = in_own_process(partial(large_fit_seconds, folder, count, augment))
        yield [f"{count:,}", "yes" if augment else "no", f"{seconds:.0f}", f"{megabytes:,.0f}"]


def main(folder: str, *wanted: str) -> None:
    names = [name for name in CASES if name in wanted] or list(CASES)
    parts = set(wanted) - set(CASES) or {"accuracy", "area", "verified", "scaling"}
    if "accuracy" in parts:
        header = ["Model", "Test accuracy (each seed)", "Maps", "Nodes", "Mirrored", "First fit"]
        table(header, (accuracy_row(name, folder) for name in names))
    if "area" in parts:
        header = ["Model", "Interval", "Lanes", "LUTs", "Estimate", "Flip-flops", "Block RAMs", "Multipliers"]
        table(header, (area_row(name, folder) for name in names))
    if "verified" in parts:
        table(["Model", "Test images", "All vectors", "Mismatches"], verified_rows(names, folder))
    if "scaling" in parts:
        table(["Images of 96 × 96 × 3", "Augmented", "Seconds", "Peak MB"], scaling_rows(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
