PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check

demo: .venv/.local
	$(BIN)/surefoot ask "QUESTION" --docs examples/docs --model local

test: .venv/.dev
	$(BIN)/pytest -q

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
