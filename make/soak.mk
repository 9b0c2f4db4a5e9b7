# More than a day of the screen, `record` and `serve`, on a clock that leaps over their waits.

.PHONY: test-soak

test-soak: all asan
	@cmake --build build/asan --target leaping_clock
	$(PYTHON) -m pytest -q $(or $(ARGS),tests/heavy/test_soak.py)
