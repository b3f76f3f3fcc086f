# The reference image and the Python example, built from Debian's packages.

SUITE ?= bookworm
IMAGES = $(BUILD)/images

$(IMAGES)/base-%.tar: image/base.sh | $(AFTER_DEPS)
	@echo "Building a Debian $* base (about 30 s)"
	@scripts/as-root image/base.sh $* $@

$(IMAGES)/reference/index.json: $(IMAGES)/base-$(SUITE).tar image/Dockerfile $(BUILD)/bin/entrypoint
	@echo "Building the reference image"
	@scripts/as-root image/build.sh $< image/Dockerfile . $(@D)

$(IMAGES)/python-tools/index.json: $(IMAGES)/base-$(SUITE).tar \
		$(addprefix examples/python-tools/,Dockerfile entrypoint.py)
	@echo "Building the Python example's image"
	@scripts/as-root image/build.sh $< examples/python-tools/Dockerfile examples/python-tools $(@D)

images: $(IMAGES)/reference/index.json $(IMAGES)/python-tools/index.json

demo: $(BUILD)/snug $(IMAGES)/reference/index.json
	scripts/as-root $(BUILD)/snug -C image record
	scripts/as-root $(BUILD)/snug -C image verify

.PHONY: images demo
