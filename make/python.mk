# The Python package's tests beyond `make test`, and its benchmark.

WINDOWS_PYTHON ?= build/windows-python
export WINDOWS_PYTHON

.PHONY: windows-python

windows-python:
	@test -e $(WINDOWS_PYTHON)/ready || { \
	    echo "Installing Python for Windows into $(WINDOWS_PYTHON)" && rm -rf $(WINDOWS_PYTHON) && \
	    micromamba create -q -y -p $(abspath $(WINDOWS_PYTHON)) --platform win-64 \
	        --override-channels -c conda-forge python=3.11 && touch $(WINDOWS_PYTHON)/ready; }

test-windows: windows-python
