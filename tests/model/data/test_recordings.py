"""Folders of tables, and time series."""

import gzip
import re

import numpy as np
import pytest

from ramnet import InputError
from ramnet.data import read_samples, read_training
from ramnet.data.formats import open_data
from ramnet.schema_fitting import fit_schema


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, text in files.items():
            (path := tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return tmp_path / "set"

    return write


SHAKE, STILL = "ax,ay\n9.5,7\n8.5,3\n", "ax,ay\n0.5,3\n1.5,7\n"


@pytest.mark.parametrize(
    "files",
    [
        {"shake.csv": SHAKE, "still.csv": STILL, "README.txt": "Two moves", ".hidden.csv": "x"},
        {"shake.CSV.gz": SHAKE, "still.txt": "AY;ax\n3;0.5\n7;1.5\n", "plot.png": ""},
        {"shake/1.csv": "ax,ay\n9.5,7\n", "shake/2.csv": "ax,ay\n8.5,3\n", "still/monday/1.csv": STILL},
        {"shake.csv": SHAKE[6:], "still.csv": STILL[6:]},
        {"a.csv": "label,ax,ay\nshake,9.5,7\n", "b.csv": "label,ax,ay\nshake,8.5,3\nstill,0.5,3\nstill,1.5,7\n"},
    ],
    ids=["files", "other forms", "subfolders", "no header", "own labels"],
)
def test_a_folder_of_tables(folder, files):
    data = read_training(path := folder(files))
    schema = data.placed(fit_schema(data.X, data.y))
    for each in data, read_samples(path, schema, need_labels=True):
        assert each.X.to_numpy().tolist() == [[9.5, 7], [8.5, 3], [0.5, 3], [1.5, 7]]
        assert each.y.tolist() == ["shake", "shake", "still", "still"]


def test_each_row_knows_its_file(folder):
    sheet = open_data(folder({"a/1.csv": SHAKE, "b/1.csv": STILL + "\n2.5,1\n"}), None, None, None)
    files = [sheet.files[index] for block in sheet.blocks() for index in sheet.file_indices(block)]
    assert files == ["a/1.csv"] * 2 + ["b/1.csv"] * 3
    assert sheet.describe_skipped()[0].endswith("1 line skipped (empty): b/1.csv:4")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": SHAKE, "b.csv": STILL + "oops,1\n"}, "b.csv, line 4, column 'ax'"),
        ({"a.csv": SHAKE, "b.csv": "ax,az\n1,2\n"}, "column 'ay' is missing"),
        ({"a.csv": SHAKE, "b.csv": "ax\n1\n"}, "b.csv has 1 columns, but"),
        ({"a.csv": SHAKE, "b.csv": "1,2\n"}, "only one of"),
        ({"a.csv": SHAKE, "b.csv": "ax,ay\n"}, "b.csv has no rows"),
        ({"a.csv": SHAKE, "b.csv": "ax;ay\n1,5;2\n"}, "b.csv has decimal commas"),
        ({"train.csv": SHAKE, "test.csv": STILL}, "--label file or --label last"),
        ({"day1.csv": "x,move\n1,up\n2,down\n", "day2.csv": "x,move\n1,up\n"}, "or the last column, 'move'"),
        ({"notes.md": ""}, "no pictures and no tables"),
    ],
)
def test_a_faulty_folder_is_refused(folder, files, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_training(folder(files))


def test_the_label_of_a_folder_can_be_chosen(folder):
    path = folder({"a.csv": "x,move\n5,up\n2,down\n", "b.csv": "x,move\n7,up\n4,down\n"})
    assert read_training(path, label="move").y.tolist() == ["up", "down"] * 2
    assert read_training(path, label="file").y.tolist() == ["a", "a", "b", "b"]


TS = "# Two bumps\n@problemName Bumps\n@timeStamps false\n@classLabel true 1 2\n@data\n"


def test_a_ts_file_has_its_classes(file):
    data = read_training(file(TS + "0.5,-1,2:1\n3,?,5:2\n6,7,8:1\n"))
    np.testing.assert_array_equal(data.X, [[0.5, -1, 2], [3, np.nan, 5], [6, 7, 8]])
    assert (data.y.tolist(), data.image_shape) == ([1, 2, 1], None)


def test_channels_lie_along_the_last_axis(file):
    data = read_training(file(TS + "1,2,3:10,20,30:1\n4,5,6:40,50,60:2\n"))
    assert (data.X[0].tolist(), data.image_shape) == ([1, 10, 2, 20, 3, 30], (3, 2))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (TS + "1,2,3:1\n4,5:2\n", "line 7: a series has 2 steps, but the first has 3"),
        (TS + "1,2:1\n4,5:6,7:2\n", "line 7: the case has 2 channels"),
        (TS + "1,2:1\n4,x:2\n", "line 7: 'x' is not a number"),
        (TS + "1,2\n", "line 6: the label is missing"),
        (TS, "is empty"),
        (TS.replace("false", "true") + "(0,1),(1,2):1\n", "a time stamp on each value"),
        ("@relation r\n@attribute s relational\n@attribute t numeric\n@end s\n@data\n", "line 2: the attribute is rel"),
    ],
    ids=lambda value: value[-20:],
)
def test_series_that_no_table_holds_are_refused(file, contents, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_training(file(contents))
