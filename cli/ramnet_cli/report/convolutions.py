"""The pictures of an image's filters, and of where in the image each is used."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ramnet import Network
from ramnet.explaining.regions import Region, passed_back, regions
from ramnet.network import Array
from ramnet.network.labels import Label
from ramnet.stages import Convolutions
from ramnet_cli.report.charts import colour_picture, picture, signed_picture
from ramnet_cli.report.model import differs_by_class, wires_and_use

MOST_FILTERS = 128
"""Of each layer. Those with the least use are left out."""


@dataclass(frozen=True)
class FilterPicture:
    """`number` counts from 1, as in explanations. `taps` and `where` are data addresses."""

    number: int
    n_taps: int
    share: float
    """Of its layer's use."""
    taps: str
    where: str
    busiest: Region


@dataclass(frozen=True)
class FilterPictures:
    weighed: bool
    layers: list[list[FilterPicture]]
    """The most used first."""
    n_left_out: int
    pixels: str
    class_pictures: list[tuple[Label, str]]

    @classmethod
    def of(cls, network: Network) -> Self:
        stage, (weighed, counts) = network.front_end, wires_and_use(network)
        assert isinstance(stage, Convolutions)
        by_class, parts = counts[:, 1:], []
        maps = passed_back(stage, by_class.sum(axis=1))
        layers = [_layer(stage, number, maps[number]) for number in range(1, len(maps))]
        if differs_by_class(network, by_class):
            pictures = (picture(passed_back(stage, use)[0].sum(axis=2)) for use in by_class.T)
            parts = list(zip(network.classes, pictures, strict=False))
        n_left_out = sum(map(len, stage.layers)) - sum(map(len, layers))
        return cls(weighed, layers, n_left_out, picture(maps[0].sum(axis=2)), parts)


def _layer(stage: Convolutions, number: int, use: Array) -> list[FilterPicture]:
    """`use` has the shape of the layer's map."""
    places, use = regions(stage, number), use.reshape(-1, use.shape[2])
    shares = use.sum(axis=0) / (use.sum() or 1)
    shown = np.argsort(-shares, kind="stable")[:MOST_FILTERS]
    # Regions overlap, so a pixel shows the most used one that it lies in. A sum would always favour the middle.
    where = np.zeros((stage.height, stage.width, len(shown)))
    for region, amounts in zip(places, use[:, shown], strict=True):
        where[region.pixels] = np.maximum(where[region.pixels], amounts)
    return [
        FilterPicture(
            index + 1, int(np.count_nonzero(taps)), float(shares[index]), _taps_picture(taps, is_first=number == 1),
            picture(where[:, :, rank]), places[int(use[:, index].argmax())],
        )
        for rank, (index, taps) in enumerate(zip(shown.tolist(), stage.layers[number - 1].taps[shown], strict=True))
    ]  # fmt: skip


def _taps_picture(taps: Array, *, is_first: bool) -> str:
    """As a patch of the image where there is one, and else with a row for each place and a column for each channel."""
    taps = taps.astype(np.float64)
    if is_first and taps.shape[2] == 3:
        return colour_picture(taps)
    return signed_picture(taps[:, :, 0] if taps.shape[2] == 1 else taps.reshape(-1, taps.shape[2]))
