"""`ramnet evaluate`."""

from ramnet.data import TextOptions
from ramnet_cli.arguments import AsJson, Data, LabelColumn, LabelsFile, Model, NormalLabels, RecordingColumn
from ramnet_cli.text_options import with_text_options


@with_text_options
def evaluate(
    model: Model,
    data: Data,
    label: LabelColumn = None,
    labels: LabelsFile = None,
    normal: NormalLabels = None,
    group: RecordingColumn = None,
    as_json: AsJson = False,
    *,
    text: TextOptions,
) -> None:
    """Measure a model on labelled data.

    Classes: accuracy, AUC, log loss and the confusion matrix. Values: RMSE, MAE and R². Anomalies: AUC and the rates
    of false alarms and of detection or, with no labels, of alarms.

    Example: ramnet evaluate iris.ramnet test.csv
    """
    from ramnet import Network
    from ramnet_cli.results import show_evaluation
    from ramnet_cli.scoring import score_file

    scored = score_file(
        Network.load(model),
        data,
        label=label,
        labels=labels,
        need_labels=True,
        normal=normal or (),
        group=group,
        text=text,
    )
    assert scored.evaluation is not None
    show_evaluation(scored.evaluation, as_json)
