"""What commands print: results on stdout, messages and progress on stderr."""

import json
import sys
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ramnet.progress import Progress

if TYPE_CHECKING:
    from ramnet.network import Converted


def printable(text: object) -> str:
    """`text` with control characters escaped, so that a name from a file cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(text))


def abridged(texts: Sequence[str], most: int) -> str:
    """A list that, if it is too long, keeps its first items and its last: "a, b, …, z"."""
    return ", ".join(texts if len(texts) <= most else [*texts[: most - 1], "…", texts[-1]])


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"note: {note}")


def show(figures: Mapping[str, Any], as_json: bool) -> None:
    """Print figures as one JSON object, or as aligned lines."""
    if as_json:
        print(json.dumps(figures, indent=2))
        return
    width = max(map(len, figures))
    for key, value in figures.items():
        print(printable(f"{key.replace('_', ' '):<{width}}  {_text(value)}"))


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
    return "-" if value is None else str(value)


def show_table(header: Sequence[object], rows: Iterable[Sequence[object]], left: Container[int] = (0,)) -> None:
    """Print columns that are aligned to the right, except those whose indices are in `left`."""
    from rich.cells import cell_len

    lines = [[printable(_text(cell)).replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for index, cell in enumerate(line):
            padding = " " * (widths[index] - cell_len(cell))
            cells.append(cell + padding if index in left else padding + cell)
        print("  ".join(cells).rstrip())


def say_changes(*converted: "Converted") -> None:
    """Say how many values the input rules had to change, if any."""
    changes = {
        "out of range, saturated": sum(part.saturated for part in converted),
        "missing, filled": sum(part.filled for part in converted),
        "in unseen categories": sum(part.unseen for part in converted),
        "rounded down to a whole number": sum(part.rounded for part in converted),
    }
    if said := [f"{count:,} {'value' if count == 1 else 'values'} {what}" for what, count in changes.items() if count]:
        say(f"note: {'; '.join(said)}")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """One bar for the task in hand, drawn only on a terminal."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    text = progress.TextColumn("{task.description}", markup=False)
    columns = text, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    with progress.Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        line = bar.add_task("", total=None)
        yield lambda task, done, total: bar.update(line, description=task, completed=done, total=total)
