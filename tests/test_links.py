"""The manual's links work when the repository is browsed. `make docs` checks those of the built site."""

import re

import pytest

from tests.pages import PAGES, ROOT, page_text

SOURCE_FOLDERS = ["ramnet", "hdl", "sim", "boards", "cli", "benchmarks", "examples"]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_and_the_home_page_list_every_page():
    pages = [page.relative_to(ROOT / "docs") for page in ROOT.glob("docs/*/*.md")]
    assert [page for page in pages if f"(docs/{page})" not in page_text("README.md")] == []
    assert [page for page in pages if f"({page})" not in page_text("index.md")] == []


def test_the_pages_that_the_source_names_exist():
    sources = [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*.py")]
    named = {name for path in sources for name in re.findall(r"docs/[\w/-]+\.md", path.read_text())}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []
