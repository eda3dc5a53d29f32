"""The tutorial does what it says, and the docs hang together."""

import re
import shlex

import pytest

from tests.pages import PAGES, ROOT, blocks


def follow(ramnet, page):
    printed = ""
    for language, text in blocks(page):
        if language == "python":
            exec(text, {})
        else:
            printed += "".join(ramnet(*shlex.split(line, comments=True)[1:]).out for line in text.splitlines())
    return printed


def test_the_first_pages_run(ramnet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for page in "table.md", "README.md":
        assert re.search(r"mismatches +0\n", follow(ramnet, page))
    assert "accuracy" in follow(ramnet, "learned.md")


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[2:] if f"({page.relative_to(ROOT)})" not in PAGES[0].read_text()] == []
