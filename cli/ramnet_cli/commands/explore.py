"""`ramnet explore`."""

import re
import time
from pathlib import Path
from typing import Annotated, Literal

import typer

from ramnet.data import TextOptions
from ramnet.errors import InputError
from ramnet_cli.arguments import AsJson, Data, DropColumns, KeepColumns, LabelColumn, LabelsFile, NormalLabels, option
from ramnet_cli.interrupts import Interrupts
from ramnet_cli.outputs import Force, Outputs
from ramnet_cli.text_options import with_text_options
from ramnet_cli.training import Convolve, GroupColumn, Hop, ImageShape, Rate, TaskOption, Window
from ramnet_hdl.options import MAX_INTERVAL, Arch, Family

FIT, SEARCH, ROWS = "What it must fit", "The search", "The data"
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


@with_text_options
def explore(
    data: Data,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="For the front, and the trials to resume from.")
    ] = Path("explore"),
    task: TaskOption = None,
    label: LabelColumn = None,
    labels: LabelsFile = None,
    normal: NormalLabels = None,
    force: Force = False,
    as_json: AsJson = False,
    board: Annotated[str | None, option(FIT, "--board", "B", "A name from `ramnet boards`.")] = None,
    max_luts: Annotated[int | None, option(FIT, "--max-luts", "N", "The most LUTs.", min=1)] = None,
    max_block_rams: Annotated[int | None, option(FIT, "--max-block-rams", "N", "The most of them.", min=0)] = None,
    max_latency: Annotated[int | None, option(FIT, "--max-latency", "CLOCKS", "The longest latency.", min=1)] = None,
    family: Annotated[Family | None, option(FIT, "--family", None, "Without a board; xilinx by default.")] = None,
    arch: Annotated[Arch | None, option(FIT, "--arch", None, "Only this architecture.")] = None,
    interval: Annotated[
        int | None, option(FIT, "--interval", "N", "The most clocks for a step or a pixel.", min=1, max=MAX_INTERVAL)
    ] = None,
    metric: Annotated[
        Literal["accuracy", "balanced-accuracy", "r2", "auc"] | None,
        option(SEARCH, "--metric", "M", "What ranks trials: accuracy or balanced-accuracy; for other tasks r2 or auc."),
    ] = None,
    max_false_alarm: Annotated[
        float | None, option(SEARCH, "--max-false-alarm", "RATE", "For anomalies: sets each model's threshold.")
    ] = None,
    limit: Annotated[str, option(SEARCH, "--time", "T", "When to stop: seconds, or such as 10m or 2h.")] = "5m",
    trials: Annotated[int | None, option(SEARCH, "--trials", "N", "Stop after the first N trials.", min=1)] = None,
    method: Annotated[list[str] | None, option(SEARCH, "--method", "M", "Only this one. May be given again.")] = None,
    synth: Annotated[bool, option(SEARCH, "--synth", None, "Spend half the time confirming with Yosys.")] = False,
    seed: Annotated[int, option(SEARCH, "--seed", "S", "The random seed.", min=0, max=2**32 - 1)] = 0,
    jobs: Annotated[int | None, option(SEARCH, "--jobs", "N", "Trials at once; one a core by default.", min=1)] = None,
    scheduler: Annotated[str | None, option(SEARCH, "--scheduler", "ADDRESS", "Run the trials on Dask.")] = None,
    validation: Annotated[Path | None, option(ROWS, "--validation", "FILE", "Score trials on this file.")] = None,
    validation_labels: Annotated[
        Path | None, option(ROWS, "--validation-labels", "FILE", "Its labels, if they are apart.")
    ] = None,
    test: Annotated[Path | None, option(ROWS, "--test", "DATA", "Report the best model's figures on this.")] = None,
    test_labels: Annotated[Path | None, option(ROWS, "--test-labels", "FILE", "Its labels, if they are apart.")] = None,
    drop: DropColumns = None,
    keep: KeepColumns = None,
    group: GroupColumn = None,
    window: Window = None,
    hop: Hop = None,
    rate: Rate = None,
    input_bits: Annotated[
        int | None, option(ROWS, "--input-bits", "B", "The width of every input.", min=1, max=64)
    ] = None,
    signed: Annotated[bool, option(ROWS, "--signed", None, "Make every input signed.")] = False,
    schema: Annotated[Path | None, option(ROWS, "--schema", "FILE", "Input rules and classes, as JSON.")] = None,
    like: Annotated[Path | None, option(ROWS, "--like", "MODEL", "Keep this model's ports and classes.")] = None,
    convolve: Convolve = False,
    image_shape: ImageShape = None,
    augment: Annotated[bool, option(ROWS, "--augment", None, "Add distorted images or windows.")] = False,
    *,
    text: TextOptions,
) -> None:
    """Search for the best model that fits, and show accuracy against size and latency.

    Ctrl-C saves the best so far. Run it again to resume, or for more time.

    Example: ramnet explore letters.csv --board icebreaker --time 2m -o letters
    """
    start, seconds = time.monotonic(), _seconds(limit)
    if jobs and scheduler:
        raise InputError("--jobs counts this machine's processes, and --scheduler uses a cluster's. Give one of them.")
    with Interrupts() as interrupts:
        from ramnet.learn.methods import METHODS_BY_TASK
        from ramnet_boards import find_board
        from ramnet_boards.explore import Target
        from ramnet_cli.exploring import conclude, run_search, scored_rows
        from ramnet_cli.training.data import TrainingData, TrainingFile
        from ramnet_hdl import tools
        from ramnet_hdl.explore import Search, Task, cluster, processes, results

        outputs = Outputs(data, labels, validation, validation_labels, test, test_labels, schema, force=force)
        outputs.check_folder(output, results.replaced_files(output))
        if synth:
            tools.find("yosys")
        target = Target(
            board=find_board(board) if board else None, family=family, arch=arch,
            max_luts=max_luts, max_block_rams=max_block_rams, max_latency=max_latency, interval=interval,
        )  # fmt: skip
        source = TrainingFile(
            data, label, labels, drop or [], keep or [], [], schema, like, None, image_shape,
            group=group, text=text, input_bits=input_bits, signed=signed, window=window, hop=hop, rate=rate,
            task=task, normal=normal or [], convolve=convolve,
        )  # fmt: skip
        given = TrainingData.read(source, next(iter(METHODS_BY_TASK[source.goal.task].values()))())
        held, tested = scored_rows(given, validation, validation_labels), given.test(test, test_labels)
        scoring = Task(
            given.schema, given.rows, held, metric, seed, given.image_shape, augment, given.groups, max_false_alarm
        )
        search = Search(scoring, target, output / "trials", [name for each in method or [] for name in each.split(",")])
        workers = cluster(scheduler) if scheduler else processes(jobs)
        ending = run_search(search, workers, start + seconds, trials, synth, interrupts)
        conclude(search, ending, output, tested, as_json)


def _seconds(text: str) -> float:
    found = re.fullmatch(r"(\d{1,6}(?:\.\d*)?) ?([a-z]*)", text.strip().lower())
    if not found or found[2] not in _SECONDS or not float(found[1]):
        raise InputError(f"--time is {text!r}. Give seconds, or a time such as 90s, 10m or 2h.")
    return float(found[1]) * _SECONDS[found[2]]
