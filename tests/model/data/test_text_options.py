"""Code pages, and the options that settle a layout which could be read in two ways."""

import io
import re

import openpyxl
import pytest

from ramnet import InputError
from ramnet.data import TextOptions, read_training
from ramnet.data.formats import open_data


def table(word):
    return f"x,label\n1,{word}\n2,b\n"


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp1252", "Café"),
        ("gbk", "正常"),
        ("cp1251", "брак"),
        ("cp932", "良品"),
        ("utf-16-le", "a"),
        ("utf-16-be", "é"),
    ],
)
def test_a_code_page_is_refused_until_it_is_named(cells, monkeypatch, encoding, word):
    contents, expected = table(word).encode(encoding), (["x", "label"], [["1", word], ["2", "b"]])
    with pytest.raises(InputError, match=r"--encoding cp1252.*gbk"):
        cells(contents)
    assert cells(contents, encoding=encoding) == expected
    monkeypatch.setenv("RAMNET_ENCODING", encoding)
    assert cells(contents) == expected
    assert cells(table(word), encoding="utf-8") == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_outranks_a_code_page(cells, encoding):
    assert cells(table("é").encode(encoding), encoding="cp1252") == (["x", "label"], [["1", "é"], ["2", "b"]])


def test_a_bad_byte_far_down_is_refused_with_its_line(file):
    with pytest.raises(InputError, match=r"line 300002: .*--encoding cp1252"):
        read_training(file(b"x,label\n" + b"1,a\n2,b\n" * 150_000 + b"3,\xe9\n"))


@pytest.mark.parametrize(
    "contents",
    [
        "@relation r\n@attribute x real\n@attribute label {é,b}\n@data\n1,é\n2,b\n",
        "é 1:1\nb 1:2\n",
        "@problemName p\n@classLabel true é b\n@data\n1,2:é\n3,4:b\n",
    ],
    ids=["arff", "libsvm", "ts"],
)
def test_every_text_format_follows_the_same_rule(file, monkeypatch, contents):
    assert read_training(file(contents, encoding="utf-16")).y.tolist() == ["é", "b"]
    with pytest.raises(InputError, match="--encoding cp1252"):
        read_training(path := file(contents, encoding="cp1252"))
    monkeypatch.setenv("RAMNET_ENCODING", "cp1252")
    assert read_training(path).y.tolist() == ["é", "b"]


def test_a_file_of_labels_follows_it_too(file):
    samples, labels = file("5,6\n7,9\n"), file("é\nb\n", encoding="cp1252")
    with pytest.raises(InputError, match=re.escape(f"{labels}, line 1")):
        open_data(samples, None, None, labels)
    [block] = open_data(samples, None, None, labels, TextOptions(encoding="cp1252")).blocks()
    assert block.columns[-1].to_pylist() == ["é", "b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "ansi-ish"}, "--encoding is 'ansi-ish', which is no code page"),
        ({"encoding": "hex"}, "no code page"),
        ({"separator": "::"}, "Give one character"),
        ({"skip": -1}, "0 or more"),
        ({"skip": 9}, "empty below --skip"),
    ],
)
def test_bad_options_are_refused(cells, options, message):
    with pytest.raises(InputError, match=message):
        cells(table("a"), **options)


@pytest.mark.parametrize(
    ("contents", "options", "header", "first_row"),
    [
        ("7_still\n9_shake\n", {"separator": "_"}, None, ["7", "still"]),
        ("a§b\n1§2\n", {"separator": "§"}, ["a", "b"], ["1", "2"]),
        ("a;b\tc\nx;1\t2\n", {"separator": "tab"}, ["a;b", "c"], ["x;1", "2"]),
        ("Run,7\nx,label\n1,a\n2,b\n", {"skip": 1}, ["x", "label"], ["1", "a"]),
        ("junk\n" * 20_000 + "x,label\n1,a\n", {"skip": 20_000}, ["x", "label"], ["1", "a"]),
        ("# By hand\nx,label\n1,a\n2,b\n", {"skip": 0}, ["x", "label"], ["1", "a"]),
        ("x,label\n1,a\n2,b\n", {"skip": 1}, None, ["1", "a"]),
        ("7,5,0\n1,9,1\n2,2,0\n", {"header": True}, ["7", "5", "0"], ["1", "9", "1"]),
        ("A title\n7,5,0\n1,9,1\n2,2,0\n", {"header": True}, ["7", "5", "0"], ["1", "9", "1"]),
        ("0,1,2,3\n9,5,2,0\n", {"header": False}, None, ["0", "1", "2", "3"]),
        ("u,v\nw,x\n", {"header": False}, None, ["u", "v"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_options_override_the_guess(cells, contents, options, header, first_row):
    names, rows = cells(contents, **options)
    assert (names, rows[0]) == (header, first_row)


def test_a_spreadsheet_takes_header_and_skip(cells):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in [1, 1], [], [7, 5], [2, 9]:
        book.active.append(row)
    book.save(out)
    assert cells(out.getvalue(), skip=1, header=True) == (["7", "5"], [["2", "9"]])


ROWS = "".join(f"{n * 7 % 11},{n * 5 % 13},{n % 3},{'ab'[n % 2]}\n" for n in range(12))


@pytest.mark.parametrize(
    "contents",
    [
        "650,400,520,kind\n" + ROWS,
        "depth,400,520,kind\n" + ROWS,
        "400,410,420,430\n9,5,2,0\n2,1,2,1\n",
        "smoker,sex,y\n" + "no,m,y\nyes,f,n\nno,f,n\n" * 4,
    ],
    ids=lambda value: value[:12],
)
def test_a_first_row_that_could_be_either_is_asked_about(cells, contents):
    with pytest.raises(InputError, match=r"line 1: .* Say which with --header or --no-header"):
        cells(contents)
    first = contents.partition("\n")[0].split(",")
    assert cells(contents, header=True)[0] == cells(contents, header=False)[1][0] == first


def test_two_separators_that_fit_equally_are_asked_about(cells):
    with pytest.raises(InputError, match=r"by semicolons or by bars\. Say which with --separator"):
        cells("a;b|c\nx;u|p\ny|v;q\nz|v|q;;\nz;v\nz|v\n")


def test_codes_that_are_words_do_not_make_a_header(cells):
    assert cells("5more,more,0\n2,4,1\n5more,2,0\n3,more,1\n4,4,0\n")[0] is None


@pytest.mark.parametrize("header", ["n,a,b,label", "a,label"])
def test_a_header_of_another_width_never_shifts_the_names(cells, header):
    with pytest.raises(InputError, match=r"the header has \d names, but the rows below have 3 columns"):
        cells(header + "\n1,5,x\n1,7,y\n2,7,y\n")


@pytest.mark.parametrize("types", ["", "#types\tenum\tinterval\tstring\tstring\n"])
def test_a_zeek_log(file, types):
    rows = "udp\t0.65\tBenign\t-\ntcp\t1.52\tMalicious\tscan\ntcp\t0.85\tBenign\tscan\nudp\t2.5\tMalicious\t-\n"
    head = "#separator \\x09\n#unset_field\t-\n#path\tconn\n#fields\tproto\tduration\tlabel\tdetail\n"
    data = read_training(file(head + types + rows + "#close\t2024-05-04-12-00-00\n"))
    assert list(data.X.columns) == ["proto", "duration", "detail"]
    assert data.y.tolist() == ["Benign", "Malicious"] * 2
