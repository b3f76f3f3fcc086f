#!/bin/sh
# Boots an emulated aarch64 machine from memory, and has it run aarch64-inside.sh on the cross build.
# Usage: tests/vm/aarch64.sh CROSS_BUILD_DIR
set -eu
build=$1 here=$(dirname "$0")
vm=$build/vm

# Packages are only unpacked, since their scripts cannot run here.
unpack() {
	mmdebstrap --quiet --variant=extract --architectures=arm64 --include="$2" bookworm "$vm/$1"
}
if [ ! -f "$vm/kernel" ]; then
	rm -rf "$vm"
	mkdir -p "$vm"
	unpack image base-files,dash,coreutils,findutils,tar,gzip,python3
	unpack root dash,coreutils,grep,sed,mount,util-linux,crun,runc,skopeo,umoci,libjson-c5,libmd0,libcap2,libyaml-0-2,libelf1,libcapstone4
	unpack linux linux-image-cloud-arm64
	umoci init --layout "$vm/root/image"
	umoci new --image "$vm/root/image:latest"
	umoci insert --image "$vm/root/image:latest" "$vm/image" /
	umoci config --image "$vm/root/image:latest" --architecture arm64
	cp "$vm"/linux/boot/vmlinuz-* "$vm/kernel"
fi

cp "$build/snug" "$build/programs/scenes" "$vm/root/usr/bin"
cp "$here/aarch64-inside.sh" "$vm/root/init"
(cd "$vm/root" && find . | cpio --quiet -o -H newc) >"$vm/initrd"
timeout 1800 qemu-system-aarch64 -machine virt -cpu cortex-a72 -smp 2 -m 3G -nographic -nic none \
	-no-reboot -kernel "$vm/kernel" -initrd "$vm/initrd" -append 'quiet loglevel=0 panic=-1' </dev/null |
	tee "$vm/log"
grep -q '^All passed' "$vm/log"
