# The aarch64 build, and its unit tests under qemu-user. Debian's cross GCC is too old for it.

SYSROOT = $(abspath $(BUILD))/aarch64-root
CROSS_LIBRARIES = libc6-dev libseccomp-dev libjson-c-dev libmd-dev libunwind-dev liblzma-dev \
	libelf-dev libcapstone-dev libcap-dev libyaml-dev libpcre2-dev libcmocka-dev libgcc-12-dev

$(SYSROOT).ready: mk/cross.mk | $(AFTER_DEPS)
	@echo "Unpacking Debian's arm64 libraries"
	@scripts/as-root rm -rf $(SYSROOT)
	@mkdir -p $(BUILD)
	@scripts/as-root mmdebstrap --quiet --variant=extract --architectures=arm64 \
		--include='$(CROSS_LIBRARIES)' $(SUITE) $(SYSROOT)
	@touch $@

cross: $(SYSROOT).ready
	@$(MAKE) BUILD=$(BUILD)/aarch64 WERROR=1 CPPFLAGS=-DSLOWDOWN=10 AR=aarch64-linux-gnu-ar \
		CC='clang-22 --target=aarch64-linux-gnu --sysroot=$(SYSROOT)' EMULATOR='qemu-aarch64 -L $(SYSROOT)' \
		all unit $(BUILD)/aarch64/programs/scenes

# qemu-user has neither ptrace nor seccomp, so the guests need a whole machine.
vm-aarch64: cross
	scripts/as-root tests/vm/aarch64.sh $(BUILD)/aarch64

.PHONY: cross vm-aarch64
