"""The host's side of a board that listens."""

import time
from collections import deque
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np

from ramnet.errors import InputError
from ramnet.network import Array, Model, as_network
from ramnet_boards.catalogue import usual_bauds
from ramnet_boards.link import Frames, NoAnswer, port_errors
from ramnet_boards.ports import find_baud, open_port
from ramnet_boards.protocol import NUMBERS, REPORT_HEAD, REPORT_KIND, unframe

POLL_SECONDS = 0.05
SPARE_SECONDS = 2.0
"""How long a board may be silent, beyond the time that its first window takes."""
IMAGE_SECONDS = 10.0
"""The time that is allowed for an image, since a model does not know the rate of its source."""


class Report(NamedTuple):
    """What a board that listens says of one window or image."""

    window: int
    """Its number since the board started, if it has been heard from since; and else that number modulo 65,536."""
    decision: int
    flagged: bool
    """Whether a step came too soon for the core, which leaves the decision and the scores without meaning."""
    scores: Array
    peak: float
    """The first channel's largest reading since the report before, as a share of its input's range."""


class Monitor:
    """Read the results of a board that listens to a sensor, which is one that was built with a `source`.

    It is an endless iterator with a report for each window. A report has the `window`'s number, the `decision` (an
    index into the model's `answers`) and the `scores`. `flagged` is true if a step came too soon for the core, which
    leaves those without meaning. `peak` is the first channel's largest reading, as a share of its range.

    Parameters
    ----------
    network : Network, or a fitted estimator
        The model that the board was built with. A report of another is refused.
    port : str
        A device such as "/dev/ttyUSB1".
    baud : int, optional
        By default the boards' usual rates are tried.
    slowness : float
        How many times as long as a real board this one may take before it counts as silent.

    Attributes
    ----------
    lost : int
        The windows since the first report whose own report did not arrive whole.

    Examples
    --------
    >>> from ramnet import Network
    >>> from ramnet_boards import Monitor
    >>> with Monitor(Network.load("sounds.ramnet"), "/dev/ttyUSB1") as board:  # doctest: +SKIP
    ...     print(next(board).decision)
    """

    def __init__(self, network: Model, port: str, *, baud: int | None = None, slowness: float = 1.0) -> None:
        self.network = as_network(network)
        windowing = self.network.schema.windowing
        if windowing and windowing.image:
            self._patience = IMAGE_SECONDS + slowness
        elif windowing and windowing.rate:
            self._patience = SPARE_SECONDS + slowness * (1 + max(windowing.window, windowing.hop) / windowing.rate)
        else:
            raise InputError(
                "only a model of images, or of a signal with a known rate, can listen. For this one, give DATA."
            )
        self._bauds = usual_bauds() if baud is None else [baud]
        self._port = open_port(port)
        self._frames, self._packets = Frames(self._port), deque[bytes]()
        self._latest: int | None = None
        self.lost = 0

    def close(self) -> None:
        """Close the serial port. Leaving a `with` block does so too."""
        with suppress(Exception):  # A port that has gone has been reported already.
            self._port.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Report:
        if self._latest is None:
            with port_errors(self._port, "set up"):
                self._port.timeout = POLL_SECONDS
            hint = " One that was built without --source answers only if it is given DATA."
            packet = find_baud(self._port, self._bauds, self._packet, hint)
        else:
            packet = self._packet()
        _, number, peak, model = REPORT_HEAD.unpack_from(packet)
        if not self.network.hash.startswith(model.hex()):
            raise InputError(
                f"the board holds model {model.hex()[:12]}, not {self.network.hash[:12]}. "
                "Give the model that it was built with, or build and program this one."
            )
        if self._latest is not None and (skipped := (number - self._latest - 1) % NUMBERS) < NUMBERS // 2:
            self.lost += skipped  # A greater jump is a board that has started again.
            number = self._latest + 1 + skipped
        self._latest = number
        payload = np.frombuffer(packet, dtype=np.uint8, offset=REPORT_HEAD.size)
        decisions, errors, scores = self.network.result_layout(with_scores=True).unpack(payload[None])
        assert scores is not None
        share = peak / self.network.schema.inputs[0].highest
        return Report(number, int(decisions[0]), bool(errors[0]), scores[0], share)

    def _packet(self) -> bytes:
        deadline = time.monotonic() + self._patience
        while not self._packets:
            if time.monotonic() > deadline:
                raise NoAnswer(
                    f"the board on {self._port.port} has reported nothing for {self._patience:.0f} s. "
                    "Check its cable and power, and that its source gives steps."
                )
            packets = map(unframe, self._frames.read())
            self._packets.extend(each for each in packets if len(each) > REPORT_HEAD.size and each[0] == REPORT_KIND)
        return self._packets.popleft()
