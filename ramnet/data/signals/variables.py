"""Finding the signal, its labels, its groups and its rate among the variables of a NumPy or MATLAB file."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from ramnet.data.labels import LABEL_NAMES, some
from ramnet.data.signals.clock import Clock
from ramnet.data.signals.request import ArrayFile
from ramnet.errors import InputError
from ramnet.network import Array
from ramnet.network.labels import loose

RATE_VARIABLES = "rate", "fs", "sr", "sample_rate", "sampling_rate"
LABEL_VARIABLES = "y", "labels", *LABEL_NAMES
_FILE_NUMBER = re.compile(r"^[A-Za-z]?\d+_(?=[A-Za-z])")
"""The start of a variable's name that differs from file to file, as in X105_DE_time."""


def from_variables(name: str, variables: Mapping[str, Array], channels: Sequence[str]) -> ArrayFile:
    """The signal is the variable X, or the only array of numbers, or vectors of one length that are its channels."""
    left = dict(variables)

    def take(names: Sequence[str]) -> Array | None:
        found = [key for wanted in names for key in left if key.lower() == wanted]
        return left.pop(found[0]) if found else None

    are_axes = {"x", "y", "z"} <= {key.lower() for key in left}
    rate, groups = _rate(name, take(RATE_VARIABLES)), take(["groups"])
    y = take(LABEL_VARIABLES[1:] if are_axes else LABEL_VARIABLES)
    numbers = {key: array for key, array in left.items() if array.size > 1 and array.dtype.kind in "biuf"}
    if "X" in numbers and not are_axes:
        return ArrayFile(name, numbers["X"], y, groups, rate)
    short = [_FILE_NUMBER.sub("", key) for key in numbers]
    if len(set(short)) == len(short):
        numbers = dict(zip(short, numbers.values(), strict=True))
    is_named = not {*map(loose, channels)}.isdisjoint(map(loose, numbers))
    if is_named or (len(numbers) > 1 and not all(map(str.isdecimal, channels))):
        numbers = _chosen(name, numbers, channels)
    sizes, are_vectors = {array.size for array in numbers.values()}, all(map(_is_vector, numbers.values()))
    if len(numbers) == 1 and not (is_named and are_vectors):
        return ArrayFile(name, next(iter(numbers.values())), y, groups, rate)
    if len(sizes) != 1 or not are_vectors:
        held = some([f"{key} ({' × '.join(map(str, array.shape))})" for key, array in variables.items() if array.ndim])
        raise InputError(
            f"{name} holds {held or 'no arrays'}, and it is not clear which is the signal. Save it as the array of "
            "numbers X, with the labels as y, or give `train` its name with --columns."
        )
    X = np.column_stack([array.ravel() for array in numbers.values()])
    return ArrayFile(name, [X], y, groups, rate, tuple(numbers))


def _rate(name: str, value: Array | None) -> float | None:
    if value is not None and (value.size != 1 or value.dtype.kind not in "iuf" or not 0 < value.item() < np.inf):
        raise InputError(f"{name} gives the sampling rate as {some(value.ravel(), 3)}. Give one number, in hertz.")
    return None if value is None else float(value.item())


def _chosen(name: str, numbers: Mapping[str, Array], channels: Sequence[str]) -> dict[str, Array]:
    """The variables that are named as channels, and any clock that runs beside them."""
    by_name = {loose(key): key for key in numbers}
    for channel in channels:
        if loose(channel) not in by_name:
            raise InputError(f"{name} has no variable {channel!r}; it has {some(numbers)}. Add or rename it.")
    keys = [by_name[loose(channel)] for channel in channels]
    shape = numbers[keys[0]].shape
    return {
        key: array
        for key, array in numbers.items()
        if key in keys or (array.shape == shape and _is_vector(array) and Clock.of_numbers(key, key, array.ravel()))
    }


def _is_vector(array: Array) -> bool:
    return bool(array.size == max(array.shape))
