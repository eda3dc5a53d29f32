"""The last outcome of each check of a core, kept in the cache for `ramnet report`.

A record is filed under the model's hash, the core's options, and the hash of the Verilog that was judged.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ramnet.files import write_file
from ramnet.network import Network
from ramnet_hdl.options import Options
from ramnet_hdl.tools import cache_folder
from ramnet_sim.shipped import Shipped, text_hash

Figures = dict[str, Any]


class Attempt:
    """One run of a check, such as "verify" or "prove"."""

    def __init__(self, network: Network, check: str) -> None:
        self._network, self._check = network, check
        self._path: Path | None = None

    def begin(self, core: Shipped) -> None:
        """Erase the last record of this core, so that none is left even if the process is killed."""
        self._path = _folder(self._network, core.manifest.options) / core.verilog_hash / f"{self._check}.json"
        self._path.unlink(missing_ok=True)

    def save(self, figures: Mapping[str, Any]) -> None:
        assert self._path is not None
        write_file(self._path, json.dumps(dict(figures), indent=2))

    def erase_passes(self) -> None:
        """Those of every core with the same options, or, if the core could not be read, of all the model's cores."""
        scope = _model_folder(self._network) if self._path is None else self._path.parents[1]
        for path in list(scope.rglob(f"{self._check}.json")):
            if _read(path).get("passed"):
                path.unlink(missing_ok=True)


@contextmanager
def attempt(network: Network, check: str) -> Iterator[Attempt]:
    """A block that runs a check. If it ends in an exception of any kind, the passes that this puts in doubt go."""
    current = Attempt(network, check)
    try:
        yield current
    except BaseException:
        current.erase_passes()
        raise


def exist(network: Network, options: Options) -> bool:
    """Whether any Verilog of this model with these options has a record."""
    return any(_folder(network, options).glob("*/*.json"))


def load(network: Network, options: Options, verilog: str) -> dict[str, Figures]:
    """The figures of each check that has been run on this very text."""
    paths = sorted((_folder(network, options) / text_hash(verilog)).glob("*.json"))
    return {path.stem: figures for path in paths if (figures := _read(path))}


def _model_folder(network: Network) -> Path:
    return cache_folder("records") / network.hash


def _folder(network: Network, options: Options) -> Path:
    return _model_folder(network) / text_hash(repr(options))[:24]


def _read(path: Path) -> Figures:
    with suppress(OSError, ValueError, TypeError):  # A damaged record says nothing.
        return dict(json.loads(path.read_text()))
    return {}
