"""Data read for a model: the schema says where the inputs are and what they hold."""

import re

import numpy as np
import pytest

from ramnet import Input, InputError, Schema
from ramnet.data import TextOptions, read_samples
from ramnet.data.formats import delimited

INPUTS = Input("Size", bits=64), Input("code", kind="category", categories=("007", "7", "North"), missing=None)
# Both were trained on a file of: label, row number, Size, code.
NAMED = Schema(INPUTS, ["no", "yes"], positions=(1, 2), n_columns=3, label="answer")
UNNAMED = Schema(INPUTS, ["no", "yes"], named=False, positions=(1, 2), n_columns=3, label=0)
BIG = 2**64 - 3


@pytest.mark.parametrize(
    ("schema", "contents", "labelled"),
    [
        (NAMED, f"answer,n,Size,code\nyes,1,{BIG},007\n", True),
        (NAMED, f"Size,code\n{BIG},007\n", False),
        (NAMED, f" CODE ;remark;size;ANSWER\n007;any, thing;{BIG};yes\n", True),
        (NAMED, f"Size,code,label\n{BIG},007,yes\n", True),
        (NAMED, f"Size,code,truth\n{BIG},007,yes\n", True),
        (NAMED, f"Size,code,answer\n{BIG},007,\n", False),
        (NAMED, f"A title\nSize,code\n{BIG},007\n", False),
        (NAMED, f"yes,1,{BIG},007\n", True),
        (NAMED, f"1,{BIG},007,yes\n", True),
        (NAMED, f"1,{BIG},007\n", False),
        (UNNAMED, f"yes,1,{BIG},007\n", True),
        (UNNAMED, f"?,1,{BIG},007\n", False),
        (UNNAMED, f"first {BIG} 007\n", False),
        (UNNAMED, f"label,n,a,b\nyes,1,{BIG},007\n", True),
        (UNNAMED, f"n,a,b\n1,{BIG},007\n", False),
    ],
)
def test_one_row_is_read_by_the_schema(file, schema, contents, labelled):
    path = file(contents)
    assert schema.convert(read_samples(path, schema).X).integers.tolist() == [[BIG, 0]]
    if labelled:
        assert read_samples(path, schema, need_labels=True).y.tolist() == ["yes"]
    else:
        with pytest.raises(InputError, match=r"no label column|label is missing"):
            read_samples(path, schema, need_labels=True)


def test_missing_values_other_spellings_and_unseen_categories(file):
    converted = NAMED.convert(read_samples(file("Size,code\nNA,NA\n2.9,north.\n-1,South\n4,7\n"), NAMED).X)
    assert converted.integers.tolist() == [[0, 255], [2, 2], [0, 3], [4, 1]]
    assert converted[1:] == (1, 2, 1, 1)


def test_a_last_input_that_is_empty_is_no_stray_separator(file):
    assert UNNAMED.convert(read_samples(file("1,5,\n"), UNNAMED).X).integers.tolist() == [[5, 255]]


def test_a_lone_column_is_not_split(file):
    schema = Schema([Input("x", kind="real", fraction_bits=2)], [0, 1])
    assert schema.convert(read_samples(file("x\n0,5\n3,25\n"), schema).X).integers.tolist() == [[2], [13]]


def test_blocks_of_different_types_join_exactly(file, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1)
    data = read_samples(file(f"Size,code,label\n3,7,1\n?,7,x\n{BIG},7,1\n2.5,7,1\n"), NAMED, need_labels=True)
    assert NAMED.convert(data.X).integers[:, 0].tolist() == [3, 0, BIG, 2]
    assert data.y.tolist() == ["1", "x", "1", "1"]


def test_an_array_needs_no_row_numbers(tmp_path):
    np.save(tmp_path / "x.npy", [[5, 7], [6, 7]])
    assert NAMED.convert(read_samples(tmp_path / "x.npy", NAMED).X).integers.tolist() == [[5, 1], [6, 1]]


