"""Printing an evaluation, for each task."""

from ramnet.data.labels import some
from ramnet.metrics import AlarmEvaluation, AnyEvaluation, Evaluation, ValueEvaluation
from ramnet_cli.console import say, show, show_table

MATRIX_CLASSES = 30
"""With more classes than this, a matrix no longer fits a terminal."""


def show_evaluation(result: AnyEvaluation, as_json: bool) -> None:
    note_odd_labels(result)
    if as_json:
        show(result.figures(), as_json)
    elif isinstance(result, ValueEvaluation):
        _show_values(result)
    elif isinstance(result, AlarmEvaluation):
        _show_alarms(result)
    else:
        _show_headline(result)
        print()
        _show_classes(result)
        print()
        _show_confusion(result)


def note_odd_labels(result: AnyEvaluation) -> None:
    """Note labels that may not be what the user meant."""
    if isinstance(result, Evaluation) and result.unknown:
        say(f"note: the model has no class {some(result.unknown)}; those rows count as wrong")
    if isinstance(result, AlarmEvaluation) and result.labels and not result.normal:
        say(f"note: all the labels ({some(result.labels)}) count as anomalies; --normal LABEL names a normal one")


def _percent(share: float | None, digits: int = 2) -> str | None:
    return None if share is None else f"{share:.{digits}%}"


def _show_values(result: ValueEvaluation) -> None:
    rows = [[each["target"], result.n_rows, each["rmse"], each["mae"], each["r2"]] for each in result.per_target]
    show_table(["target", "rows", "RMSE", "MAE", "R²"], rows)


def _show_alarms(result: AlarmEvaluation) -> None:
    alarms = {"alarm_rate": f"{result.alarm_rate:.2%} ({result.alarms.sum():,} of {result.n_rows:,})"}
    if not result.labels:
        show(alarms, as_json=False)
        return
    rates = {"false_alarm_rate": _percent(result.false_alarm_rate), "detection_rate": _percent(result.detection_rate)}
    show({"AUC": result.auc} | rates | alarms, as_json=False)
    print()
    rows = [
        [str(each["label"]), "normal" if each["normal"] else "anomaly", each["rows"], _percent(each["alarm_rate"], 1)]
        for each in result.per_label()
    ]
    show_table(["label", "counts as", "rows", "alarms"], rows[:MATRIX_CLASSES])
    if len(rows) > MATRIX_CLASSES:
        print(f"… of {len(rows):,} labels. --json gives them all.")


def _show_headline(result: Evaluation) -> None:
    figures: dict[str, object] = {
        "accuracy": f"{result.accuracy:.2%} ({result.confusion.trace():,} of {result.n_rows:,})",
        "balanced_accuracy": f"{result.balanced_accuracy:.2%}",
    }
    if result.never_predicted:
        figures["never_predicted"] = some(result.never_predicted, 20)
    figures |= {"AUC": result.auc, "log_loss": result.log_loss}
    if result.declined is not None:
        figures["unknown"] = f"{result.unknown_rate:.2%} ({result.declined.sum():,}), which accuracy counts as wrong"
        figures["accuracy_of_the_rest"] = _percent(result.answered_accuracy)
    show(figures, as_json=False)


def _show_classes(result: Evaluation) -> None:
    rows = [
        [str(each["label"]), each["rows"], *(_percent(each[key], 1) for key in ("recall", "precision", "f1"))]
        for each in result.per_class()
    ]
    show_table(["class", "rows", "recall", "precision", "F1"], rows)


def _show_confusion(result: Evaluation) -> None:
    if len(result.classes) > MATRIX_CLASSES:
        print("The commonest mistakes (--json gives the whole confusion matrix):")
        show_table(["label", "predicted", "rows"], [(str(a), str(b), n) for a, b, n in result.confusions(15)])
        return
    print("Confusion matrix: a row for each label, a column for each prediction")
    names, counts = list(map(str, result.labels)), result.confusion.tolist()
    header = names[: len(result.classes)]
    if sum(map(len, header)) > 80:
        header = [f"({index})" for index in range(len(header))]
        names = [f"({index}) {name}" for index, name in enumerate(names)]
    if result.declined is not None:
        header.append("unknown")
        counts = [[*row, count] for row, count in zip(counts, result.declined.tolist(), strict=True)]
    rows = zip(names, counts, strict=True)
    show_table(["", *header], [[name, *(count or "." for count in row)] for name, row in rows])
