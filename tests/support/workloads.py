"""The ordinary tool calls in tests/data, all model-written."""

import contextlib
import hashlib
import json
import os
import stat
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import DATA, Project, layout, runtime, sh

ENTRYPOINTS = {"reference": ["/app/entrypoint"], "python-tools": ["python3", "/app/entrypoint.py"]}


def load(name):
    return [json.loads(line) for line in (DATA / f"{name}.jsonl").read_text().splitlines()]


def fill(folder, call):
    folder.mkdir(parents=True, exist_ok=True)
    sh("sh", "-c", call["setup"], cwd=folder, umask=0o022)
    sh("chown", "-hR", "10001:10001", folder)


def project(folder, image, engine="oci"):
    """A project whose cases are the 25 calls to record."""
    tools = {}
    for call in load("record"):
        fill(Path(folder) / "fixtures" / call["id"], call)
        case = {"args": call["args"], "exit": call.get("exit", 0), "fixture": f"fixtures/{call['id']}"}
        tools.setdefault(call["name"], {"cases": []})["cases"].append(case)
    return Project(folder, {"image": layout(image), "tools": tools}, engine)


def snapshot(folder, since):
    """Each file's kind, mode, links, content and time; a time of the run itself counts as 'now'."""
    files = {}
    for path in sorted(folder.rglob("*")):
        info = path.lstat()
        content = None
        if stat.S_ISLNK(info.st_mode):
            content = os.readlink(path)
        elif stat.S_ISREG(info.st_mode):
            content = hashlib.sha256(path.read_bytes()).hexdigest()
        when = "now" if info.st_mtime > since else info.st_mtime
        files[str(path.relative_to(folder))] = (info.st_mode, info.st_nlink, info.st_uid, content, when)
    return files


def perform(rootfs, entrypoint, profile, call):
    # A new tmpfs numbers its inodes the same way each time, and mv -v prints in their order.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as parent, contextlib.ExitStack() as mounted:
        sh("mount", "-t", "tmpfs", "none", parent)
        mounted.callback(sh, "umount", "--lazy", parent)
        work, since = Path(parent) / "work", time.time() - 60
        fill(work, call)
        request = json.dumps({"name": call["name"], "args": call["args"]})
        done = runtime.run(rootfs, entrypoint, profile, stdin=request, work=work)
        assert profile or done.stdout.startswith("{"), done.stderr
        return done.returncode, done.stdout, done.stderr, snapshot(work, since)


def differences(recorded, entrypoint, calls):
    """The calls that end differently under their tool's profile than with no filter at all."""
    def both(call):
        profiles = (None, recorded.dir / "seccomp" / f"{call['name']}.json")
        return [pool.submit(perform, recorded.rootfs(), entrypoint, profile, call) for profile in profiles]

    with ThreadPoolExecutor(5) as pool:
        pairs = {call["id"]: both(call) for call in calls}
        results = {name: [future.result() for future in pair] for name, pair in pairs.items()}
    return {name: str(pair)[:1500] for name, pair in results.items() if pair[0] != pair[1]}
