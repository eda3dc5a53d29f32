"""The host's side of a board."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from typing import Self

import numpy as np
import serial
from numpy.typing import ArrayLike

from ramnet.errors import InputError
from ramnet.network import Array, Model, Network, as_network
from ramnet.network.columns import Table
from ramnet.network.packing import pack_samples, sample_bytes
from ramnet.progress import Progress, silent
from ramnet.stages import Results, Value
from ramnet.windows import Windows
from ramnet_boards.blocks import Block, blocks
from ramnet_boards.catalogue import usual_bauds
from ramnet_boards.link import Link
from ramnet_boards.ports import find_baud, open_port
from ramnet_boards.protocol import BITS_PER_BYTE, WORD_BYTES, Feature, Kind
from ramnet_hdl.folded import Device
from ramnet_hdl.folded.capacity import check_schema

TIMEOUT = 2.0
RETRY = 0.1


class Connection:
    """Run samples on a board through its serial port.

    If the board holds another model, `network` is loaded into it. A board that is not reloadable is then refused.

    Parameters
    ----------
    network : Network, or a fitted estimator
        The model that the board is to run.
    port : str or serial.Serial
        A device such as "/dev/ttyUSB1", or an open pyserial port.
    baud : int, optional
        By default the boards' usual rates are tried, or the rate of an open port is kept.
    timeout : float
        The seconds without progress after which the link gives up.
    retry : float
        The seconds without any reply after which requests are sent again.
    replace : bool
        Whether to overwrite what the board has learned since it was loaded.

    Attributes
    ----------
    network : Network
        The model that was last loaded.
    loaded : bool
        Whether the model had to be loaded on connecting.

    Examples
    --------
    >>> from ramnet import Network
    >>> from ramnet_boards import Connection
    >>> with Connection(Network.load("digits.ramnet"), "/dev/ttyUSB1") as board:  # doctest: +SKIP
    ...     labels = board.predict(X)
    """

    def __init__(
        self,
        network: Model,
        port: str | serial.SerialBase,
        *,
        baud: int | None = None,
        timeout: float = TIMEOUT,
        retry: float = RETRY,
        replace: bool = False,
    ) -> None:
        network = as_network(network)
        self._port = open_port(port) if isinstance(port, str) else port
        try:
            bauds = [baud] if baud is not None else usual_bauds() if isinstance(port, str) else [port.baudrate]
            hint = " One that was built with --source takes no data, so leave out DATA." if network.front_end else ""
            self.link = find_baud(self._port, bauds, lambda: Link(self._port, timeout=timeout, retry=retry), hint)
            check_schema(network.schema, None, self.link.identity.schema_hash)
            reloads = Feature.RELOADS in self.link.identity.features
            self._device = Device(_Registers(self.link), network) if reloads else None
            self.network = network
            self.loaded = not self._holds(network, replace)
            if self.loaded:
                self.load(network)
        except BaseException:
            self.close()
            raise

    def _holds(self, network: Network, replace: bool) -> bool:
        if self._device is None:
            if (held := self.link.identity.model_hash) != network.hash:
                raise InputError(
                    f"the board holds model {held[:12]}, not {network.hash[:12]}, and cannot load another. "
                    "Build and program this model, with --reloadable if it will change again."
                )
            return True
        status = self._device.status()
        if status.modified and not replace:
            raise InputError("the board has learned since it was loaded. To overwrite what it knows, add --replace.")
        return status.model_hash == network.hash and not status.modified

    def close(self) -> None:
        """Close the serial port. Leaving a `with` block does so too."""
        with suppress(Exception):  # A port that has gone has been reported already, and every reply is in.
            self._port.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def baud(self) -> int:
        """The rate at which the board answered."""
        return int(self._port.baudrate)

    def top_rate(self, kind: Kind = Kind.DECIDE) -> float:
        """The most samples a second that the serial link and the core allow."""
        return self.baud / BITS_PER_BYTE / self.link.pace(kind, sample_bytes(self.network.schema))

    def predict(self, X: Table, progress: Progress = silent) -> Array:
        """Each sample's label or value, as `Network.predict` gives it."""
        results, output = self.results(X, scores=False, progress=progress), self.network.output
        if isinstance(output, Value) and results.scores is not None:
            values = output.values(results.scores)
            return values[:, 0] if values.shape[1] == 1 else values
        return self.network.labels(results.decisions)

    def request_kind(self, *, scores: bool) -> Kind:
        """The request for a sample. The scores of a value or an alarm are fetched even if they are not asked for."""
        return Kind.SCORE if scores or self.network.output.always_gives_scores else Kind.DECIDE

    def results(self, X: Table, *, scores: bool = True, progress: Progress = silent) -> Results:
        """The board's `decisions` for raw columns or a signal's windows, and its `scores` if they are fetched."""
        layout = self.network.result_layout(with_scores=scores)
        if self.network.front_end:
            replies = [reply[: layout.bytes] for reply in self._feed(self._blocks(X), "Running", progress)]
        else:
            replies = self._send(self.request_kind(scores=scores), X, [0] * len(X), "Running", progress)
        return layout.unpack(np.frombuffer(b"".join(replies), dtype=np.uint8).reshape(-1, layout.bytes))

    def _feed(self, sent: Sequence[Block], task: str, progress: Progress) -> list[bytes]:
        """The result of each window that these blocks end."""
        results, count = [], sum(block.ends_window for block in sent)
        for block, reply in zip(sent, self.link.exchange(Kind.FEED, len(sent), lambda i: sent[i].request), strict=True):
            if block.ends_window:
                results.append(reply)
                progress(task, len(results), count)
        return results

    def _blocks(self, X: Table) -> list[Block]:
        return blocks(self.network.schema, Windows.of(self.network.schema.convert(X).integers))

    def learn(self, X: Table, y: ArrayLike | None = None, progress: Progress = silent) -> None:
        """Have the board learn each sample once, in order. A detector takes normal samples or windows, and no `y`."""
        self.check_learns()
        labels = learned_labels(self.network, X, y).tolist()
        if self.network.front_end:
            self._learn_windows(self._blocks(X), progress)
        else:
            self._send(Kind.LEARN, X, labels, "Learning", progress)

    def _learn_windows(self, sent: Sequence[Block], progress: Progress) -> None:
        """A stream core learns every window while a register says so.

        A recording starts with a stray beat that ends the one before. With a hop of one step that could complete a
        window, so the register is clear until the recording's first block is in, unless that block is a whole window.
        """
        try:
            for learns, run in groupby(sent, lambda block: block.ends_window or not block.is_first):
                self.device.set_learning(learns)
                self._feed(list(run), "Learning", progress)
        finally:
            self.device.set_learning(False)

    def check_learns(self) -> None:
        """Raise an `InputError` unless the board was built with `--trainable`."""
        if Feature.LEARNS not in self.link.identity.features:
            raise InputError("this board cannot learn. Build and program it with --trainable.")

    def _send(self, kind: Kind, X: Table, arguments: Sequence[int], task: str, progress: Progress) -> list[bytes]:
        # The link carries bytes, so a sample needs no padding to whole beats.
        samples = pack_samples(self.network.schema, self.network.integers(X))
        replies = []
        for reply in self.link.exchange(kind, len(samples), lambda i: (arguments[i], samples[i].tobytes())):
            replies.append(reply)
            progress(task, len(replies), len(samples))
        return replies

    @property
    def device(self) -> Device:
        """The core's registers: `status`, `clear`, `set_bleach` and `counts`."""
        if self._device is None:
            raise InputError("this board's model is fixed. Build and program it with --reloadable or --trainable.")
        return self._device

    def load(self, network: Model) -> None:
        """Replace the model with another of the same schema."""
        network = as_network(network)
        self.device.load(network)
        self.network = network

    def read_back(self) -> Network:
        """The model with all that the board has learned."""
        return self.device.read_back(self.network)


def learned_labels(network: Network, X: Table, y: ArrayLike | None) -> Array:
    """The class index that each sample is learned as. A detector has one table for all, and so only the index 0."""
    if (y is None) != (network.task == "anomaly"):
        raise InputError("a classifier learns from labels, and a detector from normal samples with no labels.")
    if y is None:
        return np.zeros(len(network.schema.cut(X) if network.front_end else X), dtype=int)
    labels = network.schema.class_indices(y)
    if len(labels) != len(X):
        raise InputError(f"there are {len(labels):,} labels for {len(X):,} samples. Give one for each.")
    return labels


class _Registers:
    """A `Bus` over the link."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def read(self, addresses: Sequence[int], /) -> list[int]:
        replies = self._link.exchange(Kind.READ, len(addresses), lambda i: (addresses[i], b""))
        return [int.from_bytes(reply, "little") for reply in replies]

    def write(self, writes: Sequence[tuple[int, int]], /) -> None:
        requests = [(address, value.to_bytes(WORD_BYTES, "little")) for address, value in writes]
        list(self._link.exchange(Kind.WRITE, len(requests), requests.__getitem__))
