"""Files as people save them, input past the limits, and a machine that lets snug down."""

import fcntl
import json
import os
import resource
import subprocess

import pytest
from support import DATA, SNUG, Project, command_project, failed, fill_disk, layout, peak_mib, sh, snug, snug_json, write_json
from support.profiles import profile, rule

SAVED = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "comments": lambda text: text.replace("\n", " // a note\n", 1) + "\n/* the end */\n",
    "trailing comma": lambda text: text.rstrip()[:-1].rstrip() + ",\n}",
}


@pytest.mark.parametrize("form", list(SAVED))
@pytest.mark.parametrize("name", ["snug.json", "snug.lock"])
def test_a_project_s_files_mean_the_same_however_they_were_saved(project, name, form):
    path = project.dir / name
    path.write_bytes(SAVED[form](path.read_text()).encode())
    assert project.json("generate")["written"] == []


@pytest.mark.parametrize("form, cause", [
    ("bom", "line 1, column 1: starts with a byte-order mark"), ("crlf", None), ("comments", "line 1, column 3: a comment"),
    ("trailing comma", "a trailing comma"),
])
def test_a_profile_is_refused_exactly_where_docker_refuses_it(recorded, tmp_path, image, form, cause):
    clean, path = recorded.dir / "seccomp.json", tmp_path / "my prófile, v2:a.json"
    path.write_bytes(SAVED[form](clean.read_text()).encode())
    done = snug("diff", clean, path, status=2 if cause else 0)
    assert not cause or (cause in done.stderr and path.name in done.stderr)
    by_docker = sh("docker", "run", "--rm", "--security-opt", f"seccomp={path}", image, check=False)
    assert (by_docker.returncode != 0) == bool(cause)


def test_utf_16_is_named(project):
    path = project.dir / "snug.json"
    path.write_bytes(path.read_text().encode("utf-16"))
    assert "save the file as UTF-8" in project.run("generate", status=2).stderr


