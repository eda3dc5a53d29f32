"""`ramnet train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ramnet.data import TextOptions
from ramnet_cli.arguments import AsJson, Data, DropColumns, KeepColumns, LabelColumn, LabelsFile, NormalLabels, option
from ramnet_cli.console import say, show
from ramnet_cli.interrupts import EXIT_STATUS, Interrupts
from ramnet_cli.outputs import Force, Outputs
from ramnet_cli.text_options import with_text_options
from ramnet_cli.training import IMAGES, SIGNALS, Convolve, GroupColumn, Hop, ImageShape, Rate, TaskOption, Window

if TYPE_CHECKING:
    from ramnet_cli.training.board import BoardLimit

INPUTS, METHOD, CLASSES = "Inputs and encoder", "Settings of a method", "Rare classes, alarms and validation"


@with_text_options
def train(
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    task: TaskOption = None,
    method: Annotated[
        str | None, typer.Option(metavar="M", help="learned (the default), ntuple, cluswisard, bayes, bloom, template.")
    ] = None,
    label: LabelColumn = None,
    labels: LabelsFile = None,
    normal: NormalLabels = None,
    group: GroupColumn = None,
    board: Annotated[str | None, typer.Option(metavar="B", help="Keep the model within what this board holds.")] = None,
    nodes: Annotated[int | None, typer.Option(metavar="N", help="The most nodes. Fewer make a smaller core.")] = None,
    tuple_size: Annotated[
        int | None, typer.Option(metavar="n", help="Wires of a node. Use 4 for iCE40, ECP5 and Gowin parts.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="S", min=0, max=2**32 - 1, help="The random seed.")] = 0,
    test: Annotated[Path | None, typer.Option(metavar="DATA", help="Measure the model on this file.")] = None,
    test_labels: Annotated[Path | None, typer.Option(metavar="FILE", help="Its labels, if they are apart.")] = None,
    drop: DropColumns = None,
    keep: KeepColumns = None,
    threads: Annotated[int | None, typer.Option(metavar="N", min=1, help="All cores by default.")] = None,
    force: Force = False,
    as_json: AsJson = False,
    window: Window = None,
    hop: Hop = None,
    rate: Rate = None,
    max_values: Annotated[
        int | None, option(SIGNALS, "--max-values", "N", "The most values that the front end may make.", min=1)
    ] = None,
    max_operations: Annotated[
        int | None, option(SIGNALS, "--max-operations", "N", "Its most multiply-adds for each step.", min=1)
    ] = None,
    convolve: Convolve = False,
    image_shape: ImageShape = None,
    max_taps: Annotated[
        int | None, option(IMAGES, "--max-taps", "N", "The most taps of all filters. Fewer make a smaller core.")
    ] = None,
    schema: Annotated[Path | None, option(INPUTS, "--schema", "FILE", "Input rules and classes, as JSON.")] = None,
    like: Annotated[
        Path | None, option(INPUTS, "--like", "MODEL", "Keep this model's ports, task, method and size.")
    ] = None,
    spare_classes: Annotated[
        int, option(INPUTS, "--spare-classes", "N", "Reserve so many classes, for `--like` to name later.", min=0)
    ] = 0,
    input_bits: Annotated[
        int | None, option(INPUTS, "--input-bits", "B", "One width for all inputs: the converter's.", min=1, max=64)
    ] = None,
    signed: Annotated[bool, option(INPUTS, "--signed", None, "Make all inputs two's complement.")] = False,
    columns: Annotated[list[str] | None, option(INPUTS, "--columns", "A,B", "Use only these columns.")] = None,
    select: Annotated[
        str | None, option(INPUTS, "--select", "METHOD:K", "Keep the K best columns; see `ramnet features`.")
    ] = None,
    project: Annotated[int | None, option(INPUTS, "--project", "K", "Encode K Karhunen-Loève components.")] = None,
    scaling: Annotated[str | None, option(INPUTS, "--scaling", "S", "Before that: standard, fisher or none.")] = None,
    thresholds: Annotated[
        str | None, option(INPUTS, "--thresholds", "T", "How many for a column, or a list: 63,127,191 or 127,")
    ] = None,
    spacing: Annotated[str | None, option(INPUTS, "--spacing", "S", "round, quantile, even or gaussian.")] = None,
    calibration: Annotated[
        Path | None, option(INPUTS, "--calibration", "FRAMES", "Space them by the noise in these .npy frames.")
    ] = None,
    augment: Annotated[bool, option(METHOD, "--augment", None, "Also learn distorted signals or images.")] = False,
    entry_bits: Annotated[
        int | None,
        option(METHOD, "--entry-bits", "B", "The width of the tables' entries; above 1, signed.", min=1, max=16),
    ] = None,
    max_sets: Annotated[
        int | None, option(METHOD, "--max-sets", "N", "learned: the most sets of categories to test.", min=0)
    ] = None,
    beam_width: Annotated[int | None, option(METHOD, "--beam-width", "W", "learned, ntuple: tuples kept.")] = None,
    siblings: Annotated[int | None, option(METHOD, "--siblings", "N", "The most of them from one parent.")] = None,
    mapping: Annotated[str | None, option(METHOD, "--mapping", "M", "ntuple: random or information.")] = None,
    alphabet: Annotated[int | None, option(METHOD, "--alphabet", "N", "ntuple: read symbols 0 to N-1.")] = None,
    bleach: Annotated[
        str | None, option(METHOD, "--bleach", "B", "ntuple, bloom: writes to keep an entry. ntuple: or `sample`.")
    ] = None,
    bleach_levels: Annotated[
        str | None, option(METHOD, "--bleach-levels", "N", "How far `--bleach sample` may rise: a count, or `all`.")
    ] = None,
    tables: Annotated[
        str | None, option(METHOD, "--tables", "T", "ntuple, cluswisard: auto, dense or sparse, for up to 64 wires.")
    ] = None,
    max_clusters: Annotated[
        int | None, option(METHOD, "--max-clusters", "N", "cluswisard: the most clusters of a class.")
    ] = None,
    min_score: Annotated[
        float | None, option(METHOD, "--min-score", "S", "cluswisard: the share of a row that a cluster must know.")
    ] = None,
    growth_interval: Annotated[
        float | None, option(METHOD, "--growth-interval", "N", "cluswisard: each row raises that by 1/N.")
    ] = None,
    entries: Annotated[int | None, option(METHOD, "--entries", "N", "bloom: entries of a table.")] = None,
    hashes: Annotated[int | None, option(METHOD, "--hashes", "K", "bloom: hashes of an address.")] = None,
    alpha: Annotated[float | None, option(METHOD, "--alpha", "A", "bayes: added to every count.")] = None,
    weight_bits: Annotated[int | None, option(METHOD, "--weight-bits", "B", "bayes: width of a weight.")] = None,
    template: Annotated[str | None, option(METHOD, "--template", "T", "template: and, or, majority.")] = None,
    distance: Annotated[
        str | None, option(METHOD, "--distance", "D", "template: hamming, normalised, tanimoto.")
    ] = None,
    class_weight: Annotated[
        str | None, option(CLASSES, "--class-weight", "balanced", "Let every class count the same.")
    ] = None,
    validation: Annotated[
        Path | None, option(CLASSES, "--validation", "FILE", "Tune on this file, not on held-back training rows.")
    ] = None,
    validation_labels: Annotated[
        Path | None, option(CLASSES, "--validation-labels", "FILE", "Its labels, if they are apart.")
    ] = None,
    max_false_alarm: Annotated[
        float | None, option(CLASSES, "--max-false-alarm", "RATE", "The share of normal rows that may raise an alarm.")
    ] = None,
    positive: Annotated[str | None, option(CLASSES, "--positive", "CLASS", "The class that is an alarm.")] = None,
    unknown: Annotated[
        float | None, option(CLASSES, "--unknown", "RATE", 'Answer "unknown" for up to this share, the least clear.')
    ] = None,
    *,
    text: TextOptions,
) -> None:
    """Fit a model of classes, of values or of what is normal, and save it. Ctrl-C saves the best model so far.

    Example: ramnet train iris.csv -o iris.ramnet --nodes 60
    """
    inputs = data, labels, test, test_labels, schema, calibration, validation, validation_labels
    Outputs(*inputs, force=force).check(output)
    settings = {
        "n_nodes": nodes, "tuple_size": tuple_size, "project": project, "scaling": scaling, "thresholds": thresholds,
        "spacing": spacing, "calibration": calibration, "augment": augment or None, "beam_width": beam_width,
        "siblings": siblings, "mapping": mapping, "alphabet": alphabet, "bleach": bleach, "n_entries": entries,
        "n_hashes": hashes, "alpha": alpha, "weight_bits": weight_bits, "template": template, "distance": distance,
        "class_weight": class_weight, "max_values": max_values, "max_operations": max_operations,
        "entry_bits": entry_bits, "max_sets": max_sets, "max_taps": max_taps, "tables": tables,
        "max_clusters": max_clusters, "min_score": min_score, "growth_interval": growth_interval,
        "bleach_levels": bleach_levels,
    }  # fmt: skip
    settings = {key: value for key, value in settings.items() if value is not None}
    with Interrupts() as interrupts:
        from ramnet_cli.training.data import TrainingData, TrainingFile
        from ramnet_cli.training.learner import make_learner
        from ramnet_cli.training.like import EarlierModel
        from ramnet_cli.training.limits import RateLimits
        from ramnet_cli.training.run import TrainingRun

        source = TrainingFile(
            data, label, labels, drop or [], keep or [], columns or [], schema, like, select, image_shape,
            group=group, text=text, input_bits=input_bits, signed=signed, window=window, hop=hop, rate=rate,
            task=task, normal=normal or [], spare_classes=spare_classes, convolve=convolve,
        )  # fmt: skip
        source.check()
        task = source.goal.task
        if task == "anomaly" and max_false_alarm is not None:
            settings["max_false_alarm"] = max_false_alarm
        earlier = EarlierModel(like, method, settings) if like else None
        if earlier:
            method, settings = earlier.method, earlier.settings
            unknown = earlier.unknown_rate() if unknown is None else unknown
        limits = RateLimits.of(task, max_false_alarm, positive, unknown)
        learner = make_learner(
            task, method, seed, threads, settings, for_signal=source.is_signal, for_images=source.convolves
        )
        room = _board_limit(board) if board else None
        given = TrainingData.read(source, learner)
        run = TrainingRun(learner, given, limits, seed, given.other(validation, validation_labels), interrupts)
        tested = given.test(test, test_labels)
        fitted = run.fit()
        if earlier:
            fitted = earlier.fit_within(run, learner, fitted)
        if room:
            fitted = room.fit_within(run, learner, fitted)
        fitted.network.save(output)
        run.say_how_validated(fitted)
        say(f"interrupted: saved the best model so far to {output}" if interrupts.requested else f"saved {output}")
        show(run.figures(fitted, tested), as_json)
    if interrupts.requested:
        raise typer.Exit(EXIT_STATUS)


def _board_limit(name: str) -> "BoardLimit":
    from ramnet_cli.training.board import BoardLimit  # It loads the hardware packages.

    return BoardLimit(name)
