# The pages, in Chromium.

.PHONY: test-browser

test-browser: asan
	@scripts/setup browser
	$(PYTHON) -m pytest -q $(or $(ARGS),$(wildcard tests/heavy/test_*_page.py))
