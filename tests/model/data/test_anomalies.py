"""Reading data for a detector: with no labels, or with labels that say which rows to learn."""

import re

import numpy as np
import pandas as pd
import pytest

from ramnet import InputError, NTupleDetector
from ramnet.data import read_recordings, read_samples, read_training

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": RNG.integers(500, size=60), "b": RNG.normal(size=60).round(2)})
FAULTY = np.arange(60) // 10 == 4
MIXED = RNG.random(60) < 0.2


def read(path, **options):
    return read_training(path, task="anomaly", **options)


def schema_of(data):
    return data.placed(NTupleDetector().fit_schema(data.X, None))


def labelled(name, normal, fault, **options):
    return TABLE.assign(**{name: np.where(MIXED, fault, normal)}).to_csv(index=False, **options)


@pytest.mark.parametrize(
    "contents",
    [
        TABLE.to_csv(index=False),
        TABLE.to_csv(index=False, header=False),
        labelled("pump_on", 0, 1),
        labelled("mode", "eco", "boost"),
    ],
    ids=range(4),
)
def test_with_no_label_every_column_is_an_input(file, contents):
    data = read(file(contents))
    assert data.X.shape == (60, contents.split("\n")[0].count(",") + 1) and not len(data.y)
    assert any("give --label last" in line for line in data.summary) == (data.X.shape[1] == 3)


def test_one_column_may_have_decimal_commas(file):
    assert read(file(TABLE.b.to_csv(index=False, sep=";", decimal=","))).X.b.tolist() == TABLE.b.tolist()


def test_clocks_and_row_numbers_are_no_inputs(file):
    assert list(read(file(TABLE.assign(ms=np.arange(60) * 20).to_csv(index_label="id"))).X) == ["a", "b"]


@pytest.mark.parametrize(
    ("contents", "options", "remembered"),
    [
        (labelled("label", 0, 1), {}, ()),
        (labelled("is_anomaly", False, True), {}, ()),
        (labelled("verdict", "OK", "not OK"), {}, ()),
        (labelled("class", "healthy", "inner"), {}, ()),
        (labelled("x", "normal", "anomaly", header=False), {}, ()),
        (labelled("doing", "walk", "sit"), {"normal": ["Walk"]}, ("walk",)),
        (labelled("passed", 1, 0), {"label": "passed", "normal": ["1"]}, ("1",)),
    ],
    ids=range(7),
)
def test_only_normal_rows_are_read_and_the_model_finds_the_labels_again(file, contents, options, remembered):
    data = read(path := file(contents), **options)
    assert data.X.to_numpy().tolist() == TABLE[~MIXED].to_numpy().tolist() and data.normal == remembered
    y = read_samples(path, schema_of(data), need_labels=True).y
    assert (y == y[MIXED.argmax()]).tolist() == MIXED.tolist()


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        (labelled("label", "walk", "sit"), {}, "Say which label is normal with --normal"),
        (labelled("label", 1, 0), {}, "Say which label is normal"),
        (labelled("label", 1, -1), {}, "Say which label is normal"),
        (labelled("label", "fault", "fault"), {}, "Say which label is normal"),
        (labelled("label", "walk", "sit"), {"normal": ["run"]}, "has no label run; its labels are sit"),
        (labelled("label", "walk", "sit"), {"normal": ["walk,run"]}, "has no label run"),
        (labelled("activity", "walk", "sit"), {}, "column 'activity' may be a label"),
        (labelled("x", 0, 1, header=False), {}, "column 3 may be a label"),
        (TABLE.assign(target=TABLE.b / 3).to_csv(index=False), {}, "column 'target' may be a label"),
        (TABLE.to_csv(index=False), {"normal": ["ok"]}, "no such label was found"),
    ],
    ids=range(10),
)
def test_labels_that_leave_a_doubt_are_refused(file, contents, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(file(contents), **options)


def test_the_user_may_overrule_a_label(file):
    path = file(labelled("activity", "walk", "sit"))
    assert read(path, keep=["activity"]).X.shape == (60, 3)
    assert read(path, drop=["activity"]).X.shape == read(path, label="last", normal=["all"]).X.shape == (60, 2)


@pytest.mark.parametrize("header", [True, False])
def test_a_model_that_saw_no_labels_reads_files_with_and_without(file, header):
    schema = schema_of(read(plain := file(TABLE.to_csv(index=False, header=header))))
    assert not len(read_samples(plain, schema, need_labels=True).y)
    assert read_samples(file(labelled("y", 0, 1, header=header)), schema, need_labels=True).y.tolist() == MIXED.tolist()


def test_flags_under_a_name_that_says_normal_are_not_read_the_wrong_way_round(file):
    path, schema = file(labelled("is_normal", 0, 1)), schema_of(read(file(TABLE.to_csv(index=False))))
    for reading in lambda: read(path), lambda: read_samples(path, schema, need_labels=True):
        with pytest.raises(InputError, match="is named as if 1 were normal"):
            reading()
    assert len(read(path, normal=["1"]).X) == MIXED.sum()


def test_arrays_need_no_labels_and_may_have_them(tmp_path):
    np.save(tmp_path / "plain.npy", TABLE)
    np.save(tmp_path / "wide.npy", TABLE.assign(y=MIXED * 1))
    np.savez(tmp_path / "t.npz", X=TABLE, y=MIXED * 1, groups=np.arange(60) // 10)
    assert read(tmp_path / "plain.npy").X.shape == (60, 2)
    for data in read(tmp_path / "t.npz"), read(tmp_path / "wide.npy", label="last"):
        assert np.asarray(data.X).tolist() == TABLE[~MIXED].to_numpy().tolist()
    assert read(tmp_path / "t.npz").groups.astype(int).tolist() == (np.arange(60) // 10)[~MIXED].tolist()
    with pytest.raises(InputError, match="may be a label"):
        read(tmp_path / "wide.npy")


@pytest.mark.parametrize("suffix", ["csv", "npy"])
@pytest.mark.parametrize(
    ("names", "normal", "n_learned"),
    [
        (["run1", "run2"], [], 2),
        (["normal_1", "inner_1"], [], 1),
        (["healthy/1", "ball/1"], [], 1),
        (["a", "b"], ["b"], 1),
    ],
)
def test_a_folders_names_are_labels_if_they_say_so(tmp_path, suffix, names, normal, n_learned):
    for name in names:
        (path := tmp_path / f"{name}.{suffix}").parent.mkdir(exist_ok=True)
        TABLE.to_csv(path, index=False) if suffix == "csv" else np.save(path, TABLE)
    data = read_recordings(tmp_path, 20, task="anomaly", normal=normal)
    assert data.X.shape == (3 * n_learned, 20, 2) and len(data.X.signal) == 60 * n_learned
    assert len(read_samples(tmp_path, schema_of(data), need_labels=True).y) == (6 if n_learned == 1 else 0)


def test_no_window_has_a_faulty_step(file):
    data = read_recordings(file(TABLE.assign(label=FAULTY * 1).to_csv(index=False)), 8, 1, task="anomaly")
    assert dict(data.ids)["start"].tolist() == [*range(33), *range(50, 53)]
