"""The page for a design review: one HTML file, with no script and nothing to fetch. See docs/how-to/report.md."""

from importlib import metadata
from typing import Any

import jinja2
import numpy as np

from ramnet import Network
from ramnet.explaining.subjects import noted_image_shape
from ramnet.metrics import AlarmEvaluation, Evaluation, ValueEvaluation
from ramnet.metrics.ranking import Ranking
from ramnet.network import Array
from ramnet.stages import FrontEnd
from ramnet_cli.console import printable
from ramnet_cli.front_end_summary import FrontEndSummary, rounded
from ramnet_cli.image_summary import ImageSummary
from ramnet_cli.report import charts, model, plots
from ramnet_cli.report.convolutions import FilterPictures
from ramnet_cli.report.front_end import FilterPlots
from ramnet_cli.report.hardware import Hardware
from ramnet_cli.report.mental_images import MentalImages
from ramnet_cli.scoring import Scored

MATRIX_CLASSES = 32
"""With more classes than this, the confusion matrix is a picture and the table of classes is folded away."""
SCORE_SPAN = 3
"""The histogram of anomaly scores ends at this many times the threshold's height above the lowest score."""


def render(network: Network, scored: Scored, hardware: Hardware, model_name: str, data_name: str) -> str:
    """`scored` must hold the scores and an evaluation."""
    evaluation = scored.evaluation
    if isinstance(evaluation, Evaluation):
        results = _class_results(network, scored, evaluation)
    elif isinstance(evaluation, AlarmEvaluation):
        results = _alarm_results(evaluation)
    else:
        assert evaluation is not None
        results = _value_results(evaluation)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(count="{:,}".format, percent=_percent, figure=_figure, text=printable, rounded=rounded)
    summary, image, stage = FrontEndSummary.of(network), ImageSummary.of(network), network.front_end
    image_shape = noted_image_shape(network) or scored.image_shape
    return environment.get_template("page.html").render(
        version=metadata.version("ramnet"),
        model_name=model_name,
        data_name=data_name,
        network=network,
        evaluation=evaluation,
        side=plots.SIDE,
        usage=None if image else model.Usage.of(network, image_shape),
        mental=MentalImages.of(network, image_shape),
        fullness=model.fullness(network),
        entries=model.entries(network),
        hardware=hardware,
        front_end=summary,
        filters=FilterPlots.of(stage, summary) if summary and isinstance(stage, FrontEnd) else None,
        image=image,
        pictures=image and FilterPictures.of(network),
        samples="windows" if summary else "images" if image else "rows",
        **results,
    )


def _class_results(network: Network, scored: Scored, result: Evaluation) -> dict[str, Any]:
    """For each task: the template of its `sections`, what that shows, and the page's first `tiles`."""
    tiles = [
        ("Accuracy", _percent(result.accuracy, 2), f"{result.confusion.trace():,} of {result.n_rows:,}"),
        ("Balanced accuracy", _percent(result.balanced_accuracy, 2), "mean recall"),
    ]
    if result.declined is not None:
        rest = f"{_percent(result.answered_accuracy, 2)} of the rest are right"
        tiles[1] = "Unknown", _percent(result.unknown_rate, 2), rest
    if result.auc is not None:
        tiles.append(("AUC", f"{result.auc:.4f}", f"log loss {_figure(result.log_loss)}"))
    truth, merits = network.schema.class_indices(scored.y, allow_unknown=True), network.output.merits(scored.scores)
    ranking, shades = Ranking(), _shades(result.confusion)
    if len(network.classes) == 2:
        ranking.add(np.diff(merits[truth >= 0].astype(np.float64)).ravel(), truth[truth >= 0] == 1)
    # A sample that is answered "unknown" is judged by the class that leads.
    winners = np.where(scored.decisions < len(network.classes), scored.decisions, merits.argmax(axis=1))
    return {
        "sections": "classes.html",
        "tiles": tiles,
        "shades": shades,
        "matrix_picture": charts.picture(shades) if len(result.labels) > MATRIX_CLASSES else None,
        "margins": model.Margins.of(merits, truth == winners),
        "roc": plots.Plot.roc(ranking, ("false-positive rate", "true-positive rate")),
    }


def _value_results(result: ValueEvaluation) -> dict[str, Any]:
    note = result.targets[0] if len(result.targets) == 1 else f"mean of {len(result.targets)} targets"
    figures = {"RMSE": result.rmse, "MAE": result.mae, "R²": result.r2}
    return {
        "sections": "values.html",
        "tiles": [(title, _figure(figure), printable(note)) for title, figure in figures.items()],
        "value_plots": plots.value_plots(result),
        "most_dots": plots.MOST_DOTS,
    }


def _alarm_results(result: AlarmEvaluation) -> dict[str, Any]:
    false_alarms, detected = result.false_alarm_rate, result.detection_rate
    tiles = [("Alarms", _percent(result.alarm_rate, 2), f"{result.alarms.sum():,} of {result.n_rows:,}; no labels")]
    series = [result.scores]
    if result.labels:
        n_anomalies = int(result.is_anomaly.sum())
        tiles = [
            ("AUC", _figure(result.auc), "of the score"),
            ("False alarms", _percent(false_alarms, 2), f"of {result.n_rows - n_anomalies:,} normal"),
            ("Detected", _percent(detected, 2), f"of {n_anomalies:,} anomalous"),
        ]
        series = [result.scores[~result.is_anomaly], result.scores[result.is_anomaly]]
    # A few very strange samples would squeeze all the normal ones into one bin.
    lowest, highest = min(int(result.scores.min()), result.threshold), int(result.scores.max())
    last = min(max(highest, result.threshold + 1), lowest + SCORE_SPAN * (result.threshold + 1 - lowest))
    point = None if false_alarms is None or detected is None else (false_alarms, detected)
    return {
        "sections": "alarms.html",
        "tiles": tiles,
        "scores": charts.Histogram.of(*series, span=(lowest, last)),
        "n_beyond": int((result.scores > last).sum()),
        "roc": plots.Plot.roc(result.ranking, ("false-alarm rate", "detection rate"), point),
    }


def _shades(confusion: Array) -> Array:
    """From 0 to 1, by the share of the row. Mistakes have a scale of their own, so that a good model's still show."""
    shares = confusion / confusion.sum(axis=1, keepdims=True).clip(min=1)
    right = np.eye(*shares.shape) > 0
    worst = shares[~right].max() or 1
    wrong = np.where(shares > 0, 0.06, 0) + max(0.45, worst**0.5 - 0.06) * shares / worst
    return np.asarray(np.where(right, shares**0.5, wrong))


def _percent(share: float | None, digits: int = 1) -> str:
    return "–" if share is None else f"{share:.{digits}%}"


def _figure(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"
