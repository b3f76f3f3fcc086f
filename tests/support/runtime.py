"""Starts containers with a bare runtime, so that snug's profiles are judged without snug."""

import json
import shutil
import tempfile
import uuid
from pathlib import Path

from support import EXTRAS, sh

RUNTIMES = {
    "runc": shutil.which("runc"),
    "crun": shutil.which("crun"),
    "runc-new": EXTRAS / "bin" / "runc",
}


def prefix(runtime):
    """crun refuses a host that mounts both cgroup versions."""
    if "crun" in str(runtime) and Path("/sys/fs/cgroup/unified").is_dir():
        return ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/fs/cgroup/unified; exec "$@"', "-"]
    return []


def spec(rootfs, argv, profile, work=None, no_new_privileges=True, uid=10001):
    mounts = [("proc", "/proc", "proc", []), ("tmpfs", "/dev", "tmpfs", ["mode=755"]),
              ("devpts", "/dev/pts", "devpts", ["newinstance", "ptmxmode=0666"]),
              ("tmpfs", "/dev/shm", "tmpfs", ["mode=1777"]), ("sysfs", "/sys", "sysfs", ["ro"]),
              ("tmpfs", "/tmp", "tmpfs", ["noexec", "nosuid", "size=32m", "mode=1777"])]
    if work:
        mounts.append(("bind", "/work", str(work), ["bind", "rw"]))
    linux = {"namespaces": [{"type": kind} for kind in ("pid", "network", "ipc", "uts", "mount")]}
    if profile:
        linux["seccomp"] = profile if isinstance(profile, dict) else json.loads(Path(profile).read_text())
    return {
        "ociVersion": "1.0.2", "hostname": "sandbox", "root": {"path": str(rootfs), "readonly": True},
        "process": {"user": {"uid": uid, "gid": uid}, "args": [str(word) for word in argv], "cwd": "/work",
                    "env": ["PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin", "LANG=C.UTF-8"],
                    "capabilities": {"bounding": []}, "noNewPrivileges": no_new_privileges},
        "mounts": [{"type": t, "destination": d, "source": s, "options": o} for t, d, s, o in mounts],
        "linux": linux,
    }


def run(rootfs, argv, profile, runtime="runc", stdin="", timeout=120, **options):
    name = f"bare-{uuid.uuid4().hex}"
    path = RUNTIMES[runtime]
    with tempfile.TemporaryDirectory() as bundle:
        Path(bundle, "config.json").write_text(json.dumps(spec(rootfs, argv, profile, **options)))
        command = [*prefix(path), path, "--root", f"{bundle}/state"]
        try:
            return sh(*command, "run", "--bundle", bundle, name, input=stdin, check=False, timeout=timeout)
        finally:
            if Path(bundle, "state", name).exists():
                sh(*command, "delete", "--force", name, check=False)
