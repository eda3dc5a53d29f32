"""`Manifest.pack` and `Manifest.unpack`: from the port's integers to the bus, and back."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ramnet import Input, InputError, Network, Schema
from ramnet_hdl import Manifest, Options, generate
from tests.hdl.benches import transfer
from tests.networks import random_integers
from tests.pages import blocks

SCHEMA = Schema([Input("a", bits=12, signed=True), Input("b", bits=3), Input("c", bits=16)], ["no", "yes"])
NETWORK = Network.from_arrays(
    SCHEMA, [[0, 1], [1, 2]], [[0, 3, 3, -1], [1, -2, 0, 4]], votes=[1, 0], thresholds=[[-9], [3], [30_000]]
)


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return generate(NETWORK, tmp_path_factory.mktemp("rtl"), bus_width=64, scores=True)


@pytest.mark.parametrize(
    "fields",
    [
        {"bus_width": 64},
        {"bus_width": 24, "scores": True},
        {"bus_width": 128, "scores": True, "encoder": False},
        {"bus_width": 16, "arch": "folded"},
    ],
    ids=str,
)
def test_one_transfer_of_packed_samples_gives_the_models_results(fields, tmp_path):
    options, integers = Options(**fields), random_integers(NETWORK, 25)
    generate(NETWORK, tmp_path, options)
    manifest = Manifest.find(tmp_path)
    data = manifest.pack(integers if options.encoder else NETWORK.trace(integers).bits[:, NETWORK.used_bits])
    results = manifest.unpack(transfer(NETWORK, options, data, 25 * manifest.result_stride))
    scores = NETWORK.reference_scores(integers)
    assert_array_equal(results.decisions, scores.argmax(axis=1))
    assert set(results.decisions) == {0, 1} and not results.errors.any()
    assert np.array_equal(results.scores, scores) if options.scores else results.scores is None


def test_the_hosts_program_in_the_docs_gives_the_models_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options, X = Options(bus_width=64), random_integers(NETWORK, 9)
    generate(NETWORK, "rtl", options)
    [program] = [text for _, text in blocks("integrate.md", "py") if "Manifest" in text]
    names = {"network": NETWORK, "X": X, "transfer": partial(transfer, NETWORK, options)}
    exec(program, names)
    assert names["predictions"].tolist() == NETWORK.schema.labels(NETWORK.reference_scores(X).argmax(axis=1)).tolist()


def test_the_bytes_are_those_worked_out_by_hand(manifest):
    one = bytes.fromhex("fb0f 06 e703 000000")
    assert manifest.pack([-5, 6, 999]) == one
    assert manifest.pack(np.array([[-5, 6, 999]] * 2)) == 2 * one
    assert manifest.pack(np.empty((0, 3), dtype=int)) == b""
    buffer = np.array([1, -3, 8, 0, 1 << 16, 0, 0, 0], dtype="<i4")
    for data in buffer, buffer.tobytes(), bytearray(buffer), buffer.view("<u8").reshape(2, 2):
        assert [each.tolist() for each in manifest.unpack(data)] == [[1, 0], [False, True], [[-3, 8], [0, 0]]]
    assert len(manifest.unpack(b"").decisions) == 0


@pytest.mark.parametrize(
    ("integers", "cause"),
    [
        ([[1, 2]], r"takes 3 integers.*\(1, 2\)"),
        (np.zeros((2, 1, 3), dtype=int), "takes 3 integers"),
        ([[1, 2, 3], [1, 2]], "all of one length"),
        ([[1, 2, 3.5]], "rows of integers"),
        (np.array([[1, 2, 3.5]]), "integers"),
        (np.array([[1, 2, 3.5]], dtype=object), "rows of integers"),
        ([[1, 8, 3]], "'b' is outside 0 to 7"),
    ],
)
def test_what_the_port_cannot_carry_is_refused(manifest, integers, cause):
    with pytest.raises(InputError, match=cause):
        manifest.pack(integers)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (bytes(12), "takes 16 bytes on the bus, and 12 bytes"),
        (bytes(31) + b"\1", "result 1 .* padding is not zero"),
        (b"\0\0\2" + bytes(13), "result 0 .* padding is not zero"),
        (b"\2" + bytes(15), "class index is not below 2"),
        ([bytes(16)], "must be bytes, not list"),
    ],
)
def test_bytes_that_are_not_whole_results_are_refused(manifest, data, cause):
    with pytest.raises(InputError, match=cause):
        manifest.unpack(data)
