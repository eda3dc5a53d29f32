"""The page for a design review: one HTML file, with no script and nothing to fetch. See docs/report.md."""

from importlib import metadata

import jinja2
import numpy as np

from ramnet import Network
from ramnet.metrics import Evaluation
from ramnet.network import Array
from ramnet_cli.console import printable
from ramnet_cli.front_end_summary import FrontEndSummary, rounded
from ramnet_cli.report import charts, model
from ramnet_cli.report.front_end import FilterPlots
from ramnet_cli.report.hardware import Hardware
from ramnet_cli.scoring import Scored

MATRIX_CLASSES = 32
"""With more classes than this, the confusion matrix is a picture and the table of classes is folded away."""


def render(network: Network, scored: Scored, hardware: Hardware, model_name: str, data_name: str) -> str:
    """`scored` must hold labels and scores."""
    evaluation = Evaluation.of_labels(network.classes, scored.y, scored.decisions)
    right = network.schema.class_indices(scored.y, allow_unknown=True) == scored.decisions
    shades = _shades(evaluation.confusion)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(count="{:,}".format, percent=_percent, text=printable, rounded=rounded)
    summary = FrontEndSummary.of(network)
    return environment.get_template("page.html").render(
        version=metadata.version("ramnet"),
        model_name=model_name,
        data_name=data_name,
        network=network,
        evaluation=evaluation,
        shades=shades,
        matrix_picture=charts.picture(shades) if len(evaluation.labels) > MATRIX_CLASSES else None,
        margins=model.Margins.of(network.output.merits(scored.scores), right),
        usage=model.Usage.of(network, network.notes.get("image_shape") or scored.image_shape),
        fullness=model.fullness(network),
        entries=model.entries(network),
        hardware=hardware,
        front_end=summary,
        filters=summary and network.front_end and FilterPlots.of(network.front_end, summary),
        samples="windows" if summary else "rows",
    )


def _shades(confusion: Array) -> Array:
    """From 0 to 1, by the share of the row. Mistakes have a scale of their own, so that a good model's still show."""
    shares = confusion / confusion.sum(axis=1, keepdims=True).clip(min=1)
    right = np.eye(*shares.shape) > 0
    worst = shares[~right].max() or 1
    wrong = np.where(shares > 0, 0.06, 0) + max(0.45, worst**0.5 - 0.06) * shares / worst
    return np.asarray(np.where(right, shares**0.5, wrong))


def _percent(share: float | None, digits: int = 1) -> str:
    return "–" if share is None else f"{share:.{digits}%}"
