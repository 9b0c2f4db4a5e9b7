# The size of a recording, and the speed of a month's. It needs 1.5 GB under build/ for a while.

.PHONY: bench-history

bench: bench-history

bench-history: all tools
	@$(call configure,build/bench,$(WITH_TESTS))
	@cmake --build build/bench --target make_history
	@$(PYTHON) bench/history.py $(ARGS)
