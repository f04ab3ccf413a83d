# Each target sets up what it needs in .venv. Choose the interpreter with PYTHON=python3.13.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test test-slow test-programs lint test-browser test-cloud test-tempest test-release fuzz bench bench-all docs clean

run: .venv/installed
	$(BIN)/nova-admission serve $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest -q --numprocesses=auto --maxprocesses=4 $(ARGS)

test-slow: .venv/installed-dev
	$(BIN)/pytest -q -m slow --numprocesses=auto --maxprocesses=4 $(ARGS)

test-programs: .venv/installed-dev
	$(BIN)/pytest -q -m programs --numprocesses=auto --maxprocesses=4 $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-browser: .venv/installed-dev
	$(BIN)/pytest -q -m browser $(ARGS)

test-cloud: .venv/installed-dev
	tests/cloud/setup.sh
	$(BIN)/pytest -q -m cloud $(ARGS)

test-tempest: .venv/installed-dev
	tests/cloud/setup.sh
	$(BIN)/python -m tests.tempest $(ARGS)

test-release: .venv/installed-dev
	$(BIN)/pytest -q -m release --numprocesses=2 $(ARGS)

fuzz: .venv/installed-dev
	$(INSTALL) atheris
	for target in fuzz/*.py; do \
		$(BIN)/python -m fuzz.$$(basename $$target .py) -max_total_time=60 || exit; \
	done

bench: .venv/installed-dev
	benchmarks/setup.sh
	tests/cloud/setup.sh
	$(BIN)/python -m benchmarks.live; live=$$?; $(BIN)/python -m benchmarks.compare $(ARGS) && exit $$live

bench-all: bench
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.large
	$(BIN)/python -m benchmarks.memory
	$(BIN)/python -m benchmarks.replay
	$(BIN)/python -m benchmarks.report
	$(BIN)/python -m benchmarks.diff

docs: .venv/installed
	$(BIN)/python -m docs.generate

clean:
	rm -rf .venv build dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/installed
