"""The example in docs/reference/data.md does what the page says."""

from pathlib import Path

from ramnet.data import read_training
from tests.pages import blocks

BLOCKS = dict(blocks("data.md", r"\w+"))


def test_the_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("parts.csv").write_text(BLOCKS["csv"])
    assert list(read_training("parts.csv").summary) == BLOCKS["text"].splitlines()
    exec(BLOCKS["python"], {})
    assert capsys.readouterr().out == "['007' 'A' '007' 'A']\n"
