"""The dense networks of DWN, difflogic and torchlogix, from the arrays that docs/how-to/import.md says to save.

Each is a `torch.nn.Sequential`: perhaps a thermometer, then layers of look-up tables, then a sum for each class.
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ramnet import limits
from ramnet.errors import InputError, LimitError
from ramnet.importing.source import Column, Lut, Source
from ramnet.integers import Array

HOW_TO_SAVE = "Save it with the lines in docs/how-to/import.md."
MAX_THERMOMETER_BITS = 1 << 22
BINARIZATIONS = "FixedBinarization", "SoftBinarization", "LearnableBinarization"
"""torchlogix's. Once trained, all give `x > threshold`."""
WITHOUT_EFFECT = "Flatten", "Identity", "Dropout", "DummyBinarization", "STE"
"""On a flat row of bits, outside training."""


class Checkpoint:
    """Arrays by name, which are checked as they are taken."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays = arrays

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def take(self, name: str, kinds: str, n_axes: int | None = None) -> Array:
        """The array, whose dtype must be of one of NumPy's `kinds`."""
        if name not in self._arrays:
            raise InputError(f"it lacks {name!r}, which a state dict alone does not hold. {HOW_TO_SAVE}")
        array = self._arrays[name]
        if array.dtype.kind not in kinds or n_axes not in (None, array.ndim) or not array.size:
            raise InputError(f"its {name!r} has the shape {array.shape} and the type {array.dtype}. {HOW_TO_SAVE}")
        if array.dtype.kind == "f" and np.isnan(array).any():
            raise InputError(f"its {name!r} holds NaN, so its training has failed. Train it again.")
        return array


class Layer(NamedTuple):
    wires: Array
    """(nodes, wires), from the lowest address bit."""
    tables: Array
    """(nodes, 2**wires). A node gives 1 where its entry is above 0."""


def _dwn_layer(checkpoint: Checkpoint, index: int) -> Layer:
    tables = checkpoint.take(f"{index}.luts", "f", 2)
    if f"{index}.mapping.weights" not in checkpoint:
        return Layer(checkpoint.take(f"{index}.mapping", "iu", 2), tables)
    # A learned mapping has a weight for each bit and wire, and the wire reads the bit with the highest.
    return Layer(checkpoint.take(f"{index}.mapping.weights", "f", 2).argmax(axis=0).reshape(len(tables), -1), tables)


def _difflogic_layer(checkpoint: Checkpoint, index: int) -> Layer:
    weights = checkpoint.take(f"{index}.weights", "f", 2)
    if weights.shape[1] != 16:
        raise InputError(f"layer {index} has {weights.shape[1]} weights for each gate, and not 16. {HOW_TO_SAVE}")
    # A gate's number is its truth table, with the entry for a = b = 0 as the highest bit. a is the high address bit.
    tables = weights.argmax(axis=1)[:, None] >> np.arange(3, -1, -1) & 1
    return Layer(checkpoint.take(f"{index}.indices", "iu", 2)[::-1].T, tables)


def _torchlogix_layer(checkpoint: Checkpoint, index: int) -> Layer:
    if f"{index}.connections.weights" in checkpoint:  # Each wire reads the candidate with the highest weight.
        chosen = checkpoint.take(f"{index}.connections.weights", "f", 3).argmax(axis=0)
        wires = np.take_along_axis(checkpoint.take(f"{index}.connections.indices", "iu", 3), chosen[None], axis=0)[0]
    else:
        wires = checkpoint.take(f"{index}.connections.indices", "iu", 2)
    # The first connection is the highest address bit.
    return Layer(wires[::-1].T, checkpoint.take(f"{index}.luts", "biuf", 2))


LAYERS: dict[str, tuple[str, Callable[[Checkpoint, int], Layer]]] = {
    "LUTLayer": ("DWN", _dwn_layer),
    "LogicLayer": ("difflogic", _difflogic_layer),
    "LogicDense": ("torchlogix", _torchlogix_layer),
}
"""Each layer's library and reader, by the name of its class."""


def read_checkpoint(arrays: Mapping[str, Array]) -> Source:
    checkpoint = Checkpoint(arrays)
    kinds = checkpoint.take("layers", "U", 1).tolist()
    _check_order(kinds)
    libraries = dict.fromkeys(LAYERS[kind][0] for kind in kinds if kind in LAYERS)
    columns, tested, thresholds = _thermometer(checkpoint, kinds)
    layers, n_bits = [], len(tested)
    for index, kind in enumerate(kinds):
        if kind in LAYERS:
            layers.append(LAYERS[kind][1](checkpoint, index))
            _check_layer(layers[-1], index, n_bits)
            n_bits = len(layers[-1].wires)
    n_classes = limits.check_whole("its k", checkpoint.take("k", "iu", 0).item(), 2, limits.MAX_CLASSES)
    # Without its straight-through estimator, DWN's last layer gives its real entries.
    last = max(index for index, kind in enumerate(kinds) if kind in LAYERS)
    is_real = kinds[last] == "LUTLayer" and "STE" not in kinds[last:] and not checkpoint.take("ste", "biu", 0)
    tables = layers[-1].tables.astype(float) if is_real else layers[-1].tables > 0
    votes = _groups(checkpoint, len(tables), n_classes)
    return Source(
        library=" and ".join(libraries),
        columns=columns,
        named="columns" in checkpoint,
        tested=tested,
        thresholds=thresholds,
        hidden=[_luts(layer.wires, layer.tables > 0, [None] * len(layer.wires)) for layer in layers[:-1]],
        votes=_luts(layers[-1].wires, tables, votes.tolist()),
        bias=np.zeros(n_classes),
        classes=checkpoint.take("classes", "biufU", 1).tolist() if "classes" in checkpoint else range(n_classes),
    )


