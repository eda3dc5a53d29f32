"""CatBoost's JSON. A symmetric tree is a node: its splits are the wires, from the lowest, and its leaves the table."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ramnet import limits
from ramnet.errors import InputError
from ramnet.importing.source import Column, Lut, Source
from ramnet.network.labels import Label

CLASS_LOSSES = "Logloss", "CrossEntropy", "Focal", "MultiClass", "MultiClassOneVsAll"
VALUE_LOSSES = (
    "RMSE", "MAE", "MAPE", "Quantile", "MultiQuantile", "Expectile", "Huber", "LogCosh", "Lq", "MultiRMSE",
    "MultiRMSEWithMissingValues",
)  # fmt: skip
"""Those whose prediction is the sum of the trees, with no exponential or other link function after it."""
CUSTOM_LOSS = "PythonUserDefinedPerObject"
HASH_MASK = 2**32 - 1
"""A category's hash is signed in a split, and unsigned in the list of names."""

Json = Mapping[str, Any]


def read_catboost(model: Json) -> Source:
    _check_kind(model)
    trees, info = model["oblivious_trees"] or [], model.get("model_info") or {}
    if not trees:
        raise InputError("it has no trees. Train it before you save it.")
    features = _Features(model["features_info"])
    scale, bias = model.get("scale_and_bias") or (1, 0)
    luts = []
    for tree in trees:
        wires = tuple(features.bit(split) for split in tree["splits"] or [])
        leaves = np.array(tree["leaf_values"], dtype=float).reshape(1 << len(wires), -1)
        with np.errstate(over="ignore", invalid="ignore"):  # `Source` refuses entries that are not finite.
            luts.append(Lut(wires, leaves * float(scale)))
    [n_scores] = {lut.table.shape[1] for lut in luts}
    limits.check_classes(n_scores)
    bias = np.broadcast_to(np.array(bias or 0, dtype=float), n_scores)
    classes = _classes(info, n_scores)
    if classes and n_scores == 1:  # The one score speaks for the second class, if it is above the cut.
        cut = float(info.get("binclass_probability_threshold", 0.5))
        luts, bias = [lut._replace(vote=1) for lut in luts], np.array([0, bias[0] - math.log(cut / (1 - cut))])
    targets = ["target"] if n_scores == 1 else [f"target{index + 1}" for index in range(n_scores)]
    with np.errstate(over="ignore"):
        thresholds = np.array([threshold for _, threshold in features.bits], dtype=np.float32)
    return Source(
        library="CatBoost",
        columns=features.columns(),
        named=features.named,
        tested=np.array([position for position, _ in features.bits], dtype=int),
        thresholds=thresholds,
        votes=luts,
        bias=bias,
        classes=classes,
        targets=() if classes else targets,
    )


def _check_kind(model: Json) -> None:
    if "trees" in model:
        raise InputError('it has non-symmetric trees. Train it with grow_policy="SymmetricTree", the default.')
    if model["features_info"].get("ctrs"):
        raise InputError(
            "it uses categorical statistics (CTRs), which are no tests of one column. Train it with one_hot_max_size "
            "at least the number of categories in any column, at most 255, or without those columns."
        )


def _classes(info: Json, n_scores: int) -> list[Label]:
    """The labels in the order of the scores, or none for a model of values."""
    # A sum of models has its loss as text, outside the parameters.
    stated = info.get("params", {}).get("loss_function") or json.loads(info.get("loss_function", "{}"))
    labelling = info.get("class_params") or info.get("multiclass_params") or {}
    loss = stated.get("type", CUSTOM_LOSS)
    if loss in VALUE_LOSSES or (loss == CUSTOM_LOSS and not labelling):
        return []
    if loss not in (*CLASS_LOSSES, CUSTOM_LOSS):
        raise InputError(
            f"it was trained with the loss {loss!s:.60}, whose answer is neither one class nor the sum of the trees. "
            "Train it with Logloss, MultiClass or RMSE; for counts, on the logarithm of the target."
        )
    indices = [int(index) for index in labelling.get("class_to_label") or range(max(n_scores, 2))]
    labels = [labelling["class_names"][index] for index in indices] if labelling.get("class_names") else indices
    return [float(label) for label in labels] if labelling.get("class_label_type") == "Float" else list(labels)


class _Features:
    """The model's columns, and the tests that its splits make of them."""

    def __init__(self, info: Json) -> None:
        self._numbers = {each["feature_index"]: each for each in info.get("float_features") or []}
        self._categorical = {each["feature_index"]: each for each in info.get("categorical_features") or []}
        self._texts = {each["hash"] & HASH_MASK: each["value"] for each in info.get("cat_features_hash") or []}
        self._codes: dict[int, dict[str, int]] = {each["flat_feature_index"]: {} for each in self._categorical.values()}
        self._all = sorted(
            [*self._numbers.values(), *self._categorical.values()], key=lambda f: f["flat_feature_index"]
        )
        if [each["flat_feature_index"] for each in self._all] != list(range(len(self._all))):
            raise InputError("some of its columns are neither numbers nor categories. Train it without text columns.")
        self._names = [each.get("feature_id") or each.get("feature_name") or "" for each in self._all]
        # A DataFrame that has no names gives its positions as names.
        self.named = all(self._names) and self._names != [str(at) for at in range(len(self._all))]
        self.bits: dict[tuple[int, float], int] = {}
        """The index of each test: a column's position, and a border or a category's code."""

    def bit(self, split: Json) -> int:
        if split["split_type"] == "FloatFeature":
            test = self._numbers[split["float_feature_index"]]["flat_feature_index"], float(split["border"])
        elif split["split_type"] == "OneHotFeature":
            position = self._categorical[split["cat_feature_index"]]["flat_feature_index"]
            if (text := self._texts.get(split["value"] & HASH_MASK)) is None:
                raise InputError(
                    "it has only the hashes of its categories, and not their names. Save it with the training data: "
                    'model.save_model(FILE, format="json", pool=Pool(X, y, cat_features=...)).'
                )
            codes = self._codes[position]
            test = position, codes.setdefault(text, len(codes))
        else:
            raise InputError(
                f"it has a split of the type {split['split_type']!s:.60}. Train on numbers and one-hot columns."
            )
        return self.bits.setdefault(test, len(self.bits))

    def columns(self) -> list[Column]:
        names = self._names if self.named else [f"x{at}" for at in range(len(self._all))]
        return [
            Column(name, "category", tuple(self._codes[at]))
            if at in self._codes
            else Column(name, missing_is_high=feature.get("nan_value_treatment") == "AsTrue")
            for at, (name, feature) in enumerate(zip(names, self._all, strict=True))
        ]
