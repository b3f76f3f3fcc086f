#!/bin/sh
# Builds a Dockerfile on a base tar into an OCI layout, with no daemon and no registry.
# Usage: image/build.sh BASE.tar DOCKERFILE CONTEXT OUT_DIR
set -eu
base=$1 dockerfile=$2 context=$3 out=$4

store=$(mktemp -d "${TMPDIR:-/var/tmp}/snug-build.XXXXXX")
trap 'rm -rf "$store"' EXIT
trap 'exit 130' INT TERM
# vfs is the one storage driver that works everywhere, inside containers too.
builder() {
	buildah --root "$store/root" --runroot "$store/run" --storage-driver vfs "$@"
}

scratch=$(builder from scratch)
builder add --quiet "$scratch" "$base" /
builder commit --quiet --rm "$scratch" localhost/snug-base >/dev/null
# Its default limits are above what root may set on some hosts.
builder bud --quiet --isolation chroot --pull-never --build-arg BASE=localhost/snug-base \
	--ulimit nofile=1024:1024 --ulimit nproc=1024:1024 \
	--tag localhost/snug-built --file "$dockerfile" "$context" >/dev/null
builder push --quiet --compression-format gzip --compression-level 1 localhost/snug-built \
	"oci:$store/layout"
rm -rf "$out"
mv "$store/layout" "$out"
chmod -R a+rX "$out"
