PYTHON ?= python3
STUDY ?=
BIN := .venv/bin
READY := .venv/.installed

.PHONY: book read lab test lint bench

book: $(READY)
	$(BIN)/repeng-nb run --study studies/quick --preset quick
	$(BIN)/repeng-nb build --study studies/quick

read: $(READY)
	$(BIN)/repeng-nb read $(STUDY)

# The shell is named because JupyterLab may otherwise start a login shell, which resets PATH.
lab: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" JUPYTER_PREFER_ENV_PATH=1 JUPYTER_CONFIG_PATH="$(CURDIR)/book/lab" $(BIN)/jupyter lab \
		--MappingKernelManager.transport_encryption=auto --ServerApp.terminado_settings "shell_command=$${SHELL:-sh}"

# Two processes of one thread each get more done than one of two.
test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m tests.benchmarks

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[lab,dev]'
	touch $@
