#!/bin/sh
# A hook for mmdebstrap: unpacks packages into the new root without their dependencies.
# Usage: unpack.sh ROOT PACKAGE...
set -eu
root=$1
shift
cd "$root/tmp"
APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get download -qq "$@"
for package in *.deb; do
	dpkg-deb --extract "$package" "$root"
	rm "$package"
done
