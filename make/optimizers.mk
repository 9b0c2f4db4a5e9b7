# The optimizers on the traces of Zeus's paper, which are not part of this project.

TRACES ?= $(or $(ERGTOP_SHARED),../shared)/data/zeus
WITH_TRACES := ERGTOP_LIBRARY=build/libergtop.so PYTHONPATH=python:scripts

.PHONY: bench-tune tune-peers zeus-savings

bench: bench-tune

tune-peers: bench-peers
	@$(call install_peers,bench/requirements-tune.txt,build/tune-peers)

ifeq ($(wildcard $(TRACES)/summary_train.csv),)
bench-tune:
	@echo "Skipping the optimizers' benchmark: Zeus's traces are not in $(TRACES). Set TRACES."
else
bench-tune: all tune-peers
	@$(WITH_TRACES):$(BENCH_PEERS):build/tune-peers:tests/harness/absent \
	    $(PYTHON) bench/tune.py $(TRACES) $(ARGS)
endif

zeus-savings: all tools
	@$(WITH_TRACES) $(PYTHON) scripts/zeus_traces.py $(TRACES) $(ARGS)
