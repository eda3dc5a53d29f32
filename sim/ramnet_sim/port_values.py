"""Reading what a bench has in hand: bytes, integers, and cocotb's handles, values and frames.

They are told apart by their attributes, so that a scoreboard needs no cocotb.
"""

import operator
from typing import Any

from ramnet.errors import CheckFailed, InputError


class Mismatch(CheckFailed, AssertionError):
    """A core's result was wrong, missing or unexpected. Test runners report it as a failed assertion.

    Examples
    --------
    >>> issubclass(Mismatch, AssertionError)
    True
    """


def value_of(given: Any) -> Any:
    """A signal's present value, a frame's data, or else what was given."""
    return given.value if hasattr(given, "_path") else getattr(given, "tdata", given)


def is_frame(given: Any) -> bool:
    return not hasattr(given, "_path") and hasattr(given, "tdata")


def is_logic(value: Any) -> bool:
    return hasattr(value, "is_resolvable")


def bits_of(value: Any, what: str) -> str:
    """The bits of cocotb's `Logic` or `LogicArray`, highest first."""
    if (bits := str(value)).strip("01"):
        raise Mismatch(f"{what} has X or Z: {bits}.")
    return bits


def as_integer(given: Any, what: str, *, signed: bool = False) -> int:
    """`signed` says how to read a `LogicArray`."""
    value = value_of(given)
    return from_bits(bits_of(value, what), signed) if is_logic(value) else int(value)


def from_bits(bits: str, signed: bool) -> int:
    return int(bits, 2) - (1 << len(bits) if signed and bits[0] == "1" else 0)


def as_bytes_or_integer(given: Any, what: str) -> bytes | int:
    """Bytes, lowest first, of anything that has a width."""
    value = value_of(given)
    if is_logic(value):
        bits = bits_of(value, what)
        return int(bits, 2).to_bytes(-(-len(bits) // 8), "little")
    try:
        return operator.index(value)
    except TypeError:
        pass
    try:
        return bytes(value)
    except (TypeError, ValueError):
        raise InputError(
            f"{what} is a {type(value).__name__}. Give bytes, an integer, or cocotb's signal, value or frame of bytes."
        ) from None
