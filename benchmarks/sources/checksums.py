"""The known checksums, and the digest of a finished set."""

import gzip
import hashlib
import tarfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_KNOWN = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
CHECKSUMS = {f"{base}/{name}": each for base, files in _KNOWN["downloads"].items() for name, each in files.items()}
"""Of the downloads, by their address."""
DIGESTS: dict[str, str] = _KNOWN["sets"]


def digest(folder: Path) -> str:
    """Of the training and test values in their order, whatever the compression, column names and number formats."""
    total = hashlib.sha256()
    for part in "train", "test", "t10k":
        for path in sorted(folder.glob(f"{part}*")):
            for piece in _contents(path):
                total.update(piece)
    return total.hexdigest()[:16]


def _contents(path: Path) -> Iterator[bytes]:
    if path.is_dir():
        yield from (file.read_bytes() for file in sorted(path.glob("*/*")))
    elif ".csv" in path.suffixes:
        table = pd.read_csv(path)
        yield from (_values(column.to_numpy()) for _, column in table.items())
    elif path.suffix == ".npz":
        with np.load(path) as arrays:
            yield from (_values(arrays[name]) for name in sorted(arrays))
    elif ".tar" in path.suffixes:
        with tarfile.open(path) as archive:
            files = {member.name: file.read() for member in archive if (file := archive.extractfile(member))}
        yield from (files[name] for name in sorted(files))
    else:
        yield gzip.decompress(path.read_bytes())


def _values(array: Any) -> bytes:
    if array.dtype.kind in "biuf":
        return bytes((array.astype("<f8") + 0.0).tobytes())  # Adding 0 makes -0.0 into 0.0.
    return "\n".join(map(str, array)).encode()
