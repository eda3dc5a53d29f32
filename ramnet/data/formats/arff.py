"""Weka's ARFF. A library reads the rows, once the attributes have been checked and simplified for it."""

import re
from collections.abc import Iterator

from ramnet import limits
from ramnet.data.numbers import trim
from ramnet.data.parsing import parsing
from ramnet.data.sheet import CELL_BYTES, Block, Record, Sheet
from ramnet.data.source import Source, check_size
from ramnet.errors import InputError

_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_CATEGORY = rf"""\s*+(?:{_QUOTED}|[^\s,'"{{}}]*+)\s*+"""
_ATTRIBUTE = re.compile(
    rf"(?i)@attribute\s++(?P<name>{_QUOTED}|[^\s{{]++)\s*+"
    rf"(?:(?P<categories>\{{{_CATEGORY}(?:,{_CATEGORY})*+\}})\s*+(?:%.*)?"
    r"|(?P<type>numeric|real|integer|date|string|relational)\b.*)"
)


def is_arff(lines: list[str]) -> bool:
    first = next((line for line in map(str.strip, lines) if line and not line.startswith("%")), "")
    return first.lower().startswith("@relation")


def read_arff(source: Source) -> Sheet:
    import arff

    check_size(source.size, source)
    at, header, records = 0, list[str](), list[Record]()

    def lines() -> Iterator[str]:
        nonlocal at
        with source.open_text() as text:
            for line in map(str.strip, text):
                at += 1
                if line.lower().startswith("@attribute"):
                    name, kind = _attribute(f"{source}, line {at}", line)
                    header.append(name)
                    limits.check_columns(len(header) - 1)
                    yield f"@attribute column{len(header)} {kind}"
                else:
                    yield "@relation data" if line.lower().startswith("@relation") else line

    with parsing(source, "Correct it, or save it again"):
        try:
            contents = arff.load(lines(), return_type=arff.DENSE_GEN)
            for row in contents["data"]:
                records.append((at, [cell or "" for cell in row]))
                check_size(len(records) * len(row) * CELL_BYTES, source)
        except arff.ArffException as error:
            # Its own text is made with the % operator, which fails on a cell that holds that sign.
            fault = " ".join(error.message.replace("%d", str(at)).split())[:200]
            raise InputError(f"{source} is not valid ARFF: {fault} Correct that line.") from None
    blocks = [Block.of(records)] if records else []
    categories = frozenset(index for index, (_, kind) in enumerate(contents["attributes"]) if isinstance(kind, list))
    return Sheet(source.name, header, len(header), lambda: blocks, source.size, categories=categories)


def _attribute(place: str, line: str) -> tuple[str, str]:
    """Its name, and its type for the library, which would take exponential time over a faulty list of categories."""
    if not (found := _ATTRIBUTE.fullmatch(line)):
        raise InputError(
            f"{place} is not a valid ARFF attribute. Give a name, and then numeric, string, date or categories in "
            "braces, as in {a,b}. Put quotes around a name or a category that holds a space."
        )
    if (found["type"] or "").lower() == "relational":
        raise InputError(
            f"{place}: the attribute is relational, with a table in each cell, which ramnet does not read. "
            "Give each value an attribute of its own, or use the data set's .ts file."
        )
    # Numbers are taken as text, since the library reads even integers through a float.
    return trim(found["name"].strip("\"'")), found["categories"] or "string"
