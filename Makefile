VERSION = 0.1.0
BUILD ?= build

all: $(BUILD)/snug

include mk/build.mk
include $(filter-out mk/build.mk,$(wildcard mk/*.mk))

clean:
	rm -rf $(BUILD)

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
