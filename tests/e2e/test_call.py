"""`snug call`: one tool call in one fresh container."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid

import pytest
from support import ROOT, SNUG, Project, reference_manifest, sh, wait_until


def python(code):
    return {"command": f"python3 -c '{code}'"}


def test_state_is_shared_only_through_the_work_directory(on_engine, tmp_path):
    work = ("--work", tmp_path / "state")
    assert on_engine.shell("ls -la /work").startswith("total")
    assert on_engine.call("write_file", {"path": "/work/hello.txt", "content": "hello sandbox"}, *work) == {
        "output": "wrote 13 bytes to /work/hello.txt"}
    assert on_engine.call("read_file", {"path": "/work/hello.txt"}, *work) == {"output": "hello sandbox"}
    assert "No such file" in on_engine.call("read_file", {"path": "/work/hello.txt"}, status=1)["error"]
    (tmp_path / "state" / "added").write_text("by the host")
    assert on_engine.call("read_file", {"path": "added"}, *work) == {"output": "by the host"}
    assert (tmp_path / "state").stat().st_mode & 0o777 == 0o700
    assert (tmp_path / "state" / "hello.txt").stat().st_uid == 10001


def test_injected_commands_get_nowhere(on_engine, tmp_path, monkeypatch):
    monkeypatch.setenv("DECOY_SECRET", "decoy")
    (tmp_path / "config.json").write_text('{"proxies": {"default": {"httpProxy": "http://decoy.invalid"}}}')
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    assert "Permission denied" in on_engine.shell("cat /etc/shadow")
    for command in ("cat /etc/shadow && env", "echo touch piped | bash", ":(){ :|:& };:"):
        assert on_engine.call("run_shell", {"command": command}, status=1)["error"].startswith("nothing was run")
    assert "Read-only file system" in on_engine.shell("rm -rf --no-preserve-root /usr/bin /etc")
    assert "dangerous" in on_engine.call("run_shell", python('import os; os.system("rm -rf /")'))["output"]
    assert "decoy" not in on_engine.shell("env")
    assert on_engine.shell("ls /sys/class/net") == "lo"


def test_a_download_is_stopped_by_the_profile_and_again_by_the_namespace(on_engine):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        code = f'import socket; socket.socket().connect(("127.0.0.1", {listener.getsockname()[1]}))'
        assert "Operation not permitted" in on_engine.call("run_shell", python(code), status=1)["output"]
        on_engine.save(allow=[{"ability": "network", "reason": "test"}]).run("generate")
        assert "Connection refused" in on_engine.call("run_shell", python(code), status=1)["output"]
        with pytest.raises(BlockingIOError):
            listener.accept()
        sh(sys.executable, "-c", code)
        listener.accept()[0].close()


def test_a_fork_bomb_meets_the_limit(on_engine):
    count = "import os,time\nfor n in range(1000):\n try: os.fork() or (time.sleep(9), os._exit(0))\n except OSError: break"
    assert on_engine.call("run_shell", python(count + "\nprint(n, flush=True); os.kill(-1, 9)"))["output"] == "62"
    result = on_engine.call("run_shell", python("import os; [os.fork() for _ in range(1000)]"), status=None)
    assert "temporarily unavailable" in result.get("output", "") or result["kind"] == "memory"


@pytest.mark.parametrize("engine", ["oci", "docker", "podman"])
def test_the_sandbox_s_failures_are_named(on_engine):
    on_engine.save(limits={"timeout": 3, "output": "1m", "memory": "64m", "work": "20m", "file": "8m"})
    for args, kind in [(python("import itertools; list(itertools.repeat(0))"), "memory"),
                       ({"command": "sleep 20"}, "timeout"),
                       ({"command": "head -c 400000 /dev/zero"}, "output"),
                       ({"command": "sh -c 'for i in $(seq 99); do head -c 4M /dev/zero > $i; done'"}, "disk")]:
        assert on_engine.call("run_shell", args, status=2)["kind"] == kind
    assert on_engine.shell("sh -c 'head -c 9M /dev/zero > big 2>&-; stat -c %s big'").startswith(str(8 << 20))
    assert on_engine.save(entrypoint=["echo", "no json"]).call("run_shell", {}, status=2)["kind"] == "protocol"
    assert on_engine.save(entrypoint=["/nowhere"]).call("run_shell", {}, status=2)["kind"] == "engine"


def test_a_tool_cannot_pass_for_the_sandbox(project):
    project.save(entrypoint=["echo", '{"error": "forged", "kind": "timeout"}'])
    assert project.call("run_shell", {}, status=1) == {"error": "forged"}


def test_what_was_not_reviewed_is_refused(on_engine):
    assert "did you mean" in on_engine.call("read_flie", {}, status=2)["error"]
    assert json.loads(on_engine.run("call", "read_file", "{", status=2).stdout)["kind"] == "request"
    path = on_engine.dir / "seccomp/read_file.json"
    text = path.read_text()
    path.write_text(text.replace("\n", "\r\n"))
    assert "sandbox" in on_engine.call("read_file", {"path": "/etc/group"})["output"]
    path.write_text(text.replace('"read",', '"read", "ptrace",'))
    assert "edited" in on_engine.call("read_file", {"path": "a"}, status=2)["error"]
    path.unlink()
    assert on_engine.call("read_file", {"path": "a"}, status=2)["kind"] == "profile"
    moved = on_engine.save(image=reference_manifest("python-tools")["image"])
    assert moved.call("write_file", {"path": "a", "content": ""}, "--work", moved.dir / "w", status=2)["kind"] == "image"
    assert not (moved.dir / "w" / "a").exists()


def test_killing_snug_ends_the_container(on_engine, tmp_path):
    beat = tmp_path / "state" / "beat"
    args = json.dumps({"command": "sh -c 'while :; do echo >> beat; sleep 0.05; done'"})
    process = subprocess.Popen([SNUG, *on_engine.argv("call", "--work", beat.parent, "run_shell", args)])
    wait_until(beat.exists)
    process.kill()
    process.wait()

    def silent():
        size = beat.stat().st_size
        time.sleep(0.5)
        return beat.stat().st_size == size

    wait_until(silent, 10)


def test_what_a_tool_leaves_cannot_hurt_the_host(on_engine, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "keep").write_text("kept")
    mess = python(f'import os\nos.symlink("{tmp_path}/outside","l");os.mkfifo("f");os.makedirs("c/d");os.chmod("c",0)\n'
                  'for _ in range(5000): os.mkdir("d");os.chdir("d")\nos.chmod("/work",0o777);print("done")')
    assert on_engine.call("run_shell", mess) == {"output": "done"}
    work = ("--work", tmp_path / "state")
    assert on_engine.call("run_shell", mess, *work) == {"output": "done"}
    assert (tmp_path / "state").stat().st_mode & 0o777 == 0o700
    assert (tmp_path / "outside" / "keep").read_text() == "kept" and (tmp_path / "outside").stat().st_uid == 0
    sh("rm", "-rf", tmp_path / "state")


def test_the_builtin_entrypoint_serves_an_image_with_nothing_in_it(tmp_path, engine):
    (tmp_path / "empty").write_text("")
    sh("tar", "cf", tmp_path / "root.tar", "-C", tmp_path, "empty")
    sh("docker", "import", tmp_path / "root.tar", "snug-test-bare")
    manifest = {**reference_manifest(), "image": "snug-test-bare", "entrypoint": "builtin", "allow": []}
    del manifest["tools"]["run_shell"]
    project = Project(tmp_path / "project", manifest, engine).record()
    assert project.call("read_file", {"path": "/empty"}) == {"output": ""} and project.json("verify")["ok"]


def test_the_builtin_entrypoint_makes_no_call_that_stored_profiles_lack(tmp_path):
    cases = {"read_file": [{"args": {"path": "/etc/hosts"}}], "write_file": [{"args": {"path": "a", "content": "a"}}],
             "run_shell": [{"args": {"command": "true"}}, {"args": {"command": "nowhere"}, "error": True}]}
    manifest = {**reference_manifest(), "entrypoint": "builtin", "tools": {name: {"cases": cases[name]} for name in cases}}
    tools = json.loads((Project(tmp_path, manifest).record("--exact").dir / "snug.lock").read_text())["tools"]
    made = {name: {call["syscall"] for call in tool["calls"] if call["program"].endswith("/entrypoint")}
            for name, tool in tools.items()}
    libc = set("""arch_prctl brk execve exit_group getrandom prlimit64 readlink readlinkat rseq set_robust_list
        set_tid_address""".split())
    files = {"chdir", "close", "openat", "read", "rt_sigaction", "write"}
    # Every profile has fstat, for the runtime.
    assert {name: calls - libc - {"fstat"} for name, calls in made.items()} == {
        "read_file": files, "write_file": files, "run_shell": files | {"clone", "dup2", "pipe2", "poll", "prctl", "wait4"}}


def test_no_runtime_has_to_race_another_for_a_mount_point(tmp_path):
    (tmp_path / "empty").write_text(str(uuid.uuid4()))
    sh("tar", "cf", tmp_path / "root.tar", "-C", tmp_path, "empty")
    sh("docker", "import", "--change", "WORKDIR /a/b", "--change", "VOLUME /c/d", tmp_path / "root.tar", "snug-test-bare")
    runtime = tmp_path / "crun"
    runtime.write_text(f"""#!/bin/sh
