"""Format 1 of the model file, which has fixed names for one fixed chain of stages.

Deployed bitstreams carry hashes that were taken over these names, so a model that fits them is always hashed and saved
under them. Nothing here may change.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from ramnet.integers import Array
from ramnet.stages.stage import Saved

Part = tuple[str, Saved]
"""A stage's kind, and what it saved."""

_LAYER = "nodes", "wires", "hashes", "bits", "entries"


def _places(has_projection: bool, n_layers: int) -> Iterator[tuple[str, tuple[str, ...], dict[str, str]]]:
    """For each stage: its kind, the names of its settings, and the file's name for each of its tensors."""
    if has_projection:
        yield "projection", ("shift",), {"matrix": "projection.matrix", "offset": "projection.offset"}
    yield "encoder", ("operands",), {"sources": "encoder.sources", "tests": "encoder.tests"}
    for depth in range(n_layers):
        names = {name: f"layer{depth}.{name}" for name in _LAYER}
        yield ("hidden layer", (), names) if depth < n_layers - 1 else ("votes", (), names | {"bias": "bias"})
    yield "highest score", (), {}


def join(parts: Sequence[Part]) -> tuple[dict[str, Any], dict[str, Array]] | None:
    """The settings and tensors of all stages, or None if format 1 has no place for some stage, setting or tensor."""
    kinds = [kind for kind, _ in parts]
    n_layers = 1 + kinds.count("hidden layer")
    places = list(_places("projection" in kinds, n_layers))
    wanted = [(kind, set(saved.settings), set(saved.tensors)) for kind, saved in parts]
    if wanted != [(kind, set(keys), set(names)) for kind, keys, names in places]:
        return None
    settings: dict[str, Any] = {"layers": n_layers}
    tensors: dict[str, Array] = {}
    for (_, saved), (_, _, names) in zip(parts, places, strict=True):
        settings |= saved.settings
        tensors |= {names[name]: tensor for name, tensor in saved.tensors.items()}
    return settings, tensors


def split(settings: dict[str, Any], tensors: dict[str, Array]) -> list[Part]:
    """The inverse of `join`."""
    return [
        (kind, Saved({key: settings[key] for key in keys}, {name: tensors[place] for name, place in names.items()}))
        for kind, keys, names in _places("shift" in settings, settings["layers"])
    ]
