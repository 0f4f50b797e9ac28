PYTHON ?= python3
BIN := .venv/bin

# Outside the clone, where a user other than root can run them.
SERVERS ?= /var/tmp/groundwell-servers-$(shell id -u)
CONTRACT := $(addprefix tests/,corpora/test_scope.py corpora/test_sync.py corpora/test_validity.py \
	retrieval/test_modes.py retrieval/test_search.py retrieval/channels/test_memory.py \
	app/test_approvals.py app/test_erasure.py app/test_library.py app/test_reports.py app/test_sessions.py \
	http/test_access.py http/test_matrix.py)

.PHONY: install demo test test-live test-cluster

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

# The tests that both tiers have to pass, and then the cluster's own. Needs micromamba.
test-cluster: .venv/.installed-dev $(SERVERS)/bin/opensearch
	GROUNDWELL_TEST_SERVERS=$(SERVERS) $(BIN)/pytest --cluster -m 'not live and not embedded' $(CONTRACT) tests/cluster

$(SERVERS)/bin/opensearch:
	micromamba create -q -y -p $(SERVERS) -c conda-forge postgresql 'pgvector>=0.8' 'opensearch>=3'

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv; the first time takes a few minutes."
	$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	@touch $@
