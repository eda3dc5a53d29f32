"""Small models in the layouts of CatBoost, DWN, difflogic and torchlogix, with each library's rules in plain Python."""

import json
import math
from types import SimpleNamespace

import numpy as np

from tests.pages import blocks

NAMES = ["level", "tilt", "gain"]
FINISHES = {"gloss": -5, "matt": 77}
"""The hash of each category."""


def rows(seed, count=400):
    """Columns of whole numbers, of tenths that float32 does not hold, and of any numbers."""
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.integers(-9, 300, count), rng.integers(-9, 9, count) / 10, rng.normal(size=count)])


def catboost_model(seed, loss="MultiClass", n_scores=3, labels=("worn", "good", "scrap"), *, categorical=False):
    """Its borders lie on the data's own values, where rounding shows."""
    rng, borders = np.random.default_rng(seed), rows(seed).astype(np.float32)

    def split():
        if categorical and rng.random() < 0.3:
            return {"split_type": "OneHotFeature", "cat_feature_index": 0, "value": int(rng.choice([-5, 77]))}
        column = int(rng.integers(3))
        border = float(rng.choice(borders[:9, column]))
        return {"split_type": "FloatFeature", "float_feature_index": column, "border": border}

    trees = [
        {"splits": [split() for _ in range(depth)], "leaf_values": rng.normal(size=n_scores << depth).tolist()}
        for depth in [3, *rng.integers(5, size=7).tolist()]
    ]
    features = {
        "float_features": [
            {"feature_id": name, "feature_index": at, "flat_feature_index": at, "nan_value_treatment": treatment}
            for at, (name, treatment) in enumerate(zip(NAMES, ["AsIs", "AsFalse", "AsTrue"], strict=True))
        ]
    }
    if categorical:
        features["categorical_features"] = [{"feature_id": "finish", "feature_index": 0, "flat_feature_index": 3}]
        features["cat_features_hash"] = [{"hash": code % 2**32, "value": text} for text, code in FINISHES.items()]
    info = {"params": {"loss_function": {"type": loss}}}
    if labels:
        info["class_params"] = {"class_names": list(labels), "class_to_label": list(range(len(labels)))}
    bias = rng.normal(size=n_scores).tolist()
    return {"features_info": features, "model_info": info, "oblivious_trees": trees, "scale_and_bias": [0.5, bias]}


def catboost_sums(model, X):
    def passes(split, row):
        if split["split_type"] == "OneHotFeature":
            return FINISHES.get(row[3]) == split["value"]
        value = row[column := split["float_feature_index"]]
        if math.isnan(value):
            return model["features_info"]["float_features"][column]["nan_value_treatment"] == "AsTrue"
        return float(np.float32(value)) > split["border"]

    def leaf(tree, row):
        leaves = np.reshape(tree["leaf_values"], (1 << len(tree["splits"]), -1))
        return leaves[sum(passes(split, row) << depth for depth, split in enumerate(tree["splits"]))]

    scale, bias = model["scale_and_bias"]
    return np.array([scale * sum(leaf(tree, row) for tree in model["oblivious_trees"]) + bias for row in X])


def written(model, path):
    path.write_text(json.dumps(model))
    return path


class Tensor(np.ndarray):
    def numpy(self, *, force):
        return np.asarray(self)


def tensor(values, dtype=None):
    return np.asarray(values, dtype=dtype).view(Tensor)


class Sequential(list):
    def state_dict(self):
        return {f"{at}.{name}": value for at, layer in enumerate(self) for name, value in layer.state.items()}

    def __call__(self, row):
        for layer in self:
            row = layer.forward(row)
        return row


def module(kind, forward, state=(), **attributes):
    return type(kind, (SimpleNamespace,), {})(forward=forward, state=dict(state), **attributes)


def dwn_layer(rng, n_in, n_out, *, learned=False, ste=True):
    luts, weights = tensor(rng.normal(size=(n_out, 8)), np.float32), tensor(rng.random((n_in, 3 * n_out)), np.float32)
    mapping = tensor(weights.argmax(axis=0).reshape(n_out, 3), np.int32)

    def forward(x):
        entries = [
            lut[(x[a] > 0) + 2 * (x[b] > 0) + 4 * (x[c] > 0)] for lut, (a, b, c) in zip(luts, mapping, strict=True)
        ]
        return [int(entry > 0) if ste else float(entry) for entry in entries]

    wiring = {"mapping.weights": weights} if learned else {"mapping": mapping}
    return module("LUTLayer", forward, wiring | {"luts": luts}, ste=ste)


GATES = [
    "0", "a and b", "a and not b", "a", "b and not a", "b", "a != b", "a or b",
    "not (a or b)", "a == b", "not b", "a or not b", "not a", "b or not a", "not (a and b)", "1",
]  # fmt: skip


def difflogic_layer(rng, n_in, n_out):
    weights, indices = tensor(rng.normal(size=(n_out, 16)), np.float32), tuple(rng.integers(n_in, size=(2, n_out)))
    gates = [eval(f"lambda a, b: int({GATES[each.argmax()]})") for each in weights]

    def forward(x):
        return [gate(x[a], x[b]) for gate, a, b in zip(gates, *indices, strict=True)]

    return module("LogicLayer", forward, {"weights": weights}, indices=indices)


def torchlogix_layer(rng, n_in, n_out, *, learned=False):
    luts, candidates = tensor(rng.random((n_out, 16)) > 0.5), tensor(rng.integers(n_in, size=(3, 4, n_out)))
    weights = tensor(rng.random(candidates.shape), np.float32)

    def forward(x):
        def address(node):
            chosen = weights[:, :, node].argmax(axis=0) if learned else [0] * 4
            return int("".join(str(x[candidates[each, place, node]]) for place, each in enumerate(chosen)), 2)

        return [int(lut[address(node)]) for node, lut in enumerate(luts)]

    state = {"connections.weights": weights} if learned else {}
    connections = SimpleNamespace(indices=candidates if learned else candidates[0])
    return module("LogicDense", forward, state, connections=connections, get_luts=lambda: luts)


def binarization(thresholds):
    """Each column's bits lie side by side."""

    def forward(row):
        return [int(np.float32(value) > t) for value, own in zip(row, thresholds, strict=True) for t in own]

    return module("FixedBinarization", forward, get_thresholds=lambda: tensor(thresholds), feature_dim=-2)


def group_sum(k, randperm=None):
    def forward(x):
        x = list(x) if randperm is None else [x[index] for index in randperm]
        return np.reshape(x + [0] * (-len(x) % k), (k, -1)).sum(axis=1)

    return module("GroupSum", forward, k=k, randperm=None if randperm is None else tensor(randperm))


def save_for_ramnet(*arguments, **extras):
    """The function that the docs give."""
    [(_, text)], page = blocks("import.md", "python"), {}
    exec(text, page)
    page["save_for_ramnet"](*arguments, **extras)
