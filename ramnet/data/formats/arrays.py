"""Arrays: NumPy's .npy and .npz, and IDX, the format of MNIST."""

import math
import zipfile
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ramnet import limits
from ramnet.data import npy
from ramnet.data.labels import some
from ramnet.data.parsing import damaged
from ramnet.data.sheet import Matrix, check_label_count, unnamed_targets
from ramnet.data.source import Source, check_size
from ramnet.errors import InputError
from ramnet.network import Array, Schema

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
MOST_COLOURS = 4
MOST_AXES = 32


def read_array(source: Source) -> Array | None:
    """The array in a .npy or IDX file, mapped and not yet read; None for any other file."""
    head = source.head(6)
    if head == npy.MAGIC:
        return npy.map_npy(source.name, source.path)
    if len(head) < 4 or head[:2] != b"\0\0" or head[2] not in _IDX_TYPES or not head[3]:
        return None
    dtype, start = np.dtype(_IDX_TYPES[head[2]]), 4 + 4 * head[3]
    if head[3] > MOST_AXES or source.size <= start:
        raise damaged(source, f"its IDX header lists {head[3]} axes, and it has {source.size:,} bytes")
    shape = np.frombuffer(source.head(start), ">u4", head[3], offset=4).tolist()
    if (size := start + math.prod(shape) * dtype.itemsize) != source.size:
        raise InputError(f"{source} has {source.size:,} bytes, but its IDX header calls for {size:,}. Copy it again.")
    return np.asarray(np.memmap(source.path, dtype, "r", offset=start, shape=tuple(shape)))


def read_npz(source: Source, archive: zipfile.ZipFile, schema: Schema | None, *, convolve: bool) -> Matrix:
    members = {member.filename.removesuffix(".npy").lower(): member for member in archive.infolist()}
    if "x" not in members:
        raise InputError(
            f"{source} holds {some(members, 6) or 'nothing'}, but no array named X. "
            "Save it with numpy.savez(file, X=samples, y=labels), or unpack it if it is an archive of other files."
        )
    check_size(members["x"].file_size, source)
    arrays = {
        key: npy.read_member(source.name, archive, members[key]) for key in ("x", "y", "groups") if key in members
    }
    labels = as_labels(source.name, arrays["y"]) if "y" in arrays else None
    matrix = as_matrix(source.name, arrays["x"], labels, schema, convolve=convolve)
    if (groups := arrays.get("groups")) is None:
        return matrix
    if groups.ndim == 0 or not groups.size == len(groups) == len(matrix.X) or groups.dtype.kind not in "biufUS":
        raise InputError(
            f"{source} has {len(matrix.X):,} samples, but its groups have shape {groups.shape} and type "
            f"{groups.dtype}. Give one number or text a sample."
        )
    return replace(matrix, groups=as_labels(source.name, groups))


def as_matrix(
    name: str, array: Array, labels: pa.Array | None, schema: Schema | None, *, convolve: bool = False
) -> Matrix:
    """Samples lie along the first axis. An array of exactly one sample's size is that sample."""
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} holds values of type {array.dtype}. Save numbers, or give a table such as CSV.")
    if not array.size or not array.ndim:
        raise InputError(f"{name} is empty. Give a file with a row for each sample.")
    if schema and array.size == schema.sample_size and len(array) > 1 and (labels is None or len(labels) == 1):
        array = array[np.newaxis]
    if not convolve:
        limits.check_columns(array.size // len(array))
    if labels is not None:
        check_label_count(name, len(array), len(labels))
    shape = array.shape[1:]
    if len(shape) == 3 and 1 in (shape[0], shape[2]):
        shape = shape[1:] if shape[0] == 1 else shape[:2]
    if convolve and len(shape) == 3 and _has_channels_first(shape, schema):
        array, shape = np.moveaxis(array, 1, 3), (*shape[1:], shape[0])
    is_image = len(shape) == 2 or (len(shape) == 3 and (convolve or shape[2] <= MOST_COLOURS))
    X = array.reshape(len(array), -1).astype(array.dtype.newbyteorder("="), copy=False)
    return Matrix(name, X, labels, shape if is_image else None)


def _has_channels_first(shape: tuple[int, ...], schema: Schema | None) -> bool:
    """Whether images are (channels, height, width), as PyTorch keeps them."""
    if schema:
        return shape != schema.image_shape == (*shape[1:], shape[0])
    return shape[0] <= MOST_COLOURS < shape[2]


def as_labels(name: str, array: Array) -> pa.Array:
    """A label for each sample or, from a table of numbers, an array with a field for each target."""
    if array.ndim == 2 and 1 < array.shape[1] <= limits.MAX_TARGETS and array.dtype.kind in "biuf":
        return pa.StructArray.from_arrays(list(array.T.astype(np.float64)), unnamed_targets(array.shape[1]))
    if array.ndim == 0 or array.size != len(array) or array.dtype.kind not in "biufUS":
        raise InputError(
            f"the labels in {name} have shape {array.shape} and type {array.dtype}. "
            "Give one number or text a sample; for one-hot labels, that is y.argmax(axis=1)."
        )
    flat = array.ravel()
    return pa.array(flat.astype(str if flat.dtype.kind in "bS" else flat.dtype.newbyteorder("=")))