def _check_order(kinds: list[str]) -> None:
    for index, kind in enumerate(kinds):
        if kind not in (*LAYERS, *BINARIZATIONS, *WITHOUT_EFFECT, "GroupSum"):
            raise InputError(
                f"layer {index} is a {kind[:60]}, which ramnet does not know. It takes the dense layers "
                f"{', '.join(LAYERS)}, behind a thermometer and before a GroupSum. Train a network of those alone."
            )
    working = [kind for kind in kinds if kind not in WITHOUT_EFFECT]
    *dense, last = working[any(kind in BINARIZATIONS for kind in working[:1]) :] or [""]
    if last != "GroupSum" or not dense or not set(dense) <= set(LAYERS):
        raise InputError(
            f"its layers are {', '.join(kinds[:20])}. Give a network of at most one binarization, then dense layers, "
            "and last a GroupSum."
        )


def _check_layer(layer: Layer, index: int, n_bits: int) -> None:
    (n_nodes, n_wires), lowest, highest = layer.wires.shape, layer.wires.min(), layer.wires.max()
    if layer.tables.shape != (n_nodes, 1 << n_wires):
        raise InputError(
            f"layer {index} has {n_nodes:,} nodes of {n_wires:,} wires, but tables of the shape {layer.tables.shape}. "
            + HOW_TO_SAVE
        )
    if lowest < 0 or highest >= n_bits:
        raise InputError(
            f"layer {index} reads the bits {lowest:,} to {highest:,}, but is given only {n_bits:,}. "
            "Check the `shape` and the `thresholds` that were saved with it."
        )


def _thermometer(checkpoint: Checkpoint, kinds: list[str]) -> tuple[list[Column], Array, Array]:
    """The columns; and for each bit that the first layer is given, its column and its threshold."""
    shape = tuple(
        limits.check_whole("a side of `shape`", side, 1) for side in checkpoint.take("shape", "iu", 1).tolist()
    )
    limits.check_columns(n_columns := math.prod(shape))
    names = checkpoint.take("columns", "U", 1).tolist() if "columns" in checkpoint else None
    if names and len(names) != n_columns:
        raise InputError(f"it names {len(names):,} columns, but a sample has {n_columns:,}. Give a name for each.")
    names = names or [f"x{index}" for index in range(n_columns)]
    if "thresholds" not in checkpoint and not set(kinds) & set(BINARIZATIONS):
        return [Column(name, "bit") for name in names], np.arange(n_columns), np.zeros(n_columns)
    thresholds = np.atleast_1d(checkpoint.take("thresholds", "biuf"))
    full = (*shape, thresholds.shape[-1])
    if math.prod(full) > MAX_THERMOMETER_BITS:
        raise LimitError(f"it has {math.prod(full):,} thresholds; the limit is {MAX_THERMOMETER_BITS:,}. Use fewer.")
    if set(kinds) & set(BINARIZATIONS) and thresholds.ndim == 2 and len(shape) == 3:  # A row for each channel.
        thresholds = thresholds[:, None, None]
    elif thresholds.size == math.prod(full):  # The samples may have been flattened before the thermometer, or after.
        thresholds = thresholds.reshape(full)
    if thresholds.ndim > len(full) or any(
        n not in (1, m) for n, m in zip(thresholds.shape[::-1], full[::-1], strict=False)
    ):
        raise InputError(
            f"its thresholds of the shape {thresholds.shape} do not suit samples of {shape}. {HOW_TO_SAVE}"
        )
    # torchlogix puts the thresholds' axis behind `feature_dim`, which counts the batch's axis and that one too.
    feature_dim = checkpoint.take("feature_dim", "iu", 0).item() if "feature_dim" in checkpoint else -2
    axis = limits.check_whole("its feature_dim", feature_dim + (len(full) + 1) * (feature_dim < 0), 1, len(shape))
    tested, thresholds = (
        np.moveaxis(np.broadcast_to(each, full), -1, axis).ravel()
        for each in (np.arange(n_columns).reshape(*shape, 1), thresholds)
    )
    return list(map(Column, names)), tested, thresholds if thresholds.dtype.kind == "f" else thresholds.astype(float)


def _groups(checkpoint: Checkpoint, n_nodes: int, n_classes: int) -> Array:
    """The class of each of the last nodes: equal runs of them. DWN pads the last run, and may shuffle them first."""
    places = np.arange(n_nodes)
    if "randperm" in checkpoint:
        order = checkpoint.take("randperm", "iu", 1)
        if not np.array_equal(np.sort(order), places):
            raise InputError(f"its `randperm` is no permutation of the last layer's {n_nodes:,} nodes. {HOW_TO_SAVE}")
        places = np.argsort(order)
    return places // math.ceil(n_nodes / n_classes)


def _luts(wiring: Array, tables: Array, votes: list[int | None]) -> list[Lut]:
    return [
        Lut(tuple(wires), table[:, None], vote)
        for wires, table, vote in zip(wiring.tolist(), tables, votes, strict=True)
    ]
