"""`ramnet train`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ramnet import Network
from ramnet.learn.methods import METHODS
from ramnet.stages import Tanimoto
from ramnet_hdl import Options, render
from ramnet_hdl.folded import Capacity, load_writes


def table(n_rows=240, seed=0, classes=("a", "b", "c")):
    """`near` and `far` tell the classes apart, and `noise` does not."""
    rng, y = np.random.default_rng(seed), np.arange(n_rows) % len(classes)
    columns = {"noise": rng.integers(0, 99, n_rows), "near": rng.normal(4 * y).round(2)}
    return pd.DataFrame(columns | {"far": 300 * y + rng.integers(0, 200, n_rows), "label": np.array(classes)[y]})


def rare(n_rows, n_rare, seed=0):
    """One column, in which a rare class overlaps a common one."""
    y = np.arange(n_rows) < n_rare
    return pd.DataFrame(
        {"x": np.random.default_rng(seed).normal(2.0 * y).round(3), "label": np.where(y, "fault", "ok")}
    )


def saved(frame, name="data.csv", **options):
    frame.to_csv(name, index=False, **options)
    return name


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def train(ramnet):
    """Gives the saved network and the figures. The method is bayes, which is the quickest, unless another is named."""

    def run(data, *options, output="m.ramnet"):
        path = data if isinstance(data, str) else saved(data)
        printed = ramnet("train", path, "-o", output, "--json", "--method", "bayes", *options)
        return Network.load(output), json.loads(printed.out)

    return run


def names(network):
    return [rule.name for rule in network.schema.inputs]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_trains_and_reports_what_evaluate_finds(ramnet, train, method):
    network, figures = train(table(), "--method", method, "--test", saved(table(seed=1), "test.csv"))
    assert (figures["method"], figures["rows"], figures["inputs"], figures["classes"]) == (method, 240, 3, 3)
    assert (figures["hash"], figures["nodes"]) == (network.hash, network.n_nodes)
    assert figures["accuracy"] == json.loads(ramnet("evaluate", "m.ramnet", "test.csv", "--json").out)["accuracy"] > 0.8


def test_tanimoto_templates_are_saved_judged_and_kept_by_like(ramnet, train):
    other = saved(table(seed=1), "other.csv")
    network, figures = train(table(), "--method", "template", "--distance", "tanimoto", "--validation", other)
    found = json.loads(ramnet("evaluate", "m.ramnet", other, "--json").out)
    assert figures["validation_accuracy"] == found["accuracy"] > 0.8
    ramnet("train", other, "-o", "again.ramnet", "--like", "m.ramnet")
    assert type(Network.load("again.ramnet").output) is type(network.output) is Tanimoto


def test_it_says_what_it_understood_and_learns_by_default(ramnet):
    printed = ramnet("train", saved(table(), sep=";", decimal=","), "-o", "m.ramnet", "--nodes", 9, "--tuple-size", 4)
    assert printed.err.splitlines() == [
        "data.csv: 240 rows (separated by semicolons, decimal commas)",
        "3 inputs: 2 integer, 1 real",
        "label in column 'label'; 3 classes: a (80), b (80), c (80)",
        "held back: random rows",
        "saved m.ramnet",
    ]
    network = Network.load("m.ramnet")
    assert network.notes["method"] == "learned"
    assert network.n_nodes <= 9
    assert max(len(node.wires) for node in network.nodes) <= 4


def test_the_seed_alone_decides_the_file(train):
    for name, options in {"a": ["--threads", 1], "b": ["--threads", 2], "c": ["--seed", 1]}.items():
        train(table(), "--method", "learned", "--nodes", 9, *options, output=name)
        train(table(), "--method", "learned", "--entry-bits", 1, "--nodes", 9, *options, output=f"{name}1")
    assert Path("a").read_bytes() == Path("b").read_bytes()  # Boosting on so easy a table may not use the seed.
    assert Path("a1").read_bytes() == Path("b1").read_bytes() != Path("c1").read_bytes()


@pytest.mark.parametrize("method", ["learned", "ntuple"])
def test_an_ordinary_variant_of_the_table_trains_the_same_scores(ramnet, train, method):
    options = "--method", method, "--nodes", 9
    train(saved(table(), "clean.csv"), *options, output="clean.ramnet")
    other = table()[["far", "label", "noise", "near"]].rename(columns=lambda name: f" {name.upper()} ")
    train(saved(other, sep=";", decimal=",", lineterminator="\r\n", encoding="utf-8-sig"), *options)
    runs = [(model, data) for model in ("clean.ramnet", "m.ramnet") for data in ("clean.csv", "data.csv")]
    assert len({ramnet("predict", *run, "--scores").out for run in runs}) == 1


def test_like_keeps_the_ports_though_a_class_is_missing_and_values_are_smaller(train):
    first, _ = train(table(), output="first.ramnet")
    later = table(seed=1).query("label != 'a'").assign(far=lambda rows: rows.far // 10)
    assert train(later)[0].schema.hash != first.schema.hash
    again, _ = train(later[later.columns[::-1]], "--like", "first.ramnet")
    assert again.schema == first.schema
    assert render(again, Options())[0].ports == render(first, Options())[0].ports
    assert set(again.predict(table().drop(columns="label"))) <= {"b", "c"}


def coarse(seed=0):
    """A table whose columns have so few values that they get few thresholds."""
    return table(seed=seed).assign(noise=lambda rows: rows.noise // 25, far=lambda rows: rows.far // 150 * 150)


@pytest.mark.parametrize(
    "options",
    [
        ["--method", "learned", "--nodes", 9, "--tuple-size", 3],
        ["--method", "ntuple", "--tuple-size", 4],
        ["--method", "ntuple", "--tuple-size", 4, "--nodes", 3],
        ["--method", "bloom", "--tuple-size", 7, "--entries", 32, "--hashes", 1],
        ["--method", "bayes", "--weight-bits", 5],
        ["--method", "bayes", "--weight-bits", 6, "--tuple-size", 2],
        ["--method", "template"],
    ],
    ids=lambda options: " ".join(map(str, options[1:])),
)
def test_a_model_that_is_like_another_loads_into_its_reloadable_core(ramnet, train, options):
    first, _ = train(coarse(), *options, output="first.ramnet")
    printed = ramnet("train", saved(table(600, seed=1)), "-o", "second.ramnet", "--like", "first.ramnet")
    second = Network.load("second.ramnet")
    assert load_writes(second, Capacity.of(first, Options(arch="folded", reloadable=True)))
    assert second.notes["method"] == options[1]
    assert "cannot take" not in printed.err
    assert second.hash != first.hash
    assert (second.predict(table(seed=2).drop(columns="label")) == table().label).mean() > 0.7


def test_settings_that_are_given_win_over_those_of_like(ramnet, train):
    train(table(), "--weight-bits", 4, output="first.ramnet")
    printed = ramnet("train", "data.csv", "-o", "m.ramnet", "--like", "first.ramnet", "--weight-bits", 9)
    assert "the model needs 9 bits an entry, but the core holds 4" in printed.err


@pytest.mark.parametrize(
    ("options", "bits", "signed"),
    [
        (["--input-bits", 12, "--signed"], 12, True),
        (["--input-bits", 7, "--columns", "noise"], 7, False),
    ],
)
def test_all_inputs_get_the_converters_width(train, options, bits, signed):
    network, figures = train(table(), *options, "--test", "data.csv")
    assert {(rule.bits, rule.signed) for rule in network.schema.inputs} == {(bits, signed)}
    assert figures["accuracy"] > 0.9 or names(network) == ["noise"]


def test_a_stated_schema_fixes_the_rules_and_counts_what_saturates(ramnet):
    inputs = [{"name": "far", "bits": 9}, {"name": "near", "kind": "real", "bits": 12, "signed": True}]
    Path("schema.json").write_text(json.dumps({"inputs": inputs, "classes": ["spare", "c", "b", "a"]}))
    printed = ramnet("train", saved(table()), "-o", "m.ramnet", "--schema", "schema.json", "--nodes", 8)
    network = Network.load("m.ramnet")
    assert [(rule.name, rule.bits) for rule in network.schema.inputs] == [("far", 9), ("near", 12)]
    assert network.classes == ("a", "b", "c", "spare")
    assert "80 values out of range" in printed.err
    assert json.loads(ramnet("evaluate", "m.ramnet", "data.csv", "--json").out)["never_predicted"] == ["spare"]


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        (["--drop", "noise"], ["near", "far"]),
        (["--drop", "1", "--drop", "FAR"], ["near"]),
        (["--columns", "far,noise"], ["noise", "far"]),
        (["--select", "information:2"], ["near", "far"]),
        (["--columns", "noise,near", "--select", "fisher:1"], ["near"]),
    ],
)
def test_chosen_columns_leave_the_port_but_the_same_files_are_taken(ramnet, train, options, kept):
    assert names(train(table(), *options)[0]) == kept
    whole = ramnet("predict", "m.ramnet", "data.csv", "--scores").out
    assert ramnet("predict", "m.ramnet", saved(table()[kept]), "--scores").out == whole


def test_without_a_header_columns_are_chosen_by_their_place_in_the_file(train):
    data = saved(table()[["label", "noise", "near", "far"]], header=False)
    network, figures = train(data, "--label", 1, "--columns", 4, "--test", data)
    assert (network.schema.positions, network.schema.inputs[0].bits, figures["accuracy"] > 0.9) == ((2,), 16, True)


def test_a_projection_is_part_of_the_model(train):
    network, figures = train(table(), "--project", 2, "--scaling", "fisher", "--test", "data.csv")
    assert network.encoder.projection.matrix.shape == (2, 3)
    assert 0.5 < figures["information_kept"] <= 1
    assert figures["accuracy"] > 0.9


@pytest.mark.parametrize("method", ["learned", "ntuple", "bayes", "bloom"])
def test_validation_rows_are_judged_and_never_learned(ramnet, train, method):
    other = table(600, seed=1).assign(far=lambda rows: rows.far + 1000, near=lambda rows: rows.near + 50)
    _, figures = train(table(), "--method", method, "--validation", saved(other, "other.csv"))
    found = json.loads(ramnet("evaluate", "m.ramnet", "other.csv", "--json").out)
    assert figures["validation_accuracy"] == found["accuracy"] < 0.5
    assert figures["rows"] == 240


@pytest.mark.parametrize("method", ["learned", "bayes"])
def test_balanced_weights_find_the_rare_class(train, method):
    options = "--method", method, "--thresholds", "1,", "--test", saved(rare(2000, 1000, seed=1), "test.csv")
    plain, balanced = (train(rare(1500, 30), *options, *more)[1] for more in ([], ["--class-weight", "balanced"]))
    assert plain["balanced_accuracy"] < 0.6 < 0.8 < balanced["balanced_accuracy"]


@pytest.mark.parametrize("apart", [False, True])
def test_the_false_alarm_rate_holds_on_new_rows(train, apart):
    more = ["--validation", saved(rare(8000, 4000, seed=2), "other.csv")] * apart
    network, figures = train(rare(8000, 4000), "--max-false-alarm", 0.05, "--positive", "fault", *more)
    new = rare(8000, 4000, seed=1)
    raised = network.predict(new[["x"]]) == "fault"
    assert figures["false_alarm_rate"] <= 0.05
    assert raised[4000:].mean() < 0.06
    assert 0.4 < figures["detection_rate"] == pytest.approx(raised[:4000].mean(), abs=0.05)


def test_augmenting_teaches_shifted_images(train):
    def bars(name, shifts):
        """An upright or a level bar."""
        X, y = np.zeros((120, 12, 12), dtype=np.uint8), np.arange(120) % 2
        for row, image in enumerate(X):
            (image.T if y[row] else image)[6 + shifts[row // 2 % len(shifts)], 2:10] = 255
        np.savez(name, X=X, y=y)
        return name

    options = bars("still.npz", [0]), "--method", "learned", "--nodes", 16, "--test", bars("moved.npz", [-1, 1])
    (_, plain), (network, augmented) = train(*options), train(*options, "--augment")
    assert augmented["accuracy"] > max(plain["accuracy"], 0.9)
    assert network.notes["image_shape"] == [12, 12]


@pytest.mark.parametrize("command", [["train", "-o", "notes.csv", "--method", "bayes"], ["features", "-o", "."]])
def test_a_file_of_the_users_is_replaced_only_by_force(ramnet, command):
    mine = Path("notes.csv" if command[0] == "train" else "scores.png")
    mine.write_text("precious")
    assert "--force" in ramnet(*command, saved(table()), status=2).err
    assert mine.read_text() == "precious"
    ramnet(*command, "data.csv", "--force")
    ramnet(*command, "data.csv")
    assert mine.read_bytes() != b"precious"


def test_the_reading_options_apply_to_every_table(ramnet, train):
    saved(table(classes=("été", "süß", "c")), encoding="cp1252", sep="~")
    options = "--encoding", "cp1252", "--separator", "~"
    network, figures = train("data.csv", *options, "--test", "data.csv", "--validation", "data.csv")
    assert (network.classes, figures["accuracy"] > 0.9) == (("c", "süß", "été"), True)
    assert "far" in ramnet("features", "data.csv", *options).out


AWKWARD = {
    "constant and duplicate columns": table().assign(same=7, twin=lambda rows: rows.far),
    "only constant columns": table().assign(noise=1, near=2, far=3),
    "a class with one row": pd.concat([table(), table(1).assign(label="lone")]),
    "a single feature": table()[["far", "label"]],
    "fewer bits than wires": table().assign(far=lambda rows: (rows.far > 299) * 1)[["far", "label"]],
    "a thousand to one": rare(2002, 2),
    "a row a class": table(3),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data_trains(train, name, method):
    data = AWKWARD[name]
    network, figures = train(data, "--method", method, *["--nodes", 8] * (method == "learned"), "--test", "data.csv")
    assert set(network.classes) == set(data.label)
    if method == "learned" and len(data) > 3:
        assert figures["accuracy"] >= data.label.value_counts(normalize=True).max() - 0.01


GOOD = table(30).to_csv(index=False)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", [], "is empty"),
        ("a,b,label\n", [], "no rows"),
        ("a,label\n1,x\n2,x\n", [], "only one class"),
        ("a,label\n1,x\n2,\n3,y\n", [], "line 3, column 'label': the label is missing"),
        ("a,a,label\n1,2,x\n4,3,y\n", [], "column 'a' appears 2 times"),
        (GOOD + "1,2,a\n", [], "line 32: the row ends after column 3"),
        (GOOD + "1,high,3,a\n", [], "line 32, column 'near': 'high'"),
        (GOOD, ["--label", "near"], "looks continuous"),
        (GOOD, ["--label", "kind"], "has no column 'kind'"),
        (GOOD, ["--drop", "kind"], "has no column 'kind'"),
        (GOOD, ["--columns", "far,kind"], "column 'kind' is missing"),
        (GOOD, ["--select", "information"], "a method and a count"),
        (GOOD, ["--select", "information:4"], "from 1 to 3"),
        (GOOD, ["--select", "luck:1"], "'luck' is unknown"),
        (GOOD, ["--project", 4], "3"),
        (GOOD, ["--scaling", "fisher"], "--project"),
        (GOOD, ["--nodes", 2], "at least 3"),
        (GOOD, ["--nodes", 10**7], "1,000,000"),
        (GOOD, ["--tuple-size", 9], "from 2 to 8"),
        (GOOD, ["--method", "ntuple", "--tuple-size", 40, "--thresholds", 29, "--tables", "dense"], "sparse"),
        (GOOD, ["--method", "forest"], "'forest' is unknown"),
        (GOOD, ["--method", "bayes", "--nodes", 9], "--nodes does not apply to --method bayes"),
        (
            GOOD,
            ["--method", "template", "--distance", "tanimoto", "--max-false-alarm", 0, "--positive", "a"],
            "does not add",
        ),
        (GOOD, ["--thresholds", "many"], "--thresholds is 'many'"),
        (GOOD, ["--class-weight", "equal"], "`balanced`"),
        (GOOD, ["--augment"], "--image-shape"),
        (GOOD, ["--image-shape", "2x2"], "do not make up the 3 inputs"),
        (GOOD, ["--image-shape", "square"], "such as 28x28"),
        (GOOD, ["--max-false-alarm", 0.1], "go together"),
        (GOOD, ["--max-false-alarm", 5, "--positive", "a"], "such as 0.01"),
        (GOOD, ["--max-false-alarm", 0.1, "--positive", "z"], "'z' is not one of the classes"),
        (GOOD, ["--test", "absent.csv"], "cannot read absent.csv"),
        (GOOD, ["--test-labels", "data.csv"], "--test"),
        (GOOD, ["--validation-labels", "data.csv"], "--validation"),
        (GOOD, ["--schema", "data.csv"], "is not JSON"),
        (GOOD, ["--like", "data.csv"], "data.csv"),
        (GOOD, ["--like", "data.csv", "--schema", "data.csv"], "Give one of them"),
        (GOOD, ["--like", "data.csv", "--drop", "far"], "Leave out --drop"),
        (GOOD, ["--like", "data.csv", "--input-bits", 12], "Leave out --input-bits"),
        (GOOD, ["--input-bits", 8, "--columns", "far"], "--input-bits"),
        (GOOD, ["--group", "label", "--label", "label"], "cannot be the group"),
        (GOOD, ["-o", "data.csv"], "would replace the input"),
        (GOOD, ["-o", "."], "cannot write"),
    ],
    ids=lambda value: "good" if value is GOOD else str(value)[-30:],
)
def test_bad_input_is_a_line_and_clobbers_nothing(ramnet, text, options, cause):
    Path("data.csv").write_text(text)
    Path("m.ramnet").write_text("precious")
    printed = ramnet("train", "data.csv", "-o", "m.ramnet", "--force", *options, status=2)
    assert printed.out == ""
    assert printed.err.splitlines()[-1].startswith("error: ")
    assert cause in printed.err.splitlines()[-1]
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"data.csv": text, "m.ramnet": "precious"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows.drop(columns="far"), "column 'far' is missing"),
        (lambda rows: rows.drop(columns="label"), "no label column 'label'"),
        (lambda rows: rows.replace({"label": {"c": "d"}}), "'d' is not one of the classes"),
    ],
)
@pytest.mark.parametrize("option", ["--like", "--validation"])
def test_a_file_that_does_not_match_the_schema_is_refused(ramnet, train, option, change, cause):
    train(table())
    other = saved(change(table()), "other.csv")
    files = (other, option, "m.ramnet") if option == "--like" else ("data.csv", option, other)
    assert cause in ramnet("train", *files, "-o", "new.ramnet", status=2).err
    assert not Path("new.ramnet").exists()


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-1] + bytes([data[-1] ^ 1])])
def test_a_damaged_model_is_no_model_to_be_like(ramnet, train, damage):
    train(table())
    Path("m.ramnet").write_bytes(damage(Path("m.ramnet").read_bytes()))
    (line,) = ramnet("train", "data.csv", "-o", "new.ramnet", "--like", "m.ramnet", status=2).err.splitlines()
    assert "m.ramnet" in line
