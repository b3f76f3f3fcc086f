#!/bin/sh
# Builds a Debian 13 machine with systemd, cgroup v2, Docker and Podman.
# Usage: tests/vm/build.sh ARCHITECTURE OUT_DIR
set -eu
architecture=$1 out=$2
rm -rf "$out"
mkdir -p "$out"
mmdebstrap --quiet --variant=apt --architectures="$architecture" \
	--include="linux-image-cloud-$architecture,systemd-sysv,udev,dbus,dbus-user-session,libpam-systemd" \
	--include=docker.io,docker-cli,podman,uidmap,crun,runc,skopeo,umoci,jq,libjson-c5,libyaml-0-2,libelf1t64 \
	--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
	trixie "$out/root"
cp "$out"/root/boot/vmlinuz-* "$out/kernel"
cp "$out"/root/boot/initrd.img-* "$out/initrd"
mkfs.ext4 -q -d "$out/root" "$out/disk.part" 6G
rm -rf "$out/root"
mv "$out/disk.part" "$out/disk"
chmod -R a+rX "$out"
