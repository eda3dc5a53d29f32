"""Delimited text as people save it reads like the clean table, or stops with the cause."""

import csv
import gzip
import io
import math
import os
import re
import threading
import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ramnet import InputError
from ramnet.data import read_samples, read_training
from ramnet.data.formats import delimited
from ramnet.schema_fitting import fit_schema

HEADER = ["größe", "count", "colour", "label"]
ROWS = [
    ["1.5", "3", "red", "Café"],
    ["-2.25", "1200", "green", "Tea"],
    ["1000.5", "-4", "red", "Café"],
    ["0.125", "7", "dark blue", "Tea"],
    ["12.0", "7", "green", "Tea"],
    ["3.5", "0", "dark blue", "Café"],
]
VALUES = [[float(size), int(count), colour] for size, count, colour, _ in ROWS]


def text(rows=(HEADER, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


CLEAN = text()
SEMICOLONS = text(delimiter=";")
VARIANTS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": text(delimiter="\t"),
    "bars": text(delimiter="|"),
    "runs of spaces": re.sub(" (?!blue)", "  \t ", text(delimiter=" ")),
    "spaces after commas": text(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "spaces around commas": CLEAN.replace(",", " , "),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "Windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "UTF-16": text(delimiter="\t").encode("utf-16"),
    "UTF-16, big end first": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "gzipped": gzip.compress(CLEAN.encode()),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("Tea\n", "Tea\n\n  \n,,,\n"),
    "rows of separators": CLEAN + ",,,\n,,,\n",
    "separator at each end": CLEAN.replace("\n", ",\n"),
    "separator after data only": text([HEADER]) + text(ROWS).replace("\n", ",\n"),
    "title": "Samples of May, second run\n\n" + CLEAN,
    "padded title": "Samples of May,,,\nRows,6,,\n,,,\n" + CLEAN,
    "instrument settings": "".join(f"Setting {n};{n}\n" for n in range(9)) + SEMICOLONS,
    "two files joined": text([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
    "a row of units": text([HEADER, ["mm", "1/s", "", "-"], *ROWS]),
    "a Markdown table": re.sub("(?m)^(?=.)|(?<=.)$", "|", text([HEADER, [":--"] * 4, *ROWS], delimiter="|")),
    "group names": "Numbers,Numbers,Text,Text\n" + CLEAN,
    "Excel's hint": "sep=;\n" + SEMICOLONS,
    "comments": "# made by a logger\n" + CLEAN + "# end\n",
    "header as a comment": "# " + CLEAN,
    "code fence": "```csv\n" + CLEAN + "```\n",
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": text(quoting=csv.QUOTE_ALL).replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200").replace("1000", "1.000"),
    "thousands commas": SEMICOLONS.replace("1200", "1,200").replace("1000", "1,000"),
    "thousands spaces": CLEAN.replace("1200", "1\u202f200").replace("1000", "1'000"),
    "hexadecimal": CLEAN.replace("1200", "0x4B0").replace(",7,", ",0x07,"),
    "Fortran's exponents": CLEAN.replace("1000.5", "1.0005D+03"),
    "other spellings of numbers": CLEAN.replace("1200", "1.2E+3").replace(",3,", ",+3,").replace("-", "\u2212"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_reads_like_the_clean_table(file, variant):
    clean = read_training(file(CLEAN))
    schema = clean.placed(fit_schema(clean.X, clean.y))
    path = file(VARIANTS[variant])
    for data in read_training(path), read_samples(path, schema, need_labels=True):
        assert list(data.X.columns) == HEADER[:3]
        assert data.X.to_numpy().tolist() == VALUES
        assert data.y.tolist() == [row[3] for row in ROWS]


@pytest.mark.parametrize("above", ["", "Samples of May\n\n", "Samples of May,,,\n"])
def test_a_table_with_no_header_keeps_its_first_row(file, above):
    data = read_training(file(above + text(ROWS)))
    assert data.X.to_numpy().tolist() == VALUES
    assert "no header" in data.summary[0]


@pytest.mark.parametrize(
    ("contents", "names"),
    [
        ("400,402,404,406,kind\n1,5,2,8,a\n2,1,2,3,b\n3,1,7,3,a\n7,1,2,3,b\n", ["400", "402", "404", "406"]),
        ("400,410,label\n9,5,0\n2,1,1\n3,1,0\n", ["400", "410"]),
        ("0,1,2,3\n9,5,2,0\n2,1,2,1\n3,1,7,0\n", ["0", "1", "2"]),
        ("cap,stem,kind\nx,s,p\nx,y,e\nb,s,e\nb,y,p\n", ["cap", "stem"]),
        ("x,s,p\nx,y,e\nb,s,e\nb,y,p\n", [0, 1]),
        ("5.1,3.5,1.4,0.2,rare\n4.9,3.0,1.4,0.2,b\n4.7,3.2,1.3,0.2,b\n", [0, 1, 2, 3]),
        (
            "cap size,stem kind,my class\n" + "very big,dark red,c 1\nnot big,pale red,c 2\n" * 2,
            ["cap size", "stem kind"],
        ),
        ("".join(f"s{n},{n % 2},{n % 2 + 2},{n % 2 + 4},{n % 2 + 6}\n" for n in range(9)), [0, 1, 2]),
        ("# a b kind\n5 2 0\n3 4 1\n9 9 1\n", ["a", "b"]),
        ('"a" "b" "kind"\n"1" 5 2 "x"\n"2" 3 4 "y"\n"3" 9 9 "y"\n', ["a", "b"]),
        (",a,b,kind\n0,5,2,x\n1,3,4,y\n2,9,9,y\n", ["a", "b"]),
        ("1,5 2,5 x\n3,25 4,5 y\n7,5 1,5 y\n", [0, 1]),
    ],
)
def test_a_header_is_told_from_data(file, contents, names):
    assert list(read_training(file(contents)).X.columns) == names


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "is empty"),
        ("a,b,label\n", "no rows of data"),
        ("a,b,label\n1,2,x\n\n3,y\n4,5,y\n", "line 4: the row ends after column 2, but the table has 3"),
        ("a,b,label\n1,2,x\n3,4,5,y\n4,5,y\n", "line 3: the row runs on to column 4"),
        ("1,2,x,9\n3,4,y\n4,5,y\n6,7,x\n", "line 1: the row runs on"),
        ("1,x\n3,4,y\n4,5,y\n6,7,x\n", "line 1: the row ends"),
        ("1,5;2,5;x\n3,5;4,5;;y\n4,5;5,5;y\n", "line 2: the row runs on"),
        ("a,label\n1,2,x\n1,4,y\n4,5,y\n", "the header has 2 names"),
        ("title\n\na,b,label\n1,2,x\n3,oops,y\n4,5,y\n", "line 5, column 'b': 'oops' is not a plain number"),
        ('a,b,label\n1,2,"x\nx"\n3,oops,y\n4,5,y\n', "line 4, column 'b'"),
        ("1,oops,x\n3,4,y\n4,5,x\n6,7,y\n", "line 1, column 2: 'oops'"),
        ("a;b;label\n950;2;x\n1.234;4;y\n", "line 3, column 'a': '1.234' may have a decimal point or a thousands"),
        ("a,label\n" + "".join(f"{n % 12}%,{n % 2}\n" for n in range(60)), "line 2, column 'a': '0%'"),
        ("a,b,label\n1,2 kg,x\n3,4.5 kg,y\n4,5 kg,y\n", "line 2, column 'b': '2 kg'"),
        ("a,b,label\nmm,kg,x\n1,2,x\n3,4,y\n4,5,y\n", "line 2, column 'a': 'mm'"),
        ("a;b;label\n1,234;2;x\n3,500;4;y\n", "line 2, column 'a': '1,234' may have a decimal comma or a thousands"),
        ("a;b;label\n1,5;2;x\n3,25;4;y\n2.5;1;y\n", "line 4, column 'a': '2.5' is not written like"),
        ('a,b,label\n1,2,x\n3,4,"y\n5,6,y\n', "line 3: a quote is misplaced or never closed"),
        ("name,b,label\nu,2,0\nv,4,1\nw,4,1\nTotal,10,2\n", "line 5: this looks like a row of totals"),
        (bytes(range(128, 256)) * 3 + bytes(range(32)), "neither UTF-8 text nor"),
        (gzip.compress(CLEAN.encode())[:-20], "damaged gzip"),
    ],
)
def test_a_faulty_table_is_refused_with_the_place_and_the_cause(file, contents, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_training(file(contents))


def test_a_point_before_three_digits_is_refused_only_where_it_may_mark_thousands(file):
    assert read_training(file("a,label\n1.234,x\n2,y\n0,y\n")).X["a"].tolist() == [1.234, 2, 0]
    assert read_training(file("a,label\n1.234,x\n950,y\n1.5,y\n")).X["a"].tolist() == [1.234, 950, 1.5]
    clean = read_training(file("a;label\n1234;x\n2500;y\n"))
    with pytest.raises(InputError, match="may have a decimal point or a thousands point"):
        read_samples(file("a;label\n1.234;x\n2.500;y\n"), fit_schema(clean.X, clean.y))


def test_lines_are_counted_across_blocks_and_a_quoted_line_end_stays_whole(file, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 10)
    table = "a,note,label\n" + '5,"one\ntwo",x\n\n7,plain,y\n' * 10
    assert read_training(file(table)).X["note"].tolist() == ["one\ntwo", "plain"] * 10
    with pytest.raises(InputError, match="line 42, column 'a'"):
        read_training(file(table + "oops,plain,y\n"))


def test_a_pipe_can_be_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[gzip.compress(CLEAN.encode())])
    writer.start()
    assert read_training(pipe).X.to_numpy().tolist() == VALUES
    writer.join()


def column_of(path):
    return read_training(path).X["v"].astype(object).where(lambda cells: cells.notna(), None).tolist()


def write_column(file, cells):
    return file("k;v;label\n" + "".join(f"5;{cell};{index % 2}\n" for index, cell in enumerate(cells)))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.integers(-(2**63), 2**63 - 1) | st.none(), min_size=1, max_size=5)
    | st.lists(st.integers(0, 2**64 - 1) | st.none(), min_size=1, max_size=5),
    st.sampled_from(["{}", "{:+}", "{}.0", "{:#x}"]),
)
def test_integers_of_64_bits_are_read_exactly(file, numbers, form):
    numbers = [*numbers, 2**53 + 1]
    assert column_of(write_column(file, ["?" if n is None else form.format(n) for n in numbers])) == numbers


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=5), st.sampled_from(".,"), st.booleans())
def test_reals_come_back_as_they_were_written(file, numbers, point, with_gap):
    numbers = [*numbers, 0.1 + 0.2, math.pi]
    cells = [repr(number).replace(".", point) for number in numbers]
    assert column_of(write_column(file, cells + ["NA"] * with_gap)) == numbers + [None] * with_gap
