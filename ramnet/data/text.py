"""What a user can say about a table, where its contents leave the reading open."""

import os
from dataclasses import dataclass

from ramnet.errors import InputError

ENCODING_VARIABLE = "RAMNET_ENCODING"
CODE_PAGES = (
    "Others are cp1250 (Central European), cp1251 (Cyrillic), gbk and big5 (Chinese), cp932 (Japanese), "
    "cp949 (Korean), cp850 (DOS), mac-roman and utf-16-le"
)
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True, kw_only=True)
class TextOptions:
    r"""How to read a table. What is left as None is worked out from the file.

    Parameters
    ----------
    encoding : str, optional
        Python's name for the code page, such as "cp1252". The default is the variable RAMNET_ENCODING, or else UTF-8.
        A file that starts with a byte-order mark is always read by its mark.
    separator : str, optional
        The character between cells, or "tab" or "space". A run of spaces counts as one.
    header : bool, optional
        Whether the table's first row names its columns.
    skip : int, optional
        The number of lines, or of a spreadsheet's rows, above the table and its header.

    Examples
    --------
    >>> from pathlib import Path
    >>> from ramnet.data import TextOptions, read_training
    >>> _ = Path("log.txt").write_text("Run 7\n5:thé\n9:café\n", encoding="cp1252")
    >>> text = TextOptions(encoding="cp1252", separator=":", header=False, skip=1)
    >>> read_training("log.txt", text=text).y.tolist()
    ['thé', 'café']
    """

    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    skip: int | None = None

    def __post_init__(self) -> None:
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
            if len(separator) != 1 or separator in '"\r\n\0':
                raise InputError(f"{self.separator!r} cannot be the separator. Give one character, tab or space.")
            object.__setattr__(self, "separator", separator)
        if self.skip is not None and self.skip < 0:
            raise InputError(f"cannot skip {self.skip} lines. Give 0 or more.")

    @property
    def code_page(self) -> str | None:
        """The encoding that was given here or in the environment."""
        name = self.encoding or os.environ.get(ENCODING_VARIABLE) or None
        try:
            "a".encode(name or "utf-8")
        except (LookupError, ValueError):
            origin = "--encoding" if self.encoding else ENCODING_VARIABLE
            raise InputError(
                f"{origin} is {name!r}, which is no code page. Western Windows uses cp1252. {CODE_PAGES}."
            ) from None
        return name
