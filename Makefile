VENV ?= .venv
PYTHON ?= python3
WORKERS ?= 3
BIN := $(abspath $(VENV))/bin
READY := $(VENV)/.installed
SYSTEM_PACKAGES := e2fsprogs iproute2 mmdebstrap mount openssh-client util-linux

export PATH := $(BIN):$(PATH)
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test lint types pytest demo bench lab-up lab-down system-packages

test: lint types pytest

$(READY): tests/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -r tests/requirements.txt
	touch $@

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/ansible-lint

types: $(READY)
	$(BIN)/mypy

pytest: $(READY)
	$(BIN)/pytest -n $(WORKERS) --dist loadgroup $(ARGS)

demo: $(READY)
	$(BIN)/python -m tests.lab.demo

bench: $(READY)
	$(BIN)/python -m tests.bench $(ONLY)

lab-up: $(READY)
	$(BIN)/python -m tests.lab.hosts up $(FORM)

lab-down: $(READY)
	$(BIN)/python -m tests.lab.hosts down

# For the tests that run as root. Debian and Ubuntu.
system-packages:
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $(SYSTEM_PACKAGES)
