"""Recording a command, against the untraced run and `strace -f -c`, start-up included."""

import os
import time

from bench import command, race, ratio, show
from support import PROGRAMS, ROOT, SNUG, command_project, docker, runtime, sh, snug

CALLS, SCENES = PROGRAMS / "calls", PROGRAMS / "scenes"
STRACE = ["strace", "-f", "-c", "-o", "/dev/null"]
# strace is stopped once it has taken this many times as long as snug.
PATIENCE = 10.5
REDIS = ("redis-server --save '' >/dev/null & until redis-cli ping >/dev/null 2>&1; do sleep 0.01; done;"
         "redis-benchmark -q -n 100000 -t set,get; redis-cli shutdown; wait")


def best_strace(argv, expect, limit, prefix=()):
    times = []
    for name, pin in (("free", []), ("one core", ["taskset", "-c", "0"])):
        began = time.perf_counter()
        done = sh(*prefix, "sh", "-c", 'timeout -s KILL "$@"', "-", limit, *pin, *STRACE, *argv, check=False)
        seconds = time.perf_counter() - began
        assert seconds >= limit or (done.returncode == 0 and expect in done.stdout + done.stderr), done.stderr
        times.append(show(f"strace -f -c, {name}{', stopped at' if done.returncode else ''}", [seconds]))
    return min(times)


def heavy(out, name, argv, expect, prefix=(), flags=()):
    # Docker has loaded a filter already.
    plain, floor, traced = race(name, {
        "untraced": command(*prefix, *argv, expect=expect),
        "untraced, under a filter that allows all": command(*prefix or [PROGRAMS / "filtered"], *argv, expect=expect),
        "snug record": command(SNUG, "record", "-o", out, *flags, "--", *prefix, *argv, expect=expect)}, 4)
    peer = best_strace(argv, expect, PATIENCE * traced, prefix)
    ratio(f"{name}: of untraced", traced / plain, most=1.2)
    ratio(f"{name}: of any filter's cost", traced / floor)
    ratio(f"{name}: faster than strace", peer / traced, least=10 if peer >= 10 * plain else None)


def make_tree(folder):
    for outer in range(400):
        (folder / str(outer)).mkdir(parents=True)
        for inner in range(250):
            (folder / str(outer) / str(inner)).write_text("some text\n")
    return folder


def late_hot(folder, out):
    argv = ["./calls", "39*1000", "110*12000000"]
    project = command_project(folder / "late", argv, programs=["calls"], limits={"cpus": os.cpu_count()}).record()

    def twice():
        for _ in range(2):
            assert runtime.run(project.rootfs(), argv, project.dir / "seccomp.json", work=PROGRAMS).stdout == "0\n0\n"

    plain, traced = race("a case whose hot call comes late", {"untraced, twice": twice,
                                                              "snug record, with its replay": project.record}, 5)
    ratio("late hot case: of untraced", (traced - plain / 2) / (plain / 2), most=1.2)

    argv = [CALLS, "39*1000", "110*300000"]
    (traced,) = race("a command whose hot call comes late",
                     {"snug record": command(SNUG, "record", "-o", out, "--", *argv, expect="0\n0\n")}, 3)
    ratio("late hot command: faster than strace", best_strace(argv, "0\n0\n", PATIENCE * traced) / traced, least=2)


def python_start(out):
    argv = ["/usr/bin/python3", "-c", "import json, subprocess; print(42)"]
    _, traced, exact, *peers = race("starting Python", {
        "untraced": command(*argv, expect="42"),
        "snug record": command(SNUG, "record", "-o", out, "--", *argv, expect="42"),
        "snug record --exact, which reads no code": command(SNUG, "record", "--exact", "-o", out, "--", *argv, expect="42"),
        "strace -f -c, free": command(*STRACE, *argv, expect="42"),
        "strace -f -c, one core": command("taskset", "-c", "0", *STRACE, *argv, expect="42")}, 40)
    ratio("starting Python: of strace", traced / min(peers), most=1)
    ratio("starting Python, with --exact: of strace", exact / min(peers), most=1)


def memory(out):
    print("the tracer's peak memory")
    for name, argv in [("100,000 calls", [CALLS, "39*100000"]), ("100 million calls", [CALLS, "39*100000000"]),
                       ("10,000 children", [SCENES, "many-children"])]:
        script = '"$@" >/dev/null && grep VmHWM /proc/$PPID/status'
        peak = int(snug("record", "-o", out, "--", "sh", "-c", script, "-", *argv).stdout.split()[1])
        ratio(name, peak / 1024, most=16, unit=" MiB")


def run(folder):
    out, tree = folder / "out.json", make_tree(folder / "tree")
    sh("sync")
    heavy(out, "dd", ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=4000000"], "4000000+0 records out")
    heavy(out, "find", ["find", *[tree] * 6, "-size", "+1M", "-o", "-path", "*/399/249", "-print"], "399/249")
    heavy(out, "tar", ["tar", "--totals", "--numeric-owner", "-cf", "/dev/zero", *[tree] * 3], "Total bytes written")
    heavy(out, "threads that read", [SCENES, "reading-threads"], "joined")
    heavy(out, "threads that only call getpid", [SCENES, "busy-threads"], "joined")
    sources = sorted([*ROOT.glob("base/*.c"), *ROOT.glob("image/*.c")])
    heavy(out, "compile", ["sh", "-c", f'cd "$0" && cc -O2 -D_GNU_SOURCE -I{ROOT} -c "$@" && ls', folder, *sources], "tree.o")
    heavy(out, "redis", ["sh", "-c", REDIS], "GET: ", flags=["--allow", "network"],
          prefix=["docker", "run", "--rm", "--network", "none", docker.import_lab()])
    late_hot(folder, out)
    python_start(out)
    memory(out)
