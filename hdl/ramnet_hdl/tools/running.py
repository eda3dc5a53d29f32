"""Running a tool from an argument list, with a time-out and a kept log."""

import math
import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ramnet.errors import InputError
from ramnet.files import PathLike
from ramnet_hdl.tools.catalogue import environment, find, icarus_stages
from ramnet_hdl.tools.errors import ToolError, ToolTimeout, check_address_space
from ramnet_hdl.tools.processes import child

TIMEOUT_VARIABLE = "RAMNET_TIMEOUT_SCALE"


@dataclass(frozen=True)
class Finished:
    """A tool's run, from `run`.

    Parameters
    ----------
    name : str
    status : int
        Its exit status, or minus the signal that ended it.
    output : str
        All that it printed, on either stream.
    log : Path
        The file that holds the command and that output.

    Examples
    --------
    >>> run(Path("/bin/sh"), ["-c", "exit 3"], cwd=Path(), check=False).status
    3
    """

    name: str
    status: int
    output: str
    log: Path

    def check(self) -> None:
        """Raise an error with the tool's first complaint, if it failed."""
        if self.status != 0:
            check_address_space(self.output)
            how = f"crashed with signal {-self.status}" if self.status < 0 else f"failed with status {self.status}"
            complaints = (f": {line.strip()[:300]}" for line in self.output.splitlines() if "error" in line.lower())
            raise ToolError(f"{self.name} {how}{next(complaints, '.')}\nSee {self.log}")


@contextmanager
def start(
    tool: str | Path,
    arguments: Sequence[PathLike] = (),
    *,
    cwd: Path,
    log: PathLike,
    env: Mapping[str, str] | None = None,
    pipes: bool = False,
) -> Iterator[subprocess.Popen[bytes]]:
    """Keep a tool running until the `with` block ends. It is then killed, with all that it started.

    Parameters
    ----------
    tool : str or Path
        A name for `find`, or any program's path.
    arguments : sequence of str or path
    cwd : Path
        The folder to run in.
    log : path
        Gets the command on its first line, then the output. It may be relative to `cwd`.
    env : mapping, optional
        Environment variables to add.
    pipes : bool
        Make standard input and output unbuffered pipes, and log only standard error.

    Examples
    --------
    >>> with start(Path("/bin/sh"), ["-c", "echo ready; sleep 60"], cwd=Path(), log="sh.log", pipes=True) as process:
    ...     process.stdout.readline()
    b'ready\\n'
    """
    command = [os.fspath(part) for part in (find(tool).path if isinstance(tool, str) else tool.absolute(), *arguments)]
    with ExitStack() as stack:
        file = stack.enter_context((cwd / log).open("wb", buffering=0))
        file.write(os.fsencode("$ " + shlex.join(command).replace("\n", " ") + "\n"))
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        if pipes:
            streams |= {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        if tool == "iverilog" and (stages := icarus_stages(Path(command[0]))):
            streams["pass_fds"] = [handle := os.open(stages, os.O_RDONLY)]
            stack.callback(os.close, handle)
            command[1:1] = [f"-B/dev/fd/{handle}", f"-BM{stages}"]
        yield stack.enter_context(child(command, cwd=cwd, env={**environment(), **(env or {})}, **streams))


def run(
    tool: str | Path,
    arguments: Sequence[PathLike] = (),
    *,
    cwd: Path,
    log: PathLike | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = 3600,
    check: bool = True,
) -> Finished:
    """Run a tool to its end.

    Parameters
    ----------
    tool, arguments, cwd, env
        As for `start`.
    log : path, optional
        TOOL.log in `cwd` by default.
    timeout : float
        The seconds, times RAMNET_TIMEOUT_SCALE, after which it is stopped with a `ToolTimeout`.
    check : bool
        Whether a failure raises a `ToolError`.

    Examples
    --------
    >>> run("yosys", ["-V"], cwd=Path()).output.split()[0]
    'Yosys'
    """
    name = Path(tool).name
    path, timeout = cwd / (log or f"{name}.log"), timeout * _timeout_scale()
    with start(tool, arguments, cwd=cwd, log=path.absolute(), env=env) as process:
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise ToolTimeout(
                f"{name} did not finish in {timeout:g} s. See {path}; {TIMEOUT_VARIABLE}=2 allows twice the time."
            ) from None
    finished = Finished(name, status, path.read_text(errors="replace").partition("\n")[2], path)
    if check:
        finished.check()
    return finished


def _timeout_scale() -> float:
    setting = os.environ.get(TIMEOUT_VARIABLE, "1")
    try:
        if 0 < float(setting) < math.inf:
            return float(setting)
    except ValueError:
        pass
    raise InputError(f"{TIMEOUT_VARIABLE} is {setting!r}. Set it to a number above 0.")
