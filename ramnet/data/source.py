"""A data file as plain bytes on disk or as text, and the limits on its size."""

import gzip
import io
import json
import os
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TextIO

from ramnet.data.text import CODE_PAGES, TextOptions
from ramnet.errors import InputError, LimitError
from ramnet.limits import gibibytes

DATA_LIMIT_VARIABLE = "RAMNET_MAX_DATA_GIB"
MIN_UNPACKED_LIMIT = 256 << 20
"""A compressed file may unpack to this many bytes, or to `MAX_RATIO` times its size if that is more."""
MAX_RATIO = 100
MAX_LINE = 4 << 20


def check_size(n_bytes: int, what: object, remedy: str = "Use part of it") -> None:
    """Refuse to hold more than 4 GiB of data in memory, or more than the environment allows."""
    limit = gibibytes(DATA_LIMIT_VARIABLE, 4)
    if n_bytes > limit * 2**30:
        raise LimitError(
            f"{what} holds {n_bytes / 2**30:,.3g} GiB of data; the limit is {limit:g} GiB. "
            f"{remedy}, or raise {DATA_LIMIT_VARIABLE}."
        )


class Source:
    """`path` can be mapped and read many times. A gzipped file or a pipe is first copied to a temporary file."""

    def __init__(self, path: Path, text: TextOptions) -> None:
        self.name, self.path, self._text = str(path), path, text
        self._packed_size = 0
        with ExitStack() as stack:
            file = stack.enter_context(path.open("rb"))
            if not path.is_file():
                self._spool(file)
            self._packed_size = self.size
            if self.head(2) == b"\x1f\x8b":
                self._spool(stack.enter_context(gzip.open(self.path)))

    def __str__(self) -> str:
        return self.name

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    def head(self, n_bytes: int) -> bytes:
        with self.path.open("rb") as file:
            return file.read(n_bytes)

    @cached_property
    def encoding(self) -> str:
        # Three bytes show a byte-order mark, and are too few for this function to guess at anything else.
        by_mark = json.detect_encoding(self.head(3))
        return (self._text.code_page or "utf-8") if by_mark == "utf-8" else by_mark

    @contextmanager
    def open_text(self, skip: int = 0) -> Iterator[TextIO]:
        """The file as text below its first `skip` lines, with any kind of line end read as a newline."""
        try:
            with self.path.open(encoding=self.encoding) as file:
                for _ in islice(file, skip):
                    pass
                yield file
        except UnicodeError:
            raise self._not_text() from None

    def read_lines(self, file: TextIO, n_characters: int) -> str:
        """That many characters of the open text, and the rest of the last line."""
        start, rest = file.read(n_characters), file.readline(MAX_LINE)
        if len(rest) == MAX_LINE:
            raise LimitError(f"{self} has a line of more than {MAX_LINE >> 20} MiB, the limit. Give a row a sample.")
        return start + rest

    def head_lines(self, skip: int = 0) -> list[str]:
        """The first whole lines."""
        with self.open_text(skip) as file:
            head = self.read_lines(file, 1 << 20)
        if head[:100].count("\0") > len(head[:100]) / 3:  # Such as UTF-16 with no mark.
            raise self._not_text()
        return io.StringIO(head).readlines()[:10_000]

    def _not_text(self) -> InputError:
        number = 1
        with suppress(UnicodeError), self.path.open(encoding=self.encoding, errors="replace") as file:
            lines = enumerate(iter(partial(file.readline, MAX_LINE), ""), 1)
            number = next((number for number, line in lines if "\ufffd" in line), 1)
        return InputError(
            f"{self}, line {number}: this is neither {self.encoding.removesuffix('-sig').upper()} text nor another "
            "format that ramnet reads. Save it as UTF-8, or name its code page: --encoding cp1252 for Western "
            f"Windows. {CODE_PAGES}."
        )

    @property
    def unpacked_limit(self) -> int:
        return max(MIN_UNPACKED_LIMIT, MAX_RATIO * self._packed_size)

    def check_unpacked_size(self, unpacked: int) -> None:
        """Refuse a file whose contents are out of all proportion to its size."""
        if unpacked > (limit := self.unpacked_limit):
            raise LimitError(
                f"{self} unpacks to more than {limit >> 20:,} MiB, the limit for a compressed file of its size. "
                "If it really is that large, save it uncompressed."
            )

    def _spool(self, stream: io.BufferedIOBase) -> None:
        handle, name = tempfile.mkstemp(prefix="ramnet-")
        weakref.finalize(self, Path(name).unlink, missing_ok=True)
        try:
            with os.fdopen(handle, "wb") as copy:
                while piece := stream.read(1 << 20):
                    copy.write(piece)
                    if self._packed_size:
                        self.check_unpacked_size(copy.tell())
                    else:
                        check_size(copy.tell(), self, "Save it to a file first")
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{self} is a damaged gzip file ({error}). Copy or compress it again.") from None
        self.path = Path(name)
