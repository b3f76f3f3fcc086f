"""`snug record` and `snug generate` on a project."""

import json
import os
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import (SNUG, Project, allowed, command_project, docker, failed, layout, reference_manifest, runtime,
                     sh, snug, statuses, wait_until)

CORE = {"mount", "unshare", "ptrace", "socket", "shadow", "fork-bomb", "memory"}
OPEN_SOCKET = ["python3", "-c", "import socket\ntry: socket.socket()\nexcept OSError: pass"]


@pytest.mark.parametrize("name", ["reference", "python-tools"])
@pytest.mark.parametrize("engine", ["oci", "docker", "podman"])
def test_record_then_verify(tmp_path, name, engine):
    project = Project(tmp_path, reference_manifest(name), engine).record()
    assert set(project.products()) == {"snug.lock", "seccomp.json", "seccomp/read_file.json",
                                       "seccomp/write_file.json", "seccomp/run_shell.json"}
    report = project.json("verify")
    assert report["ok"] and report["engine"] == engine and report["runtime"]
    assert CORE | {"tool.run_shell"} <= {name for name, status in statuses(report).items() if status == "pass"}


@pytest.mark.parametrize("flags", [[], ["--exact"]])
def test_read_file_cannot_start_a_process(tmp_path, flags):
    names = allowed(Project(tmp_path, reference_manifest()).record(*flags).dir / "seccomp/read_file.json")
    assert not names & {"fork", "vfork", "clone", "clone3"}
    assert not flags or len(names) <= 50


def test_the_profile_works_in_a_plain_docker_run(recorded, image):
    request = json.dumps({"name": "run_shell", "args": {"command": "echo plain"}})
    option = f"seccomp={recorded.dir / 'seccomp.json'}"
    done = sh("docker", "run", "--rm", "-i", "--security-opt", option, image, input=request)
    assert json.loads(done.stdout) == {"output": "plain"}


@pytest.mark.repeated
@pytest.mark.parametrize("name", list(runtime.RUNTIMES))
def test_the_tightest_profile_always_starts_on_a_busy_machine(tmp_path, name, repeats, need):
    need(runtime.RUNTIMES[name])
    project = Project(tmp_path, reference_manifest()).record("--exact")
    request = json.dumps({"name": "read_file", "args": {"path": "/etc/group"}})

    def start(_):
        return runtime.run(project.rootfs(), ["/app/entrypoint"], project.dir / "seccomp/read_file.json", name, request)

    with ThreadPoolExecutor(4 * os.cpu_count()) as pool:
        starts = list(pool.map(start, range(repeats(40, 300))))
    assert [done.stderr for done in starts if "sandbox:x" not in done.stdout] == []


def test_the_lock_has_arguments_and_stacks(recorded):
    lock = json.loads((recorded.dir / "snug.lock").read_text())
    calls = lock["tools"]["run_shell"]["calls"]
    listing = next(call for call in calls if call["syscall"] == "getdents64")
    assert listing["program"] == "/usr/bin/ls" and "readdir" in listing["stack"][1]
    assert any("O_CREAT" in call.get("meaning", "") for call in calls)
    assert lock["format"] == 2 and lock["image"]["layers"] and lock["exact"] is False


@pytest.mark.parametrize("case, cause", [
    ({"argv": ["echo", "a"], "expect": "b"}, 'expected "b"'),
    ({"argv": ["false"]}, "expected exit status 0"),
    ({"argv": ["no-such-program"]}, "cannot run no-such-program"),
    ({"args": {}}, "unknown tool"),
    ({"argv": ["sleep", "30"]}, "timed out"),
])
def test_a_failing_case_leaves_earlier_files_alone(on_engine, case, cause):
    before = on_engine.products()
    on_engine.save(tools={"broken": {"cases": [case]}}, limits={"timeout": 2}, allow=[])
    assert cause in on_engine.run("record", status=1).stdout
    assert on_engine.products() == before


def test_a_missing_image_or_engine_leaves_earlier_files_alone(on_engine):
    before = on_engine.products()
    assert "no engine can run" in snug("-C", on_engine.dir, "record", status=2, env={"PATH": "/none"}).stderr
    for image in ("oci:nowhere", "127.0.0.1:1/nowhere"):
        assert f"image {image}" in on_engine.save(image=image).run("record", status=2).stderr
    (on_engine.dir / "snug.json").write_text('{"image": "x",\n "tools": {]')
    assert "snug.json: line 2, column 12" in on_engine.run("record", status=2).stderr
    assert on_engine.products() == before


