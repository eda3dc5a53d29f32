"""What `verify` and `prove` leave for CI, however they end."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import typer

from ramnet.errors import CheckFailed, RamnetError
from ramnet.files import write_file
from ramnet_cli.console import show
from ramnet_sim.junit import Case, junit_xml

JUnit = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the outcome as JUnit XML, for CI.")]


@dataclass
class Verdict:
    """The command fills this in once it has figures to show."""

    checks: list[str] = field(default_factory=list)
    """Those that were begun. If the command fails, the last one did."""
    not_checked: list[str] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)


@contextmanager
def recorded(command: str, model: Path, junit: Path | None, as_json: bool) -> Iterator[Verdict]:
    """The file says "not finished" from the start, so that a run which is killed leaves no earlier run's pass."""
    verdict, start = Verdict(), time.monotonic()

    def write(cases: list[Case]) -> None:
        properties = {name: value for name, value in verdict.figures.items() if isinstance(value, str | int | float)}
        cases += [Case(f"not checked: {what}", "skipped", what) for what in verdict.not_checked]
        if junit:
            write_file(junit, junit_xml(f"ramnet.{command}.{model.stem}", cases, properties, time.monotonic() - start))

    write([Case(command, "error", "the run has not finished.")])
    try:
        yield verdict
    except (RamnetError, OSError) as error:
        *passed, last = verdict.checks or [command]
        write([*map(Case, passed), Case(last, "failure" if isinstance(error, CheckFailed) else "error", str(error))])
        if as_json and isinstance(error, CheckFailed) and not verdict.figures:
            show({"passed": False, "reason": str(error), "sample": None}, as_json)
        raise
    write(list(map(Case, verdict.checks)))
