"""`ramnet evaluate`."""

from typing import TYPE_CHECKING

from ramnet.data import TextOptions
from ramnet_cli.arguments import AsJson, Data, LabelColumn, LabelsFile, Model, RecordingColumn
from ramnet_cli.console import say, show, show_table
from ramnet_cli.text_options import with_text_options

if TYPE_CHECKING:
    from ramnet.metrics import Evaluation

MATRIX_CLASSES = 30
"""With more classes than this, a matrix no longer fits a terminal."""


@with_text_options
def evaluate(
    model: Model,
    data: Data,
    label: LabelColumn = None,
    labels: LabelsFile = None,
    group: RecordingColumn = None,
    as_json: AsJson = False,
    *,
    text: TextOptions,
) -> None:
    """Measure a model on labelled data: accuracy, figures for each class, and the confusion matrix.

    Example: ramnet evaluate iris.ramnet test.csv
    """
    from ramnet import Network
    from ramnet.data.labels import some
    from ramnet.metrics import Evaluation
    from ramnet_cli.scoring import score_file

    network = Network.load(model)
    scored = score_file(network, data, label=label, labels=labels, need_labels=True, group=group, text=text)
    result = Evaluation.of_labels(network.classes, scored.y, scored.decisions)
    if result.unknown:
        say(f"note: the model has no class {some(result.unknown)}; those rows count as wrong")
    if as_json:
        show(result.figures(), as_json)
        return
    headline = {
        "accuracy": f"{result.accuracy:.2%} ({result.confusion.trace():,} of {result.n_rows:,})",
        "balanced_accuracy": f"{result.balanced_accuracy:.2%}",
    }
    show(headline | ({"never_predicted": some(result.never_predicted, 20)} if result.never_predicted else {}), as_json)
    print()
    _show_classes(result)
    print()
    _show_confusion(result)


def _show_classes(result: "Evaluation") -> None:
    shares = "recall", "precision", "f1"
    rows = [
        [str(each["label"]), each["rows"], *(None if each[key] is None else f"{each[key]:.1%}" for key in shares)]
        for each in result.per_class()
    ]
    show_table(["class", "rows", "recall", "precision", "F1"], rows)


def _show_confusion(result: "Evaluation") -> None:
    if len(result.classes) > MATRIX_CLASSES:
        print("The commonest mistakes (--json gives the whole confusion matrix):")
        show_table(["label", "predicted", "rows"], [(str(a), str(b), n) for a, b, n in result.confusions(15)])
        return
    print("Confusion matrix: a row for each label, a column for each prediction")
    names = list(map(str, result.labels))
    header = names[: len(result.classes)]
    if sum(map(len, header)) > 80:
        header = [f"({index})" for index in range(len(header))]
        names = [f"({index}) {name}" for index, name in enumerate(names)]
    rows = zip(names, result.confusion.tolist(), strict=True)
    show_table(["", *header], [[name, *(count or "." for count in counts)] for name, counts in rows])