def test_a_trace_that_is_cut_short_stops_the_recording(tmp_path):
    project = command_project(tmp_path, {"argv": ["sleep", "30"], "exit": 137}, engine="docker")
    process = subprocess.Popen([SNUG, *project.argv("record")], stdout=subprocess.PIPE, text=True)
    wait_until(lambda: any(sh("docker", "kill", one, check=False).returncode == 0 for one in docker.containers()))
    assert "cut short" in process.communicate()[0] and process.returncode == 1
    assert not project.products()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("delay", [0.02, 0.2, 1])
def test_an_interrupted_recording_leaves_nothing(tmp_path, engine, number, delay, image):
    project = command_project(tmp_path, *[["sleep", "30"]] * 3, engine=engine)
    process = subprocess.Popen([SNUG, *project.argv("record")], start_new_session=True, stderr=subprocess.DEVNULL)
    time.sleep(delay)
    os.killpg(process.pid, number)
    assert process.wait(30) == -number
    assert not project.products()


def test_a_guarded_call_stops_the_recording_until_someone_decides(tmp_path):
    project = command_project(tmp_path, OPEN_SOCKET)
    (denial,) = project.json("record", status=1)["problems"][0]["denials"]
    assert denial["call"].startswith("socket(AF_INET") and denial["stack"]
    assert '{"ability":"network","tools":["main"]' in project.run("record", status=1).stdout

    project.save(deny=[{"syscalls": ["socket"], "reason": "it copes"}]).record()
    assert "socket" not in allowed(project.dir / "seccomp.json")
    assert project.json("verify")["ok"]

    project.save(deny=[], allow=[denial["allow"]]).record()
    results = statuses(project.json("verify"))
    assert (results["socket"], results["socket.other"], results["mount"]) == ("accepted", "pass", "pass")


def test_only_libc_s_own_look_up_of_nscd_is_tolerated(tmp_path):
    assert "socket" in command_project(tmp_path / "a", ["ls", "-l", "/"]).json("record")["tools"][0]["tolerated"]
    same_flags = "import pwd,socket;pwd.getpwuid(0)\ntry: socket.socket(1,1|2048)\nexcept OSError: pass"
    project = command_project(tmp_path / "b", ["python3", "-c", same_flags])
    assert "local-ipc" in project.run("record", status=1).stdout


def test_local_ipc_opens_unix_sockets_only_to_a_tool_that_uses_them(tmp_path, recorded):
    assert "socket" not in allowed(recorded.dir / "seccomp.json")
    serve = "import socket;s=socket.socket(1);s.bind('s');s.listen();socket.socket(1).connect('s');s.accept()"
    project = command_project(tmp_path, ["python3", "-c", serve], allow=[{"ability": "local-ipc", "reason": "test"}])
    project.record()
    assert [project.json("why", "socket", family)["action"] for family in (1, 2)] == ["allow", "errno"]


def test_entries_can_be_limited_to_tools_and_generate_needs_no_engine(project):
    project.save(allow=[{"syscalls": ["msgget", "mkdir"], "tools": ["read_file"], "reason": "queues"}],
                 deny=[{"ability": "change-files", "tools": ["run_shell"], "reason": "read only"}])
    snug("-C", project.dir, "generate", env={"PATH": "/none"})
    read, shell, every = (allowed(project.dir / name)
                          for name in ("seccomp/read_file.json", "seccomp/run_shell.json", "seccomp.json"))
    assert "msgget" in read & every and "msgget" not in shell
    assert "mkdir" not in shell and "mkdir" in every and "rmdir" not in every


def test_a_removed_tool_loses_its_profile(project):
    del project.manifest["tools"]["write_file"]
    project.save().record()
    assert "seccomp/write_file.json" not in project.products()


