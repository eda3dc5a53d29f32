"""Downloading a publisher's file once, and checking it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pooch

from benchmarks.sources.checksums import CHECKSUMS
from ramnet.errors import InputError

UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
GITHUB_FILES = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Downloads:
    folder: Path

    def get(self, url: str) -> Path:
        """The file at `url`. If `checksums.toml` lists a checksum for it, other contents are refused."""
        try:
            return Path(pooch.retrieve(url, CHECKSUMS.get(url), path=self.folder))
        except (OSError, ValueError) as error:  # Pooch raises ValueError for a wrong checksum.
            raise InputError(
                f"{url} could not be fetched: {error}\n"
                "Try again, or put the set in the data folder as docs/how-to/benchmarks.md describes."
            ) from None


Recipe = Callable[[Downloads, Path], None]
