#!/bin/sh
# Builds a base with Python from Debian's packages, for machines that can reach no registry.
# Usage: image/base.sh SUITE OUT.tar [EXTRA,PACKAGES [MMDEBSTRAP_OPTION...]]
set -eu
suite=$1 out=$2 extra=${3:-}
shift $(($# < 3 ? $# : 3))

mkdir -p "$(dirname "$out")"
mmdebstrap --quiet --variant=essential --include="python3,passwd${extra:+,$extra}" \
	--dpkgopt='path-exclude=/usr/share/doc/*' \
	--dpkgopt='path-exclude=/usr/share/man/*' \
	--dpkgopt='path-include=/usr/share/man/man[1-9]' \
	--dpkgopt='path-exclude=/usr/share/info/*' \
	--dpkgopt='path-exclude=/usr/share/locale/*' \
	--dpkgopt='path-include=/usr/share/doc/*/copyright' \
	--format=tar "$@" "$suite" "$out.part"
mv "$out.part" "$out"
