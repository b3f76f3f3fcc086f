VERSION = 0.1.0
BUILD ?= build

all: $(BUILD)/snug

include mk/build.mk
include mk/images.mk mk/test.mk mk/lint.mk mk/install.mk

clean:
	rm -rf $(BUILD)

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
