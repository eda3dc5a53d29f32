"""Windows of a signal: how a model cuts them, and a set of them that shares the signal's memory."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ramnet import limits
from ramnet.errors import InputError
from ramnet.integers import Array
from ramnet.threads import chunks


@dataclass(frozen=True)
class Windowing:
    """How a model's samples are cut from a recording: the first starts at step 0, and another every `hop` steps.

    Parameters
    ----------
    window : int
        The time steps of a sample.
    hop : int
        The steps from one window's start to the next. Windows overlap if it is less than `window`.
    rate : float, optional
        Steps a second, if that is known.
    clips : bool, default False
        Whether the model was trained on whole clips. The readers then fit a clip of another length to one window.
    image : (height, width), optional
        If a window is an image, whose steps are its pixels, row by row. `Windowing.of_image` makes one.

    Examples
    --------
    >>> Windowing(window=4, hop=3).starts(11).tolist()
    [0, 3, 6]
    """

    window: int
    hop: int
    rate: float | None = None
    clips: bool = False
    image: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "window", limits.check_window(self.window))
        object.__setattr__(self, "hop", limits.check_whole("the hop", self.hop, 1, limits.MAX_HOP))
        if self.rate is not None:
            if not isinstance(self.rate, int | float | np.number) or not 0 < self.rate < math.inf:
                raise InputError(f"the sampling rate is {self.rate!r}. Give the steps a second, above 0.")
            object.__setattr__(self, "rate", float(self.rate))
        if self.image is not None:
            height, width = (limits.check_whole("a side of the image", side, 1) for side in self.image)
            object.__setattr__(self, "image", (height, width))
            if not self.window == self.hop == height * width:
                raise InputError(f"images of {height} × {width} have a window and a hop of {height * width:,} pixels.")

    @classmethod
    def of_image(cls, height: int, width: int) -> Self:
        """The windowing of a model that convolves images of this size."""
        return cls(height * width, height * width, image=(height, width))

    def to_dict(self) -> dict[str, Any]:
        """Plain data. A signal's has no `image`, since its hash was fixed before there were images."""
        return {name: value for name, value in asdict(self).items() if name != "image" or value}

    def starts(self, n_steps: int) -> Array:
        """The first step of each window that fits in a recording."""
        return np.arange(0, n_steps - self.window + 1, self.hop)

    def starts_or_refuse(self, n_steps: int) -> Array:
        """`starts`, for a recording that must have a window."""
        if n_steps < self.window:
            raise InputError(
                f"a recording has {n_steps:,} steps, which is shorter than the window of {self.window:,}. "
                "Give longer recordings, with time along the rows, or train with a shorter window."
            )
        return self.starts(n_steps)


@dataclass(frozen=True, eq=False)
class Windows:
    """Windows of one length in a signal. They are not copied, so their memory does not grow with their overlap.

    It stands for an array of shape (windows, steps, channels): `numpy.asarray` makes that array, and a slice or an
    array of indices picks windows.

    Parameters
    ----------
    signal : array or DataFrame of shape (steps, channels)
        One recording, or several end to end.
    starts : array of shape (windows,)
        The first step of each window.
    length : int
        The steps of a window.

    Examples
    --------
    >>> import numpy as np
    >>> windows = Windows(np.arange(6)[:, None], [0, 2, 3], 3)
    >>> windows.shape, np.asarray(windows[1:])[:, :, 0].tolist()
    ((3, 3, 1), [[2, 3, 4], [3, 4, 5]])
    """

    signal: Any
    starts: Array
    length: int

    def __post_init__(self) -> None:
        starts = np.asarray(self.starts, dtype=np.int64)
        object.__setattr__(self, "starts", starts)
        if self.signal.ndim != 2 or starts.ndim != 1:
            raise InputError("windows need a (steps, channels) signal, and a list of their first steps.")
        if len(starts) and not 0 <= starts.min() <= starts.max() <= len(self.signal) - self.length:
            raise InputError(f"a window of {self.length:,} steps lies outside the signal's {len(self.signal):,} steps.")

    @classmethod
    def of(cls, windows: "Windows | ArrayLike") -> "Windows":
        """`Windows` as they are, or those of a (windows, steps, channels) array."""
        return windows if isinstance(windows, Windows) else cls.cut(windows)

    @classmethod
    def cut(cls, recordings: ArrayLike, windowing: Windowing | None = None) -> Self:
        """The windows of each of the (recordings, steps, channels) in turn. By default a recording is one window."""
        array = np.asarray(recordings)
        if array.ndim != 3:
            raise InputError(f"signals must have the shape (recordings, steps, channels), not {array.shape}.")
        count, n_steps, n_channels = array.shape
        windowing = windowing or Windowing(n_steps, n_steps)
        starts = np.add.outer(np.arange(count) * n_steps, windowing.starts_or_refuse(n_steps)).ravel()
        return cls(array.reshape(count * n_steps, n_channels), starts, windowing.window)

    @classmethod
    def of_images(cls, images: ArrayLike, shape: tuple[int, int, int]) -> Self:
        """Each of these images of (height, width, channels) as a window. They may have that shape, or be flattened."""
        array, (height, width, n_channels) = np.asarray(images), shape
        accepted = [shape, (height * width, n_channels), (height * width * n_channels,)]
        if array.shape[1:] not in accepted + [(height, width)] * (n_channels == 1):
            raise InputError(
                f"the images must be {height} × {width} with {n_channels} channel{'s' * (n_channels > 1)}, but the "
                f"array's shape is {array.shape}. Resize them, and give (images, height, width, channels)."
            )
        return cls(array.reshape(-1, n_channels), np.arange(len(array)) * height * width, height * width)

    @property
    def shape(self) -> tuple[int, int, int]:
        """The number of windows, of steps in each, and of channels."""
        return len(self.starts), self.length, self.signal.shape[1]

    @property
    def overlap(self) -> bool:
        """Whether any two share a step."""
        return bool((np.diff(np.sort(self.starts)) < self.length).any())

    def touching(self, is_marked: Array) -> Array:
        """A mask of the windows that share a step with one of the marked windows, themselves included."""
        marked = np.sort(self.starts[is_marked])
        first, end = np.searchsorted(marked, [self.starts - self.length + 1, self.starts + self.length])
        return np.asarray(end > first)

    def levels(self) -> Array:
        """The mean and the spread of each channel in some steps of each window, as (windows, 2 × channels)."""
        steps = np.unique(np.linspace(0, self.length - 1, 32).astype(np.int64))
        parts = (np.asarray(self.signal)[self.starts[rows, None] + steps] for rows in chunks(len(self), 1024))
        return np.vstack([np.hstack([part.mean(axis=1), part.std(axis=1)]) for part in parts])

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, windows: slice | Array) -> Self:
        return replace(self, starts=self.starts[windows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        steps = self.starts[:, None] + np.arange(self.length)
        return np.asarray(np.asarray(self.signal)[steps], dtype=dtype)
