"""Which axes of an array are recordings, time and channels."""

import numpy as np

from ramnet import limits
from ramnet.data.dataset import Dataset
from ramnet.data.runs import run_lengths
from ramnet.data.signals.request import Request
from ramnet.errors import InputError
from ramnet.network import Array

FEW_CHANNELS = 16
"""An axis that is no longer than this is taken for channels, unless the labels say otherwise."""
_SHAPES = "Save it as (recordings, steps, channels): X[:, :, None] if each row is a recording, X[None] if it is a step."


def as_recordings(name: str, X: Array, labels: Array | None, request: Request) -> Array:
    """The array as (recordings, steps, channels). `labels` are codes along its first axis, if there are such."""
    if X.dtype.kind not in "biuf":
        raise InputError(f"{name} holds values of type {X.dtype}. Save numbers, or give a table such as CSV.")
    if not X.size or not X.ndim:
        raise InputError(f"{name} is empty. Record it again, or remove it.")
    if X.ndim > 3:
        raise InputError(f"{name} has the shape {X.shape}. Save it as (recordings, steps, channels).")
    X = X.astype(X.dtype.newbyteorder("="), copy=False)
    if X.ndim == 1:
        return X[None, :, None]
    if X.ndim == 2:
        return X[None] if _rows_are_steps(name, X, labels, request) else X[:, :, None]
    return X


def may_be_signal(data: Dataset) -> bool:
    """Whether an array's images are so narrow that they may be (steps, channels)."""
    shape = data.image_shape or ()
    return len(shape) == 2 and not data.files and shape[1] <= FEW_CHANNELS and shape[0] > 2 * shape[1]


def _rows_are_steps(name: str, X: Array, labels: Array | None, request: Request) -> bool:
    (n_rows, width), schema, window = X.shape, request.schema, request.window
    assert window is not None
    if schema:
        return len(schema.inputs) > 1 or width == schema.n_columns or width < min(window, FEW_CHANNELS + 1)
    if width > limits.MAX_CHANNELS and 1 < n_rows <= FEW_CHANNELS and labels is None:
        raise InputError(
            f"{name} has the shape {X.shape}, so its rows could be channels or recordings. Save it as (steps, "
            "channels), which is X.T, or as (recordings, steps, 1), which is X[:, :, None]."
        )
    if width <= FEW_CHANNELS and width < window:
        return True
    labels_last = (n_rows if labels is None else np.median(run_lengths(labels))) >= window
    if width > limits.MAX_CHANNELS or width == window or not labels_last:
        return False
    if width <= FEW_CHANNELS:
        return True
    if not _neighbours_are_alike(X, labels):
        return False
    if width < window:
        return True
    raise InputError(f"{name} has the shape {X.shape}, so its rows could be recordings or steps. {_SHAPES}")


def _neighbours_are_alike(X: Array, labels: Array | None) -> bool:
    """Whether each row of the first class differs clearly less from the next than from one far away."""
    rows = X[: min(len(X) if labels is None else run_lengths(labels).max(), 10_000)].astype(np.float64)
    near, far = (np.nanmean((rows - np.roll(rows, shift, axis=0)) ** 2) for shift in (1, len(rows) // 2))
    return bool(near < 0.7 * far)
