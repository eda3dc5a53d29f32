"""What a search leaves in its folder: the front as a table, a plot and model files."""

import io
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from ramnet.data.writing import csv_text
from ramnet.files import write_files
from ramnet_hdl.explore.front import Candidate
from ramnet_hdl.explore.search import Search
from ramnet_hdl.explore.space import Trial

BEST, TABLE, PLOT = "best.ramnet", "front.csv", "pareto.png"
_STYLES = {"parallel": ("#2563eb", "o"), "folded": ("#d97706", "s")}


def figures(search: Search, design: Candidate) -> dict[str, Any]:
    """A design as plain data."""
    core, counted = design.core, search.synthesized.get(design)
    return {
        "model": f"{design.trial.name}.ramnet",
        "score": design.score,
        "arch": core.options.arch,
        "lanes": core.options.lanes if core.options.folded else None,
        **asdict(core.resources),
        "latency": core.latency,
        "interval": core.interval,
        **({"voting": core.options.voting} if core.options.voting else {}),
        **{f"yosys_{name}": getattr(counted, name, None) for name in asdict(core.resources) if search.synthesized},
        "hash": search.outcomes[design.trial].hash,
    }


def replaced_files(folder: Path) -> list[str]:
    """The names that `save` may write: the fixed ones, and those in `folder` that a trial's model could have."""
    models = (path.name for path in sorted(folder.glob("*.ramnet")) if Trial.is_name(path.stem))
    return [BEST, TABLE, PLOT, *models]


def save(search: Search, folder: Path) -> None:
    """Write the front, which must not be empty."""
    front = search.front
    models = [search.journal.model_path(design.trial) for design in front]
    rows = [figures(search, design) for design in front]
    files = {BEST: models[0].read_bytes(), **{path.name: path.read_bytes() for path in models}}
    write_files(folder, {**files, TABLE: csv_text(rows[0], (row.values() for row in rows))})
    write_files(folder, {PLOT: plot(search)})  # Drawing takes a moment, in which a second Ctrl-C must lose no model.


def plot(search: Search) -> bytes:
    """A PNG of the score against LUTs and against latency, with the front in full colour."""
    front, designs = search.front, search.designs
    with matplotlib.rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure(figsize=(9, 4), layout="constrained")
        area, latency = figure.subplots(1, 2, sharey=True)
        best = f"best: {front[0].trial.name}, {search.task.written(front[0].score, 1)}"
        _panel(area, designs, front, 1, search.budget.luts_title, best)
        _panel(latency, designs, front, 3, "latency in clocks", best)
        area.set_ylabel(textwrap.fill(str(search.task), 48))
        if search.task.schema.classes:
            area.yaxis.set_major_formatter(PercentFormatter(1))
        figure.legend(*area.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
        figure.suptitle(f"{len(designs)} designs that fit ({search.budget}); the Pareto front in full colour")
        file = io.BytesIO()
        figure.savefig(file, format="png", dpi=100)
    return file.getvalue()


def _panel(
    axes: Axes, designs: Sequence[Candidate], front: Sequence[Candidate], cost: int, title: str, best: str
) -> None:
    def points(chosen: Sequence[Candidate]) -> tuple[list[float], list[float]]:
        return [each.costs[cost] for each in chosen], [each.score for each in chosen]

    part = "voting" if front[0].core.options.voting else "core"
    for arch, (colour, marker) in _STYLES.items():
        every, leading = ([each for each in some if each.core.shape["arch"] == arch] for some in (designs, front))
        axes.scatter(*points(every), s=14, color=colour, marker=marker, alpha=0.2, linewidths=0)
        if leading:
            axes.scatter(*points(leading), s=26, color=colour, marker=marker, linewidths=0, label=f"{arch} {part}")
    axes.scatter(*points(front[:1]), s=150, facecolors="none", edgecolors="black", label=best)
    axes.set(xlabel=title, xscale="log")
    lowest, highest = axes.get_xlim()
    marks = (1,) if highest > 100 * lowest else (1, 2, 5) if highest > 8 * lowest else (1, 1.5, 2, 3, 5, 7)
    axes.xaxis.set(major_locator=LogLocator(subs=marks), major_formatter="{x:,g}", minor_formatter=NullFormatter())
    axes.grid(alpha=0.25)
