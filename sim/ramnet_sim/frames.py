"""Frames for an image core: their marks on the bus, the results that they make due, and frames made from images.

The rules are written from docs/reference/stream.md, and share nothing with the generator.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.network import Array, Network
from ramnet.network.columns import Table
from ramnet_hdl.frames import Frames
from ramnet_hdl.manifest import Manifest
from ramnet_sim.expected import DueResults
from ramnet_sim.recordings import PortRecording, numbered, port_recordings


class Marks(NamedTuple):
    """For each pixel, whether it has TLAST, and whether TUSER."""

    lasts: Array
    firsts: Array


def marks_of(frames: Frames | None, n_steps: int) -> Marks:
    """Those of one recording, or of one frame, even if it has the wrong number of pixels."""
    marks = Marks(np.zeros(n_steps, dtype=bool), np.zeros(n_steps, dtype=bool))
    marks.lasts[-1] = True
    if frames and frames.framing == "video":
        marks.lasts[frames.width - 1 :: frames.width] = marks.firsts[0] = True
    return marks


class FrameTracker:
    """Follows the pixels since a reset, for a core whose framing is "tlast" or "video"."""

    def __init__(self, frames: Frames) -> None:
        self._frames, self._is_video = frames, frames.framing == "video"
        self._seen: int | None = None if self._is_video else 0
        """The pixels of the frame so far; None while pixels are dropped."""

    def feed(self, marks: Marks, cut_short: ArrayLike = ()) -> DueResults:
        """The results that some more pixels make due. `cut_short` has the indices of those that lack beats."""
        lasts, due = marks.lasts, list[tuple[int, bool]]()
        is_cut = np.zeros(len(lasts), dtype=bool)
        is_cut[np.asarray(cut_short, dtype=np.int64)] = True
        starts = (np.flatnonzero(marks.firsts) if self._is_video else np.flatnonzero(lasts) + 1).tolist()
        for index, (start, stop) in enumerate(zip([0, *starts], [*starts, len(lasts)], strict=True)):
            if index:
                if self._seen:
                    due.append((start, True))
                self._seen = 0
            if self._seen is None:
                continue
            stop = min(stop, start + self._frames.n_pixels - self._seen)
            counts = self._seen + 1 + np.arange(stop - start)
            faults = np.flatnonzero((lasts[start:stop] != (counts % self._frames.packet == 0)) | is_cut[start:stop])
            self._seen += stop - start
            if len(faults) or self._seen == self._frames.n_pixels:
                due.append((start + faults[0], True) if len(faults) else (stop - 1, False))
                self._seen = None
        ends, flagged = np.array(due, dtype=np.int64).reshape(-1, 2).T
        return DueResults(ends, flagged.astype(bool), np.ones(len(ends), dtype=bool))


def tracker_for(manifest: Manifest | None) -> FrameTracker | None:
    """None for a core that only counts its steps."""
    frames = manifest.frames if manifest else None
    return FrameTracker(frames) if frames and frames.framing != "count" else None


def port_images(model: Network, frames: Frames | None, X: Table) -> list[PortRecording]:
    """Raw images, or frames of (height, width) for a core that scales."""
    shape = np.shape(X) if isinstance(X, np.ndarray | list) else ()
    if frames and frames.scaling and shape[1:3] == frames.scaling.frame:
        integers = model.schema.convert_rows(np.reshape(X, (shape[0] * frames.n_pixels, -1))).integers
        return numbered("image", np.split(integers, shape[0]))
    return port_recordings(model, X)


def as_frame(manifest: Manifest, pixels: Array, rng: np.random.Generator) -> Array:
    """A frame's (pixels, channels) as they are, or a random frame that the core scales down to such an image.

    Its margins are noise, and its blocks are as uneven as their means allow. Their sums lie anywhere in the span that
    rounds to the mean, and often at its ends.
    """
    frames = manifest.frames
    if frames is None or len(pixels) == frames.n_pixels:
        return pixels
    scaling = frames.scaling
    if scaling is None or len(pixels) != np.prod(scaling.image):
        raise InputError(
            f"an image has {len(pixels):,} pixels, but the core takes {frames.height} × {frames.width}. "
            "Give (images, pixels, channels)."
        )
    lowest, highest = np.array([(rule.lowest, rule.highest) for rule in manifest.inputs]).T
    (height, width), n, means = scaling.image, scaling.factor, pixels.astype(np.int64)
    area = n * n
    sums = area * means - area // 2 + rng.integers(-area // 2, area + area // 2, means.shape).clip(0, area - 1)
    level, extra = np.divmod(sums.clip(area * lowest, area * highest), area)
    blocks = level + (np.arange(area)[:, None, None] < extra)
    raised, lowered = blocks[: area // 2], blocks[area // 2 :][: area // 2]
    moved = rng.integers(np.minimum(highest - raised, lowered - lowest) + 1)
    raised += moved
    lowered -= moved
    blocks = rng.permuted(blocks, axis=0).reshape(n, n, height, width, -1)
    narrowest = np.result_type(*map(np.min_scalar_type, (lowest.min(), highest.max())))
    frame = rng.integers(lowest, highest + 1, (1, *scaling.frame, len(lowest))).astype(narrowest)
    scaling.cropped(frame)[0] = blocks.transpose(2, 0, 3, 1, 4).reshape(*scaling.crop, -1)
    return frame.reshape(frames.n_pixels, -1)
