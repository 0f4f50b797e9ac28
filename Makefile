PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-live

install: .venv/.installed

demo: install examples/orders.db
	$(BIN)/groundwell index corpora/sample
	@echo
	$(BIN)/groundwell ask "How long do refunds take?"
	@echo
	$(BIN)/groundwell ask "How much does the X300 cost?"
	@echo
	$(BIN)/groundwell ask "去北京出差的住宿上限是多少？"
	@echo
	GROUNDWELL_CONFIG=examples/orders.toml $(BIN)/groundwell ask "Where is order A-1002, and how long do refunds take?"

examples/orders.db: examples/orders.sql
	rm -f $@
	$(PYTHON) -c 'import sqlite3; sqlite3.connect("$@").executescript(open("$<").read())'

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/hadolint Dockerfile
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Installs the package afresh, and talks to the LLM server at GROUNDWELL_TEST_LLM_URL if that is set.
test-live: .venv/.installed-dev
	$(BIN)/pytest -m live

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv; the first time takes a few minutes."
	$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	@touch $@
