PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= train,dev
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt

.PHONY: demo test test-waiting test-computing lint

demo: $(VENV)/.base
	$(BIN)/sortline demo

# Most tests wait on a line that runs in real time. Those that only compute use the idle time meanwhile.
COMPUTING := tests/models tests/vision

test: $(VENV)/.dev
	$(MAKE) --jobs=2 --keep-going --output-sync --no-print-directory test-waiting test-computing

test-waiting:  # the + shows its progress as it goes
	+$(BIN)/pytest $(addprefix --ignore=,$(COMPUTING))

test-computing:
	nice -n 19 $(BIN)/pytest $(COMPUTING)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --compile-bytecode --editable .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable ".[$(EXTRAS)]"
	touch $@
