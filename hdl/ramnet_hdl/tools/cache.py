"""The per-user cache, which several commands may share at once. See docs/explanations/resources.md."""

import fcntl
import hashlib
import os
import re
import shutil
import tempfile
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from platformdirs import user_cache_path

from ramnet import limits
from ramnet_hdl.tools.errors import ToolError

KEPT_DAYS = 30
SIZE_VARIABLE, DEFAULT_GIB = "RAMNET_CACHE_GIB", 5
HELD_FOLDERS = 32
"""A process protects this many of its latest folders of each kind from removal. Each takes a file descriptor."""

_COMPLETE = ".complete"
"""The file that marks a finished build, and holds its size in bytes."""
_IN_USE = ".in-use"
"""The file on which each process that uses a folder holds a shared lock."""
_held: defaultdict[Path, deque[int]] = defaultdict(deque)


def cache_folder(kind: str) -> Path:
    """The folder for one kind of thing, under RAMNET_CACHE or else the user's cache folder.

    Parameters
    ----------
    kind : str
        Its name. It is made if it is not there.

    Examples
    --------
    >>> cache_folder("synthesis").name
    'synthesis'
    """
    folder = Path(os.environ.get("RAMNET_CACHE") or user_cache_path("ramnet")).absolute() / kind
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ToolError(f"cannot make {folder}: {error.strerror}. Set RAMNET_CACHE to a folder of yours.") from error
    return folder


def cached_folder(kind: str, key: Iterable[str | bytes], build: Callable[[Path], object]) -> Path:
    """The folder in the cache that holds the result of a build, which runs once however many processes ask.

    Parameters
    ----------
    kind : str
        As for `cache_folder`.
    key : iterable of str or bytes
        Everything that the contents depend on.
    build : callable
        Fills the folder that it is given. If it fails its logs stay, and the next call starts afresh.

    Examples
    --------
    >>> folder = cached_folder("examples", ["hello"], lambda folder: (folder / "text").write_text("hello"))
    >>> (folder / "text").read_text()
    'hello'
    """
    limit, digest = _size_limit(), hashlib.sha256()
    for part in key:
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    folder = cache_folder(kind) / digest.hexdigest()[:24]
    with FileLock(folder.with_suffix(".lock")):
        is_new = not (folder / _COMPLETE).exists()
        if is_new:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        _hold(folder)
        if is_new:
            build(folder)
            (folder / _COMPLETE).write_text(str(_size(folder)))
        os.utime(folder)
    if is_new:
        _prune(folder.parent.parent, limit)
    return folder


def work_folder(kind: str) -> Path:
    """A new folder in the cache, for logs that must outlast a failure.

    Parameters
    ----------
    kind : str
        As for `cache_folder`.

    Examples
    --------
    >>> work_folder("examples").is_dir()
    True
    """
    parent = cache_folder(kind)
    _prune(parent.parent, _size_limit())
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent))
    _hold(folder)
    return folder


def _size_limit() -> float:
    return limits.gibibytes(SIZE_VARIABLE, DEFAULT_GIB) * 2**30


def _hold(folder: Path) -> None:
    """Keep `_prune`, in this or any other process, from removing a folder that we go on to use."""
    held = _held[folder.parent]
    handle = os.open(folder / _IN_USE, os.O_RDWR | os.O_CREAT, 0o666)
    fcntl.flock(handle, fcntl.LOCK_SH)
    held.append(handle)
    if len(held) > HELD_FOLDERS:
        os.close(held.popleft())


class _Entry(NamedTuple):
    last_used: float
    size: int
    folder: Path


def _prune(root: Path, limit: float) -> None:
    """Remove what has not been used for `KEPT_DAYS`, then the least recently used until `limit` bytes are left."""
    entries = sorted(_entries(root))
    total, oldest = sum(entry.size for entry in entries), time.time() - KEPT_DAYS * 24 * 3600
    for entry in entries:
        # An empty folder would free nothing, and may be so new that it is not held yet.
        if entry.last_used < oldest or (total > limit and entry.size):
            with suppress(OSError):  # It is in use, or another command has removed it.
                _remove(entry.folder)
                total -= entry.size


def _entries(root: Path) -> Iterator[_Entry]:
    """Only our own builds and logs: RAMNET_CACHE may hold the user's folders too."""
    for folder in root.glob("*/*"):
        if re.fullmatch(r"[0-9a-f]{24}|\d{8}-\d{6}-\w{8}", folder.name):
            with suppress(OSError):  # Another command is changing it.
                if (folder / _IN_USE).exists() or (folder / _COMPLETE).exists():
                    yield _Entry(folder.stat().st_mtime, _size(folder), folder)


def _size(folder: Path) -> int:
    with suppress(OSError, ValueError):
        return int((folder / _COMPLETE).read_text())
    return sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir())


def _remove(folder: Path) -> None:
    """Raises an `OSError` if the folder is being built or is held."""
    with FileLock(folder.with_suffix(".lock"), blocking=False), (folder / _IN_USE).open("ab") as in_use:
        fcntl.flock(in_use, fcntl.LOCK_EX | fcntl.LOCK_NB)
        (folder / _COMPLETE).unlink(missing_ok=True)
        shutil.rmtree(folder)
