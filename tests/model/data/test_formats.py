"""Each file format other than delimited text, and the limits on size."""

import gzip
import io
import re
import struct

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from ramnet import InputError, LimitError, Schema
from ramnet.data import read_samples, read_training, source
from ramnet.data.formats import open_data
from ramnet.schema_fitting import fit_schema

BIG = 2**53 + 1
TABLE = pd.DataFrame(
    {
        "big one": [BIG, 5, 7, 9],
        "real": [0.3, None, -2.5, 1e-9],
        "colour": ["red", "é b"] * 2,
        "kind": ["007", "NA"] * 2,
    }
)
ARFF = f"""% A comment, with ünïcode
@RELATION my data
@attribute 'big one' integer
@attribute\treal REAL [-3, 1]
@attribute colour {{red, 'é b'}}
@attribute kind string
@data
{BIG},0.3,red,007
5,?,'é b',NA
% another
7, -2.5, red, 007
{{0 9, 1 1e-9, 2 'é b', 3 NA}}
"""
IMAGES = np.arange(24, dtype=np.uint8).reshape(4, 2, 3) * 10
LABELS = np.array([1, 2, 10, 2], dtype=np.uint8)


def saved(save, *arguments, **keywords):
    out = io.BytesIO()
    save(out, *arguments, **keywords)
    return out.getvalue()


def excel():
    book = openpyxl.Workbook()
    book.active["A1"] = "Notes on the next sheet"
    for legend in ["real", "in mm"], ["Version", 2]:
        book.active.append(legend)
    page = book.create_sheet("Data")
    for row in ["Title"], [], list(TABLE), *TABLE.astype(object).where(TABLE.notna(), None).to_numpy().tolist():
        page.append([None, *(str(cell) if cell == BIG else cell for cell in row)])  # Excel's numbers are floats.
    return saved(book.save)


def idx(array, code=0x08):
    return struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape) + array.tobytes()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("make", [excel, lambda: TABLE.set_axis([9, 3, 4, 1]).to_parquet(), ARFF.encode])
def test_tables_in_other_formats(file, make, pack):
    path = file(pack(make()), "no-extension")
    data = read_training(path)
    pd.testing.assert_frame_equal(data.X, TABLE.drop(columns="kind"), check_dtype=False, check_exact=True)
    assert data.y.tolist() == TABLE["kind"].tolist()
    schema = data.placed(fit_schema(data.X, data.y))
    assert np.array_equal(schema.convert(read_samples(path, schema).X).integers, schema.convert(TABLE).integers)


def test_declared_categories_stay_categories(file):
    text = "@relation r\n@attribute a {3,1}\n@attribute label {x,y}\n@data\n3,x\n1,y\n"
    assert read_training(file(text)).X["a"].tolist() == ["3", "1"]


def test_libsvm_columns_line_up_by_index(file):
    data = read_training(file("+1 1:0.5 3:2\n-1 2:7 # remark\n-1\n"))
    assert (data.X.to_numpy().tolist(), data.y.tolist()) == ([[0.5, 0, 2], [0, 7, 0], [0, 0, 0]], ["+1", "-1", "-1"])
    schema = data.placed(fit_schema(data.X, data.y))
    assert read_samples(file("+1 2:4\n"), schema).X.to_numpy().tolist() == [[0, 4, 0]]
    data = read_training(file("1 0:5 1:2\n2 1:7\n"))
    assert read_samples(file("1 1:4\n"), data.placed(fit_schema(data.X, data.y))).X.to_numpy().tolist() == [[0, 4]]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("samples", "labels"),
    [
        (saved(np.savez_compressed, X=IMAGES, y=LABELS), None),
        (saved(np.save, np.asfortranarray(IMAGES[..., None])), saved(np.save, LABELS[:, None])),
        (idx(IMAGES), idx(LABELS)),
        (idx(IMAGES.astype(">i4"), 0x0C), b"label\r\n1\r\n2\r\n10\r\n2\r\n"),
    ],
    ids=["npz", "npy", "idx", "wide idx"],
)
def test_arrays(file, samples, labels, pack):
    data = read_training(file(pack(samples)), labels=labels and file(pack(labels)))
    assert (data.X.tolist(), data.y.tolist()) == (IMAGES.reshape(4, 6).tolist(), LABELS.tolist())
    assert data.image_shape == (2, 3)
    assert data.X.dtype.isnative


def test_a_table_takes_labels_from_a_file_and_an_array_from_a_column(file):
    data = read_training(file("5 6\n9 8\n7 7\n"), labels=file("a\nb\na\n"))
    assert (data.X.shape, data.y.tolist(), data.placement.label) == ((3, 2), ["a", "b", "a"], None)
    data = read_training(path := file(saved(np.save, [[1.0, 5.5], [2.0, 6.5]])), label="1")
    again = read_samples(path, data.placed(fit_schema(data.X, data.y)), need_labels=True)
    assert (again.X.to_numpy().tolist(), again.y.tolist()) == ([[5.5], [6.5]], [1, 2])


@pytest.fixture
def pictures(tmp_path):
    for index, (image, name) in enumerate(zip(IMAGES, ["007", "007", "cat", "cat"], strict=True)):
        (tmp_path / "set" / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).convert("RGB" if index % 2 else "L").save(tmp_path / "set" / name / f"{index}.PNG")
    (tmp_path / "set/cat/._3.png").write_text("macOS leaves these")
    (tmp_path / "set/README.txt").write_text("no picture")
    return tmp_path / "set"


