#!/bin/bash
# Runs in the virtual machine: the installed package, on cgroup v2, on every engine.
set -euo pipefail
export TERM=dumb HOME=/root
[ "$(stat -fc %T /sys/fs/cgroup)" = cgroup2fs ]
dpkg --install ./*.deb >/dev/null
jq '.image = "oci:/srv/reference" | .limits = {memory: "64m", timeout: 120}' snug.json >manifest
useradd --create-home --groups docker visitor
snug doctor

# Usage: try USER FLAG...
try() {
	local user=$1 project
	shift
	project=$(runuser -u "$user" -- mktemp -d)
	install -o "$user" manifest "$project/snug.json"
	local snug=(runuser -u "$user" -- snug -C "$project" "$@")
	echo "--- $user $*"
	"${snug[@]}" record | tail -2
	"${snug[@]}" verify | grep -E -A2 '^FAIL|fork-bomb|erified'
	local hog='{"command": "python3 -c \"bytearray(b'"'x'"') * 2**28\""}'
	{ "${snug[@]}" call run_shell "$hog" || true; } | tee /dev/stderr | jq -Me '.kind == "memory"'
	if find /sys/fs/cgroup /tmp -name 'snug-*' | grep .; then return 1; fi
}

try root --engine podman
try visitor --engine docker
try root --engine oci --runtime crun
try root --engine oci --runtime runc
echo "All passed on $(uname -rm)"
