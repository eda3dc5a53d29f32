"""Requests and replies over a serial port that may lose or damage bytes."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import serial
import sliplib

from ramnet.errors import RamnetError
from ramnet_boards.protocol import BITS_PER_BYTE, IN_TURN, NUMBERS, Identity, Kind, Reply, frame, longest_reply, pace

POLL_SECONDS = 0.005
WINDOW_SECONDS = 0.035
"""The requests in flight fill the wire for this long: twice the 16 ms for which a USB bridge may sit on a reply."""
LEAST_WINDOW = 4
BUFFER_BYTES = 8192
"""The replies to the requests in flight must fit this. Linux holds about 9 kB from an FTDI bridge, and drops more."""

Request = Callable[[int], tuple[int, bytes]]
"""Gives the argument and the payload of the request with an index."""


class LinkError(RamnetError):
    """A port that cannot be used, or a board that does not answer."""


class NoAnswer(LinkError):
    """A port that works, but on which no board answers."""


@contextmanager
def port_errors(port: serial.SerialBase, action: str, remedy: str = "Check the board's cable") -> Iterator[None]:
    """Turn any failure of the port into a `LinkError`. pyserial lets through errors of many types, termios's too."""
    try:
        yield
    except Exception as error:
        cause = str(error.args[-1] if error.args else type(error).__name__).rstrip(".")
        raise LinkError(f"cannot {action} {port.port}: {cause}. {remedy}.") from error


class Frames:
    """Cuts what comes from a port at its END bytes."""

    def __init__(self, port: serial.SerialBase) -> None:
        self._port, self._unread = port, b""

    def read(self) -> list[bytes]:
        """The frames that have ended by now, still escaped. It waits no longer than the port's time-out."""
        with port_errors(self._port, "read from"):
            received: bytes = self._port.read(max(self._port.in_waiting, 1))
        *frames, self._unread = (self._unread + received).split(sliplib.END)
        return frames


class Refused(RamnetError):
    """A request that the board would not carry out. Those before it were, and none after it."""

    def __init__(self, index: int) -> None:
        super().__init__(f"the board refused request {index} of a batch. Check the model that it holds.")
        self.index = index


class Link:
    """Keeps several requests in flight, and goes back to the first whose reply is missing.

    Parameters
    ----------
    port : serial.Serial
        An open port, at the board's rate.
    timeout : float
        The seconds without progress after which it gives up.
    retry : float
        The seconds without any reply after which the requests are sent again.

    Attributes
    ----------
    identity : Identity
        The board's reply to IDENTIFY.
    retries : int
        How often it has gone back.

    Examples
    --------
    >>> link = Link(serial.Serial("/dev/ttyUSB1", 3_000_000), timeout=2, retry=0.1)  # doctest: +SKIP
    >>> list(link.exchange(Kind.READ, 1, lambda index: (0, b"")))  # doctest: +SKIP
    [b'1MAR']
    """

    def __init__(self, port: serial.SerialBase, *, timeout: float, retry: float) -> None:
        self._port, self._timeout, self._retry = port, timeout, retry
        self._frames = Frames(port)
        self._number = random.SystemRandom().randrange(NUMBERS)  # An earlier program's replies may still be coming.
        self._sizes = 0, 0
        self.retries = 0
        with port_errors(port, "set up"):
            port.timeout, port.write_timeout = POLL_SECONDS, timeout + 1
        self.identity = Identity.unpack(self._identify().payload)
        self._sizes = self.identity.n_scores, self.identity.busy_bytes

    def pace(self, kind: Kind, payload_bytes: int) -> int:
        """The least bytes that such a request takes on the wire."""
        return pace(kind, payload_bytes, *self._sizes)

    def exchange(self, kind: Kind, count: int, request: Request) -> Iterator[bytes]:
        """The payloads of the replies to `count` requests, in order. One that changes the board does so just once."""
        first = self._identify().turn if kind in IN_TURN else self._number
        return (reply.payload for reply in self._replies(kind, first, count, request))

    def _identify(self) -> Reply:
        (reply,) = self._replies(Kind.IDENTIFY, self._number, 1, lambda _: (0, b""))
        return reply

    def _replies(self, kind: Kind, first: int, count: int, request: Request) -> Iterator[Reply]:
        length = self.pace(kind, len(request(0)[1]) if count else 0)
        wire_seconds = BITS_PER_BYTE * length / self._port.baudrate
        buffered = max(BUFFER_BYTES // longest_reply(kind, self._sizes[0]), 1)
        window = widest = min(max(int(WINDOW_SECONDS / wire_seconds), LEAST_WINDOW), buffered)
        if kind == Kind.FEED:
            # The board keeps only its latest result for a request that is repeated, so each waits for the one before.
            window = widest = 1
            wire_seconds += BITS_PER_BYTE * (longest_reply(kind, self._sizes[0]) + self._sizes[1]) / self._port.baudrate
        done = sent = furthest = 0
        went_back_at = None
        retry, patience = self._retry + 2 * wire_seconds, self._timeout + 2 * widest * wire_seconds
        if patience > self._port.write_timeout:  # Only on a slow line, since this sets the port up afresh.
            with port_errors(self._port, "set up"):
                self._port.write_timeout = patience
        progressed = heard = time.monotonic()
        while done < count:
            indices = range(max(sent, done), min(done + window, count))
            self._write(b"".join(frame(kind, first + index, *request(index), length) for index in indices))
            sent = max(sent, indices.stop)
            furthest = max(furthest, sent)
            if kind not in IN_TURN:
                self._number = first + furthest
            missing = False
            for reply in self._read():
                heard, ahead = time.monotonic(), (reply.number - first - done) % NUMBERS
                if reply.kind != kind or ahead >= furthest - done:
                    continue  # An answer to a request that went twice.
                if ahead:
                    missing |= went_back_at != done
                elif reply.refused:
                    raise Refused(done)
                elif kind not in IN_TURN or 0 < (reply.turn - reply.number) % NUMBERS <= furthest - done:
                    yield reply
                    done, window, missing = done + 1, min(window + 1, widest), False
                    progressed = heard = time.monotonic()
            now = time.monotonic()
            if now - progressed > patience:
                raise NoAnswer(
                    f"the board on {self._port.port} stopped answering for {self._timeout:g} s, after {done:,} of "
                    f"{count:,} {kind.name} requests. Check its cable and power."
                )
            if missing or now - heard > retry:
                # A narrower window wastes less on a noisy line, and is easier on a bridge that drops bytes.
                sent, went_back_at, heard = done, done, now
                window = min(max(window // 2, LEAST_WINDOW), widest)
                self.retries += 1

    def _write(self, frames: bytes) -> None:
        with port_errors(self._port, "write to"):
            self._port.write(frames)

    def _read(self) -> list[Reply]:
        return [reply for reply in map(Reply.unframe, self._frames.read()) if reply]
