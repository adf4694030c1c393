VENV ?= .venv
PYTHON ?= python3
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: test lint types pytest demo bench lab-up lab-down

test: lint types pytest

$(VENV)/.installed: tests/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -r tests/requirements.txt
	touch $@

lint: $(VENV)/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/ansible-lint

types: $(VENV)/.installed
	$(BIN)/mypy

pytest: $(VENV)/.installed
	$(BIN)/pytest -n 3 --dist loadgroup $(ARGS)

demo: $(VENV)/.installed
	$(BIN)/python -m tests.lab.demo

bench: $(VENV)/.installed
	$(BIN)/python -m tests.bench $(ONLY)

lab-up: $(VENV)/.installed
	$(BIN)/python -m tests.lab.hosts up $(FORM)

lab-down: $(VENV)/.installed
	$(BIN)/python -m tests.lab.hosts down
