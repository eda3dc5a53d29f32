"""`ramnet predict` and `ramnet evaluate`."""

import csv
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from ramnet import Input, Network, Schema
from ramnet_cli import scoring
from tests.networks import random_integers, random_network, tanimoto_network

CLASSES = ["+1", "007", "=1+1", "NA"]
COMMAND = [sys.executable, "-c", "from ramnet_cli.main import main; main()"]


@pytest.fixture
def model(tmp_path):
    """Its class index is (a > 5) + 2 * (b > 5)."""
    schema = Schema([Input("a"), Input("b")], CLASSES, label="kind")
    Network.from_arrays(schema, [[0, 1]], [np.eye(4, dtype=int)], thresholds=[[5], [5]]).save(tmp_path / "m.ramnet")
    return tmp_path / "m.ramnet"


def table(tmp_path, text):
    (tmp_path / "data.csv").write_text(text)
    return tmp_path / "data.csv"


def test_labels_come_back_as_typed_but_formulas_do_not_run(ramnet, model, tmp_path):
    printed = ramnet("predict", model, table(tmp_path, "B ;kind;A\n0;x;0\n0;x;9\n9;x;0\n9;x;9\n"), "--scores")
    assert printed.out.splitlines() == [
        "label,score_+1,score_007,score_=1+1,score_NA",
        "+1,1,0,0,0",
        "007,0,1,0,0",
        "'=1+1,0,0,1,0",
        "NA,0,0,0,1",
    ]
    assert printed.err == ""


def test_what_the_input_rules_changed_is_said(ramnet, model, tmp_path):
    printed = ramnet("predict", model, table(tmp_path, "a,b\n300,-1\n?,0\n"))
    assert printed.out == "label\n007\n+1\n"
    assert printed.err == "note: 2 values out of range, saturated; 1 value missing, filled\n"


def test_every_skipped_line_is_listed(ramnet, model, tmp_path):
    path = table(tmp_path, "A title\n\na,b\nmm,kg\n0,0\n,\n\n9,0\n# paused\na,b\n0,9\n\n")
    printed = ramnet("predict", model, path, "--line-numbers")
    assert printed.out == "line,label\n5,+1\n8,007\n11,'=1+1\n"
    assert printed.err.replace(f"note: {path}: ", "").splitlines() == [
        "2 lines skipped (above the table): 1-2",
        "1 line skipped (units): 4",
        "3 lines skipped (empty): 6-7, 12",
        "1 line skipped (comment): 9",
        "1 line skipped (the header again): 10",
    ]


@pytest.mark.parametrize(("suffix", "listed"), [("csv", "3, 5"), ("xlsx", "3, 5"), ("parquet", "2, 4")])
def test_a_table_gives_the_same_lines_in_every_format(ramnet, model, tmp_path, suffix, listed):
    rows = pd.DataFrame({"a": [9, None, 0, None, None], "b": [0, None, 0, None, 9]})
    save = {"csv": rows.to_csv, "xlsx": rows.to_excel, "parquet": rows.to_parquet}[suffix]
    save(path := tmp_path / f"gaps.{suffix}", index=False)
    printed = ramnet("predict", model, path)
    assert printed.out == "label\n007\n+1\n'=1+1\n"
    assert f"skipped (empty): {listed}\n" in printed.err


def test_a_header_that_the_model_never_had_is_listed(ramnet, tmp_path):
    Network.from_arrays(Schema.uniform(2, "pq"), [[0]], [[0, 1]], votes=[1]).save(tmp_path / "m.ramnet")
    printed = ramnet("predict", tmp_path / "m.ramnet", table(tmp_path, "u,v\n1,2\n"))
    assert (printed.out, "1 line skipped (a header): 1" in printed.err) == ("label\nq\n", True)


def test_id_columns_are_copied_as_typed(ramnet, model, tmp_path, monkeypatch):
    monkeypatch.setattr("ramnet.data.formats.delimited.BLOCK_CHARACTERS", 1)
    path = table(tmp_path, "a,b,Part,label\n0,0,0042,x\n9,0,=cmd,\n")
    printed = ramnet("predict", model, path, "--id", "part", "--id", "4")
    assert printed.out == "Part,input_label,label\n0042,x,+1\n'=cmd,,007\n"
    assert "has no column 'serial'" in ramnet("predict", model, path, "--id", "serial", status=2).err


def test_rows_of_a_folder_name_their_file(ramnet, model, tmp_path):
    (tmp_path / "new").mkdir()
    (tmp_path / "new/x.csv").write_text("a,b\n0,0\n")
    (tmp_path / "new/y.csv").write_text("b,a\n\n0,9\n")
    assert (
        ramnet("predict", model, tmp_path / "new", "--line-numbers").out == "line,label,file\n2,+1,x.csv\n3,007,y.csv\n"
    )


