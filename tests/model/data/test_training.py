"""What training understands of a table: the label, the kinds of column, and which to leave out."""

import random
import re

import numpy as np
import pandas as pd
import pytest

from ramnet import InputError
from ramnet.data import read_training, scan_training, survey, training
from ramnet.data.formats import delimited
from ramnet.schema_fitting import fit_schema

N = 60
SHUFFLED = random.Random(0).sample(range(N), N)


@pytest.fixture
def table(file):
    """Writes columns in front of a real input and a label."""

    def write(header=True, **columns):
        rest = {"x": [index % 7 + 0.5 for index in range(N)], "label": [index * 2 // N for index in range(N)]}
        return file(pd.DataFrame(columns | rest).to_csv(index=False, header=header))

    return write


@pytest.mark.parametrize(
    ("choice", "label"),
    [(None, " Label"), ("c", "c"), (" C", "c"), ("1", "a"), ("first", "a"), ("-1", "c"), ("last", "c")],
)
def test_the_label_is_found_by_name_or_position(file, choice, label):
    data = read_training(file("a, Label,c\n5,p,u\n7,q,v\n5,q,u\n7,p,u\n"), label=choice)
    assert data.placement.label == label.strip()
    assert label.strip() not in data.X.columns


@pytest.mark.parametrize("labels", [["007", "NA", "+1", "7", "1.10", "1.1"], ["007", "7"], ["a", "A", "Aa", "AA"]])
def test_labels_come_back_as_typed(file, labels):
    assert read_training(file("x,label\n" + "".join(f"5,{label}\n" for label in labels * 3))).y.tolist() == labels * 3


def test_classes_have_the_same_order_from_csv_and_npz(file, tmp_path):
    np.savez(tmp_path / "data.npz", X=[[5], [7], [9]], y=[10.0, 2.0, 1.0])
    for path in file("x,label\n5,10\n7,2\n9,1\n"), tmp_path / "data.npz":
        data = read_training(path)
        assert repr(fit_schema(data.X, data.y).classes) == "(1, 2, 10)"


@pytest.mark.parametrize(
    ("header", "name", "cells", "why"),
    [
        (False, "a", range(1, N + 1), "row numbers"),
        (False, "a", SHUFFLED, "row numbers"),
        (True, "specimen", range(N), "row numbers"),
        (True, "ID", [1000 + 7 * n for n in SHUFFLED], "row numbers"),
        (True, "patient_id", SHUFFLED, "row numbers"),
        (True, "Unnamed: 0", [3 * n for n in SHUFFLED], "row numbers"),
        (True, "gene", [f"G{n}X" for n in SHUFFLED], "names"),
        (True, "day", [f"0{1 + n // 20}.05.2024" for n in range(N)], "dates"),
        (True, "day", [f"{1 + n // 20}.5.24" for n in range(N)], "dates"),
        (True, "file", [f"take{n // 3}.wav" for n in range(N)], "names"),
        (True, "alloy", [f"take{n // 3}.wav" for n in range(N)], None),
        (True, "Remarks", ["cracked", None, "12"] * (N // 3), "remarks"),
        (True, "comments", [n % 9 for n in SHUFFLED], None),
        (True, "lfd", range(1001, 1001 + N), "row numbers"),
        (False, "a", range(537, 537 + N), "row numbers"),
        (True, "spare", [None] * N, "empty"),
        (True, "temperature", range(20, 20 + N), "a clock or counter"),
        (True, "temperature", sorted(np.random.default_rng(0).normal(20, 5, N).round(2)), None),
        (True, "temperature", SHUFFLED, None),
        (True, "x1", range(N), "a clock or counter"),
        (True, "sample", SHUFFLED, "row numbers"),
        (True, "sample", [37 * n for n in SHUFFLED], None),
        (True, "uv index", SHUFFLED, None),
        (True, "humid", SHUFFLED, None),
        (True, "time", [n / 8 for n in range(N)], "a clock or counter"),
        (False, "a", range(0, 10 * N, 10), "a clock or counter"),
        (False, "a", [n * n for n in SHUFFLED], None),
        (True, "can_id", [256 + n % 5 for n in SHUFFLED], None),
        (True, "constant", [4] * N, None),
    ],
)
def test_row_numbers_and_names_are_left_out_but_sorted_or_unique_inputs_stay(table, header, name, cells, why):
    data = read_training(table(header, **{name: cells}))
    assert data.X.shape == (N, 1 if why else 2)
    assert any(f"({why})" in line for line in data.summary) == bool(why)
    schema = data.placed(fit_schema(data.X, data.y))
    assert (schema.positions, schema.n_columns) == ((1,) if why else (0, 1), 2)
    assert (schema.named, schema.label) == (header, "label" if header else 2)


def test_row_numbers_are_left_out_wherever_they_stand(table):
    assert list(read_training(table(v=SHUFFLED, run=range(N))).X.columns) == ["v", "x"]


def test_the_user_can_keep_and_drop_columns(table):
    path = table(id=range(N), note=["?x", 1.5] * (N // 2))
    assert list(read_training(path, keep=["ID"], drop=["2"]).X.columns) == ["id", "x"]


def test_a_last_column_that_is_dropped_is_not_the_label(file):
    data = read_training(file("a,kind,checked\n5,p,yes\n7,q,no\n"), drop=["checked"])
    assert (list(data.X.columns), data.y.tolist()) == (["a"], ["p", "q"])


def test_the_only_input_is_kept_even_if_it_counts_the_rows(file):
    assert read_training(file("x,label\n0,a\n1,a\n2,b\n3,b\n")).X["x"].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["5", "?", "NA", "", "n/a", "7.0"], [5, None, None, None, None, 7]),
        (["TRUE", "false", "True"], [1, 0, 1]),
        (["2", "3", "5more"], ["2", "3", "5more"]),
        (["007", "A12", "B12"], ["007", "A12", "B12"]),
        (["16GB", "32GB", "8GB"], ["16GB", "32GB", "8GB"]),
        (["red", "RED", "red", "red.", "a", "A"], ["red", "red", "red", "red", "a", "A"]),
        (["EU", "NA", "none"], ["EU", None, "none"]),
        (["EU", "NA", "?"], ["EU", "NA", None]),
    ],
)
def test_kinds_of_column(table, cells, expected):
    column = read_training(table(v=cells * (N // len(cells)))).X["v"]
    read = column.astype(object).where(column.notna(), None).tolist()[: len(cells)]
    assert [(cell, type(cell)) for cell in read] == [(cell, type(cell)) for cell in expected]


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        ("a,label\n5,x\n7,x\n", {}, "only one class"),
        ("a,label\n5,x\n7,\n9,y\n", {}, "line 3, column 'label': the label is missing"),
        ("a,b\n5,x\n7,y\n", {"label": "kind"}, "no column 'kind'; its columns are a, b"),
        ("a,b\n5,x\n7,y\n", {"label": "0"}, "position from 1, the first, to 2"),
        ("a,b\n5,x\n7,y\n", {"label": "b", "labels": "y.txt"}, "only one of them"),
        ("a,a,label\n5,6,x\n7,8,y\n", {}, "column 'a' appears 2 times"),
        ("a,label,label\n5,x,x\n7,y,y\n", {}, "column 'label' appears 2 times"),
        ("a,label\n" + "".join(f"{'ERR' if n % 9 == 4 else n * 17},{n % 2}\n" for n in range(30)), {}, "line 6"),
        ("Class,a,b\nx,5,0\ny,7,1\n", {}, "the label could be column 'Class' or the last, 'b'"),
        ("label\nx\ny\n", {}, "nothing to learn from"),
        ("a,label\n5,Plum\n7,plum\n9,Pear\n", {}, "both 'Plum' and 'plum'"),
        ("a,label\n5,1\n7,1.0\n9,2\n", {}, "both '1' and '1.0'"),
        ("a,label\n" + "".join(f"5,{n / 7}\n" for n in range(30)), {}, "looks continuous"),
        ("a,label\n" + "".join(f"5,{n * 13}\n" for n in range(30)), {}, "looks continuous"),
        ("a,label\n" + "".join(f"5,c{n}\n" for n in range(1025)), {}, "the limit is 1,024 classes"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_unusable_training_data_is_refused(file, contents, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_training(file(contents), **options)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 20_000)
    monkeypatch.setattr(survey, "SAMPLE_VALUES", 1)
    monkeypatch.setattr(training, "WHOLE_VALUES", 1)


def test_a_scan_fits_the_whole_file_though_its_sample_is_small(file, small_blocks):
    rows = [f"{n + 1},{n // 1000},{n % 5},{n % 3},{'red' if n % 2 else 'blue'},{n // 5000}\n" for n in range(10_000)]
    rows[7777] = "7778,70000,0.5,?,mauve,02\n"
    path = file("n,part,later_real,later_gap,colour,label\n" + "".join(rows))
    scan, whole = scan_training(path, keep=["part"]), read_training(path, keep=["part"])
    assert (scan.complete, scan.n_rows, len(whole.X)) == (False, 10_000, 10_000)
    assert 1000 <= len(scan.sample.X) < 1600
    assert np.bincount(scan.sample.X["part"].clip(upper=9)).min() > 60  # Each tenth of the file has its share.
    assert set(scan.sample.y) == {"0", "1", "02"}

    schema = scan.sample.placed(fit_schema(scan.sample.X, scan.sample.y))
    assert [rule.kind for rule in schema.inputs] == ["integer", "real", "integer", "category"]
    assert schema.inputs[2].missing is None
    assert schema.convert(whole.X)[1:] == (0, 1, 0, 0)
    for chunks in list(scan.chunks()), list(scan_training(path, schema=schema).chunks()):
        assert len(chunks) > 5
        assert np.array_equal(np.vstack([schema.convert(X).integers for X, _ in chunks]), schema.convert(whole.X)[0])
        assert [label for _, y in chunks for label in y] == whole.y.tolist()


def test_a_scan_of_a_small_file_is_the_file(table):
    scan = scan_training(path := table(v=SHUFFLED))
    assert scan.complete
    assert scan.sample.X.equals(read_training(path).X)


def test_a_large_array_is_scanned_in_chunks(tmp_path, small_blocks):
    X, y = np.arange(12_000).reshape(3000, 2, 2), np.arange(3000) % 3
    np.savez(tmp_path / "data.npz", X=X, y=y)
    scan = scan_training(tmp_path / "data.npz")
    assert (scan.complete, scan.sample.image_shape) == (False, (2, 2))
    [(chunk, labels)] = scan.chunks()
    assert np.array_equal(chunk, X.reshape(3000, 4))
    assert np.array_equal(labels, y)


def test_a_schema_remembers_which_column_of_an_array_is_the_label(tmp_path):
    np.save(path := tmp_path / "data.npy", [[0, 5, 9], [1, 7, 2], [0, 4, 8]])
    first = read_training(path, label="first")
    again = read_training(path, schema=first.placed(fit_schema(first.X, first.y)))
    assert (np.asarray(again.X).tolist(), again.y.tolist()) == ([[5, 9], [7, 2], [4, 8]], [0, 1, 0])
