"""`ramnet search`."""

import json

import numpy as np
import pytest
from scipy.spatial.distance import cdist


@pytest.fixture
def search(ramnet, tmp_path):
    def run(library, queries, *options, status=0):
        (tmp_path / "library.csv").write_text(library)
        (tmp_path / "queries.csv").write_text(queries)
        return ramnet("search", tmp_path / "library.csv", tmp_path / "queries.csv", *options, status=status)

    return run


@pytest.mark.parametrize(
    ("library", "queries", "options"),
    [
        ("a,b,c,label\n9,0,0,=x\n0,5,7,007\n0,0,0,NA\n", "C,a,b\n1,0,?\n", []),
        ("id,name,a,b,c\n1,=x,9,0,0\n2,007,0,5,7\n3,NA,0,0,0\n", "name,a,b,c\nnew,0,0,1\n", ["--label", "name"]),
        ("=x,9,0,0\n007,0,5,7\nNA,0,0,0\n", "new,0,0,1\n", ["--label", "1"]),
        ("9,2,2,=x\n2,5,7,007\n2,2,2,NA\n", "1,2,2.5\n", ["--label", "last", "--threshold", "2"]),
    ],
)
def test_matches_come_nearest_first_and_the_earlier_row_wins_a_tie(search, library, queries, options):
    printed = search(library, queries, "-k", 5, *options)
    assert printed.out == "query,rank,match,label,distance\n1,1,2,007,1\n1,2,3,NA,1\n1,3,1,'=x,2\n"


def test_skipped_queries_are_listed_and_the_layout_can_be_given(search):
    printed = search("x\n1:0\n0:1\n", "x\n0:1\n:\n1:0\n", "--separator", ":", "--skip", 1, "--no-header")
    assert printed.out == "query,rank,match,distance\n1,1,2,0\n2,1,1,0\n"
    assert "queries.csv: 1 line skipped (empty): 3" in printed.err


def test_a_library_may_name_every_row_or_none(search):
    rows = [",".join(f"{n:011b}") for n in range(1500)]
    named = "".join(f"compound {n},{row}\n" for n, row in enumerate(rows))
    assert search(named, rows[1234]).out.splitlines()[1] == "1,1,1235,compound 1234,0"
    assert search("\n".join(rows), rows[7]).out == "query,rank,match,distance\n1,1,8,0\n"


@pytest.mark.parametrize(("distance", "metric"), [("normalised", "hamming"), ("tanimoto", "jaccard")])
def test_distances_equal_scipys(ramnet, tmp_path, distance, metric):
    library, queries = np.random.default_rng(0).normal(size=(2, 30, 70))
    np.save(tmp_path / "library.npy", library)
    np.save(tmp_path / "queries.npy", queries)
    printed = ramnet("search", tmp_path / "library.npy", tmp_path / "queries.npy", "--distance", distance, "--json")
    matches, expected = json.loads(printed.out)["matches"], cdist(queries > 0, library > 0, metric)
    assert [each["match"] - 1 for each in matches] == expected.argmin(axis=1).tolist()
    assert [each["distance"] for each in matches] == pytest.approx(expected.min(axis=1))


@pytest.mark.parametrize(
    ("library", "queries", "message"),
    [
        ("a,b,c,label\n1,0,0,x\n0,1,0,y\n", "a,b\n1,0\n", "column 'c' is missing"),
        ("1,0,0\n0,1,0\n", "1,0\n", "has 2 columns"),
        ("a,b,label\n1,u,x\n0,u,y\n", "a,b\n1,0\n", "line 2, column 'b'"),
        ("a,b,label\n", "a,b\n1,0\n", "no rows"),
    ],
)
def test_files_that_do_not_fit_are_refused(search, library, queries, message):
    assert message in search(library, queries, status=2).err
