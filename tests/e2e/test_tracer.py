"""The tracer is exact, and changes nothing that a workload can see."""

import json
import os
import pty
import random
import re
import select
import signal
import subprocess

import pytest
from support import PROGRAMS, SNUG, allowed, command_project, docker, sh, snug, snug_json

SCENES, CALLS = PROGRAMS / "scenes", PROGRAMS / "calls"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.json"


def trace(out, *argv, flags=(), exit=0):
    return snug_json("record", "-o", out, "--exit", exit, *flags, "--", *argv)


def strace(tmp_path, *argv):
    """With clone3 refused, and the socket to nscd, as snug does it."""
    sh("strace", "-f", "-qq", "-e", "raw=all", "-e", "inject=clone3:error=ENOSYS", "-e", "inject=socket:error=EPERM",
       "-o", tmp_path / "strace", *argv, check=False)
    return re.findall(r"^\d+ +(\w+)\(([^)<]*)", (tmp_path / "strace").read_text(), re.M)


@pytest.mark.parametrize("scene, status, marks", [
    ("markers", 0, "fchdir renameat linkat symlinkat unlinkat"),
    ("thread-exec", 7, "flock"),
    ("children", 0, "fsync ftruncate fchmod flock fdatasync"),
    ("daemon", 0, "fchmod"),
    ("signals", 0, "rt_sigreturn"),
    ("job-control", 0, "restart_syscall"),
    ("massacre", 5, "fchmod"),
    ("own-filter", 0, "fsync fchmod flock"),
    ("cpus", 0, "sched_getaffinity"),
    ("untraced", 0, "fchmod"),
])
def test_a_scene_plays_as_it_does_untraced(out, tmp_path, scene, status, marks):
    plain = sh(SCENES, scene, check=False)
    assert snug("record", "-o", out, "--exit", status, "--", SCENES, scene).stdout == plain.stdout
    result = trace(out, SCENES, scene, exit=status)
    assert result["status"] == plain.returncode == status
    assert set(marks.split()) <= set(result["calls"])
    # A thread waits on a futex only if it finds the lock taken, and a sleep is restarted only if a signal lands in it.
    # strace loses the child that the scene "untraced" starts with CLONE_UNTRACED, and with it that child's fchmod.
    by_chance = {"futex", "restart_syscall", "fchmod" if scene == "untraced" else ""}
    assert set(result["calls"]) - by_chance == {name for name, _ in strace(tmp_path, SCENES, scene)} - by_chance


@pytest.mark.parametrize("argv", [["ls", "-lR", "/usr/share/doc"], ["sh", "-c", "find /usr/include | sort | wc"],
                                  ["/usr/bin/python3", "-c", "import json, subprocess; subprocess.run('true')"]])
def test_real_programs_give_strace_s_set(out, tmp_path, argv):
    assert set(trace(out, *argv)["calls"]) == {name for name, _ in strace(tmp_path, *argv)}


@pytest.mark.parametrize("seed", range(12))
def test_random_call_sequences_give_strace_s_calls_and_values(out, tmp_path, seed):
    rng = random.Random(seed)
    on_bad_descriptor = [0, 1, 3, 5, 8, 17, 18, 19, 20, 32, 73, 74, 75, 77, 81, 91, 93, 138, 217, 233, 285]
    words = []
    for _ in range(rng.randrange(5, 80)):
        word = rng.choice([f"{rng.choice(on_bad_descriptor)},-1", f"16,-1,{rng.randrange(0x1000, 0x1040)}",
                           f"72,-1,{rng.randrange(40)}", f"157,{rng.randrange(9000, 9020)}"])
        words.append(f"{word}*{rng.choice([1, 1, 1, 2, 350])}")
    keys = {"ioctl": 1, "fcntl": 1, "prctl": 0}
    expected = {(name, int(args.split(", ")[keys[name]], 0) if name in keys else None)
                for name, args in strace(tmp_path, CALLS, *words)}
    got = {(seen["syscall"], seen["argument"] if seen["syscall"] in keys else None)
           for seen in trace(out, CALLS, *words)["sightings"]}
    assert got == expected


