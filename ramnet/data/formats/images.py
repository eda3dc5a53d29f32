"""Pictures: a folder with a subfolder for each class or, to predict on, any folder or one file."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from ramnet import limits
from ramnet.data.sheet import Matrix
from ramnet.data.source import check_size
from ramnet.errors import InputError
from ramnet.network import Array, Schema

_SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def is_picture(file: Path) -> bool:
    return file.suffix.lower() in _SUFFIXES


def read_images(path: Path, files: list[Path], schema: Schema | None) -> Matrix:
    """Pixels row by row: grey levels, or red, green and blue if any picture has colour and the model takes it.

    `files` are relative to the folder `path`, or are the name of the one picture `path`.
    """
    folder = path if path.is_dir() else path.parent
    pictures: list[Array] = []
    for file in files:
        pictures.append(_pixels(folder / file, schema))
        (height, width), (first_height, first_width) = pictures[-1].shape[:2], pictures[0].shape[:2]
        if (height, width) != (first_height, first_width):
            raise InputError(
                f"{folder / file} is {width} × {height} pixels, but {files[0]} is {first_width} × {first_height}. "
                "Scale all the pictures to one size."
            )
        check_size(pictures[-1].nbytes * len(files), path)
    if any(picture.ndim == 3 for picture in pictures):
        pictures = [picture if picture.ndim == 3 else np.dstack([picture] * 3) for picture in pictures]
    labelled = any(len(file.parts) > 1 for file in files)
    labels = pa.array([file.parts[0] if len(file.parts) > 1 else "" for file in files]) if labelled else None
    X = np.stack(pictures).reshape(len(files), -1)
    return Matrix(str(path), X, labels, pictures[0].shape, tuple(file.as_posix() for file in files))


def _pixels(path: Path, schema: Schema | None) -> Array:
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as file:
            area = file.width * file.height
            if area > limits.MAX_COLUMNS:
                raise InputError(
                    f"{path} is {file.width} × {file.height} pixels; the limit is {limits.MAX_COLUMNS:,} values "
                    "a sample. Scale the pictures down."
                )
            picture = ImageOps.exif_transpose(file)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read the picture {path} ({error}). Replace or remove it.") from None
    if picture.mode.startswith(("I", "F")):
        return np.asarray(picture, dtype=np.float32 if picture.mode == "F" else np.int32)
    picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    colours = np.asarray(picture)[:, :, :3]
    in_colour = schema.n_columns == 3 * area if schema else (colours != colours[:, :, :1]).any()
    return colours.copy() if in_colour else np.asarray(picture.convert("L"))
