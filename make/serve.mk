# `ergtop serve` beside the real Prometheus, and beside nvitop-exporter.

.PHONY: prometheus test-serve bench-serve

prometheus: tools
	@PYTHONPATH=tests $(PYTHON) -m harness.prometheus >/dev/null

test-serve: asan peers prometheus
	$(PYTHON) -m pytest -q -n 2 $(or $(ARGS),tests/heavy/test_serve*.py)

bench-serve: all peers
	@$(call configure,build/bench,$(WITH_TESTS))
	@cmake --build build/bench --target standin
	@PYTHONPATH=tests $(PYTHON) bench/serve.py $(ARGS)

bench: bench-serve
