PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint requirements.lock

.PHONY: install site serve test lint bench lock

install: .venv/installed

site: install
	$(BIN)/retally build records --out site --manual mkdocs.yml

serve: install
	$(BIN)/retally serve records --manual mkdocs.yml

test: .venv/installed-for-tests
	$(BIN)/pytest --numprocesses auto --dist loadfile

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-for-tests
	$(BIN)/python benchmarks/compare.py $(SIZES)

# Moves every package to its newest allowed version.
lock:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	$(BIN)/python -m pip freeze --exclude-editable > requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/installed-for-tests: pyproject.toml requirements.lock | $(BIN)/python
	$(PIP) --editable '.[test]'
	touch $@ .venv/installed
