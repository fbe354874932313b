PYTHON ?= python3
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
	$(BIN)/lesionlab train "$(if $(DATA),$(DATA)/)ham10000" --recipe standard --out build/built-in
	cp build/built-in/model.onnx src/lesionlab/model/built-in.onnx

.venv-peers/installed:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install fastai timm tensorflow-cpu
	touch $@

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --editable ".[train,postgresql,dev]"
	touch $@

.PHONY: help demo test lint bench model
