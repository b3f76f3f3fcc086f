# Each parser under libFuzzer and the sanitizers. What a run finds stays in $(BUILD)/fuzz/found.

FUZZ_SECONDS ?= 30
FUZZ_TARGETS = manifest lock profile log command trace mcp answer text workload program schema
FUZZER = $(BUILD)/fuzz/fuzzer

$(BUILD)/fuzzer: $(call host,tests/fuzz/main.c $(FUZZED_SOURCES)) $(BUILD)/libsnug.a
	@$(CC) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(LIBS) $(FUZZED_LIBS)

fuzzer: | $(AFTER_DEPS)
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang-22 SANITIZE='$(SANITIZERS) -fsanitize=fuzzer-no-link' $(FUZZER)

fuzz-%: fuzzer
	@mkdir -p $(BUILD)/fuzz/corpus/$* $(BUILD)/fuzz/found
	@SNUG_FUZZ=$* $(FUZZER) -max_total_time=$(FUZZ_SECONDS) -timeout=30 -max_len=8192 \
		-artifact_prefix=$(BUILD)/fuzz/found/$*- $(BUILD)/fuzz/corpus/$* tests/fuzz/inputs/$* \
		2>$(BUILD)/fuzz/$*.log || { tail -40 $(BUILD)/fuzz/$*.log; exit 1; }
	@echo "$*: $$(tail -1 $(BUILD)/fuzz/$*.log)"

fuzz: $(addprefix fuzz-,$(FUZZ_TARGETS))

.PHONY: fuzzer fuzz
