"""The pages of the manual and the code on them, for the tests that run it."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "docs/index.md", *sorted(ROOT.glob("docs/*/*.md"))]


def page_text(name):
    """The text of the one page with that file name, whichever folder it is in."""
    [page] = [page for page in PAGES if page.name == name]
    return page.read_text()


def blocks(name, languages="sh|python"):
    """The (language, text) of each such block on that page."""
    return re.findall(rf"```({languages})\n(.*?)```", page_text(name), re.DOTALL)
