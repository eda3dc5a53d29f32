"""`ramnet train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ramnet.data import TextOptions
from ramnet_cli.arguments import (
    COLUMNS,
    AsJson,
    Data,
    DropColumns,
    KeepColumns,
    LabelColumn,
    LabelsFile,
    NormalLabels,
    option,
)
from ramnet_cli.console import say, show
from ramnet_cli.interrupts import EXIT_STATUS, Interrupts
from ramnet_cli.outputs import Force, Outputs
from ramnet_cli.text_options import with_text_options
from ramnet_cli.training.options import (
    IMAGES,
    PORTS,
    SIGNALS,
    Augment,
    Convolve,
    GroupColumn,
    Hop,
    ImageShape,
    InputBits,
    Rate,
    SchemaFile,
    Signed,
    TaskOption,
    TestFile,
    TestLabels,
    ValidationFile,
    ValidationLabels,
    Window,
)

if TYPE_CHECKING:
    from ramnet_cli.training.board import BoardLimit

# The help's headings. It lists them in the order in which the parameters first name them.
ALARMS = 'Rare classes, false alarms and the answer "unknown"'
TRAINING = "The training method"
ENCODER = "The encoder, which turns inputs into bits"
CLASSICAL = "Settings of the classical methods, each for the methods that it names"


@with_text_options
def train(
    data: Data,
    output: Annotated[Path, option(None, "--output -o", "MODEL", "The model file to write.")],
    label: LabelColumn = None,
    test: TestFile = None,
    task: TaskOption = None,
    nodes: Annotated[
        int | None, option(None, "--nodes", "N", "The most nodes, or look-up tables. Fewer make a smaller core.")
    ] = None,
    tuple_size: Annotated[
        int | None,
        option(None, "--tuple-size", "N", "The address bits of a node: 6 suits Xilinx; 4 iCE40, ECP5 and Gowin."),
    ] = None,
    board: Annotated[
        str | None, option(None, "--board", "BOARD", "Keep the model small enough for one of `ramnet boards`.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
    window: Window = None,
    hop: Hop = None,
    rate: Rate = None,
    max_values: Annotated[
        int | None, option(SIGNALS, "--max-values", "N", "The most values that the filters make of a window.", min=1)
    ] = None,
    max_operations: Annotated[
        int | None, option(SIGNALS, "--max-operations", "N", "The filters' most multiply-adds for a time step.", min=1)
    ] = None,
    convolve: Convolve = False,
    image_shape: ImageShape = None,
    augment: Augment = False,
    max_taps: Annotated[
        int | None, option(IMAGES, "--max-taps", "N", "The most weights in all filters. Fewer make a smaller core.")
    ] = None,
    labels: LabelsFile = None,
    normal: NormalLabels = None,
    group: GroupColumn = None,
    drop: DropColumns = None,
    keep: KeepColumns = None,
    columns: Annotated[list[str] | None, option(COLUMNS, "--columns", "A,B", "Use only these columns.")] = None,
    select: Annotated[
        str | None,
        option(COLUMNS, "--select", "SCORE:K", "Use the K best columns by a score of `ramnet features`: fisher:16."),
    ] = None,
    validation: ValidationFile = None,
    validation_labels: ValidationLabels = None,
    test_labels: TestLabels = None,
    class_weight: Annotated[
        str | None, option(ALARMS, "--class-weight", "balanced", "Let every class count the same, however rare.")
    ] = None,
    max_false_alarm: Annotated[
        float | None,
        option(ALARMS, "--max-false-alarm", "RATE", "The share of normal rows that may raise an alarm, such as 0.01."),
    ] = None,
    positive: Annotated[
        str | None, option(ALARMS, "--positive", "CLASS", "The class that counts as the alarm, for a classifier.")
    ] = None,
    unknown: Annotated[
        float | None, option(ALARMS, "--unknown", "RATE", 'Answer "unknown" for up to this share, the least certain.')
    ] = None,
    input_bits: InputBits = None,
    signed: Signed = False,
    schema: SchemaFile = None,
    like: Annotated[
        Path | None, option(PORTS, "--like", "MODEL", "Keep that model's ports, task, method and size, to replace it.")
    ] = None,
    spare_classes: Annotated[
        int, option(PORTS, "--spare-classes", "N", "Leave room for classes that --like may add later.", min=0)
    ] = 0,
    method: Annotated[
        str | None,
        option(
            TRAINING,
            "--method",
            "METHOD",
            "learned, the default, is the most accurate for its size. "
            "The classical ones are ntuple (WiSARD), cluswisard, bayes, bloom and template.",
        ),
    ] = None,
    seed: Annotated[int, option(TRAINING, "--seed", "N", "The random seed.", min=0, max=2**32 - 1)] = 0,
    threads: Annotated[
        int | None, option(TRAINING, "--threads", "N", "CPU threads; by default one for each CPU core.", min=1)
    ] = None,
    entry_bits: Annotated[
        int | None,
        option(TRAINING, "--entry-bits", "BITS", "The width of a table's entries. Above 1, signed.", min=1, max=16),
    ] = None,
    hidden_nodes: Annotated[
        int | None,
        option(TRAINING, "--hidden-nodes", "N", "Add a hidden layer: more accuracy for a LUT, given many rows.", min=0),
    ] = None,
    max_sets: Annotated[
        int | None, option(TRAINING, "--max-sets", "N", 'The most tests of the kind "colour is red or blue".', min=0)
    ] = None,
    beam_width: Annotated[
        int | None, option(TRAINING, "--beam-width", "N", "The candidates that the search for wiring keeps at a step.")
    ] = None,
    siblings: Annotated[
        int | None, option(TRAINING, "--siblings", "N", "The most of those that may extend the same earlier candidate.")
    ] = None,
    thresholds: Annotated[
        str | None,
        option(ENCODER, "--thresholds", "N|LIST", "How many for a column, or a list: `63,127,191` or `127,`."),
    ] = None,
    spacing: Annotated[
        str | None, option(ENCODER, "--spacing", "NAME", "Where the thresholds lie: round, quantile, even or gaussian.")
    ] = None,
    calibration: Annotated[
        Path | None,
        option(ENCODER, "--calibration", "FILE", "Space them by the sensor's noise, from calibration frames (.npy)."),
    ] = None,
    project: Annotated[
        int | None, option(ENCODER, "--project", "K", "Encode K principal components in place of the columns.")
    ] = None,
    scaling: Annotated[
        str | None, option(ENCODER, "--scaling", "NAME", "How --project scales the columns: standard, fisher or none.")
    ] = None,
    mapping: Annotated[
        str | None, option(CLASSICAL, "--mapping", "NAME", "ntuple: wire the nodes at `random`, or by `information`.")
    ] = None,
    alphabet: Annotated[
        int | None,
        option(CLASSICAL, "--alphabet", "N", "ntuple: read columns as symbols 0 to N-1, with no thresholds."),
    ] = None,
    bleach: Annotated[
        str | None,
        option(
            CLASSICAL,
            "--bleach",
            "N|sample",
            "ntuple, bloom: keep the entries that were seen N times. ntuple: `sample` raises N until one class leads.",
        ),
    ] = None,
    bleach_levels: Annotated[
        str | None, option(CLASSICAL, "--bleach-levels", "N|all", "ntuple: how far `--bleach sample` may raise N.")
    ] = None,
    tables: Annotated[
        str | None,
        option(CLASSICAL, "--tables", "KIND", "ntuple, cluswisard: auto; dense; or sparse, only the addresses seen."),
    ] = None,
    max_clusters: Annotated[
        int | None, option(CLASSICAL, "--max-clusters", "N", "cluswisard: the most clusters of a class.")
    ] = None,
    min_score: Annotated[
        float | None,
        option(CLASSICAL, "--min-score", "SHARE", "cluswisard: how much of a row a cluster must match to learn it."),
    ] = None,
    growth_interval: Annotated[
        float | None,
        option(CLASSICAL, "--growth-interval", "N", "cluswisard: each row that it learns raises that share by 1/N."),
    ] = None,
    entries: Annotated[int | None, option(CLASSICAL, "--entries", "N", "bloom: the entries of a Bloom filter.")] = None,
    hashes: Annotated[int | None, option(CLASSICAL, "--hashes", "N", "bloom: the number of hash functions.")] = None,
    alpha: Annotated[
        float | None, option(CLASSICAL, "--alpha", "A", "bayes: Laplace smoothing, added to every count.")
    ] = None,
    weight_bits: Annotated[
        int | None, option(CLASSICAL, "--weight-bits", "BITS", "bayes: the width of a weight.")
    ] = None,
    template: Annotated[
        str | None,
        option(CLASSICAL, "--template", "NAME", "template: merge a class's rows by `majority`, `and` or `or`."),
    ] = None,
    distance: Annotated[
        str | None, option(CLASSICAL, "--distance", "NAME", "template: hamming, normalised or tanimoto.")
    ] = None,
    *,
    text: TextOptions,
) -> None:
    """Train a model on a table, on recordings of a signal or on images, and save it.

    Most users need only the first group of options, and --window for a signal or --convolve for images.

    Ctrl-C saves the best model so far.

    Example: ramnet train iris.csv -o iris.ramnet --nodes 60

    For a signal: ramnet train recordings -o motor.ramnet --window 256

    For images: ramnet train pictures -o parts.ramnet --convolve --augment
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
        "bleach_levels": bleach_levels, "n_hidden_nodes": hidden_nodes,
    }  # fmt: skip
    settings = {key: value for key, value in settings.items() if value is not None}
    with Interrupts() as interrupts:
        from ramnet_cli.training.data import TrainingData, TrainingFile
        from ramnet_cli.training.learner import make_learner
        from ramnet_cli.training.like import EarlierModel
        from ramnet_cli.training.limits import RateLimits
        from ramnet_cli.training.run import TrainingRun

        source = TrainingFile(
            data, label=label, labels=labels, group=group, drop=drop or (), keep=keep or (), columns=columns or (),
            select=select, schema=schema, like=like, spare_classes=spare_classes, input_bits=input_bits, signed=signed,
            window=window, hop=hop, rate=rate, convolve=convolve, image_shape=image_shape,
            task=task, normal=normal or (), text=text,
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
        board_limit = _board_limit(board) if board else None
        given = TrainingData.read(source, learner)
        validation_rows = given.read_validation(validation, validation_labels)
        run = TrainingRun(learner, given, limits, seed, validation_rows, interrupts)
        tested = given.read_test(test, test_labels)
        fitted = run.fit()
        if earlier:
            fitted = earlier.fit_within(run, learner, fitted)
        if board_limit:
            fitted = board_limit.fit_within(run, learner, fitted)
        fitted.network.save(output)
        run.say_how_validated(fitted)
        say(f"interrupted: saved the best model so far to {output}" if interrupts.requested else f"saved {output}")
        show(run.figures(fitted, tested), as_json)
    if interrupts.requested:
        raise typer.Exit(EXIT_STATUS)


def _board_limit(name: str) -> "BoardLimit":
    from ramnet_cli.training.board import BoardLimit  # It loads the hardware packages.

    return BoardLimit(name)
