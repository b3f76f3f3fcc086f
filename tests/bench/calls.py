"""One read_file in a fresh container, against `docker run`, bubblewrap and the bare runtime."""

import json
import subprocess
import time

from bench import command, race, ratio, show, timed
from support import SNUG, Project, docker, reference_manifest, runtime, sh, write_json

ARGS = {"path": "/etc/group"}
REQUEST = json.dumps({"name": "read_file", "args": ARGS})
ANSWER = "sandbox:x"
LARGE = 16 << 20
LARGE_TEXTS = {"braces": "}", "source text": 'if (name == "snug ☃") {\n\tputs(name);\n}\n'}
# Times a command, once for each line of input, from inside the mount namespace that crun may need.
TIMER = """import subprocess, sys, time
for _ in sys.stdin:
    began = time.perf_counter()
    done = subprocess.run(sys.argv[2:], input=sys.argv[1], text=True, capture_output=True)
    seconds = time.perf_counter() - began
    assert "sandbox:x" in done.stdout, done.stderr
    print(seconds, flush=True)
"""


def warm(project, tool="read_file", arguments=ARGS, answer=ANSWER):
    """Calls that find a container waiting, as an agent's do between a model's turns."""
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    line = json.dumps(message).encode() + b"\n"

    def call():
        server.stdin.write(line)
        server.stdin.flush()
        assert answer.encode() in server.stdout.readline()

    with subprocess.Popen([SNUG, *project.argv("serve")], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        time.sleep(6)
        samples = []
        for _ in range(100):
            samples.append(timed(call))
            time.sleep(0.12 if project.engine == "oci" else 0.6)
    return samples


def large_answer(project, work):
    """One read_file of 16 MiB, through each verb in turn. The time ends when the last byte has arrived."""
    project.save(limits={"answer": "32m"}).call("write_file", {"path": "large", "content": ""}, "--work", work)
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "read_file", "arguments": {"path": "large"}}}

    def by_call():
        with subprocess.Popen([SNUG, *project.argv("call", "--work", work, "read_file", '{"path": "large"}')],
                              stdout=subprocess.PIPE) as call:
            assert len(call.stdout.readline()) > LARGE
            return time.perf_counter()

    def by_serve():
        server.stdin.write(json.dumps(message).encode() + b"\n")
        server.stdin.flush()
        assert len(server.stdout.readline()) > LARGE
        return time.perf_counter()

    argv = [SNUG, *project.argv("serve", "--work", work)]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        time.sleep(6)
        for name, piece in LARGE_TEXTS.items():
            (work / "large").write_bytes(piece.encode() * (LARGE // len(piece.encode()) + 1))
            samples = {by_call: [], by_serve: []}
            for action in [by_call, by_serve] * 9:
                time.sleep(0.6)
                began = time.perf_counter()
                samples[action].append(action() - began)
            cold, served = show(f"call, {name}", samples[by_call]), show(f"serve, {name}", samples[by_serve])
            ratio(f"16 MiB of {name} on {project.engine}: serve against call", served / cold, most=1.5)
    project.save(limits={})


def cold_and_bare(project, bundle):
    """snug call, and crun alone on the config that snug gives it less the launcher, in turn on an idle machine."""
    argv = [SNUG, *project.argv("call", "--work", bundle / "work", "read_file", json.dumps(ARGS))]
    bundle.mkdir()
    (bundle / "crun").write_text(f'#!/bin/sh\ncp config.json {bundle} && exec crun "$@"\n')
    (bundle / "crun").chmod(0o755)
    sh(*argv, "--runtime", bundle / "crun")
    config = json.loads((bundle / "config.json").read_text())
    config.pop("annotations", None)
    config["mounts"] = [mount for mount in config["mounts"] if mount["destination"] != "/.snug/io"]
    del config["process"]["args"][:2]
    write_json(bundle / "config.json", config)
    del argv[-4:-2]
    bare = ["crun", "--root", bundle / "state", "run", "--bundle", bundle, "bare-bench"]
    timers = [subprocess.Popen([*prefix, "/usr/bin/python3", "-c", TIMER, REQUEST, *line], text=True,
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE)
              for prefix, line in (([], argv), (runtime.prefix("crun"), bare))]
    samples = [], []
    for _ in range(150):
        for timer, times in zip(timers, samples):
            time.sleep(0.1)
            print(file=timer.stdin, flush=True)
            times.append(float(timer.stdout.readline()))
    for timer in timers:
        timer.communicate()
    return show("snug call", samples[0]), show("crun run", samples[1])


def run(folder):
    builtin = Project(folder / "builtin", {**reference_manifest("python-tools"), "entrypoint": "builtin"}).record()
    python = Project(folder / "python", {**reference_manifest("python-tools"), "preload": True}).record()
    static = Project(folder / "static", reference_manifest()).record()
    plain = command(*docker.hardened(python.dir / "seccomp.json"), docker.load("python-tools"), input=REQUEST, expect=ANSWER)
    bubblewrap = command("bwrap", "--unshare-all", "--ro-bind", static.rootfs(), "/", "--proc", "/proc", "--dev", "/dev",
                         "--tmpfs", "/tmp", "/app/entrypoint", input=REQUEST, expect=ANSWER)
    (by_docker,) = race("Docker", {"docker run, Python entrypoint": plain}, 100)
    (by_bubblewrap,) = race("bubblewrap", {"bwrap, static entrypoint, no limits or filter": bubblewrap}, 100)

    for engine in ("oci", "docker"):
        print(f"a warm call through serve, on {engine}")
        builtin.engine = python.engine = engine
        fast = show("builtin entrypoint", warm(builtin))
        show("builtin write_file", warm(builtin, "write_file", {"path": "a", "content": "a"}, "wrote 1"))
        slow = show("Python entrypoint", warm(python))
        ratio(f"warm on {engine}: faster than docker run", by_docker / fast, least=300)
        ratio(f"warm on {engine}: faster than bubblewrap", by_bubblewrap / fast, least=2)
        ratio(f"warm Python on {engine}: faster than docker run", by_docker / slow, least=20)
        large_answer(builtin, folder / f"large-{engine}")

    print("a cold call on oci")
    builtin.engine = "oci"
    cold, bare = cold_and_bare(builtin, folder / "bundle")
    ratio("cold: faster than docker run", by_docker / cold, least=6)
    ratio("cold: beyond the bare runtime", (cold - bare) * 1e3, most=5, unit=" ms")
