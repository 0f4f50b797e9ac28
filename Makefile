PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-live

install: .venv/.installed

demo: install
	$(BIN)/groundwell index corpora/sample
	@echo
	$(BIN)/groundwell ask "How long do refunds take?"
	@echo
	$(BIN)/groundwell ask "How much does the X300 cost?"
	@echo
	$(BIN)/groundwell ask "去北京出差的住宿上限是多少？"

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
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
