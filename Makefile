PYTHON ?= python3
VENV ?= .venv
CONSTRAINTS ?= constraints.txt
# PyTorch's build, by uv's name for it: cpu, cu126 and so on. `auto` takes the CUDA build that suits the driver.
TORCH_BACKEND ?= $(shell nvidia-smi >/dev/null 2>&1 && echo auto || echo cpu)

BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --constraint $(CONSTRAINTS)
GIVE_UP_SOON := UV_HTTP_CONNECT_TIMEOUT=5 UV_HTTP_TIMEOUT=10 UV_HTTP_RETRIES=1

.PHONY: serve test lint lowest soak gpu

serve: $(VENV)/.serving
	$(BIN)/lexsem serve $(ARGS)

test: $(VENV)/.development
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# The tests, in an environment of their own that has exactly the oldest versions that pyproject.toml allows.
lowest: $(VENV)/lowest.txt
	$(MAKE) test VENV=$(VENV)/lowest CONSTRAINTS=$<

soak: $(VENV)/.development
	$(BIN)/python -m benchmarks.soak $(ARGS)

gpu: $(VENV)/.development
	$(BIN)/pytest -m cuda
	$(BIN)/python -m benchmarks.gpu $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# uv knows where PyTorch keeps its builds. pip installs all else, since it follows the user's settings for a mirror.
$(VENV)/.torch: $(CONSTRAINTS) | $(BIN)/pip
	$(INSTALL) --quiet uv
	@$(GIVE_UP_SOON) $(BIN)/uv pip install --python $(BIN)/python --constraint $(CONSTRAINTS) --no-deps \
	  --torch-backend $(TORCH_BACKEND) torch || { \
	  echo "PyTorch's own index gave no '$(TORCH_BACKEND)' build, so pip will take the one that it finds."; \
	  echo "On Linux that is usually the CUDA build, a 2.8 GB download. It also runs without a GPU."; \
	  $(INSTALL) --no-deps torch; }
	touch $@

$(VENV)/.serving: pyproject.toml $(VENV)/.torch
	$(INSTALL) --editable .
	touch $@

$(VENV)/.development: pyproject.toml $(VENV)/.torch
	$(INSTALL) --editable '.[dev]'
	touch $@ $(VENV)/.serving

$(VENV)/lowest.txt: pyproject.toml
	mkdir -p $(VENV)
	sed -E 's/\[[a-z,]+\]>=/>=/g' $< | grep -oE '[a-z0-9-]+>=[0-9.]+' | sed 's/>=/==/' > $@
