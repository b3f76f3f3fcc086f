"""A work directory may hold the user's files, and outlasts a copy and the cache."""

import json
import os
import random
import shutil

import pytest
from support import sh, snug
from support.mcp import Server


def owners(folder):
    return {path.lstat().st_uid for path in [folder, *folder.rglob("*")]}


def test_root_is_asked_before_owners_change(agent, enter, engine, tmp_path):
    folder = tmp_path / "checkout"
    (folder / "src").mkdir(parents=True)
    (folder / "src" / "a.csv").write_text("a\n")
    before = folder.stat()
    assert "--adopt" in agent.call("read_file", {"path": "a"}, "--work", folder, status=2)["error"]
    assert "--adopt" in agent.run("serve", "--work", folder, status=2).stderr
    assert owners(folder) == {0} and folder.stat().st_mode == before.st_mode
    with enter(agent, "--work", folder, "--adopt") as door:
        assert door.script("echo b >> src/a.csv; cat src/a.csv").text == "a\nb"
    assert owners(folder) == {10001}


def test_what_root_adds_later_can_be_written(door, work):
    assert door.script("mkdir own").text == ""
    (work / "own" / "a.csv").write_text("a\n")
    (work / "new").mkdir(0o700)
    (work / "new" / "b.csv").touch(0o600)
    assert door.script("echo b | tee -a own/a.csv new/b.csv new/c.csv") == ("b", False, [])


def test_a_server_misses_no_file_whatever_is_moved(agent, work, tmp_path):
    rng = random.Random(10)
    with Server(agent, "--work", work) as server:
        for turn in range(25):
            for step in range(rng.randrange(1, 8)):
                folders = [work, *(path for path in work.rglob("*") if path.is_dir())]
                target, other = rng.choice(folders) / f"{turn}-{step}", rng.choice(folders)
                move = rng.randrange(5)
                if move == 0:
                    (target / "a").mkdir(parents=True)
                elif move == 1 and other not in target.parents:
                    other.rename(target)
                elif move == 2:
                    (tmp_path / "outside" / "deep").mkdir(parents=True)
                    (tmp_path / "outside").rename(target)
                elif move == 3 and other != work:
                    os.chown(other, 1234, 1234)
                else:
                    target.touch()
            server.call("read_file", path="/etc/hostname")
            assert owners(work) == {10001}
        for n in range(20_000):
            (work / f"flood{n}").touch()
        server.call("read_file", path="/etc/hostname")
        assert owners(work) == {10001}


def test_nothing_outside_changes_its_owner(agent, tmp_path):
    folder, outside = tmp_path / "folder", tmp_path / "outside"
    (folder / "mounted").mkdir(parents=True)
    outside.mkdir()
    (outside / "file").write_text("a")
    (folder / "soft").symlink_to(outside)
    os.link(outside / "file", folder / "hard")
    sh("mount", "--bind", outside, folder / "mounted")
    try:
        assert agent.shell("cat hard", "--work", folder, "--adopt") == "a"
    finally:
        sh("umount", folder / "mounted")
    assert owners(outside) == {0}


def test_a_session_survives_a_copy_and_may_live_under_a_dot_folder(agent, enter, engine, tmp_path):
    first = tmp_path / ".local" / "state" / "x" / "1"
    agent.shell("sh -c 'echo a > a'", "--work", first)
    sh("cp", "-a", first, tmp_path / "archived")
    shutil.copytree(first, tmp_path / "copied")
    for folder in (tmp_path / "archived", tmp_path / "copied"):
        with enter(agent, "--work", folder) as door:
            assert door.script("echo b >> a; cat a").text == "a\nb"


def test_a_session_survives_the_cache_even_while_it_is_served(agent, work, engine, tmp_path, monkeypatch):
    monkeypatch.setenv("SNUG_CACHE", str(tmp_path / "cache"))
    with Server(agent, "--work", work) as server:
        assert server.shell("touch a") == "" and server.call("read_file", path="a") == ""
        # Containers are still being started.
        while sh("rm", "-rf", tmp_path / "cache", check=False).returncode:
            continue
        assert server.shell("sh -c 'ls; whoami'") == "a\nsandbox" and server.call("read_file", path="a") == ""
    assert agent.shell("ls", "--work", work) == "a"
    shutil.rmtree(tmp_path / "cache")


def test_an_ordinary_user_s_folder_just_works(agent_recorded, visitor):
    home, options = visitor
    project = agent_recorded.copy(home / "project", "docker")
    project.dir.chmod(0o755)
    folder = home / ".local" / "state" / "x" / "1"
    folder.mkdir(parents=True)
    (folder / "a.csv").write_text("a\n")
    sh("chown", "-R", "43210:43210", home / ".local")
    args = json.dumps({"script": "echo b >> a.csv; cat a.csv"})
    assert project.json("call", "--work", folder, "run_script", args, **options) == {"output": "a\nb"}
    assert project.json("call", "--work", home, "run_script", args, status=2, **options)["kind"] == "work"


@pytest.mark.parametrize("name", ["project", ".", "project/seccomp", "cache", "cache/inner", "home", "link", ".ssh", ".aws/a",
                                  ".local/share", "temporary"])
def test_some_folders_are_never_given_to_a_tool(agent, tmp_path, name):
    for folder in ("cache", "home", "temporary", "empty"):
        (tmp_path / folder).mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "empty")
    env = {**os.environ, "SNUG_CACHE": str(tmp_path / "cache"), "TMPDIR": str(tmp_path / "temporary"),
           "HOME": "/root" if name == "." else str(tmp_path / "home")}
    done = snug(*agent.argv("call", "--adopt", "--work", tmp_path / name, "read_file", '{"path": "a"}'), env=env, status=2)
    assert json.loads(done.stdout)["kind"] == "work" and owners(tmp_path) == {0}
