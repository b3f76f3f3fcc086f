# The formatter, the linters and the type checkers.

sources = $(shell find $(LIBRARY) cli examples image tests -name '$(1)')
SHELL_SCRIPTS = .ci/run $(wildcard scripts/*) packaging/snug.bash $(call sources,*.sh)
TIDIED = $(patsubst %.c,$(BUILD)/tidy/%.ok,$(call sources,*.c))

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(call sources,*.h) | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@clang-tidy-22 --quiet $< -- $(LANGUAGE) --embed-dir=$(BUILD)/bin -DGUESTS_DIGEST='""' \
		-DREACH_DIGEST='""' 2>/dev/null
	@touch $@
$(BUILD)/tidy/sandbox/guests.ok: $(GUESTS)

lint: $(TIDIED) | $(AFTER_DEPS)
	@clang-format-22 --dry-run -Werror $(call sources,*.[ch])
	scripts/check-layers
	shellcheck $(SHELL_SCRIPTS)
	$(PYTHON) -m flake8 examples python tests
	$(PYTHON) -m mypy --strict --cache-dir=$(BUILD)/mypy $(wildcard examples/*/*.py python/*.py) python/snug
	@$(MAKE) BUILD=$(BUILD)/strict WERROR=1 all

format:
	@clang-format-22 -i $(call sources,*.[ch])

.PHONY: lint format
