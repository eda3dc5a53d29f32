"""The model file and the model's hash. See docs/reference/model-file.md."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from ramnet.errors import InputError, LimitError
from ramnet.files import PathLike, write_file
from ramnet.integers import Array, smallest_dtype
from ramnet.network import format1
from ramnet.network.schema import Schema
from ramnet.stages import STAGES, Stage
from ramnet.stages.stage import Saved

LATEST_FORMAT = 2
KEY = "ramnet"


class _FromLaterRelease(InputError):
    """A whole file that this release cannot read."""


class Contents(NamedTuple):
    """All of a model that can change an answer, as plain data and arrays."""

    format: int
    description: dict[str, Any]
    tensors: dict[str, Array]

    @classmethod
    def of(cls, schema: Schema, stages: Sequence[Stage]) -> Self:
        """The model in the earliest format that holds it."""
        parts = [(stage.kind, stage.save()) for stage in stages]
        if joined := format1.join(parts):
            format, (description, tensors) = 1, joined
        else:
            format = 2
            description = {"stages": [{"kind": kind, "settings": saved.settings} for kind, saved in parts]}
            tensors = {
                f"stage{index}.{name}": tensor
                for index, (_, saved) in enumerate(parts)
                for name, tensor in saved.tensors.items()
            }
        narrow = {name: _narrow(tensor) for name, tensor in tensors.items()}
        return cls(format, description | {"schema": schema.to_dict()}, narrow)

    def hash(self) -> str:
        digest = hashlib.sha256(json.dumps(self.description, sort_keys=True).encode())
        for name, tensor in sorted(self.tensors.items()):
            digest.update(f"{name}{tensor.dtype}{tensor.shape}".encode())
            digest.update(tensor.reshape(-1).data)
        return digest.hexdigest()

    def schema(self) -> Schema:
        return Schema.from_dict(self.description["schema"])

    def stages(self) -> list[Stage]:
        parts = format1.split(self.description, self.tensors) if self.format == 1 else self._parts()
        known = {stage.kind: stage for stage in STAGES}
        for kind, _ in parts:
            if kind not in known:
                raise _FromLaterRelease(f"has a stage that this ramnet does not know, {kind!r:.60}")
        return [known[kind].load(saved) for kind, saved in parts]

    def _parts(self) -> list[format1.Part]:
        parts = {
            f"stage{index}": (stage["kind"], Saved(stage["settings"], {}))
            for index, stage in enumerate(self.description["stages"])
        }
        for place, tensor in self.tensors.items():
            stage, name = place.split(".", 1)
            parts[stage][1].tensors[name] = tensor
        return list(parts.values())


def _narrow(tensor: Array) -> Array:
    dtype = smallest_dtype(int(tensor.min(initial=0)), int(tensor.max(initial=0)))
    return np.ascontiguousarray(tensor, dtype=dtype)


def _checksum(model_hash: str, notes: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps([model_hash, dict(notes)], sort_keys=True).encode()).hexdigest()


def save(path: PathLike, contents: Contents, model_hash: str, notes: Mapping[str, Any]) -> None:
    header = {
        "format": contents.format,
        "model": contents.description,
        "hash": model_hash,
        "notes": dict(notes),
        "checksum": _checksum(model_hash, notes),
    }
    # One key of sorted JSON, since safetensors writes several keys in random order.
    text = json.dumps(header, sort_keys=True, separators=(",", ":"))
    write_file(path, safetensors.numpy.save(contents.tensors, metadata={KEY: text}))


def check_hash(found: str, expected: str) -> None:
    if found != expected:
        raise InputError("its contents do not match its hash")


@contextmanager
def opened(path: PathLike) -> Iterator[tuple[Contents, str, dict[str, Any]]]:
    """The file's contents, hash and notes. Whatever fails in rebuilding the model is blamed on the file."""
    if not Path(path).is_file():
        raise InputError(f"there is no model file {path}. Check the path, or make one with `ramnet train`.")
    try:
        with safe_open(path, framework="numpy") as stored:
            header = json.loads(stored.metadata()[KEY])
            if header["format"] > LATEST_FORMAT:
                raise _FromLaterRelease(
                    f"has model format {header['format']}, but this ramnet reads formats 1 to {LATEST_FORMAT}"
                )
            is_format = header["format"] in range(1, LATEST_FORMAT + 1)
            if not is_format or header["checksum"] != _checksum(header["hash"], header["notes"]):
                raise InputError("its header does not match its checksum")
            tensors = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118 (not a dict)
        if others := [name for name, tensor in tensors.items() if tensor.dtype.kind not in "iu"]:
            raise InputError(f"its tensor {others[0]!r:.60} does not hold integers")
        contents = Contents(header["format"], header["model"], tensors)
        try:
            yield contents, header["hash"], header["notes"]
        except LimitError:
            check_hash(contents.hash(), header["hash"])  # A damaged size is no reason to raise a limit.
            raise
    except _FromLaterRelease as error:
        raise InputError(f"{path} {error}. Upgrade ramnet.") from None
    except LimitError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error}.") from error
    except (
        SafetensorError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        cause = (
            str(error).rstrip(".") if isinstance(error, InputError) else "it is truncated, altered or of another kind"
        )
        raise InputError(f"{path} is not a whole ramnet model: {cause}. Copy it again, or train again.") from error
