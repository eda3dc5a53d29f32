"""The data of `ramnet demo signal`: a simulation of an accelerometer on a motor. None of it was measured."""

import io

import numpy as np
import soundfile
from scipy import signal

from ramnet.network import Array

RATE = 12_000
KNOCKS_PER_TURN = {"inner-race": 5.4, "outer-race": 3.6}
RINGING_HZ = {"inner-race": 3900, "outer-race": 2600}
CONDITIONS = "healthy", "loose", *KNOCKS_PER_TURN


def vibration(condition: str, n_steps: int, rng: np.random.Generator) -> Array:
    """A recording at a speed and a level of its own, as a share of the converter's range."""
    turns = rng.uniform(45, 60) * np.arange(n_steps) / RATE + rng.random()
    shaft = np.sin(2 * np.pi * turns)
    reading = shaft + 0.5 * np.sin(2 * np.pi * 23 * turns) + rng.normal(0, rng.uniform(0.4, 0.6), n_steps)
    if condition == "loose":  # A loose foot rattles at many multiples of the shaft's speed.
        reading += sum(0.25 * np.sin(2 * np.pi * (order * turns + rng.random())) for order in range(4, 14))
    elif condition in KNOCKS_PER_TURN:  # Each ball that passes a flaw makes the housing ring.
        passed = np.floor(KNOCKS_PER_TURN[condition] * turns)
        knocks = np.diff(passed, prepend=passed[0])
        ringing = signal.iirpeak(RINGING_HZ[condition] * rng.uniform(0.95, 1.05), 12, fs=RATE)
        reading += signal.lfilter(*ringing, knocks * rng.uniform(10, 20, n_steps))
    return np.asarray(reading * rng.uniform(0.05, 0.08))


def wav_files(condition: str, count: int, n_steps: int, rng: np.random.Generator) -> dict[str, bytes]:
    """So many recordings, by their files' names."""
    files = {}
    for number in range(count):
        soundfile.write(file := io.BytesIO(), vibration(condition, n_steps, rng), RATE, "PCM_16", format="WAV")
        files[f"{number}.wav"] = file.getvalue()
    return files
