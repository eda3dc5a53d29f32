"""Reading a regression's targets."""

import re

import numpy as np
import pandas as pd
import pytest

from ramnet import InputError, NTupleRegressor, Schema
from ramnet.data import read_recordings, read_samples, read_training, scan_training

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": RNG.integers(500, size=60), "b": RNG.normal(size=60).round(2)})
TABLE["mass"] = (TABLE.a / 7 + 9 * TABLE.b + RNG.normal(size=60)).round(2)
TABLE["cost"] = RNG.normal(50, 9, size=60).round(2)
ONE, INPUTS = TABLE[["a", "b", "mass"]], TABLE[["a", "b"]]


def read(path, **options):
    return read_training(path, task="regression", **options)


def schema_of(data):
    return data.placed(NTupleRegressor().fit_schema(data.X, data.y))


@pytest.mark.parametrize("form", ["csv", "commas", "xlsx", "parquet", "no header"])
@pytest.mark.parametrize("targets", [["mass"], ["cost", "mass"]])
def test_targets_are_the_same_in_every_format_and_for_the_model(tmp_path, form, targets):
    table, path, label = TABLE[[*targets[1:], "a", targets[0], "b"]], tmp_path / "t.xlsx", ",".join(targets)
    if form in ("xlsx", "parquet"):
        (table.to_excel if form == "xlsx" else table.to_parquet)(path, index=False)
    else:
        marks = {"sep": ";", "decimal": ","} if form == "commas" else {}
        table.to_csv(path, index=False, header=form != "no header", **marks)
    if form == "no header":
        label = ",".join(str(list(table).index(name) + 1) for name in targets)
    data = read(path, label=label)
    schema = Schema.from_dict(schema_of(data).to_dict())
    again = read_samples(path, schema, need_labels=True)
    assert data.y.tolist() == again.y.tolist() == TABLE[targets].squeeze().to_numpy().tolist()
    assert schema.targets == (tuple(targets) if form != "no header" else [("target",), ("y0", "y1")][len(targets) - 1])
    INPUTS.to_csv(tmp_path / "new.csv", index=False, header=form != "no header")
    integers = [schema.convert(X).integers.tolist() for X in (again.X, read_samples(tmp_path / "new.csv", schema).X)]
    assert integers[0] == integers[1] and [row[0] for row in integers[0]] == TABLE.a.tolist()


def test_targets_are_matched_by_name_whatever_their_order(file):
    schema = schema_of(read(file(TABLE.to_csv(index=False)), label="mass,cost"))
    path = file(TABLE[["cost", "b", "a", "mass"]].to_csv(index=False))
    for label in None, "cost,mass":
        assert (read_samples(path, schema, label=label, need_labels=True).y == TABLE[["mass", "cost"]]).all(axis=None)
    with pytest.raises(InputError, match="gives 1 target, but the model has 2"):
        read_samples(path, schema, label="cost", need_labels=True)


def test_a_spare_column_is_not_taken_for_a_missing_target(file):
    schema = schema_of(read(file(ONE.to_csv(index=False))))
    with pytest.raises(InputError, match="no target column 'mass'"):
        read_samples(file(INPUTS.to_csv(index_label="id")), schema, need_labels=True)


@pytest.mark.parametrize(
    ("contents", "label", "targets"),
    [
        (TABLE.mass.to_csv(index=False, header=False), None, ["mass"]),
        (TABLE.mass.to_csv(index=False, sep=";", decimal=","), None, ["mass"]),
        (TABLE.mass.to_csv(index_label="Id"), None, ["mass"]),
        (TABLE[["mass", "cost"]].to_csv(sep=";", decimal=","), None, ["mass", "cost"]),
        (TABLE.to_csv(index=False), "cost,3", ["cost", "mass"]),
        ("Weighings\n\n" + TABLE.mass.to_csv(index=False), None, ["mass"]),
        (TABLE[["mass"]].assign(Remarks="checked").to_csv(index=False), None, ["mass"]),
    ],
    ids=range(7),
)
def test_targets_may_be_in_a_file_of_their_own(file, tmp_path, contents, label, targets):
    np.save(tmp_path / "x.npy", INPUTS)
    for path in file(INPUTS.to_csv(index=False)), tmp_path / "x.npy":
        data = read(path, labels=file(contents), label=label)
        assert data.y.tolist() == TABLE[targets].squeeze().to_numpy().tolist() and data.X.shape == (60, 2)


def test_lines_that_may_be_one_number_or_two_are_refused(file):
    with pytest.raises(InputError, match="one target with decimal commas, or two"):
        read(file("a,b\n4,9\n2,2\n7,1\n"), labels=file("1,5\n2,25\n3,1\n"))


