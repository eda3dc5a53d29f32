"""What `info` and the report say about an image's convolutions."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from ramnet.explaining.shapley import columns_read
from ramnet.network import Network
from ramnet.stages import Convolutions


@dataclass(frozen=True)
class LayerSummary:
    """`taps` counts those that are not 0. Each place of the map depends on a square of pixels, one every `stride`."""

    filters: int
    size: int
    taps: int
    map_shape: tuple[int, int, int]
    bits: int
    side: int
    stride: int


@dataclass(frozen=True)
class ImageSummary:
    image_shape: tuple[int, int, int]
    pixel_bits: int
    """Of the levels that the first layer reads."""
    layers: list[LayerSummary]
    values_read: int
    mirrored: bool | None
    """Whether mirrored copies were learned, if that was tried."""

    @classmethod
    def of(cls, network: Network) -> Self | None:
        if not isinstance(stage := network.front_end, Convolutions):
            return None
        layers = []
        for number, layer in enumerate(stage.layers, start=1):
            (stride, side), taps = stage.field(number), int(np.count_nonzero(layer.taps))
            shape = stage.shapes[number]
            layers.append(LayerSummary(len(layer), layer.size, taps, shape, layer.levels.bits, side, stride))
        n_read = len(columns_read(network.after_front_end()))
        return cls(stage.shapes[0], stage.pixels.bits, layers, n_read, network.notes.get("mirrored"))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def lines(self) -> dict[str, str]:
        """The whole front end in a few lines."""
        height, width, n_channels = self.image_shape
        channels = "1 channel" if n_channels == 1 else f"{n_channels} channels"
        lines = {
            "image": f"{height:,} rows × {width:,} columns, {channels}",
            "pixel levels": f"{self.pixel_bits} {'bit' if self.pixel_bits == 1 else 'bits'}",
            "filters": f"{sum(layer.filters for layer in self.layers):,}",
            "taps that are not 0": f"{sum(layer.taps for layer in self.layers):,}",
            "values read": f"{self.values_read:,} of {math.prod(self.layers[-1].map_shape):,}",
        }
        return lines if self.mirrored is None else lines | {"mirrored copies": "learned" if self.mirrored else "none"}

    def layer_table(self) -> tuple[list[str], list[list[str]]]:
        """A header, and a row for each layer."""
        rows = [
            [
                str(number), f"{layer.filters:,}", f"{layer.size} × {layer.size}", f"{layer.taps:,}",
                " × ".join(map(str, layer.map_shape)), str(layer.bits), f"{layer.side} × {layer.side}",
                str(layer.stride),
            ]
            for number, layer in enumerate(self.layers, start=1)
        ]  # fmt: skip
        return ["layer", "filters", "size", "taps", "map", "bits", "region", "stride"], rows
