"""Fetching the public data sets that the data folder lacks, and splitting them as the docs' figures were measured.

A recipe downloads a set's files, and writes the set into an empty folder. `checksums.toml` holds the checksums of the
downloads, and a digest of each finished set.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.sources import images, signals, tables
from benchmarks.sources.checksums import DIGESTS, digest
from benchmarks.sources.downloads import Downloads, Recipe
from ramnet.errors import InputError

RECIPES: dict[str, Recipe] = images.RECIPES | tables.RECIPES | signals.RECIPES


def fetch(name: str, data_folder: Path) -> Path:
    """Make the set `name`, such as "uci/letter", in the data folder. It appears whole or not at all."""
    if name not in RECIPES:
        raise InputError(f"{name} is not in {data_folder}, and cannot be fetched. See docs/how-to/benchmarks.md.")
    path = data_folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="unfinished-", dir=data_folder) as scratch:
        (unfinished := Path(scratch, "set")).mkdir()
        RECIPES[name](Downloads(data_folder / "downloads"), unfinished)
        unfinished.rename(path)
    if not is_as_measured(name, path):
        print(f"note: {name} differs from the data that the docs' figures were measured on.", file=sys.stderr)
    return path


def is_as_measured(name: str, path: Path) -> bool:
    """Whether the set has the values, in the order, on which the docs' figures were measured."""
    return digest(path) == DIGESTS[name]