def capped(*argv, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    done = snug(*argv, status=2, preexec_fn=cap, timeout=60, **options)
    return done.stdout + done.stderr


MANY = {"image": "i", "tools": {f"t{n}": {"cases": [{"args": {}}]} for n in range(1001)}}


@pytest.mark.plain_only("ASan cannot start under a limit on address space")
@pytest.mark.parametrize("name, content, cause", [
    ("snug.json", None, "limit of 16m"), ("snug.lock", None, "limit of 64m"), ("seccomp.json", None, "limit of 4m"),
    ("snug.json", "[" * 1000000, "limit of 64 levels"), ("seccomp.json", '{"a":' * 100000, "limit of 64 levels"),
    ("snug.json", json.dumps(MANY), "1 to 1000 tools"),
    ("snug.json", "[" + "{}," * 5000000 + "{}]", "limit of 2000000 values"),
    ("seccomp.json", "[" + "{}," * 1300000 + "{}]", "limit of 2000000 values"),
    ("seccomp.json", json.dumps(profile("ERRNO", rule("read " * 20001))), "limit of 20000"),
    ("seccomp.json", json.dumps(profile("ERRNO", *(rule("read", "ALLOW", (0, "EQ", n)) for n in range(2001)))),
     "limit of 2000"),
], ids=lambda value: str(value)[:20])
def test_files_past_a_limit_are_refused_under_a_cap(project, name, content, cause):
    path = project.dir / name
    if content:
        path.write_text(content)
    else:
        os.truncate(path, 8 << 30)
    text = capped(*project.argv("why", "read"))
    assert cause in text and name in text


@pytest.mark.plain_only("ASan cannot start under a limit on address space")
def test_streams_past_a_limit_are_refused_under_a_cap(project):
    with open("/dev/zero") as endless:
        assert "limit of 32m" in capped(*project.argv("call", "read_file", "-"), stdin=endless)
    assert "64 levels" in capped(*project.argv("call", "read_file", "-"), input='{"a":' * 100000)
    assert "2000000 values" in capped(*project.argv("call", "read_file", "-"), input='{"a":[' + "{}," * 9000000 + "0]}")
    assert project.save(entrypoint=["yes"]).call("run_shell", {}, status=2)["kind"] == "output"
    script = 'ulimit -v 100000; head -c 500M /dev/zero | "$0" audit --format json --log -'
    assert json.loads(sh("sh", "-c", script, SNUG).stdout)["unreadable"] == 1


@pytest.mark.parametrize("opening, count", [('{"output": [', 10000000), ("{'\"':[", 1000000)])
def test_an_answer_cannot_fill_the_host_s_memory(project, opening, count):
    flood = f"print({opening!r} + '{{}},' * {count} + '0]}}')"
    peak, output = peak_mib(SNUG, *project.save(entrypoint=["python3", "-c", flood]).argv("call", "run_shell", "{}"))
    assert json.loads(output)["kind"] == "protocol" and peak < 256


def test_a_newer_lock_is_refused_and_kept(project):
    lock = project.dir / "snug.lock"
    lock.write_text(lock.read_text().replace('"format": 2', '"format": 3'))
    before = project.products()
    for verb in ("record", "generate", "verify"):
        assert "format 3 is newer" in project.run(verb, status=2).stderr
    assert project.products() == before


def test_a_lock_of_format_1_gives_working_profiles(tmp_path):
    sh("cp", *(DATA / "format-1").iterdir(), tmp_path)
    snug("-C", tmp_path, "generate")
    seen = json.loads((tmp_path / "snug.lock").read_text())["tools"]["main"]["calls"]
    for call in seen:
        origin = snug_json("-C", tmp_path, "why", call["syscall"])
        assert origin["origin"] in ("observed", "manifest") and origin["uses"][0]["tool"] == "main"
    assert len(seen) > 10


def test_a_full_disk_changes_nothing(recorded, small_disk):
    project = recorded.copy(small_disk)
    before = project.products()
    fill_disk(small_disk, leave=20000)
    assert "No space left" in project.run("record", "--exact", status=2).stderr
    assert project.products() == before


@pytest.mark.parametrize("renames", range(1, 6))
def test_a_kill_between_the_writes_is_noticed(project, renames):
    inject = f"inject=renameat2:signal=KILL:when={renames}"
    before = project.products()
    done = sh("strace", "-o", "/dev/null", "-e", inject, SNUG, *project.argv("record", "--exact"), check=False)
    after = {name: content for name, content in project.products().items() if name in before}
    assert done.returncode != 0 and sum(after[name] != before[name] for name in before) == renames - 1
    assert failed(project.json("verify", status=None)) == ({"profiles"} if renames > 1 else set())
    assert project.record().products() == before


def test_a_second_recording_is_turned_away(tmp_path):
    project = command_project(tmp_path, ["true"]).record()
    holder = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(holder, fcntl.LOCK_EX)
    assert "another snug is writing" in project.run("record", status=2).stderr
    os.close(holder)
    racers = [subprocess.Popen([SNUG, *project.argv("record", *flags)]) for flags in ([], ["--exact"]) * 3]
    assert {racer.wait() for racer in racers} == {0, 2}
    assert project.json("generate")["written"] == []


@pytest.mark.plain_only("measures memory")
def test_100_tools_with_1000_cases_record_in_little_memory(tmp_path):
    tools = {f"t{n}": {"cases": [{"argv": ["touch", str(k)]} for k in range(10)]} for n in range(100)}
    project = Project(tmp_path, {"image": layout("reference"), "tools": tools})
    peak, output = peak_mib(SNUG, *project.argv("record"))
    assert "Every case passes" in output and peak < 100 and len(project.products()) == 102


def test_a_result_that_cannot_be_written_is_a_failure(tmp_path):
    path = write_json(tmp_path / "p.json", profile("ERRNO", rule("read")))
    done = sh("sh", "-c", '"$@" >/dev/full', "-", SNUG, "merge", path, path, check=False)
    assert done.returncode == 2 and "cannot write" in done.stderr
