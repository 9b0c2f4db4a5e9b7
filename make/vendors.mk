# What finding the processes of AMD and Intel GPUs costs. It needs PID and mount namespaces.

.PHONY: bench-vendors

bench: bench-vendors

bench-vendors: all tools
	@PYTHONPATH=tests $(PYTHON) bench/vendors.py $(ARGS)
