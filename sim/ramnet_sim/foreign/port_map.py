"""The TOML file that says what a module's ports do."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from ramnet.errors import InputError

Count = Annotated[int, Meta(ge=1, le=10**9)]
Order = Literal["lowest-first", "highest-first"]
MOST_LATENCY = 65_000
_Table = TypeVar("_Table", bound=Struct)


class PortMapError(InputError):
    """A fault in a port map. Whoever knows the file and the module adds them to the message."""


class Build(Struct, frozen=True, kw_only=True):
    """The keys that are needed before the module's ports are known."""

    include: tuple[str, ...] = ()
    defines: dict[str, bool | int | str] = {}
    parameters: dict[str, bool | int | float | str] = {}


class SampleMap(Struct, frozen=True, kw_only=True):
    inputs: str | list[str] | dict[str, str]
    valid: str | None = None
    ready: str | None = None
    last: str | None = None
    input_bits: Count | None = None
    per_beat: Count | None = None
    order: Order = "lowest-first"
    interval: Count | None = None
    hold: bool = False


class ResultMap(Struct, frozen=True, kw_only=True):
    decision: str | None = None
    scores: str | list[str] | None = None
    valid: str | None = None
    ready: str | None = None
    last: str | None = None
    error: str | None = None
    score_bits: Count | None = None
    signed: bool | None = None
    order: Order = "lowest-first"
    sticky: bool = False


class PortMap(Build, frozen=True, kw_only=True):
    sample: SampleMap
    result: ResultMap
    clock: str | None = None
    reset: str | None = None
    reset_active: Literal["high", "low"] | None = None
    reset_clocks: Annotated[int, Meta(ge=1, le=100_000)] = 4
    latency: Annotated[int, Meta(ge=0, le=MOST_LATENCY)] | None = None
    timeout: Count = 20_000
    tie: dict[str, int] = {}


def read_keys(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the port map {path}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f'{path} is not TOML in UTF-8: {error}. Names go in quotes, as in clock = "clk".') from None


def parse(keys: dict[str, Any], kind: type[_Table]) -> _Table:
    try:
        return msgspec.convert(keys, kind)
    except msgspec.ValidationError as error:
        cause = str(error).replace("Object missing required field", "there is no key").replace("`$.", "`")
        raise PortMapError(f"{cause[0].lower()}{cause[1:].replace(' - at ', ' in ')}.") from None


def check_keys(keys: dict[str, Any]) -> None:
    """Refuse a key that means nothing, since a misspelt one would leave its signal unchecked."""
    tables = {
        "": (keys, PortMap),
        "sample.": (keys.get("sample"), SampleMap),
        "result.": (keys.get("result"), ResultMap),
    }
    for prefix, (table, kind) in tables.items():
        known = kind.__struct_fields__
        for key in table if isinstance(table, dict) else ():
            if key in known:
                continue
            if prefix and key in PortMap.__struct_fields__:
                raise PortMapError(f"`{key}` stands under [{prefix[:-1]}]. Move it above the first table.")
            raise PortMapError(
                f"`{prefix}{key}` is no key.{suggestion(key, known)} The keys there: {', '.join(known)}."
            )


def suggestion(word: str, choices: tuple[str, ...]) -> str:
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean `{by_lower_case[close[0]]}`?" if close else ""
