"""Timing and utilisation, from what nextpnr and Vivado write."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from ramnet.errors import CheckFailed
from ramnet_boards.project import NAME, REPORT

NEXTPNR_LOG, VIVADO_LOG = f"{NAME}.tim", f"{NAME}_timing.rpt"
_NEXTPNR_CELLS = {
    "logic": ("ICESTORM_LC", "TRELLIS_COMB", "LUT4"),
    "flip_flops": ("TRELLIS_FF", "DFF"),
    "block_rams": ("ICESTORM_RAM", "DP16KD", "BSRAM"),
}
_NEXTPNR_EXTRAS = {"multipliers": ("ICESTORM_DSP", "MULT18X18D", "MULT18X18"), "large_rams": ("ICESTORM_SPRAM",)}
"""Cells that are reported only if some are used."""
_VIVADO_CELLS = {"logic": "Slice LUTs", "flip_flops": "Slice Registers", "block_rams": "Block RAM Tile"}

Utilisation = dict[str, tuple[float, float]]
"""By kind, the cells used and those that the part has."""


class Timing(NamedTuple):
    fmax_mhz: float
    holds: bool
    """Whether every hold time is met."""
    utilisation: Utilisation


def read_nextpnr(work: Path) -> Timing:
    report = json.loads((work / REPORT).read_text())
    utilisation = {
        name: (count["used"], count["available"])
        for name, cells in (_NEXTPNR_CELLS | _NEXTPNR_EXTRAS).items()
        for cell, count in report["utilization"].items()
        if cell in cells and (count["used"] or name in _NEXTPNR_CELLS)
    }
    holds = "Hold/min time violation" not in (work / NEXTPNR_LOG).read_text()
    return Timing(min(clock["achieved"] for clock in report["fmax"].values()), holds, utilisation)


def read_vivado(work: Path, clock_hz: float) -> Timing:
    """The first figure under the heading WNS is the worst slack of the whole design, and the fifth its hold slack."""
    slacks = re.search(r"WNS\(ns\).*\n[ -]*\n *(-?[\d.]+)(?: +\S+){3} +(-?[\d.]+)", (work / VIVADO_LOG).read_text())
    if slacks is None:
        raise CheckFailed(
            f"Vivado's report does not show timing met, so there is no bitstream. See {work / VIVADO_LOG}"
        )
    cells = (work / f"{NAME}_utilization_place.rpt").read_text()
    rows = {
        name: re.search(rf"\| {row}\*? *\| *([\d.]+) .*\| *(\d+) \| *[<\d.]+ \|", cells)
        for name, row in _VIVADO_CELLS.items()
    }
    utilisation = {name: (float(row[1]), float(row[2])) for name, row in rows.items() if row}
    return Timing(1e3 / (1e9 / clock_hz - float(slacks[1])), float(slacks[2]) >= 0, utilisation)
