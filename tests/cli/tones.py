"""Simulated recordings of a low tone and a high one."""

from pathlib import Path

import numpy as np
import soundfile


def tone(class_index, n_steps, rng):
    phases = (0.07, 0.3)[class_index] * np.arange(n_steps) + rng.random()
    return np.round(900 * np.sin(2 * np.pi * phases) + rng.normal(0, 200, n_steps)).astype(np.int16)


def write_recordings(folder, count, n_steps, seed=0):
    rng = np.random.default_rng(seed)
    for index in range(count):
        path = Path(folder, ("hum", "whine")[index % 2], f"{index}.wav")
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, tone(index % 2, n_steps, rng), 8000)
