"""How a core crops a camera's frame and scales it down to a model's image. See docs/reference/stream.md."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ramnet import limits
from ramnet.errors import InputError
from ramnet.integers import Array

MAX_FRAME_SIDE = 4096


@dataclass(frozen=True)
class Scaling:
    """Each pixel of an `image` is the mean of `factor` × `factor` pixels from the centre of a `frame`.

    Both sizes are (height, width). A mean is rounded to the nearest integer, and a half upwards. Where the margins
    cannot be equal, those at the top and the left are the smaller.
    """

    frame: tuple[int, int]
    image: tuple[int, int]
    factor: int

    def __post_init__(self) -> None:
        limits.check_whole("the factor of down-scaling", self.factor, 1)
        (height, width), (least_height, least_width) = self.frame, self.crop
        if height < least_height or width < least_width:
            remedy = "a larger frame" + (", or a smaller factor" if self.factor > 1 else "")
            raise InputError(
                f"a frame of height {height} and width {width} is too small: {self.factor} times the image has height "
                f"{least_height} and width {least_width}. Use {remedy}."
            )

    @classmethod
    def of(cls, image: tuple[int, int], frame: tuple[int, int] | None = None, factor: int | None = None) -> Self:
        """By default the factor is the greatest that fits the frame, and the frame is no larger than it needs."""
        height, width = (limits.check_whole("a side of the image", side, 1) for side in image)
        if factor is None:
            factor = max(min(frame[0] // height, frame[1] // width), 1) if frame else 1
        return cls(frame or (factor * height, factor * width), (height, width), factor)

    @property
    def crop(self) -> tuple[int, int]:
        """The height and the width of the part that is used."""
        return self.factor * self.image[0], self.factor * self.image[1]

    @property
    def corner(self) -> tuple[int, int]:
        """Its first row and column."""
        return (self.frame[0] - self.crop[0]) // 2, (self.frame[1] - self.crop[1]) // 2

    def cropped(self, frames: Array) -> Array:
        """That part of (frames, height, width, ...), as a view."""
        (top, left), (height, width) = self.corner, self.crop
        return frames[:, top : top + height, left : left + width]

    def apply(self, frames: Array) -> Array:
        """The reference: (frames, height, width, ...) integers to images of the same type."""
        (height, width), n = self.image, self.factor
        blocks = self.cropped(frames).reshape(len(frames), height, n, width, n, *frames.shape[3:])
        return np.asarray((blocks.sum(axis=(2, 4), dtype=np.int64) + n * n // 2) // (n * n)).astype(frames.dtype)

    def apply_to_pixels(self, frames: Array) -> Array:
        """The same for (frames, pixels, channels)."""
        count, _, n_channels = frames.shape
        return self.apply(frames.reshape(count, *self.frame, n_channels)).reshape(count, -1, n_channels)


def downscale(frames: ArrayLike, shape: tuple[int, int], factor: int | None = None) -> Array:
    """Crop frames to their centre and scale them down, exactly as a core with `--downscale` does.

    Train on the result, so that the model sees what it will see in the core.

    Parameters
    ----------
    frames : array of shape (frames, height, width) or (frames, height, width, channels)
        Integers, as the camera gives them.
    shape : (height, width)
        Of the model's images.
    factor : int, optional
        Each pixel is the mean of so many by so many, rounded to the nearest integer, and a half upwards. By default
        it is the greatest that fits.

    Returns
    -------
    array
        The images, with the type of `frames`.

    Examples
    --------
    >>> downscale([[[99, 1, 2, 8, 8, 99], [99, 1, 2, 8, 9, 99]]], (1, 2)).tolist()
    [[[2, 8]]]
    """
    array = np.asarray(frames)
    if array.ndim not in (3, 4) or array.dtype.kind not in "biu":
        raise InputError(
            f"the frames are {array.dtype} of shape {array.shape}. "
            "Give integers of (frames, height, width) or (frames, height, width, channels)."
        )
    if np.shape(shape) != (2,):
        raise InputError(f"the shape is {shape!r}. Give the height and the width of the model's images.")
    return Scaling.of(shape, (array.shape[1], array.shape[2]), factor).apply(array)
