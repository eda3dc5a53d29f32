"""`ramnet tools`."""

from typing import Annotated, Literal

import typer

from ramnet.errors import InputError
from ramnet_cli.arguments import AsJson
from ramnet_cli.console import progress_bar, say, show

Action = Annotated[
    Literal["install", "run"] | None,
    typer.Argument(metavar="install|run", help="Fetch the missing tools, or run a command with them on PATH."),
]
Command = Annotated[list[str] | None, typer.Argument(metavar="-- COMMAND", help="The command for `run`.")]


def tools(action: Action = None, command: Command = None, as_json: AsJson = False) -> None:
    """List the HDL tools in use, install the missing ones from conda-forge, or run your own command with them.

    Example: ramnet tools install

    With them on PATH: ramnet tools run -- iverilog -o bench net_bench.v net.v
    """
    from ramnet_hdl.tools import PACKAGED, PROGRAMS, ToolError, find, install, run_command

    if action == "run":
        if not command or as_json:
            raise InputError("`tools run` takes a command and no option. Try: ramnet tools run -- iverilog -V")
        raise typer.Exit(run_command(command))
    if command:
        raise InputError(f"`tools install` takes no list of tools. Leave out {command[0]}.")
    if action == "install":
        with progress_bar() as progress:
            added = install(progress)
        if added:
            say(f"Installed {', '.join(added)}.")
        if not as_json:
            return

    found: dict[str, dict[str, str]] = {}
    for name in (*PROGRAMS, *PACKAGED):
        try:
            tool = find(name)
            found[name] = {"version": tool.version, "path": str(tool.path)}
        except ToolError as error:
            found[name] = {"problem": str(error)}
    show(found if as_json else {name: "  ".join(facts.values()) for name, facts in found.items()}, as_json)
    if missing := [name for name in PROGRAMS if "problem" in found[name]]:
        raise ToolError(f"cannot use {', '.join(missing)}. Run `ramnet tools install`.")
