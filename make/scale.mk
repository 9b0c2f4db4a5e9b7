# What ten times the processes, GPUs, windows and recorded frames cost. It starts 10,000 processes.

.PHONY: bench-scale

bench: bench-scale

bench-scale: all tools
	@$(call configure,build/bench,$(WITH_TESTS))
	@cmake --build build/bench --target measure many_windows standin make_history
	@PYTHONPATH=tests $(PYTHON) bench/scale.py $(ARGS)
