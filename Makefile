# The front door. CMake does the building; scripts/setup installs what a fresh machine lacks.

VENV ?= .venv
PREFIX ?= /usr/local
ARGS ?=
export VENV

PYTHON := $(VENV)/bin/python
WERROR := $(if $(CI),ON,OFF)
NVML_HEADER = $(abspath $(firstword $(shell find $(VENV)/lib -name nvml.h)))
WITH_TESTS = -DERGTOP_TESTS=ON -DNVML_INCLUDE_DIR=$(dir $(NVML_HEADER))
FOR_WINDOWS = -DCMAKE_TOOLCHAIN_FILE=cmake/mingw.cmake

# $(call configure,FOLDER,OPTIONS)
configure = cmake -S . -B $(1) -G Ninja --log-level=WARNING -DERGTOP_WERROR=$(WERROR) $(2) >/dev/null

.PHONY: all run demo test test-confined lint format bench check-gpu clean tools asan tsan
.PHONY: bench-monitor bench-energy
.PHONY: windows test-windows pictures renew
.NOTPARALLEL:

all:
	@scripts/setup build
	@$(call configure,build,-DERGTOP_TESTS=OFF)
	@cmake --build build

run: all
	@build/ergtop $(ARGS)

demo: all
	@build/ergtop --demo $(ARGS)

tools:
	@scripts/setup build test
	@cmp -s requirements-dev.txt $(VENV)/installed.txt || { \
	    echo "Installing the Python test tools into $(VENV)" && python3 -m venv $(VENV) && \
	    $(PYTHON) -m pip install -q --disable-pip-version-check -r requirements-dev.txt && \
	    cp requirements-dev.txt $(VENV)/installed.txt; }

asan: tools
	@$(call configure,build/asan,$(WITH_TESTS) -DERGTOP_SANITIZE=address)
	@cmake --build build/asan

tsan: tools
	@$(call configure,build/tsan,$(WITH_TESTS) -DERGTOP_SANITIZE=thread)
	@cmake --build build/tsan --target threaded_tests

test: all asan tsan
	ctest --test-dir build/asan -j 2 --output-on-failure --no-tests=error
	ctest --test-dir build/tsan --output-on-failure --no-tests=error -L threaded
	$(PYTHON) -m pytest -q -n 4 --ignore-glob='*/test_windows*' $(ARGS)

windows:
	@scripts/setup build mingw
	@$(call configure,build/windows,$(FOR_WINDOWS))
	@cmake --build build/windows --target ergtop ergtop_shared

test-windows: tools
	@scripts/setup mingw wine
	@$(call configure,build/windows,$(FOR_WINDOWS) $(WITH_TESTS))
	@cmake --build build/windows
	$(PYTHON) -m pytest -q -n 3 $(or $(ARGS),tests/test_windows*.py)

lint: tools
	@scripts/setup lint mingw
	@$(call configure,build/asan,$(WITH_TESTS) -DERGTOP_SANITIZE=address)
	@$(call configure,build/windows,$(FOR_WINDOWS) $(WITH_TESTS))
	@scripts/lint

format: tools
	@scripts/setup lint
	git ls-files -co --exclude-standard '*.c' '*.h' | xargs clang-format -i
	$(VENV)/bin/ruff format --quiet

test-confined: all asan
	scripts/test-confined --ignore-glob='*/test_windows*' $(ARGS)

bench: bench-monitor bench-energy

bench-monitor: all tools
	@scripts/setup bench
	@$(call configure,build/bench,$(WITH_TESTS))
	@cmake --build build/bench --target bench_programs
	@PYTHONPATH=tests $(PYTHON) bench/run.py $(ARGS)

bench-energy: all bench-peers
	@$(call configure,build/bench,$(WITH_TESTS))
	@cmake --build build/bench --target standin
	@PYTHONPATH=tests:python:$(BENCH_PEERS) $(PYTHON) bench/energy.py $(ARGS)

renew: tools
	@$(PYTHON) tests/renew.py

pictures: all tools
	PYTHONPATH=tests $(PYTHON) scripts/pictures.py build/ergtop docs $(ARGS)

# Asks nothing of the network or the package manager when the program is already built.
check-gpu: $(if $(wildcard build/ergtop),,all)
	@python3 scripts/check_gpu.py $(ARGS)

include $(wildcard make/*.mk)

clean:
	rm -rf build dist
