VERSION = 0.1.0
BUILD ?= build

all: $(BUILD)/snug

# The library's folders, from the bottom up. scripts/check-layers holds their order.
LIBRARY = base profile project sandbox tracer auditor verifier runner

include mk/build.mk
include mk/images.mk mk/test.mk mk/lint.mk mk/install.mk mk/cross.mk mk/fuzz.mk

# Installs what the other goals on the command line need; alone, what the tests need.
GOALS = $(or $(filter-out deps,$(MAKECMDGOALS)),test)
TESTING = $(filter test test-sanitized unit sanitize soak bench,$(GOALS))
deps:
	@scripts/install-deps run $(if $(TESTING),test) \
		$(filter lint cross fuzz vm vm-aarch64 deb,$(GOALS:fuzzer=fuzz))
	@$(if $(TESTING),scripts/install-extras)

clean:
	scripts/as-root rm -rf $(BUILD)

.PHONY: all deps clean
.DELETE_ON_ERROR:
.SECONDARY:
