"""Projects around tests/programs/hostile.c, and snug's own processes as targets."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from support import PROGRAMS, SNUG, docker, sh

OWN_ENTRYPOINT = ["/hostile", "entrypoint"]
LIMITS = {"timeout": 20, "work": "20m", "output": "4m", "cpus": 1}


def image():
    """Nothing but the program."""
    tag = f"snug-test-hostile:{int((PROGRAMS / 'hostile').stat().st_mtime)}"
    with tempfile.TemporaryDirectory() as folder:
        sh("tar", "cf", f"{folder}/root.tar", "-C", PROGRAMS, "hostile")
        return docker.import_tar(f"{folder}/root.tar", tag)


def args(*moves):
    return {"command": " ".join(["/hostile", *map(str, moves)])}


def manifest(*case):
    """As wide as a profile gets with no guarded call, so that only the sandbox stands in a move's way."""
    wide = ["basic", "change-files", "processes", "self-sandbox"]
    allow = [{"ability": ability, "tools": ["run_shell"], "reason": "test"} for ability in wide]
    allow.append({"syscalls": ["socketpair", "sendmsg", "ioctl"], "tools": ["run_shell"], "reason": "test"})
    tools = {"run_shell": {"cases": [{"args": args(*case)}]}}
    return {"image": image(), "entrypoint": "builtin", "limits": dict(LIMITS), "allow": allow, "tools": tools}


def play(project, *moves, work=None, verb="call", **options):
    flags = ("--work", work) if work else ()
    return project.json(verb, *flags, "run_shell", json.dumps(args(*moves)), **{"status": None, **options})


def start(project, *moves, work):
    argv = project.argv("call", "--work", work, "run_shell", json.dumps(args(*moves)))
    return subprocess.Popen([SNUG, *argv], stdout=subprocess.PIPE, text=True)


def helpers_of(pid):
    """The keepers and the janitor that one snug has started."""
    return [int(word) for word in sh("pgrep", "--parent", pid, "^sandbox-", check=False).stdout.split()]


def is_still(path, seconds=0.3):
    """Whether nothing appends to the file any more."""
    size = Path(path).stat().st_size
    time.sleep(seconds)
    return Path(path).stat().st_size == size
