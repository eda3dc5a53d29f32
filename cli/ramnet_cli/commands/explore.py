"""`ramnet explore`."""

import re
import time
from pathlib import Path
from typing import Annotated, Literal

from ramnet.data import TextOptions
from ramnet.errors import InputError
from ramnet_cli.arguments import AsJson, Data, DropColumns, KeepColumns, LabelColumn, LabelsFile, NormalLabels, option
from ramnet_cli.interrupts import Interrupts
from ramnet_cli.outputs import Force, Outputs
from ramnet_cli.text_options import with_text_options
from ramnet_cli.training.options import (
    PORTS,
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
from ramnet_hdl.options import MAX_INTERVAL, Arch, Family

FIT, SEARCH = "What the core must fit", "The search"
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


@with_text_options
def explore(
    data: Data,
    output: Annotated[
        Path, option(None, "--output -o", "DIR", "The folder for the best models, and for the trials to resume from.")
    ] = Path("explore"),
    label: LabelColumn = None,
    test: TestFile = None,
    task: TaskOption = None,
    limit: Annotated[str, option(None, "--time", "TIME", "When to stop: seconds, or a time such as 10m or 2h.")] = "5m",
    force: Force = False,
    as_json: AsJson = False,
    board: Annotated[str | None, option(FIT, "--board", "BOARD", "A name from `ramnet boards`.")] = None,
    max_luts: Annotated[int | None, option(FIT, "--max-luts", "N", "The most LUTs.", min=1)] = None,
    max_block_rams: Annotated[int | None, option(FIT, "--max-block-rams", "N", "The most block RAMs.", min=0)] = None,
    max_latency: Annotated[int | None, option(FIT, "--max-latency", "CLOCKS", "The longest latency.", min=1)] = None,
    family: Annotated[
        Family | None, option(FIT, "--family", None, "The FPGA family, if there is no board; xilinx by default.")
    ] = None,
    arch: Annotated[Arch | None, option(FIT, "--arch", None, "Try only this architecture.")] = None,
    interval: Annotated[
        int | None,
        option(FIT, "--interval", "CLOCKS", "The most clocks for a time step or a pixel.", min=1, max=MAX_INTERVAL),
    ] = None,
    metric: Annotated[
        Literal["accuracy", "balanced-accuracy", "r2", "auc"] | None,
        option(SEARCH, "--metric", "NAME", "What ranks models: accuracy or balanced-accuracy; or, by task, r2 or auc."),
    ] = None,
    max_false_alarm: Annotated[
        float | None,
        option(SEARCH, "--max-false-alarm", "RATE", "For anomalies: the share of normal rows that may raise an alarm."),
    ] = None,
    trials: Annotated[int | None, option(SEARCH, "--trials", "N", "Stop after the first N models.", min=1)] = None,
    method: Annotated[
        list[str] | None, option(SEARCH, "--method", "METHOD", "Try only this training method. May be given again.")
    ] = None,
    synth: Annotated[bool, option(SEARCH, "--synth", None, "Spend half the time checking sizes with Yosys.")] = False,
    seed: Annotated[int, option(SEARCH, "--seed", "N", "The random seed.", min=0, max=2**32 - 1)] = 0,
    jobs: Annotated[
        int | None, option(SEARCH, "--jobs", "N", "Models to train at once; by default one for each CPU core.", min=1)
    ] = None,
    scheduler: Annotated[str | None, option(SEARCH, "--scheduler", "ADDRESS", "Train on this Dask cluster.")] = None,
    window: Window = None,
    hop: Hop = None,
    rate: Rate = None,
    convolve: Convolve = False,
    image_shape: ImageShape = None,
    augment: Augment = False,
    labels: LabelsFile = None,
    normal: NormalLabels = None,
    group: GroupColumn = None,
    drop: DropColumns = None,
    keep: KeepColumns = None,
    validation: ValidationFile = None,
    validation_labels: ValidationLabels = None,
    test_labels: TestLabels = None,
    input_bits: InputBits = None,
    signed: Signed = False,
    schema: SchemaFile = None,
    like: Annotated[Path | None, option(PORTS, "--like", "MODEL", "Keep that model's ports and classes.")] = None,
    *,
    text: TextOptions,
) -> None:
    """Train many models, and find the most accurate one that fits a board or your limits.

    It shows accuracy against size and latency. Ctrl-C saves the best so far, and running it again resumes the search.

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
            data, label=label, labels=labels, group=group, drop=drop or (), keep=keep or (),
            schema=schema, like=like, input_bits=input_bits, signed=signed,
            window=window, hop=hop, rate=rate, convolve=convolve, image_shape=image_shape,
            task=task, normal=normal or (), text=text,
        )  # fmt: skip
        given = TrainingData.read(source, next(iter(METHODS_BY_TASK[source.goal.task].values()))())
        held, tested = scored_rows(given, validation, validation_labels), given.read_test(test, test_labels)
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
