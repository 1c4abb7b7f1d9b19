PYTHON ?= python3
STUDY ?=
APPENDICES ?=
BIN := .venv/bin
READY := .venv/.installed

.PHONY: book read lab test test-all lint bench gpu-check

book: $(READY)
	$(BIN)/repeng-nb run --study studies/quick --preset quick $(if $(APPENDICES),--appendices)
	$(BIN)/repeng-nb build --study studies/quick

read: $(READY)
	$(BIN)/repeng-nb read $(STUDY)

# The shell is named because JupyterLab may otherwise start a login shell, which resets PATH.
lab: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" JUPYTER_PREFER_ENV_PATH=1 JUPYTER_CONFIG_PATH="$(CURDIR)/book/lab" $(BIN)/jupyter lab \
		--MappingKernelManager.transport_encryption=auto --ServerApp.terminado_settings "shell_command=$${SHELL:-sh}"

# Two processes of one thread each get more done than one of two.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

test: $(READY)
	$(PYTEST) -m "not slow"

test-all: $(READY)
	$(PYTEST)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m tests.benchmarks

gpu-check: $(READY)
	$(BIN)/python -m tests.benchmarks gpu

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[lab,dev]'
	touch $@
