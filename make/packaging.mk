# The validators of packaging/, and a cluster to try. docs/deploy.md describes both.

NODES ?= 4

.PHONY: packaging-tools demo-cluster

packaging-tools: tools
	@scripts/setup packaging
	@$(call install_peers,tests/heavy/requirements-packaging.txt,build/packaging-tools)

test-serve: packaging-tools

demo-cluster: all prometheus
	@PYTHONPATH=tests $(PYTHON) packaging/demo_cluster.py build/ergtop $(NODES)
