"""No container depends on one process."""

import json
import os
import signal
import socket
import time

import pytest
from support import CACHE, SNUG, docker, sh, wait_until
from support.hostile import LIMITS, args, helpers_of, is_still, play, start
from support.mcp import Server

SIGNALS = pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])


def beating_call(foe, work):
    """A call that would run for 20 s, its keeper, and its heartbeat."""
    process = start(foe.save(limits={**LIMITS, "timeout": 2}), "mode=0777", "beat=beat", work=work)
    wait_until((work / "beat").exists)
    (keeper,) = helpers_of(process.pid)
    return process, keeper, work / "beat"


@SIGNALS
def test_snug_ends_the_call_when_its_keeper_is_hit_even_without_its_cache(foe, work, number):
    process, keeper, beat = beating_call(foe, work)
    for lease in CACHE.glob("leases/*"):
        lease.unlink()
    os.kill(keeper, number)
    try:
        kind = json.loads(process.communicate(timeout=8)[0])["kind"]
    finally:
        process.kill()
    assert kind == ("engine" if number == signal.SIGKILL else "timeout")
    assert is_still(beat) and work.stat().st_mode & 0o777 == 0o700


@pytest.mark.plain_only("LeakSanitizer does not work under strace")
@pytest.mark.parametrize("engine", ["oci"])
def test_a_call_that_is_over_before_its_keeper_stirs_is_still_judged(foe, work):
    slow = ["strace", "-f", "-b", "execve", "-o", "/dev/null", "-e", "inject=wait4:delay_enter=500000"]
    argv = foe.argv("call", "--work", work, "run_shell", json.dumps(args("fill-allocated=48", "mode=0644")))
    assert json.loads(sh(*slow, SNUG, *argv, check=False).stdout).get("kind") == "disk"
    assert work.stat().st_mode & 0o777 == 0o700


def test_the_keeper_ends_the_call_when_snug_is_stopped(foe, work):
    process, _, beat = beating_call(foe, work)
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: is_still(beat), 5)
    process.send_signal(signal.SIGCONT)
    assert json.loads(process.communicate()[0])["kind"] == "timeout"


@SIGNALS
def test_the_next_run_sweeps_what_both_left(foe, recorded, work, scratch, tmp_path, number):
    process, keeper, beat = beating_call(foe, work)
    process.send_signal(signal.SIGSTOP)
    for pid in (keeper, process.pid):
        os.kill(pid, number)
    try:
        time.sleep(3.2 if number == signal.SIGSTOP else 0.2)
        assert not is_still(beat)
        # Another project, on the oci engine, with other settings.
        recorded.run("call", "read_file", '{"path": "/etc/group"}',
                     env={**os.environ, "TMPDIR": str(tmp_path), "DOCKER_HOST": f"unix://{tmp_path}/none"})
        assert is_still(beat) and work.stat().st_mode & 0o777 == 0o700
        assert not list(scratch.glob("snug-*")) and not docker.containers()
    finally:
        if number == signal.SIGSTOP:
            os.kill(keeper, signal.SIGKILL)
        process.kill()
        process.communicate()


def test_a_sweep_leaves_a_live_run_alone(foe, work):
    with Server(foe, "--pool", "1") as server:
        call = server.start("run_shell", **args("doze=1500", "say=done"))
        time.sleep(0.7)
        assert play(foe, "say=other") == {"output": "other"}
        assert call.result(20)["result"]["content"][0]["text"] == "done"


@SIGNALS
def test_a_server_outlives_all_of_its_helpers(foe, number):
    with Server(foe, "--pool", "2") as server:
        assert server.call("run_shell", **args("say=before")) == "before"
        time.sleep(2)
        for pid in helpers_of(server.process.pid):
            os.kill(pid, number)
        time.sleep(0.2)
        assert server.start("run_shell", **args("say=after")).result(15)["result"]["content"][0]["text"] == "after"


def test_a_server_s_folder_is_swept_too(foe, scratch):
    with Server(foe, "--pool", "2") as server:
        assert server.call("run_shell", **args("fill=4")) == ""
        time.sleep(2)
        server.process.send_signal(signal.SIGSTOP)
        for pid in [*helpers_of(server.process.pid), server.process.pid]:
            os.kill(pid, signal.SIGKILL)
    assert list(scratch.glob("snug-*/work/f0"))
    assert play(foe, "say=next") == {"output": "next"} and not list(scratch.glob("snug-*"))


@pytest.mark.parametrize("engine, runtime", [("oci", "crun"), ("oci", "runc"), ("docker", None), ("podman", None)])
def test_a_runtime_gets_none_of_systemd_s_variables(on_engine, tmp_path, monkeypatch, runtime):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(tmp_path / "notify"))
        monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
        monkeypatch.setenv("LISTEN_FDS", "1")
        flags = ("--runtime", runtime) if runtime else ()
        environment = on_engine.save(limits={"timeout": 5}).shell("env", *flags)
    assert "PATH=" in environment and "NOTIFY" not in environment and "LISTEN" not in environment