def test_arrays_have_several_targets_that_are_no_classes(tmp_path):
    np.savez(path := tmp_path / "t.npz", X=INPUTS, y=TABLE[["mass", "cost"]])
    for data in read(path), read(path, drop=["1"]), scan_training(path, task="regression").sample:
        assert data.targets == ("y0", "y1") and (data.y == TABLE[["mass", "cost"]]).all(axis=None)
    with pytest.raises(InputError, match=r"2 labels for each sample.*--task regression"):
        read_training(path)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("", "line 4, column 'mass': the target is missing"),
        ("NA", "the target is missing"),
        ("-inf", "line 4, column 'mass': the target is infinite"),
        ("1e999", "the target is infinite"),
        ("1e308", "the limit is ±1e+300"),
        ("heavy", "'heavy' is not a number, but a regression's target must be"),
        ("12 kg", "it has a unit"),
    ],
)
def test_a_bad_target_is_refused_with_its_line(file, cell, message):
    table = ONE.astype(object)
    table.loc[2, "mass"] = cell
    with pytest.raises(InputError, match=re.escape(message)):
        read(file(table.to_csv(index=False)))


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ({"mass": 2.5}, "'mass' is constant, 2.5 in every sample"),
        ({"id": np.arange(60)}, "looks like row numbers and not like the target"),
        ({"time": np.arange(60) * 0.25}, "looks like a clock"),
    ],
)
def test_a_last_column_that_is_no_target_is_refused(file, last, message):
    with pytest.raises(InputError, match=message):
        read(file(ONE.assign(**last).to_csv(index=False)))


def test_remarks_in_the_last_column_are_passed_over(file):
    assert read(file(ONE.assign(Remarks="checked").to_csv(index=False))).targets == ("mass",)


def test_only_a_target_over_many_orders_of_magnitude_gets_a_note(file):
    for values, noted in (10 ** RNG.uniform(-4, 6, 60), True), (RNG.normal(size=60), False):
        assert ("logarithm" in read(file(ONE.assign(mass=values).to_csv(index=False))).summary[-1]) == noted


def test_a_continuous_label_without_the_task_names_the_option(file):
    with pytest.raises(InputError, match=r"looks continuous.*--task regression"):
        read_training(file(ONE.to_csv(index=False)))


@pytest.mark.parametrize(
    ("name", "values", "stays"),
    [
        ("x7", TABLE.mass, False),
        ("shown", TABLE.mass.round(), False),
        ("pounds", (TABLE.mass * 2.20462).round(3), False),
        ("grams", (TABLE.mass * 1000).round(), False),
        ("log_mass", np.log(TABLE.mass + 99), False),
        ("mass_old", TABLE.mass.where(TABLE.index % 7 > 0), False),
        ("id", np.arange(60), False),
        ("stamp", 1000 + np.arange(60) * 20, False),
        ("adc", (TABLE.mass * 31.7 + 900).round(), True),
        ("ohms", (1000 / (TABLE.mass + 99)).round(4), True),
        ("mass_guess", (TABLE.mass + RNG.normal(size=60)).round(2), True),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_copies_of_the_target_and_clocks_are_left_out_but_sensors_stay(file, name, values, stays):
    data = read(file(ONE.assign(**{name: values}).to_csv(index=False)), label="mass")
    assert list(data.X) == ["a", "b", name][: 2 + stays]


def test_a_setting_that_the_file_is_sorted_by_stays_if_it_bears_on_the_target(file):
    setting = np.repeat([1, 2, 3, 4], 15)
    assert "gear" in read(file(INPUTS.assign(gear=setting, out=9 * setting + TABLE.b).to_csv(index=False))).X


def test_a_folder_of_tables_has_its_targets_in_a_column_or_in_its_names(tmp_path):
    for folder, table, names in ("runs", ONE, "ab"), ("speeds", INPUTS, ["1200", "1500.5"]):
        (tmp_path / folder).mkdir()
        for name, part in zip(names, (table[:30], table[30:]), strict=True):
            part.to_csv(tmp_path / folder / f"{name}.csv", index=False)
    assert read(tmp_path / "runs").y.tolist() == TABLE.mass.tolist()
    assert read(tmp_path / "speeds", label="file").y.tolist() == [1200] * 30 + [1500.5] * 30
    with pytest.raises(InputError, match="--label file or --label last"):
        read(tmp_path / "speeds")


def test_a_window_has_the_target_of_its_last_step_that_has_one(file):
    speed = TABLE.cost[:20].copy()
    speed[[3, 8, 9, 10, 11]] = np.nan
    path = file(INPUTS[:20].assign(speed=speed).to_csv(index=False))
    data = read_recordings(path, 4, task="regression")
    assert data.y.tolist() == speed[[2, 7, 15, 19]].tolist() and "1 window with no target" in data.summary[-1]
    assert read_samples(path, schema_of(data), need_labels=True).y.tolist() == data.y.tolist()


@pytest.mark.parametrize("shape", [(5,), (5, 2), (5, 40), (5, 40, 3)])
def test_arrays_of_recordings_have_targets_for_each_recording_or_each_step(tmp_path, shape):
    y = RNG.normal(size=shape)
    np.savez(tmp_path / "t.npz", X=RNG.integers(99, size=(5, 40, 2)), y=y)
    expected = y[:, 19::20].reshape(10, *shape[2:]) if shape[1:2] == (40,) else np.repeat(y, 2, axis=0)
    assert read_recordings(tmp_path / "t.npz", 20, task="regression").y.tolist() == expected.tolist()


def test_series_may_have_a_value_each(file):
    path = file("@problemName p\n@targetLabel true\n@data\n1,2,9:0.5\n4,1,1:-2\n3,3,7:8.25\n", "t.ts")
    assert read_recordings(path, task="regression").y.tolist() == [0.5, -2, 8.25]
