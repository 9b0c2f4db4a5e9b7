# Installing, wheels and releases. docs/install.md describes them.

PLATFORMS ?=
DIST_TOOLS := build/dist-tools
RELEASE = $(DIST_TOOLS)/bin/python scripts/release.py

.PHONY: install uninstall dist-tools wheel release test-dist

# Not every shell expands the ~ of PREFIX=~/.local.
prefix = $(patsubst ~/%,$(HOME)/%,$(PREFIX))

# The list of the last install may be root's, and CMake would then fail to write its own.
cmake_install = rm -f build/install_manifest.txt && DESTDIR=$(1) cmake --install build --prefix $(2)

# The loader finds a new library in the system's folders only once its cache knows it.
refresh_loader = $(if $(DESTDIR),,$(if $(filter /usr /usr/local,$(PREFIX:/=)),ldconfig || true))

install: all
	@$(call cmake_install,'$(DESTDIR)','$(prefix)')
	@$(refresh_loader)

# A trial install tells which files are ours, so that no record of the real one is needed.
uninstall: all
	@set -e; trial=$$(mktemp -d); trap 'rm -rf "$$trial"' EXIT; \
	$(call cmake_install,,"$$trial") >/dev/null; \
	find "$$trial" ! -type d -printf '%P\n' | while read -r file; do \
	    rm -fv '$(DESTDIR)$(prefix)'/"$$file"; done; \
	find "$$trial" -depth -type d -printf '%P\n' | grep ergtop | while read -r folder; do \
	    rmdir '$(DESTDIR)$(prefix)'/"$$folder" 2>/dev/null || true; done
	@$(refresh_loader)

dist-tools:
	@scripts/setup build mingw release
	@cmp -s requirements-dist.txt $(DIST_TOOLS)/installed.txt || { \
	    echo "Installing the tools that build wheels into $(DIST_TOOLS)" && \
	    python3 -m venv --clear $(DIST_TOOLS) && \
	    $(DIST_TOOLS)/bin/pip download -q --disable-pip-version-check -r requirements-dist.txt \
	        -d $(DIST_TOOLS)/wheels && \
	    $(DIST_TOOLS)/bin/pip install -q --disable-pip-version-check -r requirements-dist.txt \
	        --no-index --find-links $(DIST_TOOLS)/wheels && \
	    cp requirements-dist.txt $(DIST_TOOLS)/installed.txt; }

wheel: all dist-tools
	@$(RELEASE) $(PLATFORMS)

release: all dist-tools
	@$(RELEASE) --archives $(PLATFORMS)

test-dist: release asan windows-python
	@scripts/setup wine dist
	@$(call configure,build/windows,$(FOR_WINDOWS) $(WITH_TESTS))
	@cmake --build build/windows --target standin occupant
	$(PYTHON) -m pytest -q -n 2 $(or $(ARGS),tests/heavy/test_dist*.py)
