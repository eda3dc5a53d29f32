"""Every public class and function has a numpydoc docstring with its parameters and an example, and the examples run."""

import doctest
import inspect
import pkgutil
import re
from importlib import import_module
from typing import Protocol

import pytest

PACKAGES = ["ramnet", "ramnet_hdl", "ramnet_sim", "ramnet_boards"]
PUBLIC = [
    *PACKAGES,
    "ramnet.data",
    "ramnet.importing",
    "ramnet.metrics",
    "ramnet.network",
    "ramnet.stages",
    "ramnet_hdl.folded",
    "ramnet_sim.vectors",
    "ramnet_boards.explore",
]
"""The packages that the docs tell users to import from."""
MODULES = [
    module.name
    for package in PACKAGES
    for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
    if ">>>" in module.module_finder.find_spec(module.name).loader.get_source(module.name)
]


def parameters(thing):
    """Those that a user gives. Errors and protocols have none, and records that only ramnet makes list attributes."""
    is_record = "Attributes\n" in thing.__doc__ and "Parameters\n" not in thing.__doc__
    if inspect.isclass(thing) and (is_record or issubclass(thing, BaseException) or Protocol in thing.__bases__):
        return []
    return list(inspect.signature(thing).parameters)


@pytest.mark.parametrize("package", PUBLIC)
def test_every_public_name_is_documented(package):
    module, lacking = import_module(package), []
    for name in module.__all__:
        thing = getattr(module, name)
        if not (inspect.isclass(thing) or inspect.isfunction(thing)):
            continue
        text = inspect.cleandoc(thing.__doc__ or "")
        listed = " ".join(re.findall(r"^\S.*", text.partition("Parameters\n----------\n")[2].split("\n--")[0], re.M))
        lacking += [f"{name}: {each}" for each in parameters(thing) if not re.search(rf"\b{each}\b", listed)]
        if not re.search(r"Examples\n--------\n.*>>>", text, re.S):
            lacking.append(f"{name}: an example")
    assert lacking == []


@pytest.mark.parametrize("module", MODULES)
def test_the_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, _ = doctest.testmod(import_module(module), optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert failed == 0
