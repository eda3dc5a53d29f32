"""Telling from a file's contents what kind of model it holds, and reading it without running any of it."""

import json
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from ramnet.data import npy
from ramnet.data.source import check_size
from ramnet.errors import InputError, LimitError
from ramnet.files import PathLike
from ramnet.importing.catboost import read_catboost
from ramnet.importing.checkpoints import HOW_TO_SAVE, read_checkpoint
from ramnet.importing.exported import read_exported
from ramnet.importing.source import Source
from ramnet.integers import Array
from ramnet.network import Network, file

KNOWN = "CatBoost's JSON, ramnet's exported JSON, or DWN, difflogic or torchlogix layers as .npz or safetensors"
AS_JSON = 'model.save_model(FILE, format="json")'
PICKLE = (
    "it is a pickle, and opening one can run any code. Load it yourself if you trust it, and save it again: "
    f"a CatBoost model with {AS_JSON}, and a network with the lines in docs/how-to/import.md."
)
PICKLE_SUFFIXES = ".pkl", ".pickle", ".joblib"
"""For those that are compressed, or of the oldest protocols, and so have no mark at their start."""
DAMAGE = ArithmeticError, AttributeError, LookupError, RecursionError, SafetensorError, TypeError, ValueError
"""What the parsers raise on a damaged file, and what our readers raise on a part that is missing or of another type."""


def read_model(path: PathLike) -> Source | Network:
    """What the file holds. Our own JSON is a `Network` already."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"there is no file {path}. Check the path.")
    check_size(path.stat().st_size, path, "Train a smaller model")
    with path.open("rb") as stream:
        head = stream.read(4096)
    try:
        return _read(path, head)
    except InputError as error:
        raise (LimitError if isinstance(error, LimitError) else InputError)(f"cannot import {path}: {error}") from None
    except DAMAGE as error:
        cause = ("it lacks " if isinstance(error, KeyError) else "") + str(error).partition("\n")[0][:100]
        raise InputError(
            f"cannot import {path}: it is truncated or damaged ({cause}). Copy or save it again."
        ) from error


def _read(path: Path, head: bytes) -> Source | Network:
    if not head:
        raise InputError("it is empty, so it may be truncated. Copy or save it again.")
    if head[4:9] == b"\0\0\0\0{":  # After the length of its header, which may look like any other file's start.
        return read_checkpoint(_safetensors(path))
    if head.startswith(b"PK"):
        return read_checkpoint(_npz(path))
    if head.startswith(b"CBM1"):
        raise InputError(f"it is in CatBoost's binary format. Load it with CatBoost, and save it with {AS_JSON}.")
    if head.startswith(b"\x80") or path.suffix.lower() in PICKLE_SUFFIXES:
        raise InputError(PICKLE)
    if head.decode(json.detect_encoding(head), errors="replace").lstrip().startswith("{"):
        model = json.loads(path.read_bytes())
        if "features_info" in model or "oblivious_trees" in model:
            return read_catboost(model)
        if "stages" in model and "bits" in model:
            return read_exported(model)
    raise InputError(f"it is no model that ramnet knows. Give {KNOWN}.")


def _safetensors(path: Path) -> dict[str, Array]:
    """The tensors, and the values of the metadata, which are JSON."""
    with safe_open(path, framework="numpy") as stored:
        metadata = stored.metadata() or {}
        if file.KEY in metadata:
            raise InputError("it is a ramnet model already. Give it to the other commands as it is.")
        arrays = {name: _from_text(text) for name, text in metadata.items()}
        for name in stored.keys():  # noqa: SIM118 (not a dict)
            if (dtype := stored.get_slice(name).get_dtype()).startswith(("BF", "F8")):
                raise InputError(f"its {name!r} has the type {dtype}. Save `model.float()`.")
            arrays[name] = stored.get_tensor(name)
        return arrays


def _from_text(text: str) -> Array:
    try:
        return np.array(json.loads(text))
    except ValueError:  # Other programs add plain words, such as format = pt.
        return np.array(text)


def _npz(path: Path) -> dict[str, Array]:
    with npy.open_archive("the archive", path) as archive:
        members = archive.infolist()
        if any(member.filename.endswith(".pkl") for member in members):  # As `torch.save` writes.
            raise InputError(PICKLE)
        if not all(member.filename.endswith(".npy") for member in members):
            raise InputError(f"it is an archive of other files than arrays. Unpack it, and give {KNOWN}.")
        check_size(sum(member.file_size for member in members), "it", "Train a smaller model")
        try:
            return {
                each.filename.removesuffix(".npy"): npy.read_member("the archive", archive, each) for each in members
            }
        except npy.Pickled as error:
            raise InputError(f"{error} Leave out what is None. {HOW_TO_SAVE}") from None
