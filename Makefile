PYTHON ?= python3
VENV ?= .venv
# The unit tests can have a Python of their own. CI gives them the oldest.
UNIT_PYTHON ?= $(PYTHON)
UNIT_VENV ?= $(VENV)
BIN := $(VENV)/bin
# Without the variable, setuptools prints a banner about editable installs.
INSTALL := PYTHONWARNINGS=ignore $(BIN)/pip install --quiet --editable
# One for each of the two pools that the harness lets run at once.
PYTEST := $(BIN)/pytest -n 2
# Without root, the quick command leaves out the few unit tests that need it.
UNIT := $(if $(filter 0,$(shell id -u)),,-m "not needs_root")
WITH_OWN_BUILD = NODECHECK_TEST_HTCONDOR=$(abspath $(or $(HTCONDOR),$(error Give HTCONDOR=folder)))

.PHONY: run test quick test-unit test-pool test-release test-machine test-vm test-hosts lint demo bench soak soak-guard field-reports scorecard compare-nhc mutants record snapshots docs deb rpm clean

run: $(VENV)/.run ## Check this machine
	@$(BIN)/nodecheck $(ARGS)

test: $(VENV)/.test ## Every unit and pool test; needs root
	$(MAKE) --jobs 2 test-hosts test-unit
	$(MAKE) test-pool

quick: lint test-unit ## For daily work; needs no root

test-unit: ## The tests that need no pool, and every fault row from recorded facts
	@$(MAKE) --silent $(UNIT_VENV)/.test VENV=$(UNIT_VENV) PYTHON=$(UNIT_PYTHON)
	$(UNIT_VENV)/bin/pytest -n 2 tests/unit $(UNIT) $(ARGS)

test-pool: test-hosts ## On real HTCondor; ARGS="-k gpu" selects
	$(PYTEST) tests/real --maxschedchunk 1 $(ARGS)

test-release: test-hosts ## The pool tests on an HTCondor that you built; give HTCONDOR=folder
	$(WITH_OWN_BUILD) $(MAKE) test-pool

test-vm: test-hosts ## Real VM jobs, on the emulated machine; give HTCONDOR=folder
	$(WITH_OWN_BUILD) $(BIN)/pytest tests/machine/real_vm_jobs.py $(ARGS)

test-machine: test-hosts ## On an emulated machine, with a kernel of its own
	$(BIN)/pytest tests/machine $(ARGS)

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

soak-guard: test-hosts ## An hour of careless users on healthy nodes, of which the guard must exclude none
	@cd tests && $(abspath $(BIN))/python -m soak_guard $(ARGS)

field-reports: test-hosts ## Ten public reports of one bad node, for suspects, the guard and diff
	@cd tests && $(abspath $(BIN))/python -m field_reports $(ARGS)

scorecard: test-hosts ## The fault table, beside what HTCondor's own tools said
	@cd tests && $(abspath $(BIN))/python -m scorecard $(ARGS)

compare-nhc: test-hosts ## NHC beside the imported settings; give NHC=path/to/checkout
	@cd tests && $(abspath $(BIN))/python -m compare_nhc $(abspath $(or $(NHC),$(error Give NHC=path/to/checkout)))

mutants: $(VENV)/.mutation ## Mutate the code that closes a node, and list what no test noticed
	$(BIN)/python tests/mutate.py run $(ARGS)
	$(BIN)/python tests/mutate.py results

record: test-hosts ## Take the facts of the fault rows anew; ARGS="-k gpu" selects
	$(PYTEST) tests/real/test_fault_table.py --record $(ARGS)

snapshots: test-hosts ## Write the reports in tests/snapshots anew; ARGS names rows to take first
	@cd tests && $(abspath $(BIN))/python -m snapshots $(ARGS)

docs: $(VENV)/.run ## Generate the reference pages of the checks and the commands
	$(BIN)/nodecheck list --format markdown --config /dev/null > docs/reference/checks.md
	$(BIN)/python packaging/generate.py reference > docs/reference/commands.md

deb rpm: $(VENV)/.run ## Build a package into dist/
	PYTHON=$(abspath $(BIN))/python packaging/build $@ dist

clean:
	rm -rf .venv .venv-* .mutation build dist

$(BIN)/python:
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || tests/install-system-packages python3-venv
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip

$(VENV)/.run: pyproject.toml | $(BIN)/python
	$(INSTALL) .
	@touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.mutation: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(INSTALL) '.[$*]'
	@touch $@