def test_a_folder_of_pictures(pictures):
    data = read_training(pictures)
    assert (data.X.tolist(), data.y.tolist()) == (IMAGES.reshape(4, 6).tolist(), ["007", "007", "cat", "cat"])
    grey = Schema.uniform(6, ["007", "cat"])
    assert read_samples(pictures / "cat", grey).files == ("2.PNG", "3.PNG")
    assert read_samples(pictures / "cat/3.PNG", grey).X.tolist() == [IMAGES[3].ravel().tolist()]

    Image.new("RGB", (3, 2), "red").save(pictures / "cat/red.png")
    assert read_training(pictures).image_shape == (2, 3, 3)
    assert read_samples(pictures, grey).X.shape == (5, 6)


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("cat/odd.png", (5, 5), "odd.png is 5 × 5 pixels, but 007/0.PNG is 3 × 2"),
        ("cat/huge.png", (300, 300), "the limit is 65,536"),
        ("loose.png", (3, 2), "loose.png: the label is missing"),
        ("cat/broken.png", None, "cannot read the picture"),
    ],
)
def test_a_faulty_picture_is_named(pictures, name, size, message):
    (pictures / name).write_bytes(saved(Image.new("L", size).save, "PNG") if size else b"not a picture")
    with pytest.raises(InputError, match=message):
        read_training(pictures)


@pytest.mark.parametrize(
    ("contents", "labels", "message"),
    [
        (saved(np.savez, x_train=IMAGES), None, "holds x_train, but no array named X"),
        (saved(np.savez, X=IMAGES, y=LABELS[:3]), None, "4 samples, but there are 3 labels"),
        (saved(np.savez, X=IMAGES, y=np.eye(4)), None, "one-hot"),
        (saved(np.savez, X=IMAGES, y=[1, 2, np.nan, 1]), None, "row 3: the label is missing"),
        (saved(np.savez, X=IMAGES, y=LABELS.astype(object)), None, "astype(str)"),
        (saved(np.savez, X=IMAGES, y=LABELS)[:-30], None, "cannot read"),
        (saved(np.save, IMAGES), None, "--labels FILE"),
        (saved(np.save, IMAGES)[:-3], "1\n2\n1\n2\n", "cannot read"),
        (saved(np.save, np.zeros((0, 3))), "", "is empty"),
        (idx(IMAGES)[:-1], "1\n2\n1\n2\n", "its IDX header calls for 40"),
        ("5,6\n7,9\n8,8\n", "a\nb\n", "3 samples, but there are 2 labels"),
        (TABLE.to_parquet()[:-9], None, "cannot read"),
        (pd.DataFrame({"a": [[1], [2]], "label": [0, 1]}).to_parquet(), None, "Give each value a column"),
        (ARFF.replace("7, -2.5, red", "7, -2.5, pink"), None, "line 11"),
        (ARFF.replace("7, -2.5", "seven, -2.5"), None, "line 11, column 'big one'"),
        ("1 1:2 3:x\n2 1:3\n", None, "cannot read"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), None, "Save it as .xlsx or CSV"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_faulty_file_is_refused(file, contents, labels, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_training(file(contents), labels=None if labels is None else file(labels))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*nowhere\.csv: No such file"):
        read_training(tmp_path / "nowhere.csv")


def test_a_compressed_file_that_unpacks_to_too_much_is_refused(file, monkeypatch):
    monkeypatch.setattr(source, "MIN_UNPACKED_LIMIT", 1 << 20)
    zeros = np.zeros((1 << 20, 4), dtype=np.uint8)
    for contents in gzip.compress(b"0,0,1\n" * (1 << 20)), saved(np.savez_compressed, X=zeros, y=zeros[:, 0]):
        with pytest.raises(LimitError, match="unpacks to more than 1 MiB"):
            read_training(file(contents))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"1" * (6 << 20), "a line of more than 4 MiB"),
        (b"1," * 65_537 + b"x\n", "the limit is 65,536"),
        (b"1 2000000000:1\n2 1:1\n", "the limit is 65,536"),
        (b"1 60000:1\n2 1:1\n" * 5000, "the limit is 4 GiB"),
    ],
    ids=["line", "columns", "libsvm columns", "libsvm size"],
)
def test_input_past_a_limit_is_refused(file, contents, message):
    with pytest.raises(LimitError, match=message):
        read_training(file(contents))


def test_the_size_limit_can_be_set(file, monkeypatch):
    monkeypatch.setenv("RAMNET_MAX_DATA_GIB", "1e-8")
    with pytest.raises(LimitError, match="train in chunks, or raise RAMNET_MAX_DATA_GIB"):
        read_training(file("a,label\n5,x\n7,y\n"))


def test_an_npz_file_may_have_groups(file):
    path = file(saved(np.savez, X=IMAGES, y=LABELS, groups=["p", "p", "q", "q"]))
    assert open_data(path, None, None, None).groups.to_pylist() == ["p", "p", "q", "q"]
    with pytest.raises(InputError, match=r"4 samples, but its groups have shape \(2,\)"):
        read_training(file(saved(np.savez, X=IMAGES, y=LABELS, groups=[1, 2])))
