"""Front ends on five sets of recordings: the defaults' accuracy over three seeds, and a fit's time and memory.

Run `python -m benchmarks.signals DATA_FOLDER [SET ...]`. Each model is trained once, and kept in build/models.
"""

import json
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.datasets import set_folder
from benchmarks.measuring import in_own_process, table
from benchmarks.models import path
from ramnet import LearnedNTupleClassifier, Network, SignalFrontEnd, Windowing, Windows
from ramnet.data import read_recordings, read_samples
from ramnet.stages import FrontEnd

SETS = "activity", "bearings", "spoken-digits", "keywords", "heartbeats"
SEEDS = 0, 1, 2
WINDOWINGS = {
    "activity": Windowing(128, 64, 50),
    "bearings": Windowing(256, 256, 12_000),
    "keywords": Windowing(8000, 8000, 8000, clips=True),
    "heartbeats": Windowing(768, 768, 360),
}
VARIANTS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "": ({}, {}),
    "icebreaker": ({"n_nodes": 256, "tuple_size": 5}, {"max_values": 96}),
    "fast": ({"n_nodes": 200}, {"max_values": 48, "max_operations": 80}),
}
"""What may follow a set's name after a "+": the settings of the learner, and of its front end."""


class Part(NamedTuple):
    X: Windows
    y: Any
    groups: Any


class SignalSet(NamedTuple):
    train: Part
    test: Part
    windowing: Windowing


def load(name: str, folder: Path | str) -> SignalSet:
    """A set's windows, as the converter's integers."""
    name = name.partition("+")[0]
    place = set_folder(f"signals/{name}", folder)
    if name == "spoken-digits":
        train = read_recordings(place / "train")
        schema = train.placed(LearnedNTupleClassifier().fit_schema(train.X, train.y))
        test = read_samples(place / "test", schema, need_labels=True)
        assert schema.windowing
        return SignalSet(Part(train.X, train.y, train.groups), Part(test.X, test.y, None), schema.windowing)
    read = _heartbeats if name == "heartbeats" else _windows
    return SignalSet(read(place, "train"), read(place, "test"), WINDOWINGS[name])


def _windows(place: Path, part: str) -> Part:
    with np.load(place / f"{part}.npz") as stored:
        if "mulaw" in stored:
            codes = np.arange(-127, 128)
            levels = np.round(np.sign(codes) * (256 ** (np.abs(codes) / 127) - 1) / 255 * 32767).astype(np.int16)
            X = levels[stored["mulaw"].astype(np.int16) + 127][:, :, None]
        else:
            X = stored["X"]
        return Part(Windows.of(X), stored["y"], stored["groups"])


def _heartbeats(place: Path, part: str) -> Part:
    """A window around each beat of the classes N, S, V and F. A patient's record is a group."""
    window = WINDOWINGS["heartbeats"].window
    with np.load(place / "records.npz") as stored:
        signal, records, labels = stored["signal"], stored["beat_row"].astype(np.int64), stored["beat_label"]
        firsts, is_test = stored["beat_sample"] - window // 2, stored["is_test"][records]
    used = (labels < 4) & (firsts >= 0) & (firsts + window <= signal.shape[1]) & (is_test == (part == "test"))
    windows = Windows(signal.reshape(-1, 1), (records * signal.shape[1] + firsts)[used], window)
    return Part(windows, np.array(list("NSVF"))[labels[used]], records[used])


def fit(name: str, train: Part, windowing: Windowing, seed: int) -> Network:
    of_learner, of_front_end = VARIANTS[name.partition("+")[2]]
    front_end = SignalFrontEnd(windowing.window, augment=name == "keywords", **of_front_end)
    learner = LearnedNTupleClassifier(front_end=front_end, random_state=seed, **of_learner)
    network = learner.fit(train.X, train.y, groups=train.groups).network_
    notes = {**network.notes, "validation": learner.validation_score_}
    return network.replace(schema=replace(network.schema, windowing=windowing), notes=notes)


def _fit_and_save(name: str, folder: Path | str, seed: int) -> float:
    train, _, windowing = load(name, folder)
    start = time.perf_counter()
    fit(name, train, windowing, seed).save(path(name, seed))
    return time.perf_counter() - start


def trained(name: str, folder: Path | str, seed: int = 0) -> Network:
    """The model of a name such as "activity" or "activity+icebreaker"."""
    if not path(name, seed).exists():
        cost = in_own_process(partial(_fit_and_save, name, folder, seed))
        path(name, seed).with_suffix(".json").write_text(json.dumps(cost))
    return Network.load(path(name, seed))


def mean_and_each(accuracies: list[float]) -> str:
    return f"{np.mean(accuracies):.2%} ({', '.join(f'{100 * each:.1f}' for each in accuracies)})"


def _row(name: str, folder: str) -> list[object]:
    networks, test = [trained(name, folder, seed) for seed in SEEDS], load(name, folder).test
    accuracies = [float(np.mean(network.predict(test.X) == test.y)) for network in networks]
    seconds, megabytes = json.loads(path(name).with_suffix(".json").read_text())
    stage = networks[0].front_end
    assert isinstance(stage, FrontEnd)
    validation = f"{np.mean([network.notes['validation'] for network in networks]):.1%}"
    sizes = len(stage.pools), sum(map(len, stage.banks)), round(stage.operations / stage.window), networks[0].n_nodes
    return [name, mean_and_each(accuracies), validation, *sizes, f"{seconds:.0f} s, {megabytes / 1000:.1f} GB"]


def _recalls(folder: str) -> list[str]:
    test = load("heartbeats", folder).test
    answers = np.array([trained("heartbeats", folder, seed).predict(test.X) for seed in SEEDS])
    return [f"{(answers[:, test.y == label] == label).mean():.1%}" for label in "NSVF"]


def _speakers_left_out(folder: str) -> list[float]:
    """Seed n trains on five speakers, and is tested on the training clips of the one numbered n."""
    data = read_recordings(set_folder("signals/spoken-digits", folder) / "train")
    speakers = np.array([Path(name).name.partition("_")[0] for name in dict(data.ids)["recording"]])
    accuracies = []
    for seed, speaker in enumerate(np.unique(speakers)):
        is_other = speakers != speaker
        if not path("other-speakers", seed).exists():
            train = Part(data.X[is_other], data.y[is_other], speakers[is_other])
            assert data.windowing
            fit("spoken-digits", train, data.windowing, seed).save(path("other-speakers", seed))
        answers = Network.load(path("other-speakers", seed)).predict(data.X[~is_other])
        accuracies.append(float(np.mean(answers == data.y[~is_other])))
    return accuracies


def main(folder: str, *sets: str) -> None:
    names = [*SETS, *(f"{name}+icebreaker" for name in SETS[:3]), "bearings+fast"]
    header = "Data", "Accuracy (each seed)", "Validation", "Values", "Filters", "Operations a step", "Nodes", "Fit"
    wanted = sets or SETS
    table(header, (_row(name, folder) for name in names if name.partition("+")[0] in wanted))
    if "heartbeats" in wanted:
        table([f"Recall of {label}" for label in "NSVF"], [_recalls(folder)])
    if "spoken-digits" in wanted:
        print(f"\nSpoken digits, a speaker left out: {mean_and_each(_speakers_left_out(folder))}")


if __name__ == "__main__":
    main(*sys.argv[1:])
