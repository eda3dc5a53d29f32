"""From the command's options to an estimator."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ramnet import ImageFrontEnd, InputError, KarhunenLoeve, NoiseModel, SignalFrontEnd
from ramnet.learn.estimator import NetworkEstimator
from ramnet.learn.methods import METHODS, METHODS_BY_TASK
from ramnet.network.inputs import as_python_number
from ramnet.stages.output import Task


def make_learner(
    task: Task,
    method: str | None,
    seed: int,
    threads: int | None,
    settings: dict[str, Any],
    *,
    for_signal: bool = False,
    for_images: bool = False,
) -> NetworkEstimator:
    """`settings` are the options that were given, by the estimators' names for them."""
    methods, settings = METHODS_BY_TASK[task], dict(settings)
    if (task, method) == ("anomaly", "ntuple"):
        settings.setdefault("entry_bits", 1)  # The classical method only marks what it has seen.
    method = next(iter(methods)) if method is None else method
    if method not in methods:
        fault = f"does not apply to --task {task}" if method in METHODS else "is unknown"
        raise InputError(f"the method {method!r} {fault}. Use one of {', '.join(methods)}.")
    learner = methods[method]()
    known = learner.get_params()
    if for_signal:
        _set_front_end(settings, SignalFrontEnd, ("max_values", "max_operations"))
    elif for_images:
        _set_front_end(settings, ImageFrontEnd, ("max_taps",))
    if "max_taps" in settings:
        raise InputError("--max-taps limits the filters for images. Give --convolve too, or leave it out.")
    if misplaced := settings.keys() & {"max_values", "max_operations"}:
        remedy = "Use --max-taps for images" if for_images else "Give --window too, or leave it out"
        raise InputError(f"{_flag(min(misplaced))} limits a signal's front end. {remedy}.")
    if "n_tuples" in known and "n_nodes" in settings:
        settings["n_tuples"] = settings.pop("n_nodes")
    if settings.get("class_weight", "balanced") != "balanced":
        raise InputError(f"--class-weight is {settings['class_weight']!r}. The one choice is `balanced`.")
    if method == "template":
        settings.pop("class_weight", None)  # Every class has one template, whatever its size.
    for name, needed in ("scaling", "project"), ("calibration", "spacing"):
        if name in settings and needed not in known:
            raise InputError(f"{_flag(name)} does not apply to --task {task}. Leave it out.")
    if "thresholds" in settings:
        settings["thresholds"] = _thresholds(settings["thresholds"])
    for name, word in ("bleach", "sample"), ("bleach_levels", "all"):
        if name in settings:
            settings[name] = _count_or_word(name, settings[name], word)
    if settings.get("bleach") == "sample" and "bleach" in known and "bleach_levels" not in known:
        raise InputError(f"--bleach sample does not apply to --method {method}. Give a count, or --method ntuple.")
    if "bleach_levels" in settings and "bleach_levels" in known and settings.get("bleach") != "sample":
        raise InputError("--bleach-levels limits the bleaching of each sample. Give --bleach sample too.")
    if "scaling" in settings:
        if "project" not in settings:
            raise InputError("--scaling comes before a projection. Give --project K too.")
        settings["project"] = KarhunenLoeve(settings["project"], scaling=settings.pop("scaling"))
    if "calibration" in settings:
        if "spacing" in settings:
            raise InputError("--calibration sets the spacing of the thresholds. Leave out --spacing.")
        settings["spacing"] = _noise_model(settings.pop("calibration"))
    if name := min(settings.keys() - known.keys(), default=""):
        if not any(name in each().get_params() for each in methods.values()):
            raise InputError(f"{_flag(name)} does not apply to --task {task}. Leave it out.")
        raise InputError(f"{_flag(name)} does not apply to --method {method}. Leave it out, or choose another method.")
    learner.set_params(n_jobs=threads, **settings, **({"random_state": seed} if "random_state" in known else {}))
    return learner


def _flag(name: str) -> str:
    return "--" + name.removeprefix("n_").replace("_", "-")


def _set_front_end(settings: dict[str, Any], kind: type[SignalFrontEnd | ImageFrontEnd], limits: Sequence[str]) -> None:
    """Move the options for a front end into one, unless `--like` has given a finished one."""
    if name := min(settings.keys() & {"calibration", "alphabet"}, default=""):
        raise InputError(f"{_flag(name)} describes raw inputs, but these pass through a front end. Leave it out.")
    options = {name: settings.pop(name) for name in (*limits, "augment") if name in settings}
    if "front_end" not in settings:
        settings["front_end"] = kind(**options)
    elif options:
        raise InputError(f"--like keeps the model's front end as it is. Leave out {_flag(next(iter(options)))}.")


def _thresholds(text: str) -> int | list[float]:
    if text.strip().isdecimal():
        return int(text)
    try:
        return [as_python_number(part) for part in text.removesuffix(",").split(",")]
    except ValueError:
        raise InputError(f"--thresholds is {text!r}. Give a count, or values such as 63,127,191.") from None


def _count_or_word(name: str, value: int | str, word: str) -> int | str:
    try:
        return value if value == word else int(value)
    except ValueError:
        raise InputError(f"{_flag(name)} is {value!r}. Give a count such as 2, or `{word}`.") from None


def _noise_model(path: Path) -> NoiseModel:
    try:
        frames = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise InputError(
            f"{path} is not a whole .npy file of calibration frames. Save them with numpy.save."
        ) from error
    return NoiseModel.fit(frames)
