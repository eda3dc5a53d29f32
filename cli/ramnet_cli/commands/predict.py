"""`ramnet predict`."""

import sys
from typing import Annotated

import typer

from ramnet.data import TextOptions
from ramnet_cli.arguments import Data, LabelColumn, Model, RecordingColumn
from ramnet_cli.text_options import with_text_options

WithScores = Annotated[bool, typer.Option("--scores", help="Add the core's integer scores, a column for each.")]
WithProbabilities = Annotated[bool, typer.Option("--probabilities", help="Add a column with each class's probability.")]
IdColumns = Annotated[
    list[str] | None, typer.Option("--id", metavar="COL", help="Copy this column into the output. May be given again.")
]
LineNumbers = Annotated[
    bool, typer.Option("--line-numbers", help="Add a column with each sample's line or row number.")
]
ROWS_AT_ONCE = 10_000


@with_text_options
def predict(
    model: Model,
    data: Data,
    scores: WithScores = False,
    probabilities: WithProbabilities = False,
    ids: IdColumns = None,
    line_numbers: LineNumbers = False,
    label: LabelColumn = None,
    group: RecordingColumn = None,
    *,
    text: TextOptions,
) -> None:
    """Print each sample's predicted label or value, as CSV. For anomalies there is a score too.

    Columns are matched by name. A label column, if there is one, is ignored. Skipped rows are listed on stderr.

    For a signal there is a line for each window, with its recording and its start.

    Example: ramnet predict iris.ramnet flowers.csv --id specimen --scores > predictions.csv
    """
    import numpy as np

    from ramnet import Network
    from ramnet.data.writing import csv_text
    from ramnet.network import Array
    from ramnet.network.probabilities import check_calibrated
    from ramnet.threads import chunks
    from ramnet_cli.answers import answer_columns, probability_columns, score_columns
    from ramnet_cli.scoring import score_file

    network = Network.load(model)
    if probabilities:
        check_calibrated(network)
    # Nothing is printed until the whole file has been read, so that a bad row leaves no half of a table.
    scored = score_file(
        network,
        data,
        label=label,
        keep_scores=scores or probabilities,
        text=text,
        ids=ids or (),
        line_numbers=line_numbers,
        group=group,
    )
    results = answer_columns(network, scored.decisions, scored.scores)
    if probabilities:
        results |= probability_columns(network, scored.scores)
    if scores:
        results |= score_columns(network, scored.scores)
    if scored.files:
        results["file"] = np.array(scored.files, dtype=object)
    columns: dict[str, Array] = {}
    n_copied = len(scored.ids) - (2 if network.schema.is_signal else 0)
    results = dict(scored.ids[n_copied:]) | results
    for name, cells in scored.ids[:n_copied]:
        while name in results or name in columns:
            name = f"input_{name}"
        columns[name] = cells
    columns |= results
    sys.stdout.write(csv_text(columns, []))
    for rows in chunks(len(scored.decisions), ROWS_AT_ONCE):
        sys.stdout.write(csv_text(None, zip(*(cells[rows].tolist() for cells in columns.values()), strict=True)))
