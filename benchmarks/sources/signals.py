"""Recipes for the recordings. Readings become integers, as a sensor's converter would give them."""

import zipfile
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import scipy.io
import scipy.signal
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.sources.downloads import UCI, Downloads, Recipe

ACTIVITY = f"{UCI}/00341/HAPT%20Data%20Set.zip"
BEARINGS = "https://engineering.case.edu/sites/default/files"
SPOKEN_DIGITS = "https://github.com/Jakobovski/free-spoken-digit-dataset/archive/refs/heads/master.zip"

ACTIVITIES = {1: "walking", 2: "upstairs", 3: "downstairs", 4: "sitting", 5: "standing", 6: "lying"}
"""Higher numbers are the transitions between them, which get no windows."""
TEST_SUBJECTS = 2, 4, 9, 10, 12, 13, 18, 20, 24
SENSOR_STEPS = {"acc": 1 / 720, "gyro": np.radians(0.0175)}
"""The least step of the phone's accelerometer, in g, and of its gyroscope, in radians a second."""

BEARING_FILES = {
    "B007": 118, "B014": 185, "B021": 222, "IR007": 105, "IR014": 169, "IR021": 209, "Normal": 97,
    "OR007": 130, "OR014": 197, "OR021": 234,
}  # fmt: skip
"""The number of each condition's recording with no load. Those with loads 1 to 3 follow it."""
BEARING_STEPS_PER_G = 256


class Stretch(NamedTuple):
    """The windows of a stretch of a recording that has one label."""

    windows: Any
    label: str
    group: int
    is_test: bool


def _windows(signal: Any, length: int, hop: int) -> Any:
    """(windows, length, channels), from (steps, channels)."""
    return sliding_window_view(signal, length, axis=0)[::hop].swapaxes(1, 2)


def _save(stretches: list[Stretch], folder: Path) -> None:
    for part in "train", "test":
        windows, labels, groups, _ = zip(*(each for each in stretches if each.is_test == (part == "test")), strict=True)
        counts = list(map(len, windows))
        X, y = np.concatenate(windows), np.repeat(labels, counts)
        np.savez(folder / f"{part}.npz", X=X, y=y, groups=np.repeat(groups, counts))


def _activity(downloads: Downloads, folder: Path) -> None:
    """A row of labels.txt is an experiment, its subject, an activity, and that one's first and last step from 1."""
    with zipfile.ZipFile(downloads.get(ACTIVITY)) as archive:

        def readings(experiment: int, subject: int) -> Any:
            channels = [
                np.loadtxt(archive.open(f"RawData/{sensor}_exp{experiment:02}_user{subject:02}.txt")) / step
                for sensor, step in SENSOR_STEPS.items()
            ]
            return np.hstack(channels).round().astype(np.int16)

        spans = np.loadtxt(archive.open("RawData/labels.txt"), dtype=int).tolist()
        subjects = {experiment: subject for experiment, subject, *_ in spans}
        signals = {experiment: readings(experiment, subject) for experiment, subject in subjects.items()}
    labels = {experiment: np.zeros(len(signal), dtype=np.uint8) for experiment, signal in signals.items()}
    stretches = []
    for experiment, subject, activity, first, last in spans:
        labels[experiment][first - 1 : last] = activity
        signal = signals[experiment][first - 1 : last]
        if activity in ACTIVITIES and len(signal) >= 128:
            stretches.append(
                Stretch(_windows(signal, 128, 64), ACTIVITIES[activity], subject, subject in TEST_SUBJECTS)
            )
    _save(stretches, folder)
    np.savez(
        folder / "streams.npz",
        signal=np.concatenate(list(signals.values())),
        label=np.concatenate(list(labels.values())),
        offsets=np.cumsum([0, *map(len, signals.values())]),
        subject=list(subjects.values()),
        is_test=np.isin(list(subjects.values()), TEST_SUBJECTS),
    )


def _bearings(downloads: Downloads, folder: Path) -> None:
    """The drive end's vibration at 12 kHz. Loads 0 to 2 train, and load 3 tests."""

    def vibration(number: int) -> Any:
        arrays = scipy.io.loadmat(downloads.get(f"{BEARINGS}/{number}.mat"))
        return next(array for name, array in arrays.items() if name.endswith("_DE_time"))

    def windows(signal: Any, hop: int) -> Any:
        return _windows((signal * BEARING_STEPS_PER_G).round().astype(np.int16), 256, hop)

    stretches = []
    for label, number in BEARING_FILES.items():
        if label == "Normal":
            # One healthy recording, at 48 kHz, is split in time. The short hop makes its class as large as the others.
            healthy = scipy.signal.decimate(vibration(number), 4, axis=0)
            early, late = np.split(healthy, [len(healthy) * 3 // 4])
            stretches += [Stretch(windows(early, 96), label, 0, False), Stretch(windows(late, 96), label, 0, True)]
        else:
            stretches += [Stretch(windows(vibration(number + load), 768), label, load, load == 3) for load in range(4)]
    _save(stretches, folder)


def _spoken_digits(downloads: Downloads, folder: Path) -> None:
    """A recording is named DIGIT_SPEAKER_TAKE.wav, and takes 0 to 4 test."""
    with zipfile.ZipFile(downloads.get(SPOKEN_DIGITS)) as archive:
        for path in map(PurePosixPath, archive.namelist()):
            if path.match("recordings/[0-9]_*_*.wav"):
                digit, speaker, take = path.stem.split("_")
                target = folder / ("test" if int(take) < 5 else "train") / digit / f"{speaker}_{take}.wav"
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(archive.read(str(path)))


RECIPES: dict[str, Recipe] = {
    "signals/activity": _activity,
    "signals/bearings": _bearings,
    "signals/spoken-digits": _spoken_digits,
}