def test_unknown_numbers_are_named_and_kept_out(out):
    done = snug("record", "-o", out, "--", CALLS, "1000", "-1")
    assert done.stdout == "38\n38\n" and "syscall 1000" in done.stderr and "syscall -1" in done.stderr
    assert all(re.fullmatch(r"[a-z_0-9]+", name) and name != "unknown" for name in allowed(out))


def test_32_bit_calls_are_recorded_under_their_own_abi(out, tmp_path):
    seen = {(s["syscall"], s.get("abi")) for s in trace(out, SCENES, "int80")["sightings"]}
    assert ("getpid", "i386") in seen and ("writev", None) not in seen

    project = command_project(tmp_path / "p", ["sh", "-c", "exec ./i386"], programs=["i386"])
    assert "socketcall" in project.run("record", status=1).stdout
    project.save(allow=[{"syscalls": ["socketcall"], "reason": "test"}]).record()
    assert json.loads((project.dir / "seccomp.json").read_text())["architectures"] == ["SCMP_ARCH_X86_64", "SCMP_ARCH_X86"]
    assert project.json("verify")["ok"]
    calls = json.loads((project.dir / "snug.lock").read_text())["tools"]["main"]["calls"]
    assert next(call for call in calls if call["syscall"] == "socketcall")["stack"][0].endswith(" (_start)")


@pytest.mark.parametrize("program, function", [("calls", "make_the_call"), ("calls-musl", "syscall"),
                                               ("calls-stripped", None), ("gotool", "os.WriteFile")])
def test_stacks_name_only_what_is_right(out, tmp_path, monkeypatch, program, function):
    monkeypatch.chdir(tmp_path)
    path, go = PROGRAMS / program, program == "gotool"
    sightings = trace(out, path, *([] if go else ["73,-1"]))["sightings"]
    seen = next(s for s in sightings if ("O_CREAT" in s.get("meaning", "") if go else s["syscall"] == "flock"))
    frames = [re.fullmatch(r"(\S+)\+0x(\w+)(?: \((.*)\))?", frame).groups() for frame in seen["stack"]]
    assert seen["program"] == str(path) and {module for module, _, _ in frames} == {program}
    if not function:
        assert len(frames) >= 3 and not any(name for _, _, name in frames)
        return
    assert any(name.startswith(function) for _, _, name in frames if name)
    symbols = [line.split(maxsplit=3) for line in sh("nm", "-S", path).stdout.splitlines()]
    for _, offset, name in frames:
        covering = [s[3] for s in symbols if len(s) == 4 and 0 <= int(offset, 16) - 1 - int(s[0], 16) < int(s[1], 16)]
        assert name is None or name in covering


def test_the_workload_cannot_reach_the_tracer(tmp_path, engine):
    case = {"argv": ["./scenes", "intrude"], "expect": "shut out"}
    project = command_project(tmp_path, case, programs=["scenes"], engine=engine,
                              allow=[{"ability": "local-ipc", "reason": "test"}])
    (problem,) = project.json("record", status=1)["problems"]
    assert problem["failure"] is None and [denial["syscall"] for denial in problem["denials"]] == ["ptrace"]


def test_recording_leaves_the_workload_all_of_its_limits(tmp_path, engine):
    forks = "import os,time\nfor _ in range(7): os.fork() or (time.sleep(1), os._exit(0))"
    assert command_project(tmp_path, ["python3", "-c", forks], limits={"pids": 8}, engine=engine).json("record")["ok"]


def test_a_late_hot_call_loses_nothing(tmp_path):
    case = ["./calls", "73,-1", "39*1000", "74,-1", "110*300000", "75,-1", "102*300000", "77,-1"]
    calls = command_project(tmp_path, case, programs=["calls"]).json("record")["tools"][0]["calls"]
    assert {"flock", "fsync", "fdatasync", "ftruncate", "getppid", "getuid"} <= set(calls)


def test_record_and_diff_give_one_size_even_for_calls_that_libseccomp_lacks(out):
    size = trace(out, CALLS, "451,-1", "452,-1")["size"]
    assert f"({size} and {size} calls allowed)" in snug("diff", out, out).stdout


def test_streams_pass_through(out):
    done = snug("record", "-o", out, "--", "sh", "-c", "cat; echo aside >&2", input="in\0put")
    assert done.stdout == "in\0put" and done.stderr.startswith("aside\n")


