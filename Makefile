PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --constraint constraints.txt --editable

.PHONY: serve test lint soak gpu

serve: .venv/.serving
	$(BIN)/lexsem serve $(ARGS)

test: .venv/.development
	$(BIN)/pytest $(ARGS)

lint: .venv/.development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

soak: .venv/.development
	$(BIN)/python -m benchmarks.soak $(ARGS)

gpu: .venv/.development
	$(BIN)/pytest -m cuda
	$(BIN)/python -m benchmarks.gpu $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.serving: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/.development: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch $@ .venv/.serving
