# Each target sets up what it needs in .venv. Choose the interpreter with PYTHON=python3.13.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Many containers set this. The tests start hundreds of processes, and each would compile the package.
unexport PYTHONDONTWRITEBYTECODE

# The cloud tests in parts that can run side by side, each on a cloud of its own. Together they are
# all of them: a test is in the first part whose words its name has.
SEQUENCES := test_sequences
MARIADB := mariadb
GATEWAYS := gateway or test_faults or test_client or test_proxy
PART_sequences := $(SEQUENCES)
PART_mariadb := ($(MARIADB)) and not ($(SEQUENCES))
PART_gateways := ($(GATEWAYS)) and not ($(SEQUENCES) or $(MARIADB))
PART_others := not ($(SEQUENCES) or $(MARIADB) or $(GATEWAYS))

.PHONY: run test test-long test-slow test-programs lint test-browser test-cloud test-tempest test-release fuzz bench bench-all docs clean

run: .venv/installed
	$(BIN)/nova-admission serve $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest -q --numprocesses=auto --maxprocesses=4 $(ARGS)

# Every suite but the quick one, the longest first, for `make --jobs`.
test-long: test-cloud-others test-tempest test-cloud-gateways test-cloud-sequences test-cloud-mariadb \
	test-browser test-slow test-release test-programs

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

test-cloud-%: .venv/installed-dev
	tests/cloud/setup.sh
	$(BIN)/pytest -q -m cloud -k '$(PART_$*)' --durations=5 $(ARGS)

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

# A missed target does not keep the others from running.
BENCHMARKS := stages round_trips quota parallel large_group growth costliest large scan memory \
	replay 'replay --growth' report diff

bench-all: .venv/installed-dev
	$(MAKE) bench; status=$$?; \
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || status=1; done; \
	exit $$status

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
