#!/bin/sh
# Boots the machine, with no network, and has it run inside.sh on the files given.
# Usage: tests/vm/run.sh MACHINE_DIR FILE...
set -eu
machine=$1
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir "$scratch/files"
cp -r "$@" "$(dirname "$0")/inside.sh" "$scratch/files"
tar cf "$scratch/files.tar" -C "$scratch/files" .
start="cd /srv && tar xf /dev/vdb && bash inside.sh >/dev/hvc0 2>&1"
timeout 2400 qemu-system-x86_64 -machine "q35,accel=${ACCELERATOR:-tcg}" -cpu max -smp 2 -m 4G \
	-display none -nic none -no-reboot -serial "file:$scratch/console" \
	-device virtio-serial -chardev stdio,id=out -device virtconsole,chardev=out \
	-drive "file=$machine/disk,format=raw,if=virtio,snapshot=on" \
	-drive "file=$scratch/files.tar,format=raw,if=virtio,readonly=on" \
	-kernel "$machine/kernel" -initrd "$machine/initrd" \
	-append "root=/dev/vda rw console=ttyS0 quiet panic=-1 systemd.mask=serial-getty@hvc0.service \
systemd.wants=docker.service systemd.wants=dbus.service systemd.run=\"/bin/sh -c '$start'\"" </dev/null | tee "$scratch/log"
grep -q '^All passed' "$scratch/log" || { tail -20 "$scratch/console" && exit 1; }
