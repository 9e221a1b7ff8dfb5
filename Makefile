# Needs only Python 3.11 or later. Everything is installed into .venv.

PYTHON ?= $(firstword $(foreach name,python3 python3.14 python3.13 python3.12 python3.11,$(shell \
	$(name) -c 'import sys; sys.version_info >= (3, 11) and print("$(name)")' 2>/dev/null)))
PORT ?= 8000
WORKERS ?= 2
VENV ?= .venv
BIN := $(VENV)/bin
DEPENDENCIES := pyproject.toml requirements.txt

# Many images set this. The tests start hundreds of processes, and each would compile Forewarn afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help run demo test test-quick test-postgres test-fakesnow test-exports lint format clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-14s %s\n", $$1, $$2}' Makefile

run: $(VENV)/.run ## Start Forewarn (PORT=8000)
	@$(BIN)/forewarn up --port $(PORT)

demo: $(VENV)/.run ## Start it with a made-up company
	@$(BIN)/forewarn up --demo --port $(PORT)

test: $(VENV)/.dev $(VENV)/.tools ## Run the tests (ARGS go to pytest)
	$(BIN)/python -m pytest -n $(WORKERS) --dist worksteal $(ARGS)

test-quick: $(VENV)/.dev ## Run the tests that need no browser or server and are not slow
	$(BIN)/python -m pytest -n $(WORKERS) --dist worksteal -m "not slow" $(ARGS)

test-postgres: $(VENV)/.dev $(VENV)/.tools ## Run the tests that use the database, on PostgreSQL
	FOREWARN_TEST_DATABASE=postgres $(BIN)/python -m pytest -n $(WORKERS) --dist worksteal $(ARGS)

test-fakesnow: $(VENV)/.dev ## Run Snowflake's connector against an emulator, which CI does not install
	$(PYTHON) -m venv $(VENV)/fakesnow
	$(VENV)/fakesnow/bin/python -m pip install --quiet "fakesnow[server]" "snowflake-connector-python<5"
	$(BIN)/python -m pytest tests/connectors/warehouses/test_on_fakesnow.py

test-exports: $(VENV)/.dev ## Run the exports on Great Expectations and Spark (needs Java), which CI does not install
	$(PYTHON) -m venv $(VENV)/exports
	$(VENV)/exports/bin/python -m pip install --quiet great_expectations pyspark
	FOREWARN_TEST_EXPORTS=$(abspath $(VENV))/exports/bin/python $(BIN)/python -m pytest tests/engine/quality/tables/test_real_tools.py

lint: $(VENV)/.dev ## Check style, types, imports and migrations
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings

format: $(VENV)/.dev ## Fix what ruff can fix
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

clean: ## Remove .venv and caches. Forewarn's data folder stays
	rm -rf $(VENV) build dist .*_cache .hypothesis

# A stamp is written last, so a step that was cut short runs again.
$(VENV)/.made:
	@test -n "$(PYTHON)" || { echo "Forewarn needs Python 3.11 or later. Install it, or set PYTHON." >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
	@touch $@

$(VENV)/.run: $(VENV)/.made $(DEPENDENCIES)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.dev: $(VENV)/.made $(DEPENDENCIES)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[all,dev]"
	@touch $(VENV)/.run $@

$(VENV)/.tools: $(VENV)/.made tests/tools.txt
	$(PYTHON) -m venv $(VENV)/tools
	$(VENV)/tools/bin/python -m pip install --quiet --disable-pip-version-check --requirement tests/tools.txt
	@touch $@
