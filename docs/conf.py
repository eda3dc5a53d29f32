"""Sphinx's settings for `make docs`."""

from functools import cached_property
from importlib import metadata

from pygments.lexers import TextLexer
from sphinx.application import Sphinx

project = "ramnet"
release = metadata.version("ramnet")

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

# The source is the whole repository, so that the links of the README and the changelog are checked too.
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**"]

html_theme = "furo"
html_show_copyright = False
highlight_language = "text"
smartquotes = False  # They would turn the two hyphens of an option into a dash.

# Headings get GitHub's anchors, so that the same links work on the site and in the repository.
myst_heading_anchors = 4
myst_enable_extensions = ["html_image"]
myst_ref_domains = ["std"]  # A broken link must not pass because a Python object has its name.

default_role = "code"  # Docstrings put code between single backticks.
autodoc_typehints = "none"  # The docstrings give the types in words.
autodoc_default_options = {"inherited-members": True, "member-order": "groupwise"}
napoleon_google_docstring = False
# Types are prose, such as "array of (samples, classes)", so their words must not become links.
napoleon_use_param = False
napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]


def skip_other_libraries(app: Sphinx, what: str, name: str, member: object, skip: bool, options: object) -> bool:
    """Leave out the members that a class inherits from scikit-learn, Amaranth or Python itself."""
    if isinstance(member, property):
        member = member.fget
    elif isinstance(member, cached_property):
        member = member.func
    return skip or not str(getattr(member, "__module__", "")).startswith("ramnet")


def setup(app: Sphinx) -> None:
    app.add_lexer("csv", TextLexer)
    app.connect("autodoc-skip-member", skip_other_libraries)
