# Every target sets up what it needs: a virtual environment here, and the HDL tools in a per-user cache.
PYTHON ?= python3
BIN := .venv/bin
PIP := -m pip install --quiet --disable-pip-version-check -c constraints.txt
DATA ?= data

.PHONY: demo test lint docs fuzz signoff signoff-short bench setup

demo: setup
	@$(BIN)/ramnet demo

test: setup
	$(BIN)/pytest -n auto

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A warning, such as a broken link or anchor, is an error. Every page is read afresh, so that none is missed.
docs: .venv/installed
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs . build/site
	@echo "The manual is in build/site/docs/index.html"

fuzz: setup
	$(BIN)/python -m tests.fuzz

signoff: setup
	$(BIN)/python -m ramnet_sim.signoff

signoff-short: setup
	$(BIN)/python -m ramnet_sim.signoff --short

bench: setup
	$(BIN)/python -m benchmarks '$(DATA)' $(ONLY)

setup: .venv/installed
	@$(BIN)/ramnet tools install

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(PIP) -e '.[boards,cluster,dev,docs]'
	@touch $@

# The peers get an environment of their own, which the benchmarks that need it ask for.
# wisardpkg does not declare what it needs to build,
# and aeon asks for an older numba than ours, with which its MiniRocket also runs. torchlogix asks for torchvision,
# which its layers do not use, and after 0.1.1 it needs Python 3.12.
.venv-bench/installed: pyproject.toml constraints.txt benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python $(PIP) -e '.[boards]' pooch pybind11 setuptools wheel torch==2.13.0
	.venv-bench/bin/python $(PIP) --no-build-isolation -r benchmarks/requirements.txt
	.venv-bench/bin/python $(PIP) --no-deps aeon==1.6.0 Deprecated wrapt torchlogix==0.1.1
	@touch $@
