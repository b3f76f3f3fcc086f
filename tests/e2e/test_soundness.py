"""Real programs and a real test suite stay within what snug grants them."""

import json
import re
import shlex
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import DATA, PROGRAMS, Project, allowed, sh, size, workloads

pytestmark = pytest.mark.plain_only("slow, and about the profiles rather than snug's own code")

FILES = r"""
printf 'pear 3\napple 1\nfig 2\n' >a.txt; printf 'pear 3\napple 9\n' >b.txt; sort a.txt >sorted; seq 30000 >big
mkdir -p d/s e empty package/DEBIAN; echo one >d/1.txt; echo two >d/s/2.txt; echo one >e/1.txt; ln -s a.txt link
bzip2 <a.txt >a.bz2; gzip <a.txt >a.gz; xz -F lzma <a.txt >a.lzma; zip -q a.zip a.txt; echo a.txt | cpio -o >a.cpio
printf 'Package: a1\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n' >package/DEBIAN/control
dpkg-deb -b package a.deb; diff a.txt b.txt >change; echo 'a(1) * 4' >sums; printf 'all: x y\nx y:\n\ttouch $@\n' >rules
printf '*1\r\n$4\r\nPING\r\n' >a.aof; echo 'mine|mine, cols#80,' >terminal; echo nop >code.s; as -o code.o code.s
ar rc lib.a code.o; truncate -s 128k swap minix; mkswap -q swap; mkfs.minix minix; echo 'Zone Mine 1:00 - ABC' >zone
echo 'pid pid; events {}' >nginx.conf
"""


def test_no_program_makes_a_call_outside_its_reach(tmp_path, yard):
    (tmp_path / "files").mkdir()
    sh("docker", "run", "--rm", "--network", "none", "-v", f"{tmp_path}/files:/w", "-w", "/w", yard, "sh", "-c", FILES)
    tools = {}
    for line in (DATA / "programs.txt").read_text().splitlines()[1:]:
        argv = shlex.split(line)
        status = int(argv.pop(0)) if argv[0].isdigit() else 0
        name = re.sub(r"\W", "_", argv[0].split("/")[-1])
        tools[name] = {"programs": [argv[0]], "cases": [{"argv": argv, "exit": status, "fixture": "files"}]}
    deny = [{"ability": name, "reason": "only unguarded calls count"} for name in ("network", "raw-sockets", "admin")]
    project = Project(tmp_path, {"image": yard, "tools": tools, "deny": deny})
    project.run("record", timeout=900)

    locked, bounded = json.loads((tmp_path / "snug.lock").read_text())["tools"], set()
    for name, tool in locked.items():
        reach = locked[tool["reach"]]["reach"] if isinstance(tool["reach"], str) else tool["reach"]
        assert not [cause for cause in reach["unbounded"] if "not a constant" not in cause], name
        outside = {call["syscall"] for call in tool["calls"]} - {call["syscall"] for call in reach["calls"]}
        assert outside <= {"execve"} or reach["unbounded"], name
        bounded |= set() if reach["unbounded"] else {name}
    print(f"{len(bounded)} of {len(locked)} are bounded; the others are {sorted(set(locked) - bounded)}")
    assert len(bounded) >= 200 and {"node", "python3", "rg", "git", "postgres"} <= bounded


QUICK = "posix selectors shutil fcntl resource asyncio.test_locks asyncio.test_pep492 pty".split()
# The rest of asyncio, and logging, need sockets to start at all.
FULL = QUICK + """os subprocess signal threading mmap select poll tempfile pathlib fileio time openpty wait3 wait4 fork1 glob
    tarfile zipfile faulthandler io uuid dbm grp pwd posixpath file threadsignals""".split() + [
    "asyncio.test_" + name for name in """futures futures2 context protocols queues proactor_events runners selector_events
    sslproto ssl threads sendfile transports timeouts taskgroups waitfor subprocess tasks""".split()]


def passing(yard, profile, module):
    """The tests of one of CPython's modules that pass under a profile, or else Docker's own less socket and ptrace."""
    module = "test_" + module
    name = f"snug-test-{uuid.uuid4().hex}"
    try:
        done = sh("docker", "run", "--rm", "--name", name, "--network", "none", "--user", "65534", "--cap-drop", "ALL",
                  "--security-opt", "no-new-privileges", "--memory", "2g", "--pids-limit", "2000",
                  "-v", f"{PROGRAMS}:/p:ro", "-w", "/tmp",
                  *(["--security-opt", f"seccomp={profile}", yard] if profile else [yard, "/p/without"]),
                  "sh", "-c", f"python3 -m test --timeout 600 --junit-xml x {module} >/dev/null 2>&1; cat x",
                  timeout=900, check=False)
    finally:
        sh("docker", "rm", "--force", name, check=False)
    return set(re.findall(r'<testcase name="([^"]+)"[^>]*/>', done.stdout))


@pytest.mark.repeated
def test_an_open_shell_breaks_none_of_cpython_s_tests(tmp_path, yard, repeats):
    project = workloads.project(tmp_path / "project", "reference").record()
    own = project.dir / "seccomp" / "run_shell.json"
    assert size(own) <= 255 and "socket" not in allowed(own) and "Verified" in project.run("verify").stdout

    modules = repeats(QUICK, FULL)
    with ThreadPoolExecutor(4) as pool:
        runs = [[pool.submit(passing, yard, profile, module) for profile in (None, own)] for module in modules]
        results = [[run.result() for run in pair] for pair in runs]
    assert [module for module, (before, _) in zip(modules, results) if not before] == []
    print(f"{sum(len(before) for before, _ in results)} tests pass under Docker's default")
    assert set().union(*(before - after for before, after in results)) == set()
