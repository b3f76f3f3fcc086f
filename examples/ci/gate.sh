#!/bin/sh
# Verifies the deployed command, as JUnit on stdout. Keep these flags the same as in production.
# Usage: gate.sh IMAGE
exec snug verify --format junit -- docker run --rm -i \
	--read-only --tmpfs /tmp:size=32m,noexec,nosuid \
	--cap-drop ALL --security-opt no-new-privileges --security-opt seccomp=seccomp.json \
	--network none --user 10001:10001 \
	--memory 256m --memory-swap 256m --cpus 0.5 --pids-limit 64 \
	"$1"
