"""Ctrl-C and SIGTERM as a request to stop, which a long command acts on when it is safe to."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType, TracebackType
from typing import Self

from ramnet.progress import Progress

EXIT_STATUS = 130
ECHO_SECONDS = 0.5
"""Signals this close together are one request: `timeout` and other wrappers signal a child, and then its group."""


class Interrupts:
    """Within `with Interrupts() as interrupts`, a signal only sets `requested`. A second one raises KeyboardInterrupt.

    An exception that is raised from a signal handler can surface inside numba's compiler or dispatcher, which turn it
    into a SystemError or swallow it. So the work is stopped from its own progress callback instead: see `stopping`.
    """

    def __init__(self) -> None:
        self._first_at: float | None = None
        self._raises_at_once = False
        self.insisted = False
        """Whether the user has asked a second time, and wants no more work done."""

    @property
    def requested(self) -> bool:
        return self._first_at is not None

    def stopping(self, progress: Progress) -> Progress:
        """A `progress` that raises KeyboardInterrupt once a stop has been requested."""

        def report(task: str, done: int, total: int | None) -> None:
            progress(task, done, total)
            if self.requested:
                raise KeyboardInterrupt

        return report

    @contextmanager
    def stopping_at_once(self) -> Iterator[None]:
        """Let the next signal raise KeyboardInterrupt, for a tool that runs for minutes and reports no progress."""
        self._raises_at_once = True
        try:
            yield
        finally:
            self._raises_at_once = False

    def __enter__(self) -> Self:
        # A shell starts its background jobs with SIGINT ignored, so that Ctrl-C does not reach them.
        numbers = [each for each in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(each) != signal.SIG_IGN]
        self._handlers_before = {number: signal.signal(number, self._record) for number in numbers}
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        for number, handler in self._handlers_before.items():
            signal.signal(number, handler)
        if self.insisted and error is not None:
            raise KeyboardInterrupt from None  # Whatever numba has made of it.

    def _record(self, number: int, frame: FrameType | None) -> None:
        if self._raises_at_once:
            self._raises_at_once = False
            raise KeyboardInterrupt
        if self._first_at is None:
            self._first_at = time.monotonic()
            if os.isatty(2):  # Not `print`, which the signal may have interrupted.
                os.write(2, b"\nstopping as soon as there is a model to save; Ctrl-C again stops at once\n")
        elif time.monotonic() - self._first_at >= ECHO_SECONDS:
            self.insisted = True
            raise KeyboardInterrupt
