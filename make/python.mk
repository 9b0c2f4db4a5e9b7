# The Python package's tests beyond `make test`, and its benchmark.

WINDOWS_PYTHON ?= build/windows-python
TRAINING_PYTHON ?= build/training-python
export WINDOWS_PYTHON TRAINING_PYTHON

TRAINING_REQUIREMENTS := tests/heavy/requirements-training.txt

.PHONY: windows-python training-python test-training bench-python

# $(call conda_python,FOLDER,OPTIONS AND PACKAGES)
conda_python = { command -v micromamba >/dev/null || \
    { echo "These tests take a Python from conda-forge: put micromamba on PATH" >&2; exit 1; }; } && \
    echo "Installing a Python into $(1)" && rm -rf $(1) && \
    micromamba create -q -y -p $(abspath $(1)) --override-channels -c conda-forge python=3.11 $(2)

windows-python:
	@test -e $(WINDOWS_PYTHON)/ready || { \
	    $(call conda_python,$(WINDOWS_PYTHON),--platform win-64) && touch $(WINDOWS_PYTHON)/ready; }

test-windows: windows-python

# PyPI's torch for Linux brings gigabytes of CUDA with it.
training-python:
	@cmp -s $(TRAINING_REQUIREMENTS) $(TRAINING_PYTHON)/installed.txt || { \
	    $(call conda_python,$(TRAINING_PYTHON),pip pytorch-cpu=2.10 'libblas=*=*openblas') && \
	    $(TRAINING_PYTHON)/bin/python -m pip install -q --disable-pip-version-check --no-compile \
	        -r $(TRAINING_REQUIREMENTS) && \
	    cp $(TRAINING_REQUIREMENTS) $(TRAINING_PYTHON)/installed.txt; }

test-training: all asan training-python
	$(PYTHON) -m pytest -q -n 2 tests/heavy/test_training.py $(ARGS)

bench: bench-python

bench-python: all bench-peers
	@$(call configure,build/bench,$(WITH_TESTS))
	@cmake --build build/bench --target standin measure
	@PYTHONPATH=tests:python:$(BENCH_PEERS) $(PYTHON) bench/python.py $(ARGS)
