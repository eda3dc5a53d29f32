"""`ramnet search`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from ramnet.data import TextOptions
from ramnet_cli.arguments import AsJson, LabelColumn
from ramnet_cli.console import say
from ramnet_cli.text_options import with_text_options

Distance = Literal["hamming", "normalised", "tanimoto"]


@with_text_options
def search(
    library: Annotated[Path, typer.Argument(metavar="LIBRARY", help="A data file of patterns, labelled or not.")],
    queries: Annotated[Path, typer.Argument(metavar="QUERIES", help="A data file with the library's columns.")],
    k: Annotated[int, typer.Option("-k", "--k", metavar="K", min=1, help="The number of matches for each query.")] = 1,
    distance: Annotated[
        Distance,
        typer.Option(
            metavar="NAME",
            help="hamming counts the bits that differ. normalised divides that by the number of bits, and tanimoto "
            "by the number that are set in either pattern.",
        ),
    ] = "hamming",
    threshold: Annotated[float, typer.Option(metavar="T", help="A value above this is a 1.")] = 0,
    label: LabelColumn = None,
    as_json: AsJson = False,
    *,
    text: TextOptions,
) -> None:
    """Find each query's nearest patterns in a library, and print them as CSV.

    Queries and matches are numbered by their row of data, from 1.

    Example: ramnet search library.csv unknowns.csv -k 3 --distance tanimoto
    """
    from ramnet import Library
    from ramnet.data.patterns import Patterns
    from ramnet.data.writing import csv_text

    patterns = Patterns.read(library, threshold, label, text)
    bits, skipped = patterns.queries(queries, text)
    for line in (*patterns.summary, *skipped):
        say(line)
    indices, distances = Library(patterns.bits, distance).search(bits, min(k, len(patterns.bits)))
    lengths = (distances.astype(int) if distance == "hamming" else distances).tolist()
    names = patterns.labels
    header = ["query", "rank", "match", *(["label"] if names else []), "distance"]
    rows = (
        [query + 1, rank + 1, match + 1, *([names[match]] if names else []), lengths[query][rank]]
        for query, matches in enumerate(indices.tolist())
        for rank, match in enumerate(matches)
    )
    if as_json:
        print(json.dumps({"matches": [dict(zip(header, row, strict=True)) for row in rows]}, indent=2))
    else:
        sys.stdout.write(csv_text(header, rows))
