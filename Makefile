# Each target sets up what it needs in a virtual environment, from nothing but Python 3.11 or newer.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run notebook test test-pages test-short test-long lint kernels bench table screenshots reference

run: $(VENV)/.run
	$(BIN)/bayes-explorer $(ARGS)

notebook: $(VENV)/.dev
	$(BIN)/jupyter lab notebooks

# The kernels compile beside the linters, once, rather than in each process of the tests.
test: $(VENV)/.dev
	$(MAKE) -j2 kernels lint
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

test-pages: $(VENV)/.dev
	$(BIN)/pytest -m 'lab_page and not long' $(ARGS)

# What depends most on library versions: the reader, users' models, the command line, pages and the notebook.
test-short: $(VENV)/.dev
	$(BIN)/pytest -m 'not long or versions' \
		tests/core tests/cli tests/datasets tests/models $(addprefix tests/ui/test_,general_labs.py notebook.py patches.py workbench.py) $(ARGS)

test-long: $(VENV)/.dev
	$(BIN)/pytest -m long $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

kernels: $(VENV)/.dev
	$(BIN)/bayes-explorer warm

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(ARGS)

table: $(VENV)/.dev
	$(BIN)/python -m benchmarks.table $(ARGS)

screenshots: $(VENV)/.dev
	$(BIN)/python -m assets.screenshots
	$(BIN)/python -m assets.animation

reference: $(VENV)/.dev
	$(BIN)/python -m docs.reference.write

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.run
