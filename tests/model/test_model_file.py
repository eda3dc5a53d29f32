import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open

from ramnet import InputError, Network
from tests.networks import random_network

STORED = Path(__file__).parent / "stored"


@given(st.integers(0, 2**32))
def test_every_network_comes_back_whole(tmp_path_factory, seed):
    path = tmp_path_factory.mktemp("model") / "m.ramnet"
    network = random_network(seed).replace(notes={"seed": seed})
    network.save(path)
    loaded = Network.load(path)
    assert (loaded, loaded.schema, loaded.notes) == (network, network.schema, {"seed": seed})


@pytest.mark.parametrize("name", sorted(path.stem for path in STORED.glob("*.ramnet")))
def test_a_model_of_each_released_format_keeps_loading(name):
    """These files must never be regenerated: they stand for the models that users have saved."""
    expected = json.loads((STORED / f"{name}.json").read_text())
    network = Network.load(STORED / f"{name}.ramnet")
    X = pd.DataFrame(expected["columns"])
    assert network.scores(X).tolist() == expected["scores"]
    assert network.predict(X).tolist() == expected["labels"]
    assert (network.hash, network.schema.hash, network.notes) == (
        expected["hash"], expected["schema_hash"], expected["notes"]
    )  # fmt: skip


def test_a_damaged_file_is_refused_or_is_the_same_model(tmp_path):
    original, path, rng = (STORED / "format1.ramnet").read_bytes(), tmp_path / "m.ramnet", random.Random(0)
    network, refused = Network.load(STORED / "format1.ramnet"), 0
    for _ in range(1500):
        data, at = bytearray(original), rng.randrange(len(original))
        data[at : at + rng.choice([0, 1, 1, 1, 9, len(data)])] = rng.choice(
            [b"", b"9", b"-", b"9" * 12, bytes([data[at] ^ 1 << rng.randrange(8)]), rng.randbytes(1)]
        )
        path.write_bytes(data)
        try:
            loaded = Network.load(path)
        except InputError as error:
            assert "\n" not in str(error)
            refused += 1
        else:
            assert (loaded, loaded.schema, loaded.notes) == (network, network.schema, network.notes)
    assert refused > 1300


def rewritten(path, change):
    with safe_open(STORED / "format1.ramnet", framework="numpy") as stored:
        header = json.loads(stored.metadata()["ramnet"])
    tensors = safetensors.numpy.load_file(STORED / "format1.ramnet")
    change(header, tensors)
    safetensors.numpy.save_file(tensors, path, metadata={"ramnet": json.dumps(header)})
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(format=3), "format 3.*Upgrade"),
        (lambda header, _: header["notes"].update(method="other"), "checksum"),
        (lambda header, _: header["model"].update(layers=10**12), "not a whole"),
        (lambda header, _: header["model"]["schema"].update(n_columns=10**12), "hash"),
        (lambda _, tensors: tensors.update(bias=tensors["bias"] + 1), "hash"),
        (lambda _, tensors: tensors.update({"layer0.nodes": np.array([[40, 2**40, 0, -1, 0, 1]])}), "too short"),
    ],
)
def test_an_altered_or_newer_file_is_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        Network.load(rewritten(tmp_path / "m.ramnet", change))


def test_files_of_other_kinds_are_refused(tmp_path):
    safetensors.numpy.save_file({"weights": np.zeros(3)}, tmp_path / "other")
    (tmp_path / "empty").touch()
    for name in "other", "empty", "absent", ".":
        with pytest.raises(InputError, match="model"):
            Network.load(tmp_path / name)
