"""The errors that ramnet raises on purpose. Each message gives the cause and the remedy in a line or two."""


class RamnetError(Exception):
    """Something that the user can put right. The command line prints it and exits with 2.

    Examples
    --------
    >>> issubclass(InputError, RamnetError), issubclass(CheckFailed, RamnetError)
    (True, True)
    """


class InputError(RamnetError, ValueError):
    """Data, an option or a file that cannot be used. It is a `ValueError` too.

    Examples
    --------
    >>> from ramnet import Input
    >>> Input("x", kind="text")
    Traceback (most recent call last):
    ramnet.errors.InputError: input 'x': kind 'text' is not integer, real or category.
    """


class LimitError(InputError):
    """A size past one of the stated limits.

    Examples
    --------
    >>> from ramnet import Schema
    >>> Schema.uniform(70_000, "ab")
    Traceback (most recent call last):
    ramnet.errors.LimitError: there are 70,000 input columns; the limit is 65,536. Drop or pool some.
    """


class CheckFailed(RamnetError):
    """A check that ran and failed: a mismatch, missed timing, a design that does not fit. Exit status 1.

    Examples
    --------
    >>> from ramnet_sim import VerificationFailed
    >>> issubclass(VerificationFailed, CheckFailed)
    True
    """