def test_a_tanimoto_model_gives_its_own_decisions_and_scores(ramnet, tmp_path):
    network = tanimoto_network(1)
    network.save(tmp_path / "m.ramnet")
    np.save(tmp_path / "x.npy", integers := random_integers(network, 50))
    header, *rows = csv.reader(
        io.StringIO(ramnet("predict", tmp_path / "m.ramnet", tmp_path / "x.npy", "--scores").out)
    )
    assert header == ["label", *network.score_names]
    assert [row[0] for row in rows] == list(map(str, network.predict(integers)))
    assert [list(map(int, row[1:])) for row in rows] == network.reference_scores(integers).tolist()


def test_a_bad_row_leaves_no_half_of_a_table(ramnet, model, tmp_path, monkeypatch):
    monkeypatch.setattr("ramnet.data.formats.delimited.BLOCK_CHARACTERS", 10)
    printed = ramnet("predict", model, table(tmp_path, "a,b\n" + "1,2\n" * 20 + "1,two\n"), status=2)
    assert printed.out == ""
    assert "line 22, column 'b'" in printed.err


def test_swapped_arguments_are_named(ramnet, model):
    assert "is a model, not data" in ramnet("predict", model, model, status=2).err


def test_pictures_are_named_in_the_output(ramnet, model, tmp_path):
    (tmp_path / "new").mkdir()
    Image.fromarray(np.uint8([[9, 0]])).save(tmp_path / "new/one.png")
    assert ramnet("predict", model, tmp_path / "new").out == "label,file\n007,one.png\n"


@pytest.mark.parametrize("small_job", [0, scoring.SMALL_JOB])
def test_small_and_large_jobs_give_the_references_scores(ramnet, tmp_path, monkeypatch, small_job):
    monkeypatch.setattr(scoring, "SMALL_JOB", small_job)
    monkeypatch.setattr(scoring, "PIECE_VALUES", 1)
    network = random_network(3, widths=[8], projection=False)
    network.save(tmp_path / "m.ramnet")
    np.save(tmp_path / "x.npy", integers := random_integers(network, 1200))
    _, *rows = csv.reader(io.StringIO(ramnet("predict", tmp_path / "m.ramnet", tmp_path / "x.npy", "--scores").out))
    scores = network.reference_scores(integers)
    assert np.array(rows, dtype=int).tolist() == np.column_stack([scores.argmax(axis=1), scores]).tolist()


def test_a_small_job_loads_neither_scikit_learn_nor_the_compiler(model, tmp_path):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "predict", model, table(tmp_path, "a,b\n9,0\n")]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout == "label\n007\n"
    assert "numpy" in loaded
    assert not loaded & {"sklearn", "scipy", "numba", "amaranth", "matplotlib"}


def test_a_closed_pipe_is_quiet(model, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((100_000, 2), dtype=np.uint8))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "predict", model, tmp_path / "x.npy"], **pipes) as process:
        assert process.stdout.readline() == b"label\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


LABELLED = "a,b,kind\n0,0,+1\n0,0,+1\n0,0,+1\n9,0,007\n9,0,NA\n"


def test_evaluate_gives_its_figures_as_json(ramnet, model, tmp_path):
    figures = json.loads(ramnet("evaluate", model, table(tmp_path, LABELLED), "--json").out)
    assert (figures["accuracy"], figures["balanced_accuracy"]) == (4 / 5, 2 / 3)
    assert figures["confusion"] == [[3, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0], [0, 1, 0, 0]]
    assert figures["classes"][1] == {
        "label": "007",
        "rows": 1,
        "predicted": 2,
        "recall": 1,
        "precision": 0.5,
        "f1": 2 / 3,
    }
    assert figures["never_predicted"] == ["=1+1", "NA"]


def test_evaluate_names_a_class_that_is_never_predicted_and_a_label_that_is_no_class(ramnet, model, tmp_path):
    printed = ramnet("evaluate", model, table(tmp_path, LABELLED + "0,0,\x1b[31m\n"))
    lines = [" ".join(line.split()) for line in printed.out.splitlines()]
    assert lines[:3] == ["accuracy 66.67% (4 of 6)", "balanced accuracy 50.00%", "never predicted =1+1, NA"]
    assert "NA . 1 . ." in lines
    assert "no class \\x1b[31m" in printed.err
    assert "\x1b" not in printed.out


def test_evaluate_lists_the_commonest_mistakes_of_many_classes(ramnet, tmp_path):
    Network.from_arrays(Schema([Input("a")], range(40)), [[0]], [[0, 1]], votes=[39]).save(tmp_path / "m.ramnet")
    printed = ramnet("evaluate", tmp_path / "m.ramnet", table(tmp_path, "a,label\n0,0\n5,7\n5,7\n"))
    assert printed.out.splitlines()[-1].split() == ["7", "39", "2"]


def test_evaluate_needs_labels(ramnet, model, tmp_path):
    assert "no label column 'kind'" in ramnet("evaluate", model, table(tmp_path, "a,b\n1,2\n"), status=2).err
