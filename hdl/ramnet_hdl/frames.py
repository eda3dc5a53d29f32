"""How an image comes to a core: as a frame on the bus, which may be larger than the image."""

from dataclasses import dataclass
from typing import Self

from ramnet.errors import LimitError
from ramnet.scaling import MAX_FRAME_SIDE, Scaling
from ramnet.windows import Windowing
from ramnet_hdl.options import Framing, Options


@dataclass(frozen=True)
class Frames:
    """The `framing` that marks each frame, and its size. `scaling` is None if a frame is the model's image."""

    framing: Framing
    height: int
    width: int
    scaling: Scaling | None

    @classmethod
    def of(cls, windowing: Windowing | None, options: Options) -> Self | None:
        """None unless the model takes images."""
        if windowing is None or windowing.image is None:
            return None
        size = (options.frame_height, options.frame_width) if options.frame_height and options.frame_width else None
        scaling = Scaling.of(windowing.image, size, options.downscale)
        if max(scaling.frame) > MAX_FRAME_SIDE and scaling.frame != windowing.image:
            raise LimitError(
                f"a frame has a side of {max(scaling.frame):,} pixels; the limit is {MAX_FRAME_SIDE:,}. "
                "Use a smaller frame, or a smaller --downscale."
            )
        framing = options.framing or ("tlast" if options.takes_axis else "count")
        return cls(framing, *scaling.frame, None if scaling.frame == windowing.image else scaling)

    @property
    def n_pixels(self) -> int:
        return self.height * self.width

    @property
    def packet(self) -> int:
        """The pixels from one TLAST to the next."""
        return self.width if self.framing == "video" else self.n_pixels

    def details(self) -> dict[str, int | str]:
        """Plain data for the manifest."""
        (top, left), factor = (self.scaling.corner, self.scaling.factor) if self.scaling else ((0, 0), 1)
        size = {"height": self.height, "width": self.width}
        return {"framing": self.framing, **size, "downscale": factor, "top": top, "left": left}
