"""Writes are all or nothing and follow no link, and a failed recording replaces no profile."""

import json
import os

import pytest
from support import SNUG, fill_disk, sh, snug

DENIED = ("audit", "--allow", "--reason", "test", "run_shell", '{"command": "ipcmk -Q"}')


def files_of(project):
    return {**project.products(), "snug.json": (project.dir / "snug.json").read_bytes(), "all": sorted(os.listdir(project.dir))}


@pytest.mark.parametrize("name, argv", [("seccomp.json", ["generate"]), ("seccomp/run_shell.json", ["generate"]),
                                        ("seccomp", ["generate"]), ("snug.lock", ["record"]), ("snug.json", DENIED)])
def test_a_link_among_the_project_s_files_is_refused(project, tmp_path, name, argv):
    project.save(allow=[{"syscalls": ["msgsnd"], "reason": "so that every profile changes"}])
    if name == "snug.json":
        project.run("generate")
    (project.dir / name).rename(tmp_path / "target")
    (project.dir / name).symlink_to(tmp_path / "target")
    before = files_of(project)
    assert "is a link" in project.run(*argv, status=2).stderr and files_of(project) == before


def test_so_is_a_link_as_the_output(recorded, tmp_path):
    (tmp_path / "target").write_text("kept")
    (tmp_path / "out").symlink_to(tmp_path / "target")
    for argv in (["record", "-o", tmp_path / "out", "--", "true"], ["-C", recorded.dir, "report", "-o", tmp_path / "out"]):
        assert "is a link" in snug(*argv, status=2).stderr
    assert (tmp_path / "target").read_text() == "kept"


def test_allow_on_a_full_disk_changes_nothing(recorded, small_disk, engine):
    project = recorded.copy(small_disk / "project", engine)
    fill_disk(small_disk, leave=4096)
    before = files_of(project)
    assert "No space left" in project.run(*DENIED, status=2).stderr and files_of(project) == before


@pytest.mark.plain_only("LeakSanitizer does not work under strace")
def test_a_move_that_fails_puts_the_others_back(project):
    project.save(allow=[{"syscalls": ["msgsnd"], "reason": "so that every profile changes"}])
    before = files_of(project)
    faults = ["-e", "inject=renameat2:error=EIO:when=3", "-e", "inject=rename:error=EIO"]
    done = sh("strace", "-o", "/dev/null", *faults, SNUG, *project.argv("generate"), check=False)
    assert done.returncode == 2 and files_of(project) == before


@pytest.mark.parametrize("place", ["host", "docker"])
def test_a_command_that_fails_replaces_no_profile(tmp_path, image, place):
    out = tmp_path / "out.json"
    start = ["sh"] if place == "host" else ["docker", "run", "--rm", "--entrypoint", "sh", image]
    snug("record", "-o", out, "--", *start, "-c", "ls | cat")
    good = out.read_text()
    done = snug("record", "--format", "json", "-o", out, "--", *start, "-c", "exit 3", status=1)
    assert out.read_text() == good and "left as it is" in done.stderr and "written" not in json.loads(done.stdout)
