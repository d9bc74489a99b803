# The targets need only Python 3.11 or later, and set up .venv themselves.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test reference

demo: .venv/installed
	$(BIN)/binormal-ml fit examples/counts.csv
	$(BIN)/binormal-ml compare examples/paired.csv

test: .venv/installed
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal

reference: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python docs/build_reference.py

.venv/installed: pyproject.toml $(wildcard examples/*)
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	touch $@
