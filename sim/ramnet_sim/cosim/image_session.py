"""The steps of `verify` that differ for a stream core that takes images."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from ramnet.data import Recordings
from ramnet.network import Array
from ramnet.network.columns import Table
from ramnet_sim import recordings
from ramnet_sim.cosim import image_plan
from ramnet_sim.cosim.plan import StimulusPlan
from ramnet_sim.cosim.session import BATCH_CLOCKS
from ramnet_sim.cosim.stream_session import RELOADED_WINDOWS, StreamSession
from ramnet_sim.expected import windowing_of
from ramnet_sim.frames import port_images
from ramnet_sim.shipped import Shipped

STRESS_IMAGES = 64
"""Without directed images, stalls and resets are played with so many of the data."""


class ImageSession(StreamSession):
    """Its samples are images. A core that scales gets a frame for each."""

    def play_data(self, X: Table | Recordings | None, integers: Array | None) -> None:
        if X is not None:
            given = port_images(self._model, self._core.manifest.frames, cast(Table, X))
        elif integers is not None:
            given = recordings.from_integers(self._model.schema, integers)
        else:
            return
        self._play_recordings(given, total=len(given))
        scaling, some = self._core.scaling, [each.steps for each in given[:STRESS_IMAGES]]
        if scaling and len(some[0]) == self._core.sample_steps:
            some = [scaling.apply_to_pixels(frame[None])[0] for frame in some]
        self._steps = np.concatenate(some)

    @property
    def _images(self) -> Array:
        return self._steps.reshape(-1, windowing_of(self._model.schema).window, self._steps.shape[1])

    def _whole(self, core: Shipped, given: Sequence[recordings.PortRecording]) -> Iterator[StimulusPlan]:
        return image_plan.whole_images(core, given, self._report.seed, BATCH_CLOCKS[self._cocotb.simulator])

    def _stresses(self) -> Sequence[StimulusPlan]:
        has_harness = self._fastest is not self._cocotb
        return image_plan.stresses(self._core, self._images, self._report.seed, with_long=has_harness)

    def _few_windows(self, count: int = RELOADED_WINDOWS) -> Array:
        return np.resize(self._images, (count, *self._images.shape[1:]))
