PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Without the variable, setuptools prints a banner about editable installs.
INSTALL := PYTHONWARNINGS=ignore $(BIN)/pip install --quiet --editable
# Machines have restarted with more pools than this at once.
WORKERS ?= 2

.PHONY: run test test-unit test-pool test-machine test-hosts lint demo bench soak scorecard compare-nhc snapshots docs deb rpm clean

run: $(VENV)/.run ## Check this machine
	@$(BIN)/nodecheck $(ARGS)

test: test-hosts ## The three below, the last in a short form; only the first runs without root
	$(MAKE) --jobs 2 --output-sync test-unit test-machine ARGS= MARK=short
	$(MAKE) test-pool

test-unit: $(VENV)/.test ## The tests that need no pool
	$(BIN)/pytest tests/unit $(ARGS)

test-pool: test-hosts ## On real HTCondor; ARGS="-k gpu" selects
	$(BIN)/pytest tests/real -n $(WORKERS) --maxschedchunk 1 $(ARGS)

test-machine: test-hosts ## On an emulated machine, with a kernel of its own
	$(BIN)/pytest tests/machine -m "$(MARK)" $(ARGS)

test-hosts: $(VENV)/.test
	@tests/install-system-packages
	@cd tests && $(abspath $(BIN))/python -m testpool

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

demo: test-hosts ## Break and repair a node of the test pool
	@cd tests && $(abspath $(BIN))/python -m demo

bench: test-hosts ## Time and memory; NHC=path/to/checkout times that too
	@cd tests && $(abspath $(BIN))/python -m bench $(if $(NHC),--nhc $(abspath $(NHC))) $(ARGS)

soak: test-hosts ## Disturb a healthy node 200 times, and see that its gate stays open
	@cd tests && $(abspath $(BIN))/python -m soak $(ARGS)

scorecard: test-hosts ## The fault table, beside what HTCondor's own tools said
	@cd tests && $(abspath $(BIN))/python -m scorecard $(ARGS)

compare-nhc: test-hosts ## NHC beside the imported settings; give NHC=path/to/checkout
	@cd tests && $(abspath $(BIN))/python -m compare_nhc $(abspath $(or $(NHC),$(error Give NHC=path/to/checkout)))

snapshots: test-hosts ## Write the reports in tests/snapshots anew; ARGS names rows to take first
	@cd tests && $(abspath $(BIN))/python -m snapshots $(ARGS)

docs: $(VENV)/.run ## Generate the reference page of checks
	$(BIN)/nodecheck list --format markdown --config /dev/null > docs/checks.md

deb rpm: $(VENV)/.run ## Build a package into dist/
	PYTHON=$(abspath $(BIN))/python packaging/build $@ dist

clean:
	rm -rf .venv .venv-* build dist

$(BIN)/python:
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || tests/install-system-packages python3-venv
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip

$(VENV)/.run: pyproject.toml | $(BIN)/python
	$(INSTALL) .
	@touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(INSTALL) '.[$*]'
	@touch $@
