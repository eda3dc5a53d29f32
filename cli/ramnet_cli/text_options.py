"""The options that say how to read a table, declared once for every command that reads one."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from ramnet.data import TextOptions
from ramnet_cli.arguments import option, set_parameters

_PANEL = "Reading text files, if the automatic choice is wrong"
_DECLARED = {
    "encoding": Annotated[
        str | None, option(_PANEL, "--encoding", "NAME", "The code page of text that is not UTF-8, such as cp1252.")
    ],
    "separator": Annotated[
        str | None, option(_PANEL, "--separator", "CHAR", "What stands between cells: a character, tab or space.")
    ],
    "header": Annotated[
        bool | None, option(_PANEL, "--header/--no-header", None, "Whether the table's first row names its columns.")
    ],
    "skip": Annotated[int | None, option(_PANEL, "--skip", "N", "The number of lines above the table.", min=0)],
}


def with_text_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's parameter `text: TextOptions` into one command-line option for each field."""

    @functools.wraps(command)
    def run(*leading: Any, **arguments: Any) -> None:
        text = TextOptions(**{field: arguments.pop(field) for field in _DECLARED})
        command(*leading, text=text, **arguments)

    own = [each for each in inspect.signature(command).parameters.values() if each.name != "text"]
    added = [
        inspect.Parameter(field, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for field, annotation in _DECLARED.items()
    ]
    set_parameters(run, own + added)
    return run
