"""Many seeds on one core, with Verilator counting the lines and toggles that they exercise."""

import re
import shlex
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ramnet.errors import CheckFailed
from ramnet_sim.cosim.benches import Bench, Cocotb, Harness, design_of
from ramnet_sim.cosim.judge import judge
from ramnet_sim.cosim.plan import own_plans
from ramnet_sim.shipped import Shipped
from ramnet_sim.vectors import directed

COCOTB_EVERY = 10
"""The harness plays every seed, and the far slower cocotb bench also plays one in so many."""
COUNTED_SEEDS = 10
"""Counting slows a run several times, so only the first seeds count."""


class CoveragePoint(NamedTuple):
    """Something that Verilator counts: a `line` block or branch, or one direction of one bit's `toggle`."""

    kind: str
    line: int
    name: str
    instance: str


def sweep(core: Shipped, seeds: range, model: Path, rtl: Path, folder: Path) -> Counter[CoveragePoint]:
    """Play what `verify` would for each seed. A failure gives the command that replays it on `model` and `rtl`."""
    design = design_of(core)
    counting, quick = (Harness(core, replace(design, coverage=coverage), folder) for coverage in (True, False))
    counts = Counter[CoveragePoint]()
    for seed in seeds:
        plans = own_plans(core, directed(core.network, seed), seed)
        benches: list[Bench] = [counting if seed in seeds[:COUNTED_SEEDS] else quick] * len(plans)
        if seed % COCOTB_EVERY == 0:
            benches[-1] = Cocotb(core, design, folder)
        for bench, plan in zip(benches, plans, strict=True):
            if fault := judge(plan, bench.play(plan)).fault:
                replay = shlex.join(["ramnet", "verify", str(model), "--rtl", str(rtl), "--seed", str(seed)])
                raise CheckFailed(f"{core}, seed {seed}: {fault.text}\nreplay: {replay}")
            if bench is counting:
                counts.update(_read(folder / "coverage.dat"))
    return counts


def _read(path: Path) -> Counter[CoveragePoint]:
    counts = Counter[CoveragePoint]()
    for description, count in re.findall(r"(?m)^C '(.*)' (\d+)$", path.read_text()):
        keys = dict(item.split("\x02") for item in description.split("\x01")[1:])
        kind = "toggle" if keys["page"].startswith("v_toggle") else "line"
        counts[CoveragePoint(kind, int(keys["l"]), keys["o"], keys["h"])] += int(count)
    return counts