def test_fixtures_keep_links_modes_and_times(tmp_path):
    sh("sh", "-c", "mkdir -p f/d; echo x > f/d/a; ln f/d/a f/h; ln -s /etc/shadow f/l; chmod 500 f/d;"
       "touch -d @1000 f/d", cwd=tmp_path)
    case = {"argv": ["sh", "-c", "stat -c '%a %Y' d; stat -c %h h; readlink l; cat n/new -"], "fixture": "f",
            "files": {"n/new": "new "}, "stdin": "input", "expect": "500 1000\n2\n/etc/shadow\nnew input"}
    assert command_project(tmp_path, case).json("record")["ok"]


@pytest.mark.parametrize("setup, case, cause", [
    ("ln -s /etc f", {}, "through a link"),
    ("mkdir f; ln -s $PWD f/l", {"files": {"l/escaped": ""}}, "through a link"),
    ("mkdir f; ln -s $PWD/escaped f/l", {"files": {"l": ""}}, "through a link"),
    ("mkdir f; touch f/x; chmod u+s f/x", {}, "f/x has a setuid"),
    ("mkdir f; mknod f/x c 1 3", {}, "f/x is a device"),
])
def test_fixtures_stay_beneath_their_roots(tmp_path, setup, case, cause):
    sh("sh", "-c", setup, cwd=tmp_path)
    project = command_project(tmp_path, {"argv": ["true"], "fixture": "f", **case})
    assert cause in project.run("record", status=2).stderr
    assert not (tmp_path / "escaped").exists()


def test_a_moved_tag_is_noticed_and_repin_takes_only_a_harmless_rebuild(tmp_path, engine, image):
    def build(script, stamp):
        return docker.derive(image, "moving", "USER 0", f"RUN echo '{script}' > /tool.py; echo {stamp} > /stamp")

    project = command_project(tmp_path, ["python3", "/tool.py"], image=build("pass", 1), engine=engine).record()
    first = project.products()
    build("pass", 2)
    report = project.json("verify", status=1)
    assert failed(report) == {"image"} and "snug record" in report["checks"][0]["detail"]
    project.record("--repin")
    second = project.products()
    assert [name for name in first if first[name] != second[name]] == ["snug.lock"]

    build("import os; os.sched_setaffinity(0, os.sched_getaffinity(0))", 3)
    assert "nothing was written" in project.run("record", "--repin", status=1).stdout
    assert project.products() == second
    markdown = project.run("record", "--repin", "--format", "markdown", status=1).stdout
    assert "| `main` | gained | `sched_setaffinity` | `in /usr/bin/python3" in markdown
    gained = {call["syscall"]: call for call in project.json("record")["tools"][0]["gained"]}
    assert "sched_setaffinity" in gained["sched_setaffinity"]["stack"][0]
    assert gained["sched_setparam"]["origin"] == "reachable"
    build("pass", 4)
    assert "lost sched_setaffinity was in /usr/bin/python3" in project.run("record").stdout


def test_a_digest_from_a_registry_is_the_same_image_on_every_engine(tmp_path, recorded):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = "127.0.0.1:%d" % probe.getsockname()[1]
    (tmp_path / "registry.yml").write_text(json.dumps(
        {"version": "0.1", "storage": {"filesystem": {"rootdirectory": str(tmp_path)}}, "http": {"addr": address}}))
    registry = subprocess.Popen(["docker-registry", "serve", tmp_path / "registry.yml"],
                                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: sh("skopeo", "copy", "--dest-tls-verify=false", "--digestfile", tmp_path / "digest",
                              layout("reference"), f"docker://{address}/tools:1", check=False).returncode == 0)
        reference = f"{address}/tools:1@{(tmp_path / 'digest').read_text()}"
        project = recorded.copy(tmp_path / "project").save(image=reference).record()
        assert project.copy(tmp_path / "other", "docker").shell("echo pulled") == "pulled"
    finally:
        registry.terminate()
        registry.wait()
    assert project.rootfs() == recorded.rootfs() and project.shell("echo cached") == "cached"


def test_an_archive_in_an_awkward_folder_works_on_every_engine(tmp_path, engine, image, monkeypatch, scratch):
    folder = tmp_path / 'a b,c:d "é"'
    folder.mkdir()
    sh("docker", "save", "--output", folder / "an image.tar", image)
    project = Project(folder, {**reference_manifest(), "image": "docker-archive:an image.tar"}, engine).record()
    assert project.shell("touch made", "--work", folder / "wörk,dir:x") == ""
    assert (folder / "wörk,dir:x" / "made").exists()
