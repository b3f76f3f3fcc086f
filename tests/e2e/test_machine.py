"""The sandbox is a machine that everyday programs can use, and the same one on every engine."""

import json
import os

import pytest
from support import IMAGES, Project, command_project, docker, reference_manifest, sh, snug, wait_until
from support.mcp import Server

PORTRAIT = """id; echo $HOME $USER $(hostname) $(cat /etc/hostname); getent passwd sandbox root; getent hosts sandbox
grep -c nameserver /etc/resolv.conf; ls -A ~; stat -c '%U %a' ~; cp /bin/echo ~ && ~/echo runs"""


@pytest.mark.parametrize("engine, runtime", [("oci", "crun"), ("oci", "runc"), ("docker", "runc"), ("podman", "runc")])
def test_the_user_home_and_name_are_the_same_everywhere(agent, engine, runtime):
    assert agent.call("run_script", {"script": PORTRAIT}, "--runtime", runtime)["output"].splitlines() == [
        "uid=10001(sandbox) gid=10001(sandbox) groups=10001(sandbox)", "/.snug/home sandbox sandbox sandbox",
        "sandbox:x:10001:10001:sandbox:/.snug/home:/bin/sh", "root:x:0:0:root:/root:/bin/bash", "127.0.1.1       sandbox",
        "0", "sandbox 700", "runs"]


def test_the_home_is_new_for_each_call(door):
    assert door.script("whoami; touch ~/a; python3 -c 'import socket; print(socket.gethostbyname(\"sandbox\"))'").text == (
        "sandbox\n127.0.1.1")
    assert door.script("ls -A ~").text == ""


def test_an_ordinary_user_has_that_name_too(agent_recorded, visitor):
    home, options = visitor
    project = agent_recorded.copy(home / "project", "docker")
    project.dir.chmod(0o755)
    result = project.json("call", "run_script", '{"script": "id; touch ~/a"}', **options)
    assert result == {"output": "uid=43210(sandbox) gid=43210(sandbox) groups=43210(sandbox)"}


def test_an_image_s_own_user_and_home_give_way(lab, tmp_path, engine):
    image = docker.derive(lab, "other-user", "ENV HOME=/root GOMAXPROCS=7", "RUN useradd -u 10001 app && useradd sandbox"
                          " && mv /etc/passwd /etc/real && ln -s /etc/real /etc/passwd")
    script = "node -p 'const u = os.userInfo(); u.username + u.homedir + os.homedir()'; id -u app; echo $GOMAXPROCS"
    case = {"args": {"script": script}, "expect": "sandbox/.snug/home/.snug/home\n10001\n7"}
    manifest = {"image": image, "entrypoint": "builtin", "tools": {"run_script": {"cases": [case]}}}
    Project(tmp_path, manifest, engine).record("--exact")


def test_env_is_literal_and_comes_last(agent, engine, monkeypatch):
    monkeypatch.setenv("SAME", "as on the host")
    env = {"A": "$HOME $(id) ,\"'\n☃", "EMPTY": "", "HOME": "/work", "LANG": "C", "http_proxy": "none", "SAME": "as on the host"}
    seen = dict(line.split("=", 1) for line in agent.save(env=env).shell("env -0").split("\0")[:-1])
    assert seen.items() >= env.items()
    del env["http_proxy"]
    assert engine == "docker" or agent.save().json("verify")["ok"]
    assert "$$HOME $$(id)" in agent.run("export", "--to", "kubernetes").stdout


@pytest.mark.parametrize("env, cause", [({"A": 1}, "env.A: must be a string"), ({"A=B": ""}, "not a variable's name"),
                                        ({"A": "\0"}, "env.A"), (["A=1"], "env: must be an object"),
                                        ({"A": "x" * 200_000}, "past the limit")])
def test_a_bad_env_is_refused(project, env, cause):
    assert cause in project.save(env=env).run("generate", status=2).stderr


@pytest.mark.parametrize("workdir, expected", [(None, "/work"), ("/", "/"), ("/usr", "/usr")])
def test_your_own_entrypoint_starts_in_work_unless_the_image_says_where(tmp_path, engine, workdir, expected):
    (tmp_path / "root").mkdir()
    sh("tar", "xf", IMAGES / "lab.tar", "-C", tmp_path / "root", "--wildcards", "--no-anchored", "bin/busybox",
       "--transform=s,.*/,,")
    sh("tar", "cf", tmp_path / "root.tar", "-C", tmp_path / "root", "busybox")
    image = sh("docker", "import", *(["--change", f"WORKDIR {workdir}"] if workdir else []), tmp_path / "root.tar").stdout.strip()
    manifest = {"image": image, "entrypoint": ["/busybox", "sh", "-c", 'echo "{\\"output\\": \\"<$PWD>\\"}"'],
                "tools": {"where": {"cases": [{"args": {}, "expect": f"<{expected}>"}]}}}
    Project(tmp_path, manifest, engine).record("--exact")


@pytest.mark.plain_only("repeats what other tests run")
def test_git_and_matplotlib_find_their_home(desk, enter, engine, tmp_path):
    with enter(desk.copy(tmp_path / "project", engine)) as door:
        assert door.script("git config --global user.name Me && git config user.name; python3 -c 'import matplotlib.pyplot'") == (
            "Me", False, [])


@pytest.mark.soak_only
def test_go_and_libreoffice_work_after_init_and_record(tmp_path, engine, enter):
    image = docker.import_tar(IMAGES / "office.tar", f"snug-test-office:{int(os.stat(IMAGES / 'office.tar').st_mtime)}")
    assert "LibreOffice" in snug("-C", tmp_path, "--engine", engine, "init", image).stderr
    project = Project(tmp_path, json.loads((tmp_path / "snug.json").read_text()), engine).record()
    assert project.json("verify")["ok"]
    with enter(project, "--work", tmp_path / "w") as door:
        door.ask("write_file", path="m.go", content='package main\nimport "fmt"\nfunc main() { fmt.Println(42) }\n')
        assert door.shell("go run m.go").text == "42"
        door.ask("write_file", path="a.csv", content="a,b\n1,2\n")
        assert not door.shell("soffice --headless --convert-to pdf a.csv").failed
    assert sh("head", "-c", "4", tmp_path / "w" / "a.pdf").stdout == "%PDF"


@pytest.mark.plain_only("repeats what other tests run")
def test_a_jvm_sees_the_limits(yard, tmp_path):
    argv = ["java", "-XshowSettings:system", "-version"]
    project = command_project(tmp_path, argv, image=yard, allow=[{"ability": "network", "reason": "test"}]).record("--exact")
    assert "Memory Limit: 256.00M" in project.run("run", "main", "--", *argv).stderr


def test_calls_share_a_network_namespace_only_if_they_can_make_no_socket(tmp_path):
    project = Project(tmp_path, {**reference_manifest(), "entrypoint": "builtin"}).record()
    with Server(project, "--pool", "2") as server:
        def spaces():
            keepers = sh("pgrep", "--parent", server.process.pid, "^sandbox-keeper", check=False).stdout.split()
            waiting = sh("pgrep", "--parent", ",".join(keepers) or "0", "^entrypoint", check=False).stdout.split()
            return [os.readlink(f"/proc/{pid}/ns/net") for pid in waiting]

        wait_until(lambda: len(spaces()) == 6)
        assert sorted(map(spaces().count, set(spaces()))) == [1, 1, 4] and os.readlink("/proc/self/ns/net") not in spaces()
        assert [line.split()[0] for line in server.call("read_file", path="/proc/net/dev").splitlines()[2:]] == ["lo:"]
