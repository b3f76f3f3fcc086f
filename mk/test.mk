# Tests, and what they run on.

PYTHON ?= /usr/bin/python3
PROGRAMS = $(BUILD)/programs
UNIT_TESTS = $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
SANITIZERS = -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# The fuzz targets, with the code that they take from the guests.
FUZZED_SOURCES = tests/fuzz/targets.c tests/fuzz/workload.c image/words.c \
	$(addprefix tracer/guest/,stack.c program.c module.c module_file.c task.c registers.c)
FUZZED_LIBS = -Wl,--wrap=registers_get -lunwind-generic -lunwind

$(BUILD)/unit/%: $(call host,tests/unit/%.c tests/unit/support.c $(FUZZED_SOURCES)) $(BUILD)/libsnug.a
	@mkdir -p $(@D)
	@$(CC) $(SANITIZE) -o $@ $^ $(LIBS) $(FUZZED_LIBS) -lcmocka

unit: $(UNIT_TESTS)
	@for test in $^; do $(EMULATOR) $$test || exit 1; done

# A small quarantine, since the evaluator forks thousands of times.
# Linked as shared libraries, gcc's two runtimes would not both write to the tests' log_path.
sanitize: | $(AFTER_DEPS)
	@ASAN_OPTIONS=quarantine_size_mb=8 $(MAKE) BUILD=$(BUILD)/sanitize SANITIZE='$(SANITIZERS)' \
		LDFLAGS='-static-libasan -static-libubsan' all unit

# Workloads for the tracer: static, so that they run in any image.
PROGRAM_FLAGS = -std=gnu23 -D_GNU_SOURCE -O1 -Wall -static -pthread
$(PROGRAMS)/%: tests/programs/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@$(CC) $(PROGRAM_FLAGS) -o $@ $<
$(PROGRAMS)/%-stripped: $(PROGRAMS)/%
	@strip -o $@ $<
$(PROGRAMS)/%-musl: tests/programs/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@REALGCC=gcc musl-gcc $(PROGRAM_FLAGS) -o $@ $<
$(PROGRAMS)/i386: tests/programs/i386.S | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@$(CC) -m32 -static -nostdlib -o $@ $<
$(PROGRAMS)/gotool: tests/programs/gotool.go
$(PROGRAMS)/goserver: tests/programs/servers/server.go
$(PROGRAMS)/gotool $(PROGRAMS)/goserver: | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@CGO_ENABLED=0 GOCACHE=$(abspath $(BUILD))/go-cache GOFLAGS=-buildvcs=false go build -o $@ $<

TEST_PROGRAMS = $(addprefix $(PROGRAMS)/,scenes calls calls-musl calls-stripped verdicts filtered \
	without gotool goserver hostile \
	$(if $(filter x86_64,$(MACHINE)),i386))

$(IMAGES)/lab.tar: image/base.sh | $(AFTER_DEPS)
	@echo "Building the tests' image"
	@scripts/as-root image/base.sh bookworm $@ \
		nodejs,busybox-static,nginx-light,redis-server,strace,iproute2

# Servers, runtimes and everyday programs, for the tests of reach.
YARD = postgresql ruby default-jre-headless libpython3.11-testsuite nginx-light redis-server nodejs \
	make git curl procps psmisc gosu xz-utils bzip2 zstd jq sqlite3 attr acl ripgrep binutils file \
	patch bc cpio rsync zip unzip tini catatonit
$(IMAGES)/yard.tar: image/base.sh | $(AFTER_DEPS)
	@echo "Building the image of servers and programs (about 2 minutes)"
	@scripts/as-root image/base.sh bookworm $@ '$(YARD)'

# What a coding agent works with. Debian's matplotlib would bring a gigabyte that it never loads,
# so it is unpacked without its dependencies.
DESK = make git tcc libc6-dev python3-pytest python3-numpy python3-pil python3-cycler \
	python3-kiwisolver python3-dateutil python3-pyparsing python-matplotlib-data fonts-dejavu-core
$(IMAGES)/desk.tar: image/base.sh tests/support/unpack.sh | $(AFTER_DEPS)
	@echo "Building the image of an agent's tools"
	@scripts/as-root image/base.sh bookworm $@ '$(DESK)' \
		--customize-hook='tests/support/unpack.sh "$$1" python3-matplotlib python3-fonttools'

$(IMAGES)/office.tar: image/base.sh | $(AFTER_DEPS)
	@echo "Building the image of Go and LibreOffice (about 2 minutes)"
	@scripts/as-root image/base.sh bookworm $@ golang-go,libreoffice-writer-nogui,libreoffice-calc-nogui

$(IMAGES)/reference-next/index.json: $(IMAGES)/base-trixie.tar image/Dockerfile $(BUILD)/bin/entrypoint
	@scripts/as-root image/build.sh $< image/Dockerfile . $(@D)
$(IMAGES)/python-tools-next/index.json: $(IMAGES)/base-trixie.tar \
		$(addprefix examples/python-tools/,Dockerfile entrypoint.py)
	@scripts/as-root image/build.sh $< examples/python-tools/Dockerfile examples/python-tools $(@D)

test-setup: $(BUILD)/snug images $(TEST_PROGRAMS) $(IMAGES)/lab.tar $(IMAGES)/yard.tar \
	$(IMAGES)/desk.tar \
	$(IMAGES)/reference-next/index.json $(IMAGES)/python-tools-next/index.json

PYTEST = scripts/as-root $(PYTHON) -B -m pytest
SANITIZED_PYTEST = scripts/as-root env SNUG_TEST_SANITIZED=1 $(PYTHON) -B -m pytest -m 'not plain_only'

# The modules that feed snug most of its hostile input. `soak` runs the others under the sanitizers too.
HOSTILE_TESTS = $(patsubst %,tests/e2e/test_%.py,audit bad_input export hiding hostile parameters profiles reach writes)

test: unit sanitize test-setup
	$(PYTEST) $(TESTS)
	$(if $(TESTS),,$(SANITIZED_PYTEST) $(HOSTILE_TESTS))

test-sanitized: sanitize test-setup
	$(SANITIZED_PYTEST) $(TESTS)

# The same tests with the counts that show up rare faults: 300 starts, 100 gates, 7,500 calls.
soak: test-sanitized $(IMAGES)/office.tar
	scripts/as-root env SNUG_TEST_SOAK=1 $(PYTHON) -B -m pytest -m 'repeated or soak_only'

$(BUILD)/vm/disk: tests/vm/build.sh | $(AFTER_DEPS)
	@echo "Building a virtual machine (about 2 minutes)"
	@scripts/as-root tests/vm/build.sh amd64 $(@D)

# The package on Debian 13 with systemd and cgroup v2, whatever this host has.
# Each release has another Zydis, so this host's goes along.
vm: $(BUILD)/vm/disk deb $(IMAGES)/reference/index.json
	cd $(BUILD) && apt-get download -qq $$(dpkg-deb -f snug_$(VERSION)_*.deb Depends | grep -o 'libzydis[0-9.]*')
	tests/vm/run.sh $(BUILD)/vm $(BUILD)/snug_$(VERSION)_*.deb $(BUILD)/libzydis*.deb \
		$(IMAGES)/reference image/snug.json

bench: test-setup
	scripts/as-root env PYTHONPATH=tests:python $(PYTHON) -B -m bench $(BENCHMARKS)

.PHONY: unit sanitize test-setup test test-sanitized soak vm bench