[ "$1" = --version ] || for path in $(jq -r '.root.path + (.mounts[].destination, .process.cwd)' config.json); do
    [ -e "$path" ] || {{ echo "$path is missing" >&2; exit 1; }}
done
exec {shutil.which("crun")} "$@"
""")
    runtime.chmod(0o755)
    tools = {"read_file": {"cases": [{"args": {"path": "/empty"}}] * 8}}
    project = Project(tmp_path / "project", {"image": "snug-test-bare", "entrypoint": "builtin", "tools": tools})
    shutil.rmtree(project.record("--runtime", runtime).rootfs())


def test_large_requests_and_results_pass_whole(on_engine, tmp_path):
    content, work = "snug ☃\n" * 1_000_000, ("--work", tmp_path / "state")
    on_engine.call("write_file", {"path": "big", "content": content}, *work)
    assert on_engine.call("read_file", {"path": "big"}, *work)["output"] == content
    assert "limit of 32m" in on_engine.call("write_file", {"content": "x" * (33 << 20)}, status=2)["error"]


def test_the_python_module(on_engine, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples" / "agent")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PATH", f"{SNUG.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("SNUG_PROJECT", str(on_engine.save(engine=on_engine.engine).dir))
    import agent
    import sandbox

    work = sandbox.new_work_dir()
    assert agent.dispatch("write_file", {"path": "a", "content": "hi"}, work_dir=work) == "wrote 2 bytes to a"
    assert asyncio.run(sandbox.run_async("read_file", {"path": "a"}, work)) == "hi"
    assert sandbox.run("read_file", {"path": "a"}).startswith("tool error: ")
    (work / "data.csv").write_text("a,b\n")
    assert sandbox.run("run_shell", {"command": "sh -c 'echo 1,2 >> data.csv; cat data.csv; exit 3'"}, work) == (
        "a,b\n1,2\n[exit status 3]")
    assert sandbox.run("--help", {}).startswith("sandbox error: ")
    sh("rm", "-r", work)
