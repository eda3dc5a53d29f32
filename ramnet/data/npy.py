"""NumPy's .npy files, alone or in an .npz archive. A header is held against the file's size before it is trusted."""

import io
import math
import sys
import zipfile
from pathlib import Path
from typing import IO

import numpy as np

from ramnet.data.parsing import damaged, parsing
from ramnet.errors import InputError
from ramnet.integers import Array

MAGIC = b"\x93NUMPY"
LONGEST_HEADER = 1 << 14


class Pickled(InputError):
    """An array of Python objects, which NumPy saves as a pickle."""


def map_npy(name: str, path: Path) -> Array:
    """The array in a file, mapped and not yet read. `name` is what messages call the file."""
    with parsing(name), path.open("rb") as stream:
        _check_header(name, stream, path.stat().st_size)
        array = np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    return _usable(name, array)


def open_archive(name: str, path: Path) -> zipfile.ZipFile:
    """Any zip archive. `zipfile` would set aside as much memory as a member's packed size claims."""
    with parsing(name):
        archive = zipfile.ZipFile(path)
    if max((member.compress_size for member in archive.infolist()), default=0) > path.stat().st_size:
        archive.close()
        raise damaged(name, "a member is stated to be larger than the archive")
    return archive


def read_member(name: str, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    """One array of the archive that messages call `name`."""
    name = f"the array {member.filename.removesuffix('.npy')[:60]!r} of {name}"
    with parsing(name), archive.open(member) as stream:
        _check_header(name, stream, member.file_size)
        stream.seek(0)
        array = np.lib.format.read_array(stream, allow_pickle=False)
    return _usable(name, array)


def _check_header(name: str, stream: IO[bytes], size: int) -> None:
    """The array must end where the file does. In an archive, only that makes `zipfile` test the checksum."""
    head = io.BytesIO(stream.read(LONGEST_HEADER))
    is_first_version = np.lib.format.read_magic(head) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    shape, _, dtype = read_header(head)
    if dtype.hasobject:
        raise Pickled(
            f"{name} is a pickle of Python objects, and opening one can run any code. Save text with astype(str)."
        )
    if (stated := head.tell() + math.prod(shape) * max(dtype.itemsize, 1)) != size:
        raise damaged(name, f"it has {size:,} bytes, but its header calls for {stated:,}")


def _usable(name: str, array: Array) -> Array:
    """Floats have at most 64 bits, as everywhere else. Text is checked, since NumPy takes any number for a letter."""
    if array.dtype.kind == "f" and array.itemsize > 8:
        with np.errstate(all="ignore"):
            return array.astype(np.float64)
    if array.dtype.kind == "U":
        codes = array.astype(array.dtype.newbyteorder("=")).ravel().view(np.uint32)
        if ((codes > sys.maxunicode) | (codes >> 11 == 0xD800 >> 11)).any():
            raise damaged(name, "its text is not Unicode")
    return array
