PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m uv pip install --quiet --python $(BIN)/python --constraint constraints.txt
LAUNCHER := PYTHONPATH=deploy $(BIN)/python -m launcher

.PHONY: demo test lint up down chaos generate pin

demo: .venv/base  ## Run a sample conversation through the embedded engine
	$(BIN)/memsluice demo

test: .venv/dev  ## Run every test, on real Kafka, Redis and OpenSearch
	$(BIN)/pytest $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

up: .venv/cluster  ## Start the cluster on this machine
	$(LAUNCHER) up

down: .venv/cluster
	$(LAUNCHER) down

chaos: .venv/dev  ## 20,000 turns under kills and restarts, then an audit. SEEDS="1 2 3"
	PYTHONPATH=deploy:tests $(BIN)/python -m chaos $(SEEDS)

generate: .venv/dev  ## Rewrite the JSON Schema, AsyncAPI, and the CLI and settings pages
	$(BIN)/python -m memsluice_schemas.generate schemas
	$(BIN)/python -m memsluice_service.reference docs

pin: .venv/uv  ## Pin the newest versions that pyproject.toml allows
	$(BIN)/python -m uv pip compile --quiet --upgrade --extra dev --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --output-file constraints.txt

.venv/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	touch $@

.venv/base: .venv/uv pyproject.toml constraints.txt
	$(INSTALL) --editable .
	touch $@

.venv/cluster .venv/dev: .venv/%: .venv/uv pyproject.toml constraints.txt
	$(INSTALL) --editable '.[$*]' psutil
	touch $@
