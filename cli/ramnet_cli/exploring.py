"""The work behind `ramnet explore`: running a search against the clock, and saying what it found."""

import shlex
import time
from pathlib import Path
from typing import Any, Literal

import numpy as np
import typer

from ramnet.data import Dataset
from ramnet.errors import CheckFailed, InputError
from ramnet.learn.anomaly.threshold import DEFAULT_RATE, too_few_rows
from ramnet.learn.base import Rows
from ramnet.metrics import evaluate
from ramnet.network.normal import normal_labels
from ramnet_cli.console import progress_bar, say, show, show_table
from ramnet_cli.interrupts import EXIT_STATUS, Interrupts
from ramnet_cli.training.data import TrainingData
from ramnet_hdl.explore import Candidate, Search, results
from ramnet_hdl.explore.workers import Workers

Ending = Literal["complete", "stopped", "interrupted"]


def run_search(
    search: Search, workers: Workers, deadline: float, n_trials: int | None, synth: bool, interrupts: Interrupts
) -> Ending:
    """An interrupt stops the search as soon as there is a model to save."""
    say(f"searching for the best {search.task} ({search.budget})")
    _say_if_too_few_rows(search)
    try:
        with progress_bar() as progress:
            stopping = interrupts.stopping(progress)

            def report(task: str, done: int, total: int | None) -> None:
                (stopping if search.front else progress)(task, done, total)

            seconds = deadline - time.monotonic()
            complete = search.run(workers, seconds / 2 if synth else seconds, n_trials, report)
            if synth:
                with interrupts.stopping_at_once():
                    search.confirm(deadline - time.monotonic(), stopping)
    except KeyboardInterrupt:
        return "interrupted"
    if interrupts.requested:
        return "interrupted"
    return "complete" if complete else "stopped"


def conclude(search: Search, ending: Ending, folder: Path, test: Dataset | None, as_json: bool) -> None:
    done = len(search.outcomes)
    count = "1 trial" if done == 1 else f"{done} trials"
    if search.n_resumed:
        count += f" ({search.n_resumed} resumed)"
    say(f"complete after {count}" if ending == "complete" else f"{ending} after {count}; run it again to go on")
    for design in search.refuted:
        say(f"note: {design.trial.name}, {design.core}, does not fit after all: {search.synthesized[design]}")
    if search.front:
        results.save(search, folder)
        say(f"saved the best model of each size in {folder}, with {results.TABLE} and {results.PLOT}")
        _show(search, ending, folder, test, as_json)
    if ending == "interrupted":
        raise typer.Exit(EXIT_STATUS)
    if not search.front:
        raise _nothing_fits(search)


def _nothing_fits(search: Search) -> Exception:
    outcomes = list(search.outcomes.values())
    if not outcomes:
        return CheckFailed("no trial ended in time. Give more --time, and check that a cluster has workers.")
    if all(outcome.refusal for outcome in outcomes):
        return InputError(outcomes[0].refusal)
    schema = search.task.schema
    smaller = "a longer --hop or fewer channels" if schema.is_signal else "fewer columns"
    if schema.image_shape:
        smaller = "fewer pixels"
    if schema.classes:
        smaller += " or classes"
    return CheckFailed(
        f"none of the {len(outcomes)} models fits ({search.budget}). "
        f"Raise a limit, or use {smaller}; `ramnet explore` with no limit shows what they take."
    )


def _show(search: Search, ending: Ending, folder: Path, test: Dataset | None, as_json: bool) -> None:
    front, written = search.front, search.task.written
    best, tested = front[0], {}
    if test:
        figures = evaluate(search.model(best.trial), test.X, test.y).headline()
        names = ("accuracy", "balanced_accuracy") if search.task.schema.classes else figures
        tested = {f"test_{name}": figures[name] for name in names}
    command = shlex.join(search.budget.command(str(folder / results.BEST), best.core))
    if as_json:
        rows = [
            row | {"model": str(folder / row["model"])} for row in (results.figures(search, each) for each in front)
        ]
        counts = {"trials": len(search.outcomes), "resumed": search.n_resumed, "complete": ending == "complete"}
        show({"metric": search.task.metric, **counts, "best": rows[0], **tested, "next": command, "front": rows}, True)
        return
    header = ["model", search.task.metric, "core", "LUTs", "flip-flops", "block RAMs", "latency"]
    if search.task.schema.windowing:
        header += ["interval", "multipliers"]
    if search.synthesized:
        header.append("Yosys's LUTs")
    show_table(header, [_row(search, design) for design in front])
    print()
    lines = {"best": f"{best.trial.name}, {best.core}: {written(best.score)} {search.task}"}
    parallel = next((design for design in front if not design.core.options.folded), best)
    if parallel != best:
        lines["best_parallel"] = f"{parallel.trial.name}: {written(parallel.score)}"
    shares = {name: f"{x:.2%}" for name, x in tested.items() if x is not None and name.endswith(("accuracy", "rate"))}
    show({**lines, **tested, **shares, "next": command}, as_json)


def _row(search: Search, design: Candidate) -> list[Any]:
    core, counted = design.core, search.synthesized.get(design)
    counts = [core.resources.luts, core.resources.flip_flops, core.resources.block_rams, core.latency]
    if search.task.schema.windowing:
        counts += [core.interval, core.resources.multipliers]
    row = [design.trial.name, search.task.written(design.score), str(core), *(f"{count:,}" for count in counts)]
    return [*row, counted and f"{counted.luts:,}"] if search.synthesized else row


def scored_rows(given: TrainingData, path: Path | None, labels: Path | None) -> Rows | None:
    """A validation file's rows, as `Task` takes them. Unlike `train`, a search uses the anomalies among them too."""
    if given.schema.task != "anomaly":
        return given.read_validation(path, labels)
    if (data := given.read_test(path, labels)) is None:
        return None
    integers, found = given.schema.convert(data.X).integers, data.y.tolist()
    normal = set(normal_labels(set(found), given.schema.normal))
    return Rows(integers, np.array([label not in normal for label in found] or [False] * len(integers), dtype=np.int64))


def _say_if_too_few_rows(search: Search) -> None:
    if search.task.schema.task == "anomaly":
        rate = search.task.max_false_alarm
        if doubt := too_few_rows(DEFAULT_RATE if rate is None else rate, len(search.task.rows.targets)):
            say(f"note: {doubt}")
