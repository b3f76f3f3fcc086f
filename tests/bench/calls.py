"""One read_file in a fresh container, against `docker run`, bubblewrap and the bare runtime."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from bench import command, race, ratio, show, timed
from support import SNUG, Project, docker, reference_manifest, runtime, sh
from support.mcp import Server

ARGS = {"path": "/etc/group"}
REQUEST = json.dumps({"name": "read_file", "args": ARGS})
ANSWER = "sandbox:x"
CALLERS = 8
# Times a command from inside its own mount namespace, which crun may need.
LOOP = """import subprocess, sys, time
for _ in range(100):
    began = time.perf_counter()
    done = subprocess.run(sys.argv[2:], input=sys.argv[1], text=True, capture_output=True)
    print(time.perf_counter() - began)
    assert "sandbox:x" in done.stdout, done.stderr
    time.sleep(0.05)
"""


def warm(project):
    """Calls that find a container waiting, as an agent's do between a model's turns."""
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "read_file", "arguments": ARGS}}
    line = json.dumps(message).encode() + b"\n"

    def call():
        server.stdin.write(line)
        server.stdin.flush()
        assert ANSWER.encode() in server.stdout.readline()

    with subprocess.Popen([SNUG, *project.argv("serve")], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        time.sleep(6)
        samples = []
        for _ in range(100):
            samples.append(timed(call))
            time.sleep(0.15 if project.engine == "oci" else 0.7)
    return samples


def rate(name, action, count):
    with ThreadPoolExecutor(CALLERS) as callers:
        list(callers.map(lambda _: action(), range(2 * CALLERS)))
        seconds = timed(lambda: list(callers.map(lambda _: action(), range(count))))
    print(f"  {name:<44} {count / seconds:10.1f} calls/s")
    return count / seconds


def loop(argv, prefix=()):
    return [float(line) for line in sh(*prefix, "/usr/bin/python3", "-c", LOOP, REQUEST, *argv).stdout.split()]


def bare_runtime(project, bundle):
    spec = runtime.spec(project.rootfs(), ["/app/entrypoint"], project.dir / "seccomp/read_file.json")
    spec["linux"]["resources"] = {"memory": {"limit": 256 << 20, "swap": 256 << 20}, "pids": {"limit": 64},
                                  "cpu": {"quota": 50000, "period": 100000}}
    bundle.mkdir()
    (bundle / "config.json").write_text(json.dumps(spec))
    return loop(["crun", "--root", bundle / "state", "run", "--bundle", bundle, "bare-bench"], runtime.prefix("crun"))


def run(folder):
    builtin = Project(folder / "builtin", {**reference_manifest("python-tools"), "entrypoint": "builtin"}).record()
    python = Project(folder / "python", reference_manifest("python-tools")).record()
    static = Project(folder / "static", reference_manifest()).record()
    plain = command(*docker.hardened(python.dir / "seccomp.json"), docker.load("python-tools"), input=REQUEST, expect=ANSWER)
    bubblewrap = command("bwrap", "--unshare-all", "--ro-bind", static.rootfs(), "/", "--proc", "/proc", "--dev", "/dev",
                         "--tmpfs", "/tmp", "/app/entrypoint", input=REQUEST, expect=ANSWER)
    (by_docker,) = race("the peers", {"docker run, Python entrypoint": plain}, 100)
    (by_bubblewrap,) = race("", {"bubblewrap, with no limits and no filter": bubblewrap}, 100)

    for engine in ("oci", "docker"):
        print(f"a warm call through serve, on {engine}")
        builtin.engine = python.engine = engine
        fast = show("builtin entrypoint", warm(builtin))
        slow = show("Python entrypoint", warm(python))
        ratio(f"warm on {engine}: faster than docker run", by_docker / fast, least=100)
        ratio(f"warm on {engine}: faster than bubblewrap", by_bubblewrap / fast, least=2)
        ratio(f"warm Python on {engine}: faster than docker run", by_docker / slow, least=20)

    print("a cold call on oci")
    builtin.engine = "oci"
    cold = show("snug call", loop([SNUG, *builtin.argv("call", "read_file", json.dumps(ARGS))]))
    bare = show("crun run, with the same limits and filter", bare_runtime(static, folder / "bundle"))
    ratio("cold: faster than docker run", by_docker / cold, least=6)
    ratio("cold: beyond the bare runtime", (cold - bare) * 1e3, most=5, unit=" ms")

    print(f"sustained, from {CALLERS} callers")
    with Server(builtin) as server:
        def call():
            assert ANSWER in server.call("read_file", **ARGS)
        ours = rate("snug serve on oci, its pool drained", call, 1000)
    ratio("sustained: of docker run", ours / rate("docker run", plain, 80), least=6)
