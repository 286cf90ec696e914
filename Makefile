PYTHON ?= python3
BIN := .venv/bin
PARTS ?= cpu dev_server parallel load startup steps index

.PHONY: demo test faults speed check notebooks studio test-postgres test-install

demo: .venv/.local
	$(BIN)/surefoot ask "In which town was the captain of the Grey Petrel born?" \
		--tool-calls 2 --output-tokens 300 --docs examples/docs --model local

test: .venv/.dev
	$(BIN)/pytest -q

faults: .venv/.dev
	SUREFOOT_TEST_EPISODES=10000 $(BIN)/pytest -q -s tests/contracts/test_faults.py

speed: .venv/.dev
	@for part in $(PARTS); do $(BIN)/python -m benchmarks.speed.$$part || exit; done

test-postgres: .venv/.dev
	$(BIN)/pytest -q tests/deployment/test_postgres.py

test-install: .venv/.dev
	$(BIN)/pytest -q tests/deployment/test_install.py

studio: .venv/.all
	$(BIN)/langgraph dev

notebooks: .venv/.dev
	$(BIN)/jupyter execute --inplace notebooks/*.ipynb

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One stamp per extra, so that the demo installs only what it needs.
.PRECIOUS: .venv/.%
.venv/.%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
