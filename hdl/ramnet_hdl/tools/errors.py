"""What can go wrong with a tool."""

import re
import resource

from ramnet.errors import RamnetError


class ToolError(RamnetError):
    """A tool that is missing or too old, or that failed.

    Examples
    --------
    >>> from ramnet_hdl import tools
    >>> try:
    ...     tools.run("yosys", ["-p", "no_such_command"], cwd=tools.work_folder("examples"))
    ... except ToolError as error:
    ...     print(str(error).partition(":")[0])
    yosys failed with status 1
    """


class ToolTimeout(ToolError):
    """A tool that was stopped because it ran past its time.

    Examples
    --------
    >>> from pathlib import Path
    >>> from ramnet_hdl import tools
    >>> try:
    ...     tools.run(Path("/bin/sleep"), ["60"], cwd=Path(), timeout=0.01)
    ... except ToolTimeout:
    ...     print("stopped")
    stopped
    """


def check_address_space(output: str) -> None:
    """Raise the real cause if this is what Wasmtime prints when it cannot reserve a WebAssembly tool's memory."""
    if not (failure := re.search(r"mmap failed to \w+ (0x[0-9a-f]+) bytes", output)):
        return
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    cause = "the system refused" if limit == resource.RLIM_INFINITY else f"`ulimit -v` allows {limit / 2**30:.1f} GiB"
    raise ToolError(
        f"Yosys and nextpnr run under Wasmtime, which reserves {int(failure[1], 16) / 2**30:.1f} GiB of address "
        f"space beyond its own, and {cause}. Little of it is used, so raise the limit: ulimit -v unlimited"
    )
