"""Calling other libraries' parsers on files that may be damaged."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from ramnet.errors import InputError, RamnetError

COPY_AGAIN = "Copy or save it again"


def damaged(name: object, cause: object, remedy: str = COPY_AGAIN) -> InputError:
    """The error for a file that its format's parser cannot read."""
    in_one_line = " ".join(str(cause).split())[:200].rstrip(".") or type(cause).__name__
    return InputError(f"cannot read {name}: it is truncated or damaged ({in_one_line}). {remedy}.")


@contextmanager
def parsing(name: object, remedy: str = COPY_AGAIN) -> Iterator[None]:
    """Blame the file for whatever a library raises, since none lists what it may raise on damage.

    Only calls into the library belong inside, or a fault of ramnet's own would be blamed on the file too. The library's
    warnings are dropped: they are about parts that it skipped, such as styles and metadata.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (RamnetError, MemoryError):
        raise
    except Exception as error:
        raise damaged(name, error, remedy) from error
