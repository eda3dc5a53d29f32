"""Running the user's own command with the tools on PATH."""

import os
import shlex
import signal
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ramnet_hdl.tools.cache import cached_folder
from ramnet_hdl.tools.catalogue import PACKAGED, PROGRAMS, environment, find, icarus_stages
from ramnet_hdl.tools.errors import ToolError

COMPILERS = "cc", "c++"


def run_command(command: Sequence[str]) -> int:
    """Run a command on this process's streams, with the tools that `find` gives on its PATH.

    The HDL tools come before all else on PATH. The compilers, and what was installed with the tools, come last, so
    that `python`, `make` and `cc` stay the user's own.

    Parameters
    ----------
    command : sequence of str
        The program and its arguments.

    Returns
    -------
    int
        Its exit status, or 128 plus the signal that ended it.

    Examples
    --------
    >>> run_command(["sh", "-c", "iverilog -V > version.txt"])
    0
    """
    variables = environment()
    hdl_tools = [name for name in (*PROGRAMS, *PACKAGED) if name not in COMPILERS]
    variables["PATH"] = os.pathsep.join([str(_folder_of(hdl_tools)), variables["PATH"], str(_folder_of(COMPILERS))])
    try:
        process = subprocess.Popen(command, env=variables)
    except FileNotFoundError:
        remedy = "Check its name, or run `ramnet tools install`"
        raise ToolError(f"there is no command {command[0]} on PATH or among the tools. {remedy}.") from None
    except OSError as error:
        raise ToolError(f"cannot run {command[0]}: {error.strerror}.") from error
    try:
        while process.returncode is None:
            with suppress(KeyboardInterrupt):  # The command gets Ctrl-C too, and a shell or `vvp` goes on after it.
                process.wait()
    finally:
        process.send_signal(signal.SIGTERM)
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def _folder_of(names: Iterable[str]) -> Path:
    """A folder that has each of these tools under its usual name, if it is installed, and nothing else."""
    paths = {}
    for name in names:
        with suppress(ToolError):
            paths[name] = find(name).path
    # Other programs expect Verilator's Perl script, not the binary that it starts.
    if "verilator" in paths and (script := paths["verilator"].with_name("verilator")).exists():
        paths["verilator"] = script

    def fill(folder: Path) -> None:
        for name, path in paths.items():
            if name == "iverilog" and (stages := icarus_stages(path)):
                program, quoted = shlex.quote(str(path)), shlex.quote(str(stages))
                (folder / name).write_text(f'#!/bin/sh\nexec {program} -B/dev/fd/9 -BM{quoted} "$@" 9<{quoted}\n')
                (folder / name).chmod(0o755)
            else:
                (folder / name).symlink_to(path)

    return cached_folder("commands", [f"{name}={path}" for name, path in paths.items()], fill)
