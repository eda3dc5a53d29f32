"""Running one case of a target, and judging how it ended.

A target is a context manager that takes a scratch folder and gives a function of a `random.Random`. The function
makes a damaged input, gives it to ramnet, and uses whatever was read. It must return, or raise a `RamnetError`.
"""

import os
import random
import signal
import traceback
import warnings
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from ramnet.errors import RamnetError

CPU_SECONDS, WALL_SECONDS = 10, 300
"""A case takes milliseconds, or seconds if it is the first to import a library. One that takes this long hangs."""
SMALL_LIMITS = {"RAMNET_MAX_DATA_GIB": "0.02", "RAMNET_MAX_TABLE_GIB": "0.02"}
"""Work within the limits may rightly take long, so they are lowered until any such work is quick."""
LONGEST_MESSAGE = 2000


class Hang(BaseException):
    """No `Exception`, so that nothing on the way can take it for damage."""


class Outcome(NamedTuple):
    """`kind` is "read", "refused" or "fault". Faults of one `place` are likely to have one cause."""

    kind: str
    place: str = ""
    details: str = ""


def run_case(case, target_name, number):
    """A case depends only on the target's name and on its number."""
    with patch.dict(os.environ, SMALL_LIMITS), warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            with _time_limit():
                case(random.Random(f"{target_name} {number}"))
            outcome = Outcome("read")
        except RamnetError as error:
            message = str(error)
            if "\n" in message or not 20 < len(message) < LONGEST_MESSAGE:
                return Outcome("fault", f"not a one-line message, from {_place(error)}", message[:300])
            outcome = Outcome("refused", _place(error), message)
        except (Exception, Hang) as error:
            details = "".join(traceback.format_exception(error, limit=-6, chain=False))
            return Outcome("fault", f"{type(error).__name__} in {_place(error)}", details[-2000:])
    # A warning would show the user a line of source, and an overflow may have made a wrong number.
    for each in warned:
        if not issubclass(each.category, DeprecationWarning | ResourceWarning):
            place = f"{each.category.__name__} in {Path(each.filename).name}:{each.lineno}"
            return Outcome("fault", place, str(each.message)[:300])
    return outcome


def _place(error):
    """The last line of ramnet's that the error passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [each for each in frames if {"ramnet", "ramnet_hdl", "ramnet_sim"} & set(Path(each.filename).parts[-4:-1])]
    return f"{Path((own or frames)[-1].filename).name}:{(own or frames)[-1].lineno}"


@contextmanager
def _time_limit():
    def stop(*_):
        raise Hang

    timers = (signal.SIGPROF, signal.ITIMER_PROF, CPU_SECONDS), (signal.SIGALRM, signal.ITIMER_REAL, WALL_SECONDS)
    handlers = [signal.signal(number, stop) for number, _, _ in timers]
    try:
        for _, timer, seconds in timers:
            signal.setitimer(timer, seconds)
        yield
    finally:
        for (number, timer, _), handler in zip(timers, handlers, strict=True):
            signal.setitimer(timer, 0)
            signal.signal(number, handler)


def damaged_somehow(rng, write, parts, damage_parts, damage_bytes, share=0.4):
    """The file that `write` makes of the `parts`. In this `share` of the cases they are damaged, and else its bytes."""
    while rng.random() < share:
        try:
            with warnings.catch_warnings(action="ignore"):
                return write(damage_parts(rng, parts))
        except Exception:  # The format cannot hold that damage, so another is drawn.
            continue
    return damage_bytes(rng, write(parts))
