"""A million seccomp records, against the audit system's own tools."""

import json
import os
import random
import shutil

from bench import command, race, ratio
from support import EXTRAS, SNUG, peak_mib, sh


def audit_tools():
    """Unpacked and not installed, since the package starts a daemon."""
    if shutil.which("aureport"):
        return os.environ
    root = EXTRAS / "audit"
    if not root.exists():
        root.mkdir(parents=True)
        sh("sh", "-c", "apt-get download auditd $(apt-cache depends auditd | grep -o 'libauparse.*') &&"
           "for deb in *.deb; do dpkg-deb -x $deb .; done", cwd=root)
    return {"PATH": f"{root}/sbin:{root}/usr/sbin",
            "LD_LIBRARY_PATH": ":".join(str(path.parent) for path in root.rglob("libauparse.so*"))}


def write_log(path, count):
    rng = random.Random(1)
    with open(path, "w") as log:
        for n in range(count):
            name = f"app{rng.randrange(20)}"
            log.write(f"type=SECCOMP msg=audit({1800000000 + n // 100}.{n % 100:03}:{n + 1}): auid=4294967295 uid=0 gid=0 "
                      f'ses=4294967295 pid={rng.randrange(2, 30000)} comm="{name}" exe="/usr/bin/{name}" sig=0 '
                      f"arch=c000003e syscall={rng.randrange(300)} compat=0 ip=0x401000 code=0x50000\n")
    return path


def run(folder):
    log, env = write_log(folder / "audit.log", 1_000_000), audit_tools()
    counts = json.loads(sh(SNUG, "audit", "--format", "json", "--log", log, check=False).stdout)["denials"]
    assert sum(entry["count"] for entry in counts) == 1_000_000
    floor, ours, *peers = race("1,000,000 records", {
        "wc -l": command("wc", "-l", log, expect="1000000"),
        "snug audit --log": command(SNUG, "audit", "--log", log, expect="socket", status=1),
        "aureport --anomaly --summary": command("aureport", "-if", log, "--anomaly", "--summary", expect="1000000", env=env),
        "ausearch -m SECCOMP --raw": command("/bin/sh", "-c", 'ausearch -if "$0" -m SECCOMP --raw | /usr/bin/wc -l', log,
                                             expect="1000000", env=env)}, 3)
    ratio("logs: faster than the best peer", min(peers) / ours, least=2)
    ratio("logs: of wc -l", ours / floor)
    for copies in (1, 5):
        peak, _ = peak_mib("sh", "-c", 'cat "$@" | "$0" audit --log -', SNUG, *[log] * copies)
        ratio(f"peak memory at {copies} million", peak, unit=" MiB")
