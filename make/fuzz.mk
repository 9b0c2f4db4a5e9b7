# The parsers under libFuzzer. `make test` has a brief run of the same targets.

TARGETS ?=
FUZZ_S ?= 20
WITH_LIBFUZZER := -DERGTOP_SANITIZE=address -DCMAKE_C_COMPILER=clang \
    -DCMAKE_C_FLAGS=-fsanitize=fuzzer-no-link

.PHONY: fuzz

fuzz: tools
	@scripts/setup fuzz
	@$(call configure,build/fuzz,$(WITH_TESTS) $(WITH_LIBFUZZER))
	@cmake --build build/fuzz --target fuzz_brief fuzz_guided
	@scripts/fuzz build/fuzz/tests/fuzz $(FUZZ_S) $(TARGETS)
