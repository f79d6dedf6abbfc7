PYTHON ?= python3.11
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
LAYERS := $(filter-out benchmarks core,$(patsubst %/__init__.py,%,$(wildcard */__init__.py)))
# The source folders as they are installed, under one name, for mypy and the import rules.
TYPED := build/typed

LOWEST := build/lowest
TEST_TOOLS := datasets|hypothesis|openpyxl|playwright|polars|pytest|pytest-xdist
# Between them they use every dependency. The rest of the suite mostly trains.
LOWEST_TESTS := tests/test_help.py tests/corpus tests/report/test_starter.py \
	tests/pretrained/test_model.py tests/pretrained/test_choice.py tests/cluster/test_remnants.py \
	$(addprefix tests/serving/test_,client.py rest.py startup.py) \
	$(addprefix tests/ops/test_,database.py kubeflow.py timetable.py)
# What .ci/install-tools puts there.
export PATH := $(PATH):$(CURDIR)/build/tools/bin:$(CURDIR)/build/tools/clients/bin

.PHONY: install demo test test-install test-integrations test-lowest test-flink lint test-slow lock

install: $(READY)

demo: $(READY)
	$(BIN)/reviewflow demo

test: lint
	$(BIN)/pytest -q -n 2 --dist loadfile

test-install: $(READY)
	$(BIN)/pytest -q -m slow tests/test_install.py -k wheel

test-integrations: $(READY)
	$(BIN)/pytest -q -n 2 --dist loadfile -m slow -k 'not flink' -rs tests/ops tests/cluster tests/serving

# Each direct dependency at the lowest version that pyproject.toml allows.
test-lowest: $(READY)
	$(BIN)/uv venv -q --clear -p $(BIN)/python --seed $(LOWEST)
	$(BIN)/uv pip install -q -p $(LOWEST) --compile-bytecode --resolution lowest-direct \
		-e '.[demo,kubeflow]' $$(grep -E '^($(TEST_TOOLS))==' requirements.lock)
	$(LOWEST)/bin/reviewflow setup
	$(LOWEST)/bin/pytest -q -n 2 --dist loadfile $(LOWEST_TESTS)

test-flink: $(READY)
	java -version && mvn --version
	$(BIN)/pytest -q -m slow tests/cluster/test_beam_runners.py -k flink

test-slow: $(READY)
	$(BIN)/pytest -q -m slow -rs

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(TYPED) && mkdir -p $(TYPED)/reviewflow
	cd $(TYPED)/reviewflow && ln -s ../../../core/*.py $(addprefix ../../../,$(LAYERS)) .
	cd $(TYPED) && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../mypy -p reviewflow
	cd $(TYPED) && ../../$(BIN)/lint-imports --no-cache --no-logo ../../pyproject.toml

# Not after $(READY): a changed pin could not be installed from the old lock.
lock:
	$(BIN)/uv pip compile -q pyproject.toml --extra test --python-version 3.11 \
		--python-platform x86_64-manylinux_2_36 --no-header --no-annotate -o requirements.lock

# Bytecode is compiled now because importing TFX takes three times as long without it.
$(READY): requirements.lock pyproject.toml setup.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q $$(grep '^uv==' requirements.lock)
	$(BIN)/uv pip install -q --python $(VENV) --compile-bytecode -r requirements.lock -e .
	$(BIN)/python -m compileall -q core $(LAYERS)
	$(BIN)/reviewflow setup
	touch $@
