"""A work directory is one folder, pinned once, with a limit that stops only the culprit."""

import json
import os
import shutil
import subprocess
import time

import pytest
from support import Project, hostile, wait_until
from support.hostile import args, play
from support.mcp import Server

FILLS = ["fill", "fill-allocated", "fill-orphaned", "fill-deleted", "fill-mapped", "fill-sent"]


def text_of(call):
    return call.result(30)["result"]["content"][0]["text"]


@pytest.fixture
def decoy(tmp_path):
    """Another session's folder."""
    folder = tmp_path / "decoy"
    folder.mkdir()
    (folder / "file").write_text("secret")
    os.chown(folder, 10001, 10001)
    return folder


@pytest.mark.parametrize("pool", [0, 1])
def test_a_link_in_the_folder_s_place_is_never_mounted(on_engine, work, decoy, pool):
    with Server(on_engine, "--pool", "0", "--work", work) as outer:
        outer.shell("mkdir b")
        with Server(on_engine, "--pool", pool, "--work", work / "b") as inner:
            assert inner.shell("touch own") == ""
            outer.shell(f"sh -c 'mv b old; ln -s {decoy} b'")
            for _ in range(3):
                assert "moved or replaced" in inner.call("read_file", path="file")


def test_nor_is_one_that_appears_while_the_container_starts(project, work, decoy, tmp_path):
    runtime = tmp_path / "crun"
    runtime.write_text(f'#!/bin/sh\nmv {work} {work}.old && ln -s {decoy} {work}\nexec {shutil.which("crun")} "$@"\n')
    runtime.chmod(0o755)
    result = project.call("run_shell", {"command": "touch mark"}, "--work", work, "--runtime", runtime, status=2)
    assert result["kind"] == "work" and not (decoy / "mark").exists()


def test_a_tool_s_link_is_not_followed_on_the_way_to_a_folder(project, work, tmp_path):
    project.shell("touch secret", "--work", tmp_path / "other" / "c")
    project.shell(f"ln -s {tmp_path}/other b", "--work", work)
    assert project.call("run_shell", {"command": "ls"}, "--work", work / "b" / "c", status=2)["kind"] == "work"
    (tmp_path / "mine").symlink_to(tmp_path / "other")
    assert project.shell("ls", "--work", tmp_path / "mine" / "c") == "secret"


def test_a_folder_that_is_renamed_and_made_again_gives_errors(on_engine, work, tmp_path):
    with Server(on_engine, "--pool", "1", "--work", work) as server:
        server.call("write_file", path="a", content="old")
        time.sleep(2)
        work.rename(tmp_path / "moved")
        work.mkdir()
        (work / "a").write_text("new")
        assert "moved or replaced" in server.call("read_file", path="a")
        assert "moved or replaced" in server.call("write_file", path="b", content="")
    assert not (tmp_path / "moved" / "b").exists()


@pytest.mark.parametrize("mode", ["0644", "0777", "0"])
def test_the_folder_is_private_again_after_each_call(foe, work, mode):
    with Server(foe, "--pool", "1", "--work", work) as server:
        for _ in range(2):
            assert server.call("run_shell", **args(f"mode={mode}", "doze=300", "say=set")) == "set"
            assert work.stat().st_mode & 0o7777 == 0o700
            assert server.call("run_shell", **args("change=a")) == "BROKE a"


@pytest.mark.parametrize("move", FILLS)
def test_every_way_to_fill_the_disk_is_stopped(foe, work, move):
    assert play(foe, f"{move}=16", "doze=100", work=work) == {"output": ""}
    assert play(foe, f"{move}=48", "doze=3000", work=work).get("kind") == "disk"


@pytest.mark.parametrize("moves", ["burrow=300 fill=48", "burrow=300 fill-orphaned=48", "fill-sent=48"])
def test_what_another_program_deletes_covers_for_no_call(foe, work, tmp_path, moves):
    (tmp_path / "large").write_bytes(bytes(96 << 20))
    call = hostile.start(foe, "change=began", "doze=500", moves, "doze=3000", work=work)
    wait_until((work / "began").exists)
    (tmp_path / "large").unlink()
    assert json.loads(call.communicate()[0]).get("kind") == "disk"


@pytest.mark.parametrize("move", ["fill", "fill-allocated"])
def test_files_of_an_earlier_call_count_by_what_is_added(foe, work, move):
    assert play(foe.save(limits={"work": "80m"}), "fill=64", work=work) == {"output": ""}
    with Server(foe.save(limits={"work": "20m"}), "--pool", "1", "--work", work) as server:
        time.sleep(2)
        assert server.call("run_shell", **args(*(f"edit=f{n}" for n in range(16)), "doze=100")).startswith("edited")
        assert server.call("run_shell", **args(f"{move}=16")) == ""
        assert "disk limit" in server.call("run_shell", **args(f"{move}=36"))
    assert play(foe, f"{move}=36", work=work).get("kind") == "disk"


