"""What a user can say about a text file, where its contents leave the reading open."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class TextOptions:
    """How to read a table."""

    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    skip: int | None = None
