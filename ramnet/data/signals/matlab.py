"""MATLAB's .mat files of versions 5 to 7.

SciPy reads them, but its compiled reader trusts each type and size in the file: a wrong one ends the process, or fills
the memory. So the file's structure is checked first. A file is a header and then elements, each with a type and a size.
An array is an element that holds elements: its flags, its shape, its name, and then its values or its inner arrays.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from ramnet.data.parsing import damaged, parsing
from ramnet.data.source import Source, check_size
from ramnet.errors import InputError
from ramnet.network import Array

HEADER_BYTES = 128
BYTE_ORDERS = {b"\0\1IM": "<", b"\1\0MI": ">"}
"""By the header's last four bytes, which give the version too."""
VALUE_TYPES, ARRAY, COMPRESSED = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}, 14, 15
CELL, STRUCT, OBJECT, TEXT, SPARSE, FUNCTION, OPAQUE = 1, 2, 3, 4, 5, 16, 17
NUMBERS = range(6, 16)
LEADING_ELEMENTS = {CELL: 3, STRUCT: 5, OBJECT: 6, TEXT: 4, SPARSE: 6, FUNCTION: 3, OPAQUE: 4} | dict.fromkeys(
    NUMBERS, 4
)
"""For each class of array, how many of its elements are no arrays. A complex one has one more."""
COMPLEX_FLAG = 1 << 11
MOST_DEPTH = 50


def read_matlab(source: Source) -> dict[str, Array]:
    """The variables, with the fields of a struct in its place."""
    from scipy.io import matlab

    if source.head(10) == b"MATLAB 7.3":
        raise InputError(f"{source} is in MATLAB's format 7.3, which ramnet does not read. Save it with -v7.")
    check_size(source.size, source)
    _Structure(source).check()
    with parsing(source), source.path.open("rb") as file:
        contents = matlab.loadmat(file, simplify_cells=True)
    variables: dict[str, Any] = {}
    for name, value in contents.items():
        if not name.startswith("__"):
            variables |= value if isinstance(value, dict) else {name: value}
    return {name: _from_cells(value) for name, value in variables.items() if not isinstance(value, dict | list)}


def _from_cells(value: Any) -> Array:
    """Text from a cell array or from the padded rows of a character matrix, and any other value as it is."""
    array = np.asarray(value)
    is_text = array.dtype.kind == "U" or all(isinstance(cell, str) for cell in array.flat)
    return np.char.strip(array.astype(str)) if is_text else array


class _Structure:
    def __init__(self, source: Source) -> None:
        self._source, self._n_values, self._n_unpacked = source, 0, 0
        self._order = BYTE_ORDERS.get(source.head(HEADER_BYTES)[HEADER_BYTES - 4 :], "")

    def check(self) -> None:
        self._require(bool(self._order), "its header has no version")
        for kind, body in self._elements(memoryview(self._source.path.read_bytes())[HEADER_BYTES:]):
            for variable in self._elements(self._unpacked(body)) if kind == COMPRESSED else [(kind, body)]:
                self._check_array(*variable, depth=0)

    def _require(self, condition: bool, fault: str) -> None:
        if not condition:
            raise damaged(self._source, fault)

    def _unpacked(self, body: memoryview) -> memoryview:
        with parsing(self._source):
            data = zlib.decompressobj().decompress(body, self._source.unpacked_limit + 1)
        self._n_unpacked += len(data)
        self._source.check_unpacked_size(self._n_unpacked)
        return memoryview(data)

    def _elements(self, data: memoryview) -> Iterator[tuple[int, memoryview]]:
        """The type and the contents of each."""
        while data:
            self._require(len(data) >= 8, "it ends inside an element")
            kind, size = struct.unpack_from(f"{self._order}2I", data)
            if kind >> 16:  # Up to four bytes are packed together with their type and size.
                kind, size, start, end = kind & 0xFFFF, kind >> 16, 4, 8
            else:
                start, end = 8, 8 + size + (0 if kind == COMPRESSED else -size % 8)
            self._require(start + size <= min(end, len(data)), "it ends inside an element")
            yield kind, data[start : start + size]
            data = data[end:]

    def _check_array(self, kind: int, body: memoryview, depth: int) -> None:
        self._require(kind == ARRAY and depth < MOST_DEPTH, "an array is missing or nested too deeply")
        if not (parts := list(self._elements(body))):
            return
        self._require(len(parts[0][1]) == 8, "an array has no flags")
        [flags] = struct.unpack_from(f"{self._order}I", parts[0][1])
        self._require((array_class := flags & 0xFF) in LEADING_ELEMENTS, "an array is of no known class")
        is_complex = bool(flags & COMPLEX_FLAG) and array_class in (SPARSE, *NUMBERS)
        count = LEADING_ELEMENTS[array_class] + is_complex
        has_values = len(parts) >= count and VALUE_TYPES.issuperset(kind for kind, _ in parts[:count])
        self._require(has_values, "an array's values are missing or of no known type")
        if array_class not in (SPARSE, OPAQUE):
            sides = struct.unpack_from(f"{self._order}{len(parts[1][1]) // 4}I", parts[1][1])
            self._require(math.prod(sides[:64]) <= len(body), "an array has fewer values than its shape calls for")
            self._n_values += math.prod(sides[:64])
            check_size(8 * self._n_values, self._source)
        for inner in parts[count:]:
            self._check_array(*inner, depth + 1)
