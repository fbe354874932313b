VERSION := $(shell cat .python-version)
PYTHON ?= $(shell python$(VERSION) -c 'import sys; print(sys.executable)' 2>/dev/null || uv python find --system $(VERSION) 2>/dev/null)
VENV ?= .venv
DATA ?= $(LESIONLAB_TEST_DATA)
BIN := $(VENV)/bin

help: ## List these targets
	@grep -E '^[a-z]+:.*##' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/'

demo: $(VENV)/installed ## Train, test, report and predict on generated lesions
	$(BIN)/lesionlab demo

test: $(VENV)/installed ## Run the tests, and name any that are skipped
	$(BIN)/pytest

lint: $(VENV)/installed ## Check style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/installed .venv-peers/installed ## Time lesionlab beside fastai, timm and Keras: make bench DATA=FOLDER
	$(BIN)/python benchmarks/speed.py "$(DATA)" .venv-peers/bin/python
	$(BIN)/python benchmarks/race.py "$(DATA)/ham10000" .venv-peers/bin/python
	$(BIN)/python benchmarks/scale.py "$(DATA)/ham10000"

model: $(VENV)/installed ## Rebuild the built-in model; without DATA=FOLDER, HAM10000 is downloaded
	$(BIN)/lesionlab train "$(if $(DATA),$(DATA)/)ham10000" --recipe standard --out build/built-in \
	  --no-second-photographs --source-column ""
	cp build/built-in/model.onnx src/lesionlab/model/built-in.onnx

.venv-peers/installed: .venv-peers/pyvenv.cfg
	.venv-peers/bin/python -m pip install fastai timm tensorflow-cpu
	touch $@

$(VENV)/installed: pyproject.toml $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --editable ".[train,postgresql,dev]"
	touch $@

# Checked on every call, so that an environment of another Python, or one without pip, is made anew.
is_right = "$(1)" -c 'import sys, $(2); sys.exit(not sys.version.startswith("$(VERSION)."))' 2>/dev/null
$(VENV)/pyvenv.cfg .venv-peers/pyvenv.cfg: FORCE
	@$(call is_right,$(@D)/bin/python,pip) || { \
	  $(call is_right,$(PYTHON),venv) || { \
	    echo 'lesionlab needs Python $(VERSION): get it with `uv python install $(VERSION)`, or from python.org.' >&2; exit 1; }; \
	  "$(PYTHON)" -m venv $(if $(wildcard $@),--clear) $(@D); }

.PHONY: help demo test lint bench model FORCE
