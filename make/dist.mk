# Installing, wheels and releases. docs/install.md describes them.

PLATFORMS ?=
DIST_TOOLS := build/dist-tools
RELEASE = $(DIST_TOOLS)/bin/python scripts/release.py

.PHONY: install uninstall dist-tools wheel release test-dist

# The loader finds a new library in the system's folders only once its cache knows it.
refresh_loader = $(if $(DESTDIR),,$(if $(filter /usr /usr/local,$(PREFIX:/=)),ldconfig || true))

install: all
	@DESTDIR='$(DESTDIR)' cmake --install build --prefix '$(PREFIX)'
	@$(refresh_loader)

# A trial install tells which files are ours, so that no record of the real one is needed.
uninstall: all
	@set -e; trial=$$(mktemp -d); trap 'rm -rf "$$trial"' EXIT; \
	DESTDIR= cmake --install build --prefix "$$trial" >/dev/null; \
	find "$$trial" ! -type d -printf '%P\n' | while read -r file; do \
	    rm -fv '$(DESTDIR)$(PREFIX)'/"$$file"; done; \
	find "$$trial" -depth -type d -printf '%P\n' | grep ergtop | while read -r folder; do \
	    rmdir '$(DESTDIR)$(PREFIX)'/"$$folder" 2>/dev/null || true; done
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
