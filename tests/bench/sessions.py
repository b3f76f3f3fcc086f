"""An agent's session: the Python package against plain `serve`, a drained pool against bubblewrap, and idle memory."""

import asyncio
import json
import os
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from bench import command, ratio, show, timed
from snug import Sandbox
from support import SNUG, Project, docker, layout, memory_of, snug
from support.mcp import Server

CALLERS = 8
SESSIONS = 40
# A tool that can make no socket, and one that starts a program and can.
CALLS = {"read_file": {"path": "/etc/group"}, "run_shell": {"command": "cat /etc/group"}}
ANSWER = "sandbox:x"


def session(project, **options):
    return Sandbox(project.dir, engine=project.engine, executable=SNUG, **options)


def warm(project, tool):
    """The three take turns, with a pause in which the pool refills. `serve` gets a ready line, and its reply is not parsed."""
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": CALLS[tool]}}
    line = json.dumps(message).encode() + b"\n"

    async def by_serve():
        server.stdin.write(line)
        server.stdin.flush()
        assert ANSWER.encode() in server.stdout.readline()

    async def by_sync():
        assert ANSWER in box.call(tool, CALLS[tool]).output

    async def by_async():
        assert ANSWER in (await box.call_async(tool, CALLS[tool])).output

    async def take_turns():
        for action in list(samples) * (100 if project.engine == "oci" else 25):
            time.sleep(0.06 if project.engine == "oci" else 0.7)
            began = time.perf_counter()
            await action()
            samples[action].append(time.perf_counter() - began)

    samples = {by_serve: [], by_sync: [], by_async: []}
    argv = [SNUG, *project.argv("serve")]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server, session(project) as box:
        time.sleep(5)
        asyncio.run(take_turns())
    print(f"a warm {tool} on {project.engine}")
    served, *ours = map(show, ("serve", "Sandbox.call", "Sandbox.call_async"), samples.values())
    for name, seconds in zip(("sync", "async"), ours):
        ratio(f"{name} Python against serve, {tool} on {project.engine}", seconds / served, most=2)


def rate(action, count):
    with ThreadPoolExecutor(CALLERS) as callers:
        list(callers.map(lambda _: action(), range(2 * CALLERS)))
        seconds = timed(lambda: list(callers.map(lambda _: action(), range(count))))
    time.sleep(0.3)
    return count / seconds


def sustained(project, tool):
    """Short rounds in turn, since this machine's speed drifts."""
    request = json.dumps({"name": tool, "args": CALLS[tool]})
    bubblewrap = command("bwrap", "--unshare-all", "--ro-bind", project.rootfs(), "/", "--proc", "/proc", "--dev", "/dev",
                         "--tmpfs", "/tmp", "/app/entrypoint", input=request, expect=ANSWER)
    plain = command(*docker.hardened(project.dir / "seccomp.json"), docker.load("reference"), input=request, expect=ANSWER)
    with Server(project) as server:
        def call():
            assert ANSWER in server.call(tool, **CALLS[tool])
        rounds = [(rate(call, 250), rate(bubblewrap, 400)) for _ in range(11)]
    ours, theirs = map(statistics.median, zip(*rounds))
    by_docker = rate(plain, 40)
    print(f"{tool} from {CALLERS} callers: serve {ours:.0f}, bubblewrap {theirs:.0f}, docker run {by_docker:.0f} calls/s")
    ratio(f"sustained {tool}: of bubblewrap", statistics.median(a / b for a, b in rounds), least=0.55)
    ratio(f"sustained {tool}: of docker run", ours / by_docker, least=6)


def kernel_mib():
    rows = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    return sum(int(rows[key]) for key in ("SUnreclaim:", "PageTables:", "KernelStack:", "Percpu:")) / 1024


def idle(project):
    def converse(box):
        assert all(ANSWER in box.call(*call).output for call in [*CALLS.items()] * 5)

    before = kernel_mib()
    with ExitStack() as stack, ThreadPoolExecutor(SESSIONS) as threads:
        boxes = [stack.enter_context(session(project)) for _ in range(SESSIONS)]
        seconds = timed(lambda: list(threads.map(converse, boxes)))
        print(f"{SESSIONS} sessions made {SESSIONS * 10} calls in {seconds:.1f} s")
        for pause, name in ((15, "15 s"), (60, "75 s")):
            time.sleep(pause)
            largest = max(memory_of(box._connection._process.pid) for box in boxes)
            ratio(f"the largest session's processes after {name}", largest, most=5, unit=" MiB")
            ratio("and the kernel's memory for each", (kernel_mib() - before) / SESSIONS, unit=" MiB")


def checkout(project, folder):
    """A work directory with many files, whose owners snug as root has to keep right."""
    for count in (1000, 100_000):
        work = folder / f"checkout-{count}"
        for n in range(count):
            os.makedirs(work / str(n // 20), exist_ok=True)
            (work / str(n // 20) / str(n)).touch()
        print(f"a work directory of {count} files")
        cold = command(SNUG, *project.argv("call", "--work", work, "--adopt", "read_file", json.dumps(CALLS["read_file"])),
                       expect=ANSWER)
        show("adopting it", [timed(cold)])
        show("a cold call", [timed(cold) for _ in range(9)])
        with session(project, work=work) as box:
            for tool, args in CALLS.items():
                show(f"a warm {tool}", [time.sleep(0.1) or timed(lambda: box.call(tool, args).output.index(ANSWER))
                                        for _ in range(21)])


def run(folder):
    snug("-C", folder / "project", "init", layout("reference"))
    project = Project(folder / "project", json.loads((folder / "project" / "snug.json").read_text())).record()
    for tool in CALLS:
        sustained(project, tool)
    for project.engine in ("docker", "oci"):
        for tool in CALLS:
            warm(project, tool)
    idle(project)
    checkout(project, folder)
