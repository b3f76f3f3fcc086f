#!/bin/sh
# The emulated aarch64 machine's init: the tracer's scenes and reach, then record, verify and call.
set -eu
export PATH=/usr/sbin:/usr/bin:/sbin:/bin TERM=dumb

# A runtime cannot pivot out of the initial filesystem.
if [ ! -e /moved ]; then
	mkdir /new
	mount -t tmpfs none /new
	cp -a /bin /etc /image /init /lib /sbin /usr /new
	mkdir -p /new/moved /new/proc /new/sys /new/dev /new/tmp /new/var/tmp /new/run
	exec switch_root /new /init
fi
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev
mount -t cgroup2 none /sys/fs/cgroup
echo 'root:x:0:0::/root:/bin/sh' >/etc/passwd
cd /tmp

# Usage: scene NAME STATUS MARK...
scene() {
	name=$1 status=$2
	shift 2
	snug record -o scene.json --exit "$status" --exact -- scenes "$name" >/dev/null
	for mark; do grep -q "\"$mark\"" scene.json; done
}
scene markers 0 fchdir renameat linkat symlinkat unlinkat
scene thread-exec 7 flock
scene children 0 fsync ftruncate fchmod flock fdatasync
scene daemon 0 fchmod
scene signals 0
scene job-control 0
scene massacre 5 fchmod
scene own-filter 0 fsync fchmod flock
scene cpus 0 sched_getaffinity
scene untraced 0 fchmod

# A call outside the reach, or a number that was not followed, leaves it without a bound.
for command in 'scenes children' 'scenes thread' 'ls -lR /etc' 'cp -a /etc copy' 'sort --parallel=2 /init' \
	'flock lock nice taskset 1 setpriv --reuid 9 id -u' 'ipcmk -Q' 'timeout 9 sleep 0.1' 'umoci ls --layout /image'; do
	# shellcheck disable=SC2086
	snug record -o reach.json -- $command 2>&1 >/dev/null | tee notes
	grep -q 'snug: wrote' notes
	if grep -q 'stand in' notes; then exit 1; fi
done

snug init oci:/image
sed -i 's/"entrypoint"/"limits": {"memory": "64m", "cpus": 1}, &/' snug.json
for runtime in crun runc; do
	export SNUG_RUNTIME=$runtime
	snug record | tee notes
	if grep -q 'stand in' notes; then exit 1; fi
	snug verify
	snug call run_shell '{"command": "sh -c \"mkdir a; cp -r /etc a; tar czf t a; find a | sort | tail -1\""}' |
		grep '^{"output":"a/etc/'
done
snug why getdents64 | tee /dev/stderr | grep -q readdir
snug verify --self-test >self-test || { cat self-test && exit 1; }
echo "All passed on $(uname -rm)"
