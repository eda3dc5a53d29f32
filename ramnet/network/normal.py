"""Which labels mean that a sample is normal, for a model that detects anomalies."""

import re
from collections.abc import Collection, Sequence

from ramnet.errors import InputError
from ramnet.network.labels import Label, as_number, loose, value_key

_NORMAL_WORDS = {"normal", "ok", "okay", "good", "healthy", "nominal", "benign", "inlier", "pass", "passed"}
_FAULT_WORDS = {
    "anomaly", "anomalies", "anomalous", "abnormal", "outlier", "fault", "faulty", "failure", "fail", "failed", "bad",
    "defect", "defective", "broken", "damaged", "unhealthy", "attack", "nok",
}  # fmt: skip
_NEGATIONS = {"no", "non", "not"}
_FLAGS = {0: False, 1: True, "false": False, "true": True, "no": False, "yes": True}


def says_normal(label: Label) -> bool | None:
    """True for words such as `healthy` and `no fault`, False for `faulty` and `not OK`, and None for any others."""
    words = set(re.findall(r"[^\W\d_]+", loose(str(label))))
    has_normal, has_fault = bool(words & _NORMAL_WORDS), bool(words & _FAULT_WORDS)
    return None if has_normal == has_fault else has_normal != bool(words & _NEGATIONS)


def as_flag(label: Label) -> bool | None:
    """True for 1, `true` and `yes`, False for their opposites, and None for any other label."""
    return _FLAGS.get(value_key(label))


def are_conventional(labels: Collection[Label]) -> bool:
    """Whether the distinct labels say by themselves which are normal."""
    said = set(map(says_normal, labels))
    return True in said or said == {False} or None not in map(as_flag, labels)


def stated_labels(labels: Collection[Label], stated: Sequence[Label]) -> list[Label]:
    """What the user has `stated`, in which an entry that is none of the `labels` may be a list with commas."""
    known = set(map(value_key, labels))
    return [part for each in stated for part in ([each] if value_key(each) in known else str(each).split(","))]


def stated_among(labels: Collection[Label], stated: Sequence[Label]) -> list[Label]:
    """Those of the `labels` that the user has `stated`."""
    keys = set(map(value_key, stated_labels(labels, stated)))
    return [label for label in labels if value_key(label) in keys]


def normal_labels(labels: Collection[Label], stated: Sequence[Label] = ()) -> list[Label]:
    """Which of the distinct `labels` are normal: the `stated` ones, or else those that say so, or else 0.

    Data that is labelled only normal and anomaly, or 0 and 1, is understood whichever words were stated.
    """
    if stated:
        only_words = all(as_number(each) is None and as_flag(each) is None for each in stated)
        is_plain = {loose(str(label)) for label in labels} <= {"normal", "anomaly"} or (
            only_words and None not in map(as_flag, labels)
        )
        if (found := stated_among(labels, stated)) or not is_plain:
            return found
    if not are_conventional(labels):
        listed = ", ".join(str(label)[:40] for label in list(labels)[:8])
        raise InputError(f"it is not clear which of the labels ({listed}) are normal. Say which with --normal LABEL.")
    return [label for label in labels if says_normal(label) or as_flag(label) is False]