@pytest.mark.parametrize(
    ("schema", "contents", "message"),
    [
        (NAMED, "Size,other,third\n5,7,7\n", "column 'code' is missing"),
        (NAMED, "Size,code,code\n5,7,North\n", "column 'code': the column appears 2 times"),
        (NAMED, "Size,code\n5,7\nfive,7\n", "line 3, column 'Size': 'five' is not a plain number"),
        (NAMED, "Size,code\n", "no rows of data"),
        (NAMED, "0,1,5,7\n", "not clear which is the label"),
        (UNNAMED, "1,5,7,yes\n", "not clear which is the label"),
        (UNNAMED, "5,7\n", "has 2 columns, but the model takes 3"),
    ],
)
def test_a_file_that_does_not_fit_the_model_is_refused(file, schema, contents, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_samples(file(contents), schema)


def test_a_repeated_column_is_taken_if_it_is_equal_or_lies_as_in_training(file):
    assert read_samples(file("Size,code,Size\n5,7,5.0\n"), NAMED).X.to_numpy().tolist() == [[5, "7"]]
    assert read_samples(file("Size,Size,code\n9,5,7\n"), NAMED).X.to_numpy().tolist() == [[5, "7"]]


WAVELENGTHS = [400, 410, 420, 430, 440]
SPECTRA = Schema([Input(str(name)) for name in WAVELENGTHS], ["blue", "red"], label="kind")


@pytest.mark.parametrize("form", ["{}", "{}.0", "{},00", "{:.3e}"])
def test_a_header_of_numbers_is_matched_by_value(file, form):
    header = ";".join(map(form.format, reversed(WAVELENGTHS)))
    assert read_samples(file(f"{header}\n5;9;3;2;7\n"), SPECTRA).X.to_numpy().tolist() == [[7, 2, 3, 9, 5]]


@pytest.mark.parametrize(
    "header", ["400,410,420,430,441", "420,410,400,441,430", "401,411,421,431,441", "400,410,420,430,441,kind"]
)
def test_a_renamed_number_in_the_header_is_refused(file, header):
    contents = header + "\n" + ",".join("593271"[: header.count(",") + 1]) + "\n"
    with pytest.raises(InputError, match=r"column '4[04]0' is missing"):
        read_samples(file(contents), SPECTRA, text=TextOptions(header=True))
    with pytest.raises(InputError, match=r"column '440' is missing|--header or --no-header"):
        read_samples(file(contents), SPECTRA)


def test_spectra_need_no_header(file):
    assert len(read_samples(file("5,410,3,2,7\n1,2,3,4,5\n"), SPECTRA).X) == 2


SHAPES = [
    Input("colour", kind="category", categories=("blue", "red")),
    Input("shape", kind="category", categories=("round", "square")),
]


@pytest.mark.parametrize("first", ["green,oval", "green,square", "green,"])
def test_a_model_trained_without_a_header_does_not_guess_one(file, first):
    data = read_samples(file(f"{first}\nred,square\nblue,round\n"), Schema(SHAPES, [0, 1], named=False))
    assert len(data.X) == 3
    assert any("line 1 was read as a sample" in note for note in data.summary) == (first == "green,oval")


def test_a_model_trained_with_a_header_asks_about_unknown_words(file):
    with pytest.raises(InputError, match="--header or --no-header"):
        read_samples(file("hue,form\nred,square\n"), Schema(SHAPES, [0, 1]))
    with pytest.raises(InputError, match="column 'shape' is missing"):
        read_samples(file("colour,form\nred,square\n"), Schema(SHAPES, [0, 1]))


def test_digits_are_a_header_only_in_order(file):
    schema = Schema([Input("0"), Input("1"), Input("2")], ["p", "q"])
    assert len(read_samples(file("0,1,2\n2,0,1\n"), schema).X) == 1
    with pytest.raises(InputError, match="--header or --no-header"):
        read_samples(file("2,0,1\n1,1,0\n"), schema)
