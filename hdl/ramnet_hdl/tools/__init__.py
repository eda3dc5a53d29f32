"""Finding, installing and running the HDL tools. See docs/how-to/verification.md."""

from ramnet_hdl.tools.cache import cache_folder, cached_folder, work_folder
from ramnet_hdl.tools.catalogue import PACKAGED, PROGRAMS, Tool, find
from ramnet_hdl.tools.commands import run_command
from ramnet_hdl.tools.conda import install
from ramnet_hdl.tools.errors import ToolError, ToolTimeout
from ramnet_hdl.tools.running import Finished, run, start

__all__ = [
    "PACKAGED",
    "PROGRAMS",
    "Finished",
    "Tool",
    "ToolError",
    "ToolTimeout",
    "cache_folder",
    "cached_folder",
    "find",
    "install",
    "run",
    "run_command",
    "start",
    "work_folder",
]
