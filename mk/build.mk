# Compiles snug, and the guest programs that it carries inside it.

ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-print-directory

# `make deps test` must not start compiling before deps has finished.
AFTER_DEPS = $(filter deps,$(MAKECMDGOALS))

CFLAGS ?= -O2 -g
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)))
LANGUAGE = -std=gnu23 -D_GNU_SOURCE -I. -DSNUG_VERSION='"$(VERSION)"'
WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wcast-qual -Wstrict-prototypes -Wmissing-prototypes -Wimplicit-fallthrough \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
HARDENING = -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -fstack-protector-strong -fstack-clash-protection
# Structures go whole into caches and sockets. Clang clears their padding unasked.
CLEAR_PADDING := $(if $(findstring clang,$(shell $(CC) --version 2>/dev/null)),,-fzero-init-padding-bits=all)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CLEAR_PADDING) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK_HARDENING = -Wl,-z,relro,-z,now,-z,noexecstack -Wl,--as-needed
LIBS = -lseccomp -ljson-c -lmd -lcap -lyaml -lelf -lpcre2-8 $(DISASSEMBLER_$(MACHINE))
DISASSEMBLER_x86_64 = -lZydis
DISASSEMBLER_aarch64 = -lcapstone

# libelf needs zstd only where it was built with it.
STATIC_ELF = -lelf -lz $(filter /%,$(shell $(CC) -print-file-name=libzstd.a))

# SANITIZE holds flags for host code only; the guests run under filters and ptrace.
host = $(patsubst %.c,$(BUILD)/host/%.o,$(1))
guest = $(patsubst %.c,$(BUILD)/guest/%.o,$(1))

host_sources = $(sort $(shell find $(wildcard $(1)) -name '*.c' ! -path '*/guest/*' ! -path '*/bare/*'))
LIBRARY_SOURCES := $(filter-out profile/reach/code/decode_%,$(call host_sources,$(LIBRARY))) \
	profile/reach/code/decode_$(MACHINE).c
GUESTS = $(addprefix $(BUILD)/bin/,entrypoint tracer probe launcher)

# Rewritten when the compiler changes, so that no object of the last one stays.
$(BUILD)/compiler: ALWAYS | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@version=$$(scripts/check-compiler $(CC)) && \
		{ grep -qsxF "$$version" $@ || echo "$$version" >$@; }
.PHONY: ALWAYS

$(BUILD)/host/%.o: %.c $(BUILD)/compiler
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -fPIE $(or $(SANITIZE),$(HARDENING)) -c -o $@ $<

$(BUILD)/guest/%.o: %.c $(BUILD)/compiler
	@mkdir -p $(@D)
	@echo "CC $< (guest)"
	@$(COMPILE) $(HARDENING) -ffunction-sections -fdata-sections $(GUEST_FLAGS) -c -o $@ $<

$(BUILD)/guest/libbase.a: $(call guest,$(wildcard base/*.c))
	@rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/libsnug.a: $(call host,$(LIBRARY_SOURCES))
	@rm -f $@ && $(AR) rcs $@ $^

include mk/entrypoint.mk

$(BUILD)/bin/tracer: $(call guest,$(wildcard tracer/guest/*.c) profile/seccomp/bpf.c) \
	$(BUILD)/guest/libbase.a
$(BUILD)/bin/tracer: GUEST_LIBS = -lunwind-generic -lunwind -llzma $(STATIC_ELF)

# These two have no libc, so that they start under any profile that can start a container.
$(BUILD)/bin/probe: $(call guest,$(wildcard verifier/guest/*.c) base/bare/system.c)
$(BUILD)/bin/launcher: $(call guest,$(wildcard sandbox/guest/*.c) base/bare/system.c)
$(BUILD)/bin/probe $(BUILD)/bin/launcher: GUEST_LIBS = -nostdlib -lgcc
$(addprefix $(BUILD)/guest/,verifier/%.o sandbox/%.o base/bare/%.o): \
	GUEST_FLAGS = -ffreestanding -fno-stack-protector -U_FORTIFY_SOURCE

$(GUESTS):
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) -static -s -Wl,--gc-sections,-z,noexecstack -o $@ $^ $(GUEST_LIBS)

$(BUILD)/host/sandbox/guests.o: $(GUESTS)
$(BUILD)/host/sandbox/guests.o: private LANGUAGE += --embed-dir=$(BUILD)/bin \
	-DGUESTS_DIGEST="\"$$(cat $(GUESTS) | sha256sum | cut -c1-16)\""

# The cache of outlines is good for one version of the code that makes them.
OUTLINERS = $(wildcard profile/reach/outline* profile/reach/code/*) profile/syscalls/argument_table.c
$(BUILD)/host/profile/reach/store.o: $(OUTLINERS)
$(BUILD)/host/profile/reach/store.o: private LANGUAGE += \
	-DREACH_DIGEST="\"$$(cat $(sort $(OUTLINERS)) | sha256sum | cut -c1-16)\""

$(BUILD)/snug: $(call host,$(call host_sources,cli)) $(BUILD)/libsnug.a
	@echo "LD $@"
	@$(CC) -pie $(SANITIZE) $(LINK_HARDENING) $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(shell find $(BUILD)/host $(BUILD)/guest -name '*.d' 2>/dev/null)