@pytest.mark.plain_only("LeakSanitizer does not work under strace")
def test_a_recording_never_succeeds_without_a_profile(tmp_path, out, recorded):
    snug("record", "-o", "relative.json", "--", "true", cwd=tmp_path)
    assert "execve" in allowed(tmp_path / "relative.json")
    out.write_text("earlier")
    assert "cannot write /proc/x.json" in snug("record", "-o", "/proc/x.json", "--", "true", status=2).stderr
    assert "cannot run nowhere" in snug("record", "-o", out, "--", "nowhere", status=2).stderr
    assert "cut short" in snug("record", "-o", out, "--", "sh", "-c", "kill -9 $PPID", status=2).stderr
    denied = sh("strace", "-f", "-o", "/dev/null", SNUG, "record", "-o", out, "--", "true", check=False)
    assert denied.returncode == 2 and "ptrace is denied" in denied.stderr
    assert out.read_text() == "earlier"
    assert "--exit 3" in snug("record", "-o", out, "--", "sh", "-c", "exit 3", status=1).stderr


def in_docker(image, *options):
    return ["docker", "run", "--rm", *options, "-v", f"{PROGRAMS}:/p:ro", "--entrypoint", "/p/scenes", image]


@pytest.mark.parametrize("place", ["host", "docker"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_reaches_the_workload_and_its_shutdown_is_recorded(out, image, place, number):
    command = [SCENES] if place == "host" else in_docker(image)
    process = subprocess.Popen([SNUG, "record", "-o", out, "--", *command, "server"], stdout=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "ready\n"
    process.send_signal(number)
    assert process.communicate(timeout=20)[0] == "stopped 1\n" and process.returncode == 0
    assert "syncfs" in allowed(out)


@pytest.mark.parametrize("place", ["host", "docker"])
def test_a_terminal_passes_through_with_its_ctrl_c(out, image, place):
    command = [SCENES] if place == "host" else in_docker(image, "-it")
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(SNUG, [str(word) for word in (SNUG, "record", "-o", out, "--", *command, "server")])

    def read_until(word):
        text = b""
        while word not in text:
            assert select.select([terminal], [], [], 20)[0], text
            text += os.read(terminal, 4096)

    read_until(b"ready on a terminal")
    os.write(terminal, b"\x03")
    read_until(b"stopped 1")
    assert os.waitpid(pid, 0)[1] == 0 and "syncfs" in allowed(out)


@pytest.mark.parametrize("options", [[], ["--user", "0"], ["--security-opt", "no-new-privileges"],
                                     ["--user", "0", "--security-opt", "no-new-privileges"], ["--init"]])
def test_the_profile_has_what_the_runtime_needs_for_those_very_flags(out, image, options):
    trace(out, *in_docker(image, *options), flags=["--exact"])
    sh(*in_docker(image, *options, "--security-opt", f"seccomp={out}"))
    assert ("setgroups" in allowed(out)) == ("no-new-privileges" not in options)


def test_a_guarded_ability_needs_allow(out, lab):
    command = ["docker", "run", "--rm", lab, "python3", "-c", "import socket;socket.socket()"]
    assert "--allow network" in snug("record", "-o", out, "--", *command, status=1).stderr and not out.exists()
    trace(out, *command, flags=["--allow", "network"])
    assert "socket" in allowed(out)


def test_the_health_check_is_recorded(out, image):
    checked = docker.derive(image, "health", 'HEALTHCHECK --interval=1s CMD ["timeout", "1", "sync", "-f", "/"]')
    trace(out, *in_docker(checked), flags=["--exact"])
    assert {"syncfs", "timer_create", "wait4"} <= allowed(out)


def test_the_tracer_s_memory_stays_flat(out):
    def peak(*argv):
        script = '"$@" >/dev/null; grep VmHWM /proc/$PPID/status'
        return int(snug("record", "-o", out, "--", "sh", "-c", script, "-", *argv).stdout.split()[1])

    small = peak(CALLS, "39*100000")
    assert small < 16 * 1024
    assert peak(CALLS, "39*10000000") < small + 512 and peak(SCENES, "many-children") < small + 512
