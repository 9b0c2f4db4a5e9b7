# The real Zeus, apart from the test tools. With PYTHONPATH=$(BENCH_PEERS), it runs as installed.

BENCH_PEERS := build/peers:build/bench-peers

.PHONY: peers bench-peers

# $(call install_peers,REQUIREMENTS,FOLDER)
install_peers = cmp -s $(1) $(2)/installed.txt || { \
    echo "Installing $(1) into $(2)" && rm -rf $(2) && \
    $(PYTHON) -m pip install -q --disable-pip-version-check --no-deps --target $(2) -r $(1) && \
    cp $(1) $(2)/installed.txt; }

peers: tools
	@$(call install_peers,tests/requirements-peers.txt,build/peers)

bench-peers: peers
	@$(call install_peers,bench/requirements.txt,build/bench-peers)

test test-confined: peers
