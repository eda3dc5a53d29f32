"""`ramnet evaluate`."""

import math
from typing import Annotated, NamedTuple

from ramnet.data import TextOptions
from ramnet.errors import CheckFailed, InputError
from ramnet_cli.arguments import AsJson, Data, LabelColumn, LabelsFile, Model, NormalLabels, RecordingColumn, option
from ramnet_cli.text_options import with_text_options

BOUNDS = "Bounds for CI: exit with 1 unless they hold"


class Bound(NamedTuple):
    """A least or greatest value for one of a task's headline figures."""

    flag: str
    task: str
    figure: str
    value: float

    def check_usable(self, task: str) -> None:
        if task != self.task:
            raise InputError(f"{self.flag} is for {self.task}, but the model's task is {task}. Leave it out.")
        if task != "regression" and not 0 <= self.value <= 1:
            raise InputError(f"{self.flag} is {self.value:g}. Give a share from 0 to 1, such as 0.95 for 95%.")
        if not math.isfinite(self.value):
            raise InputError(f"{self.flag} is {self.value}. Give a finite number.")

    def failure(self, measured: float | None) -> str | None:
        if measured is None:
            raise InputError(f"this data gives no {self.figure}, so {self.flag} cannot be checked. Check its labels.")
        holds = measured >= self.value if self.flag.startswith("--min") else measured <= self.value
        return None if holds else f"{self.figure} is {measured:.8g}, but {self.flag} is {self.value}"


@with_text_options
def evaluate(
    model: Model,
    data: Data,
    label: LabelColumn = None,
    labels: LabelsFile = None,
    normal: NormalLabels = None,
    group: RecordingColumn = None,
    as_json: AsJson = False,
    min_accuracy: Annotated[float | None, option(BOUNDS, "--min-accuracy", "SHARE", "Classes: from 0 to 1.")] = None,
    max_rmse: Annotated[float | None, option(BOUNDS, "--max-rmse", "E", "Regression: in the target's units.")] = None,
    min_r2: Annotated[float | None, option(BOUNDS, "--min-r2", "R", "Regression: the least R².")] = None,
    min_detection: Annotated[
        float | None, option(BOUNDS, "--min-detection", "RATE", "Anomalies: the share of them that raise the alarm.")
    ] = None,
    max_false_alarm: Annotated[
        float | None,
        option(BOUNDS, "--max-false-alarm", "RATE", "Anomalies: the share of normal samples that raise it."),
    ] = None,
    *,
    text: TextOptions,
) -> None:
    """Measure a model on labelled data.

    For classification: accuracy, AUC, log loss and the confusion matrix. For regression: RMSE, MAE and R².

    For anomalies: AUC and the rates of false alarms and of detection or, if there are no labels, the rate of alarms.

    Example: ramnet evaluate iris.ramnet test.csv
    """
    from ramnet import Network
    from ramnet_cli.results import show_evaluation
    from ramnet_cli.scoring import score_file

    network = Network.load(model)
    bounds = [
        Bound(flag, task, figure, value)
        for flag, task, figure, value in (
            ("--min-accuracy", "classification", "accuracy", min_accuracy),
            ("--max-rmse", "regression", "rmse", max_rmse),
            ("--min-r2", "regression", "r2", min_r2),
            ("--min-detection", "anomaly", "detection_rate", min_detection),
            ("--max-false-alarm", "anomaly", "false_alarm_rate", max_false_alarm),
        )
        if value is not None
    ]
    for bound in bounds:
        bound.check_usable(network.task)
    scored = score_file(
        network,
        data,
        label=label,
        labels=labels,
        need_labels=True,
        normal=normal or (),
        group=group,
        text=text,
    )
    assert scored.evaluation is not None
    figures = scored.evaluation.headline() if bounds else {}
    failures = [failure for bound in bounds if (failure := bound.failure(figures.get(bound.figure)))]
    show_evaluation(scored.evaluation, as_json)
    if failures:
        raise CheckFailed("; ".join(failures) + ".")
