"""`ramnet features`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

from ramnet.data import TextOptions
from ramnet.errors import InputError
from ramnet_cli.arguments import AsJson, Data, DropColumns, KeepColumns, LabelColumn, LabelsFile
from ramnet_cli.console import progress_bar, say, show, show_table
from ramnet_cli.outputs import Force, Outputs
from ramnet_cli.text_options import with_text_options
from ramnet_cli.training.options import GroupColumn

Score = Literal["information", "posterior", "cost-weighted", "fisher", "inclusion"]
PICTURES = "scores.png", "dendrogram.png", "display.png"


@with_text_options
def features(
    data: Data,
    score: Annotated[Score, typer.Option(metavar="NAME", help=f"One of {', '.join(get_args(Score))}.")] = "information",
    top: Annotated[int | None, typer.Option(metavar="K", min=1, help="List only the K best columns.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", "--plots", metavar="DIR", help="Also save three plots in this folder."),
    ] = None,
    scaling: Annotated[
        Literal["standard", "fisher", "none"],
        typer.Option(help="How the columns are scaled for the plot of their first two principal components."),
    ] = "standard",
    task: Annotated[
        Literal["classification", "regression"],
        typer.Option(help="For regression, eight ranges of the target stand for classes."),
    ] = "classification",
    label: LabelColumn = None,
    labels: LabelsFile = None,
    group: GroupColumn = None,
    drop: DropColumns = None,
    keep: KeepColumns = None,
    force: Force = False,
    as_json: AsJson = False,
    *,
    text: TextOptions,
) -> None:
    """Rank the columns by how much they say about the class, and plot them.

    `train --select` takes the same scores, and `correlation`. In a file with no header, columns are numbered from 1.

    Example: ramnet features spectra.csv --score fisher --top 20 -o plots
    """
    outputs = Outputs(data, labels, force=force)
    outputs.check_folder(output, PICTURES)
    from ramnet.data import read_training
    from ramnet.data.signals.shapes import may_be_signal
    from ramnet.data.targets import target_bands
    from ramnet.features.choice import column_scores
    from ramnet.schema_fitting import fit_schema

    with progress_bar() as progress:
        given = read_training(
            data,
            task=task,
            label=label,
            labels=labels,
            group=group,
            drop=drop or [],
            keep=keep or [],
            text=text,
            progress=progress,
        )
    for line in given.summary:
        say(line)
    if may_be_signal(given):
        say("note: single readings are ranked. For a signal, `train --window` chooses filters, and `info` lists them")
    if given.targets:
        if len(given.targets) > 1:
            raise InputError("columns are ranked for one target at a time. Give --label one column.")
        given = replace(given, y=target_bands(given.y), targets=())
    schema = fit_schema(given.X, given.y)
    integers, targets = schema.convert(given.X).integers, schema.class_indices(given.y)
    scores = column_scores(score, schema, integers, targets)
    schema = given.placed(schema)
    titles = schema.titles
    ranked = [(titles[i], float(scores[i])) for i in (-scores).argsort(kind="stable")[:top]]
    if output:
        from ramnet_cli.feature_plots import plots

        pictures = plots(schema, integers, targets, scores, score, scaling)
        outputs.write(output, pictures)
        say(f"wrote {', '.join(pictures)} in {output}")
    if as_json:
        show({"score": score, "features": [{"name": name, "score": value} for name, value in ranked]}, as_json)
    else:
        show_table(["column", "rank", score], [(name, rank, value) for rank, (name, value) in enumerate(ranked, 1)])
