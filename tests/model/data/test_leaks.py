"""Columns that would give the label away are left out, groups are found, and genuine inputs stay."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest

from ramnet import InputError
from ramnet.data import read_training, scan_training, survey, training
from ramnet.data.formats import delimited
from ramnet.schema_fitting import fit_schema

N = 240
ROWS = np.arange(N)
HALVES = np.where(ROWS < N // 2, "good", "worn")
"""The labels of a recording in which the machine wore out."""
MIXED = np.random.default_rng(1).permutation(HALVES)
CLOCK, GROUP, COPY = "a clock or counter", "a group", "a copy of the label"


@pytest.fixture
def table(file):
    """Writes columns in front of a real input and a label."""

    def write(columns, label=HALVES, header=True):
        rest = {"vib": np.random.default_rng(2).normal(size=len(label)).round(3), "label": label}
        return file(pd.DataFrame(columns | rest).to_csv(index=False, header=header))

    return write


def left_out(data):
    """The summary's reasons, by column."""
    line = next((line for line in data.summary if line.startswith("left out")), "")
    return dict(re.findall(r"column '?(.*?)'? \(([a-z][a-z \d]+)\)[,;]", line + ";"))


def in_recordings(count, make):
    return np.concatenate([make(N // count) for _ in range(count)])


CLOCKS = {
    "seconds": lambda rng: 0.03 + ROWS * 0.00997,
    "jitter": lambda rng: 812_000 + np.cumsum(rng.integers(17, 24, N)),
    "wide jitter": lambda rng: np.cumsum(rng.integers(5, 50, N)),
    "out of order": lambda rng: (10 * ROWS + rng.normal(0, 4, N)).round(),
    "nanoseconds": lambda rng: 1_700_000_000 * 10**9 + np.cumsum(rng.integers(9 * 10**6, 11 * 10**6, N)),
    "pauses": lambda rng: np.cumsum(np.where(rng.random(N) < 0.05, 700, 2)),
    "bursts": lambda rng: np.cumsum(np.where(ROWS % 4, 0.1, 40) * rng.normal(1, 0.05, N)).round(3),
    "repeated stamps": lambda rng: 500 + ROWS * 2 // 7,
    "empty cells": lambda rng: np.where(rng.random(N) < 0.1, np.nan, 7 + ROWS / 4),
    "countdown": lambda rng: 9000 - np.cumsum(rng.integers(9, 12, N)),
    "restarts": lambda rng: in_recordings(12, lambda n: rng.integers(10**5) + 20 * np.arange(n)),
    "wraps around": lambda rng: (60_000 + 1500 * ROWS) % 65_536,
    "hhmmss": lambda rng: 100_000 + ROWS // 60 * 100 + ROWS % 60,
}


@pytest.mark.parametrize("label", [HALVES, MIXED], ids=["runs", "mixed"])
@pytest.mark.parametrize("kind", CLOCKS)
def test_a_clock_is_left_out_whatever_its_name(table, kind, label):
    data = read_training(table({"q": CLOCKS[kind](np.random.default_rng(0))}, label))
    assert (left_out(data), list(data.X.columns), data.groups) == ({"q": CLOCK}, ["vib"], None)


def test_repeated_stamps_of_any_spelling_are_no_categories(table):
    assert left_out(read_training(table({"q": [f"T{row // 3:04}" for row in ROWS]}))) == {"q": CLOCK}


def test_a_clock_needs_no_header_and_can_be_kept(table):
    path = table({"q": ROWS / 50}, header=False)
    assert left_out(read_training(path)) == {"1": CLOCK}
    assert read_training(path, keep=["1"]).X.shape == (N, 2)


def test_each_class_or_device_may_have_a_clock_of_its_own(table):
    turns = ROWS % 2
    clocks = ROWS // 2 * 20 + 5000 * turns
    assert left_out(read_training(table({"q": clocks}, turns))) == {"q": CLOCK}
    assert left_out(read_training(table({"device": turns, "q": clocks}))) == {"q": CLOCK}


def test_events_at_random_times_are_told_by_runs_of_the_label_or_by_a_name_or_an_epoch(table):
    times = np.cumsum(np.random.default_rng(0).exponential(1, N)).round(4)
    assert left_out(read_training(table({"q": times}))) == {"q": CLOCK}
    assert left_out(read_training(table({"q": times}, MIXED))) == {}
    assert left_out(read_training(table({"q": times + 1.7e9, "elapsedMs": times}, MIXED))).keys() == {"q", "elapsedMs"}


def test_a_column_named_as_a_time_is_left_out_though_it_is_coarse_or_shuffled(table):
    rng = np.random.default_rng(0)
    columns = {"hour": 9 + ROWS // 100, "Time [s]": rng.permutation(ROWS) / 50, "wait_time": rng.exponential(9, N)}
    assert left_out(read_training(table(columns))) == {"hour": CLOCK, "Time [s]": CLOCK}


MEASUREMENTS = {
    "sorted": lambda rng: np.sort(rng.normal(50, 9, N)).round(2),
    "sorted whole numbers": lambda rng: np.sort(rng.normal(40, 8, N).round()),
    "sorted downwards, skewed": lambda rng: np.sort(rng.lognormal(3, 1, N))[::-1].round(2),
    "sorted within each class": lambda rng: in_recordings(2, lambda n: np.sort(rng.normal(5, 1, n))).round(3),
    "drift": lambda rng: (ROWS / 50 + rng.normal(0, 0.2, N)).round(2),
    "warming up": lambda rng: (60 - 40 * np.exp(-ROWS / 60) + rng.normal(0, 0.03, N)).round(2),
    "random walk": lambda rng: np.cumsum(rng.normal(size=N)).round(2),
    "slow wave": lambda rng: np.sin(ROWS / 30).round(4),
    "short cycle": lambda rng: ROWS % 7,
    "shortest cycle": lambda rng: ROWS % 3,
    "huge": lambda rng: rng.uniform(-1, 1, N) * 1e308,
}


@pytest.mark.parametrize("label", [HALVES, MIXED], ids=["runs", "mixed"])
@pytest.mark.parametrize("kind", MEASUREMENTS)
def test_a_measurement_stays_though_it_is_sorted_or_drifts(table, kind, label):
    assert left_out(read_training(table({"q": MEASUREMENTS[kind](np.random.default_rng(0))}, label))) == {}


def test_a_steady_column_is_left_out_under_any_name_where_labels_come_in_runs(table):
    assert left_out(read_training(table({"level": 77 + 10 * ROWS}, HALVES))) == {"level": CLOCK}
    sorted_uniform = np.sort(np.random.default_rng(0).uniform(0, 90, N))
    assert left_out(read_training(table({"level": sorted_uniform}, HALVES))) == {}


def test_sweeps_and_grids_stay_with_a_note(table):
    data = read_training(table({"Temp (°C)": 20 + ROWS / 10}, MIXED))
    assert left_out(data) == {}
    assert "note: column 'Temp (°C)' changes as steadily as a clock" in data.summary[2]
    assert left_out(read_training(table({"current_time": 20 + ROWS / 10}))) == {"current_time": CLOCK}
    x, y = np.divmod(np.arange(400), 20)
    assert left_out(read_training(table({"x": x, "y": y}, x > y))) == {}


def test_values_that_follow_the_class_or_the_day_are_no_clocks(table):
    rng, classes = np.random.default_rng(0), ROWS % 20
    columns = {"q": 100 * classes + rng.integers(0, 30, N), "day": rng.integers(1, 29, N)}
    assert left_out(read_training(table(columns, classes))) == {}


FAULTY = MIXED == "worn"
KINDS = np.where(FAULTY, np.array(["jam", "leak", "slip"])[ROWS % 3], "normal")
THREE = np.random.default_rng(0).integers(0, 3, N)


@pytest.mark.parametrize(
    ("columns", "label"),
    [
        ({"q": MIXED}, MIXED),
        ({"q": np.where(FAULTY, -1.5, 7)}, MIXED),
        ({"q": ~FAULTY}, MIXED),
        ({"q": np.where(ROWS % 9, FAULTY, np.nan)}, MIXED),
        ({"q": np.where(FAULTY, "x", "")}, MIXED),
        ({"q": KINDS}, MIXED),
        ({"fault_code": FAULTY * (1 + ROWS % 3)}, MIXED),
        ({"q": ROWS * 7 % 40 * 3}, np.char.add("c", (ROWS * 7 % 40).astype(str))),
        ({"p": THREE == 0, "q": THREE == 1, "r": THREE == 2}, THREE),
    ],
    ids=["same", "recoded", "inverted", "gaps", "a mark", "finer", "finer codes", "40 classes", "one-hot"],
)
def test_a_copy_of_the_label_is_left_out(table, columns, label):
    path = table(columns, label)
    assert left_out(read_training(path)) == dict.fromkeys(columns, COPY)
    assert list(read_training(path, keep=list(columns)).X.columns) == [*columns, "vib"]


def test_a_label_column_is_no_input_when_the_labels_come_from_a_file(table, file):
    data = read_training(table({}, FAULTY * 1), labels=file("\n".join(MIXED)))
    assert (left_out(data), list(data.X.columns)) == ({"label": COPY}, ["vib"])


SMELLS = np.random.default_rng(0).integers(0, 12, N)


@pytest.mark.parametrize(
    ("cells", "label"),
    [
        (np.where(ROWS % 70, FAULTY, ~FAULTY), MIXED),
        (np.array(list("abcdefghijkl"))[SMELLS], SMELLS % 2),
        (SMELLS, SMELLS > 0),
        (ROWS * 37 % 101, ROWS * 37 % 101 > 50),
        (THREE == 0, THREE),
        ([0, 1, 1, 0], ["a", "b", "b", "a"]),
    ],
    ids=["nearly", "categories", "a count", "a threshold", "marks one class", "by chance"],
)
def test_an_input_that_only_predicts_well_stays(table, cells, label):
    assert left_out(read_training(table({"q": cells}, label))) == {}


def test_patterns_without_noise_stay(table):
    assert left_out(read_training(table({f"pixel{n}": FAULTY ^ bool(n % 2) for n in range(9)}, MIXED))) == {}


ACTIVITIES = np.array(["sit", "walk"])[ROWS // 15 % 2]


@pytest.mark.parametrize(
    ("name", "cells", "label"),
    [
        ("subject", ROWS // 30 + 1, ACTIVITIES),
        ("Subject ID", ROWS // 30 * 7 % 11, MIXED),
        ("participant", np.random.default_rng(0).integers(1, 9, N), MIXED),
        ("machine", np.array(["north", "south"])[ROWS // 120], MIXED),
        ("session", ROWS // 6, ACTIVITIES),
        ("q", ROWS // 30 + 1, ACTIVITIES),
        ("q", ROWS // 30 + 1, MIXED),
        ("q", np.array(["ann", "bo", "cy", "di"])[ROWS // 30 % 4], HALVES),
        ("q", np.char.add("S", (ROWS // 30).astype(str)), MIXED),
    ],
)
def test_a_column_of_recordings_is_the_group_and_no_input(table, name, cells, label):
    path = table({name: cells}, label)
    data = read_training(path)
    assert (left_out(data), data.groups.tolist()) == ({name: GROUP}, cells.astype(str).tolist())
    assert f"groups from column {name!r}: never an input, and held back whole" in data.summary
    kept, dropped = read_training(path, keep=[name]), read_training(path, drop=[name])
    assert (list(kept.X.columns), kept.groups, dropped.groups) == ([name, "vib"], None, None)


def test_days_are_groups_but_seconds_are_not(table):
    days, seconds = ([pattern.format(1 + row // 30) for row in ROWS] for pattern in ("2024-05-0{}", "10:15:0{}"))
    assert read_training(table({"date": days}, ACTIVITIES)).groups.tolist() == days
    data = read_training(table({"date": seconds}, ACTIVITIES))
    assert (left_out(data), data.groups) == ({"date": "dates"}, None)


def test_people_are_held_back_rather_than_their_trials(table):
    data = read_training(table({"trial": ROWS // 10, "subject": ROWS // 60}, ACTIVITIES))
    assert (left_out(data).keys(), len(set(data.groups))) == ({"trial", "subject"}, 4)


def test_categories_that_the_file_is_sorted_by_stay(table, file):
    regions = np.array(["east", "north", "south", "west"])[ROWS // 60]
    data = read_training(table({"region": regions, "subject": np.array(["art", "law"])[ROWS % 2]}, MIXED))
    assert (left_out(data), data.groups) == ({}, None)
    assert "note: column 'region' comes in runs. If it names a subject or a recording, use --group" in data.summary
    setting = ROWS // 60
    assert left_out(read_training(table({"q": setting}, np.random.default_rng(0).random(N) < setting / 5 + 0.2))) == {}
    combinations = pd.DataFrame(itertools.product(range(6), repeat=3), columns=["p", "q", "r"])
    numbered = combinations.assign(label=combinations.p + combinations.q > 5).to_csv(index_label="id")
    assert list(read_training(file(numbered)).X.columns) == ["p", "q", "r"]


def test_the_user_names_the_group(table):
    path = table({"rig": THREE, "subject": ROWS // 30}, ACTIVITIES)
    data = read_training(path, group="RIG")
    assert (list(data.X.columns), data.groups.tolist()) == (["vib"], THREE.astype(str).tolist())
    schema = data.placed(fit_schema(data.X, data.y))
    assert np.array_equal(read_training(path, schema=schema, group="1").groups, data.groups)
    assert len(set(read_training(path, schema=schema).groups)) == 8
    for options, cause in [
        ({"group": "label", "label": "label"}, "is the label"),
        ({"group": "rig", "keep": ["rig"]}, "is an input"),
        ({"group": "vib", "schema": schema}, "is an input"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_training(path, **options)
    with pytest.raises(InputError, match="line 2, column 'rig': the group is missing"):
        read_training(table({"rig": np.where(ROWS, THREE, np.nan)}), group="rig")


@pytest.mark.parametrize("options", [{}, {"drop": ["1"]}])
def test_an_archive_gives_its_groups(tmp_path, options):
    np.savez(tmp_path / "data.npz", X=np.ones((N, 3), dtype=np.int16), y=HALVES, groups=THREE)
    data = read_training(tmp_path / "data.npz", **options)
    assert data.groups.tolist() == THREE.astype(str).tolist()
    assert np.asarray(data.X).dtype == np.int16


def test_the_files_of_a_folder_are_groups_unless_they_are_the_classes(tmp_path):
    for name in "ann", "bo", "cy":
        pd.DataFrame({"vib": THREE, "label": MIXED}).to_csv(tmp_path / f"{name}.csv", index=False)
    assert read_training(tmp_path).groups[::N].tolist() == ["ann.csv", "bo.csv", "cy.csv"]
    for name in "ann", "bo", "cy":
        pd.DataFrame({"ms": 20 * ROWS, "vib": THREE / 2}).to_csv(tmp_path / f"{name}.csv", index=False)
    data = read_training(tmp_path)
    assert (left_out(data), data.groups, set(data.y)) == ({"ms": CLOCK}, None, {"ann", "bo", "cy"})


def test_a_large_file_is_judged_as_a_small_one(table, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 20_000)
    monkeypatch.setattr(survey, "SAMPLE_VALUES", 1)
    monkeypatch.setattr(training, "WHOLE_VALUES", 1)
    rng, rows = np.random.default_rng(0), np.arange(12_000)
    label = rows // 40 % 3
    columns = {
        "subject": rows // 1000,
        "p": rows % 40 * 20 + rng.integers(0, 3, len(rows)) + 777 * label,
        "q": label * 2,
        "drift": (rows / 100 + rng.normal(0, 0.1, len(rows))).round(2),
    }
    scan = scan_training(path := table(columns, label))
    assert not scan.complete
    assert left_out(scan.sample) == {"subject": GROUP, "p": CLOCK, "q": COPY}
    assert np.concatenate([part.groups for part in scan.parts()]).tolist() == (rows // 1000).astype(str).tolist()
    assert read_training(path).groups.tolist() == (rows // 1000).astype(str).tolist()


def test_a_lone_column_stays_unless_its_name_gives_it_away(file):
    def lone(name):
        return file(pd.DataFrame({name: ROWS / 4, "label": HALVES}).to_csv(index=False))

    assert "there is nothing else to learn from" in read_training(lone("q")).summary[2]
    with pytest.raises(InputError, match=r"nothing to learn from.*'time' \(a clock or counter\)"):
        read_training(lone("time"))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("id", ROWS[:40] + 1),
        ("q", ROWS[:40] + 1),
        ("q", 500 + ROWS // 6),
        ("millis", ROWS // 80),
        ("Remarks", np.where(ROWS % 7, "ok", "repeat")),
        ("q", np.char.add("part-", ROWS.astype(str))),
        ("q", np.char.add("part-", (ROWS * 2 // 3).astype(str))),
        ("file", np.char.add("take", (ROWS // 8).astype(str))),
        ("when", np.array(["2024-05-01", "2024-05-02"])[ROWS // 120]),
        ("subject", ROWS // 40),
    ],
)
def test_a_last_column_that_would_be_no_input_is_not_taken_for_the_label(file, name, cells):
    n_rows = len(cells)
    path = file(pd.DataFrame({"vib": SMELLS[:n_rows] / 8, "motion": MIXED[:n_rows], name: cells}).to_csv(index=False))
    with pytest.raises(InputError, match=f"the last column, '{name}', .* such as --label 'motion'"):
        read_training(path)
    assert set(read_training(path, label="motion").y) == {"good", "worn"}


def test_a_last_column_of_recordings_needs_no_name_to_be_doubted(file):
    path = file(pd.DataFrame([SMELLS / 8, ACTIVITIES, ROWS // 60 + 1]).T.to_csv(index=False, header=False))
    with pytest.raises(InputError, match=r"the last column, 3, looks like a group .* --label 2"):
        read_training(path)


@pytest.mark.parametrize(("name", "cells"), [("digit", ROWS // 8), ("site", HALVES), ("class_id", THREE)])
def test_classes_in_order_are_still_taken_for_the_label(file, name, cells):
    path = file(pd.DataFrame({"vib": SMELLS / 8, name: cells}).to_csv(index=False))
    assert read_training(path).y.tolist() == cells.tolist()


def test_no_file_gives_a_class_for_each_row(table, file, tmp_path):
    names = [f"n{row}" for row in range(12)]
    np.savez(tmp_path / "data.npz", X=np.eye(12), y=names)
    for path, options in [
        (table({}, names), {}),
        (table({}, range(12)), {"label": "label"}),
        (table({}, MIXED[:12]), {"labels": file("\n".join(names))}),
        (tmp_path / "data.npz", {}),
    ]:
        with pytest.raises(InputError, match="about a class for each row"):
            read_training(path, **options)


def test_a_repeated_column_is_read_once_and_a_different_one_must_be_dropped(file):
    data = read_training(file("a,b,a,c,c,label\n5,1,5.0,p,p,x\n7,1,7,q,q,y\n,2,,p,p,x\n"))
    assert list(data.X.columns) == ["a", "b", "c"]
    assert left_out(data) == {"a": "a repeat of column 1", "c": "a repeat of column 4"}
    for cells in ("5,1,5", "7,1,8"), ("p,1,p", "q,1,p"):
        path = file("a,b,a,label\n{},x\n{},y\n".format(*cells))
        with pytest.raises(InputError, match=r"at positions 1, 3, with different values.*--drop 3"):
            read_training(path)
        assert list(read_training(path, drop=["3"]).X.columns) == ["a", "b"]


@pytest.mark.parametrize(
    ("pattern", "is_date"),
    [
        ("2024-05-{:02} 10:15:00", True),
        ("2024-05-{:02}T10:15:00.020+02:00", True),
        ("2024-05-{:02}T10:15:00Z", True),
        ("5/{}/2024 9:05 PM", True),
        ("{}.05.2024, 10:15 CEST", True),
        ("10:15:{:02}.020", True),
        ("0:{:02}.5", True),
        ("0 days 00:00:{:02}", True),
        ("9:{:02} am", True),
        ("1:{}0", False),
        ("10:15:{:02}.020 -> 0.65", False),
        ("2024-05-{:02} 10:15:00 17", False),
    ],
)
def test_only_a_whole_date_is_a_date(pattern, is_date):
    assert bool(survey._DATE.fullmatch(pattern.format(7))) == is_date
