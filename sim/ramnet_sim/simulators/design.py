"""What a simulator is given."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Literal

Simulator = Literal["verilator", "icarus"]


@dataclass(frozen=True)
class Design:
    """Some Verilog to simulate.

    Parameters
    ----------
    top : str
        The top module.
    sources : mapping of file name to text
        Files that end in .v or .sv are compiled, and others can be included. Builds are cached by these texts, so the
        design must read no other file.
    public : tuple of str
        Wires of the top module that a bench may read, besides its ports. Verilator is free to optimise the rest.
    coverage : bool
        Whether Verilator counts lines and toggles. A run then leaves coverage.dat.

    Examples
    --------
    >>> Design("top", {"top.v": "module top; endmodule", "notes.vh": ""}).compiled
    ['top.v']
    """

    top: str
    sources: Mapping[str, str]
    public: tuple[str, ...] = ()
    coverage: bool = False

    @property
    def compiled(self) -> list[str]:
        return [name for name in self.sources if name.endswith((".v", ".sv"))]

    @property
    def key(self) -> str:
        return json.dumps(asdict(self))