@pytest.mark.parametrize("bystander, culprit", [("doze=2500", "fill"), ("spin=2000", "fill"), ("doze=2500", "fill-allocated"),
                                                ("spin=2000", "fill-deleted")])
def test_only_the_culprit_is_stopped(foe, work, bystander, culprit):
    with Server(foe, "--pool", "2", "--work", work) as server:
        innocent = server.start("run_shell", **args("change=began", "fill-aside=4", bystander, "say=spared"))
        wait_until((work / "began").exists)
        time.sleep(0.3)
        assert "disk limit" in server.call("run_shell", **args(f"{culprit}=200", "doze=3000"))
        assert text_of(innocent).endswith("spared")


def test_calls_that_each_keep_to_the_limit_may_pass_it_together(foe, work):
    first = hostile.start(foe, "fill=16", "spin=2000", work=work)
    wait_until((work / "f3").exists)
    assert play(foe, "fill-aside=16", "spin=300", work=work) == {"output": ""}
    assert json.loads(first.communicate()[0]) == {"output": ""}


@pytest.mark.parametrize("place", [".", "work"])
def test_what_another_program_writes_stops_no_call(foe, work, tmp_path, place):
    call = hostile.start(foe, "change=began", "burrow=300", "rewrite=30", "spin=1500", work=work)
    wait_until((work / "began").exists)
    (tmp_path / place / "large").write_bytes(bytes(64 << 20))
    assert json.loads(call.communicate()[0]) == {"output": "BROKE began"}


def test_nor_does_a_writer_that_was_busy_before_the_call_began(foe, work, tmp_path):
    with subprocess.Popen(["dd", "if=/dev/zero", f"of={tmp_path}/large", "bs=1M", "count=3000", "status=none"]) as writer:
        try:
            assert [play(foe, "fill=4", f"doze={n}", work=work) for n in (0, 30, 100)] == [{"output": ""}] * 3
        finally:
            writer.kill()
            (tmp_path / "large").unlink()


def test_an_ordinary_user_gets_the_same_protection(hostile_recorded, visitor):
    home, options = visitor
    project = hostile_recorded.copy(home / "project", "docker")
    project.dir.chmod(0o755)
    for entrypoint in ("builtin", hostile.OWN_ENTRYPOINT):
        assert play(project.save(entrypoint=entrypoint), "forge", "mode=0", "say=mine", work=home / "w", **options) == {
            "output": "mine"}
    project.save(entrypoint="builtin")
    assert play(project, "fill=16", "doze=200", work=home / "w", **options) == {"output": ""}
    for move in FILLS:
        assert play(project, f"{move}=48", "doze=3000", work=home / "w", **options).get("kind") == "disk", move


@pytest.fixture
def reader(tmp_path, engine):
    """A tool whose case changes no file. It is exact, since one that starts programs would get change-files."""
    return Project(tmp_path / "project", {**hostile.manifest("say=a"), "allow": []}, engine).record("--exact")


def test_a_tool_without_change_files_cannot_change_work(reader, work):
    play(reader, work=work)
    (work / "kept").write_text("kept")
    os.chown(work / "kept", 10001, 10001)
    assert play(reader, "change=new", "change=kept", "edit=kept", "change=/tmp/a", work=work) == {
        "output": "Read-only file system\nBROKE /tmp/a"}
    assert [path.read_text() for path in work.iterdir()] == ["kept"]

    (denial,) = play(reader, "edit=kept", work=work, verb="audit", status=1)["denials"]
    assert denial["allow"]["ability"] == "change-files"
    reader.save(allow=[denial["allow"]]).run("generate")
    assert play(reader, "edit=kept", work=work) == {"output": "edited"}


def test_a_case_that_edits_in_place_earns_it(tmp_path):
    case = {"args": args("edit=a"), "files": {"a": "text"}, "expect": "edited"}
    project = Project(tmp_path, {**hostile.manifest(), "allow": [], "tools": {"run_shell": {"cases": [case]}}})
    assert project.record().json("verify")["ok"]


@pytest.mark.parametrize("engine", ["oci", "docker", "podman"])
def test_denying_change_files_holds_everywhere(on_engine, work):
    on_engine.shell("sh -c 'echo kept > kept'", "--work", work)
    on_engine.save(deny=[{"ability": "change-files", "reason": "test"}]).run("generate")
    places = "new kept /tmp/a /dev/shm/a /dev/mqueue/a"
    output = on_engine.shell(f"sh -c 'for f in {places}; do (: > $f) 2>&- || echo refused; done'", "--work", work)
    assert output.split() == ["refused"] * 5 and (work / "kept").read_text() == "kept\n"
    assert on_engine.run("export", "--to", "kubernetes", "--tool", "run_shell").stdout.count("readOnly: true") == 2
