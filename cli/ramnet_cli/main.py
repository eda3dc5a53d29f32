"""The entry point: gathers the commands, and turns errors into a message and an exit status."""

import atexit
import gc
import io
import keyword
import os
import signal
import sys
from importlib import import_module, metadata
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from ramnet.errors import CheckFailed, RamnetError
from ramnet_cli.console import say

SECTIONS = {
    "Start here": ["demo", "tools"],
    "Models": ["train", "import", "evaluate", "predict", "explain", "info", "features", "search"],
    "Hardware": ["generate", "verify", "prove", "synth", "export"],
    "Boards": ["boards", "build", "run"],
    "Choosing and reviewing": ["explore", "report"],
}
"""The commands, in the order in which they are used."""


def _without_flag_types(parameters: list[Any]) -> list[Any]:
    """Typer's help would put "<bool>" after a flag, as though it took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_flag_types(super().get_params(ctx))


class _Commands(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_flag_types(super().get_params(ctx))

    def invoke(self, ctx: Any) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader has gone, as `head` does. Typer would exit with 1, which here means a failed check.
            _discard_output()
            raise typer.Exit(128 + signal.SIGPIPE) from None
        return result


def _discard_output() -> None:
    """Keep Python from trying again, at exit, to write what is still buffered."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


app = typer.Typer(
    cls=_Commands, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"ramnet {metadata.version('ramnet')}")
        raise typer.Exit


@app.callback()
def ramnet(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Train a small model of look-up tables, generate an FPGA core from it, and verify that the two agree exactly.

    Example: ramnet demo
    """


for _section, _names in SECTIONS.items():
    for _name in _names:
        _identifier = f"{_name}_" if keyword.iskeyword(_name) else _name
        _function = getattr(import_module(f"ramnet_cli.commands.{_identifier}"), _identifier)
        app.command(_name, cls=_Command, rich_help_panel=_section)(_function)


def main(arguments: list[str] | None = None) -> None:
    # Unwind on SIGTERM as on Ctrl-C, so that child tools end and temporary files go.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # Labels come back as typed in any locale.
    if arguments is None:
        arguments = sys.argv[1:]
        # Python's last collection of numba's objects takes most of a second, in which a signal would set the status.
        atexit.register(gc.freeze)
    try:
        status = app(arguments or ["--help"], prog_name="ramnet", standalone_mode=False)
    except (KeyboardInterrupt, typer.Abort):
        status = 128 + signal.SIGINT
    except (RamnetError, typer.TyperException, OSError, MemoryError) as error:
        say(f"error: {_explain(error)}")
        status = 1 if isinstance(error, CheckFailed) else 2
    sys.exit(status or 0)


def _explain(error: Exception) -> str:
    if isinstance(error, typer.TyperException):
        command = getattr(getattr(error, "ctx", None), "command_path", "ramnet")
        return f"{' '.join(error.format_message().split())}\nSee `{command} --help`."
    if isinstance(error, OSError):
        cause = error.strerror or error
        return f"{error.filename}: {cause}." if error.filename else f"{cause}."
    if isinstance(error, MemoryError):
        return "out of memory. Use fewer rows, fewer columns or a smaller model."
    return str(error)
