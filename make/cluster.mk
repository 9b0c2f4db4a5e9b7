# `ergtop cluster` on the real Prometheus, with many simulated nodes.

.PHONY: bench-cluster

bench-cluster: all prometheus
	@PYTHONPATH=tests $(PYTHON) bench/cluster.py $(ARGS)

bench: bench-cluster
