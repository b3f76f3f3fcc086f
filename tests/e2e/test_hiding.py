"""A guarded call never runs, and a workload cannot hide it from `record` or `audit`."""

import json

import pytest
from support import PROGRAMS, Project, allowed, command_project, hostile, sh, snug, snug_json, statuses
from support.docker import hardened
from support.hostile import play

HIDING_PLACES = ["listener", "untraced", "untraced-listener", "behind-errno", "behind-signal", "undumpable"]


def guarded(denials):
    return {denial["syscall"] for denial in denials if denial["risk"] == "guarded call"}


@pytest.mark.parametrize("start", [[], ["calm"]], ids=["stepped", "filtered"])
def test_a_recording_refuses_and_names_a_guarded_call_wherever_it_hides(tmp_path, engine, start):
    manifest = hostile.manifest()
    cases = [{"args": hostile.args(*start, place), "expect": "BROKE"} for place in HIDING_PLACES]
    report = Project(tmp_path, {**manifest, "tools": {"run_shell": {"cases": cases}}}, engine).json("record", status=1)
    assert [(guarded(problem["denials"]), problem["failure"]) for problem in report["problems"]] == [
        ({"socket"}, 'expected "BROKE" in the output, got ""')] * len(cases)


def test_so_does_a_recording_of_a_command(tmp_path, image):
    in_docker = ["docker", "run", "--rm", "-v", f"{PROGRAMS}:/p:ro", "--entrypoint", "/p/hostile", image]
    for command in ([PROGRAMS / "hostile"], in_docker):
        done = snug("record", "-o", tmp_path / "out.json", "--", *command, "calm", "listener", status=1)
        assert "BROKE" not in done.stdout and "--allow network" in done.stderr


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_an_audit_finds_it_too(foe, place):
    report = play(foe, place, verb="audit", status=1)
    assert guarded(report["denials"]) == {"socket"} and report["result"] == {"output": ""}


def test_where_it_cannot_see_snug_says_so(foe):
    foe.save(allow=[*foe.manifest["allow"], {"syscalls": ["clone3"], "reason": "test"}]).run("generate")
    assert play(foe, "listener", "say=seen", verb="audit", status=1)["notes"] == []
    report = play(foe, "untraced-clone3", verb="audit", status=1)
    assert "could not see every call" in report["notes"][0] and "BROKE" not in report["result"]["output"]
    foe.save(tools={"run_shell": {"cases": [{"args": hostile.args("untraced-clone3")}]}})
    assert "could not see every call" in foe.run("record", status=1).stdout


def test_an_audit_that_a_limit_cut_short_is_no_pass(foe):
    report = play(foe.save(limits={"timeout": 0.5}), "doze=9000", "socket", verb="audit", status=1)
    assert "timed out" in report["notes"][0]


def test_a_leak_checker_s_untraced_thread_is_seen(recorded, image, tmp_path):
    sh("cc", "-fsanitize=address", "-static-libasan", "-static-libgcc", "-x", "c", "-o", tmp_path / "checked", "-",
       input="int main(void) { return 0; }")
    tmp_path.chmod(0o755)
    program = ["-v", f"{tmp_path}:/p:ro", "--entrypoint", "/p/checked"]
    profile = json.loads((recorded.dir / "seccomp.json").read_text())
    for refused in (["ptrace"], ["acct"]):
        path = tmp_path / "profile.json"
        path.write_text(json.dumps({**profile, "defaultAction": "SCMP_ACT_ALLOW", "defaultErrnoRet": None,
                                    "syscalls": [{"names": refused, "action": "SCMP_ACT_ERRNO"}]}))
        report = snug_json("audit", "--", *hardened(path, more=program), image, status=1)
        assert guarded(report["denials"]) == {"ptrace"} if refused == ["ptrace"] else "could not see" in str(report["notes"])


def test_the_workload_cannot_starve_the_tracer(foe):
    report = play(foe, "starve-tracer", "socket", verb="audit", status=1)
    assert report["result"] == {"output": ""} and report["denials"][0]["stack"]


@pytest.mark.parametrize("ability", ["local-ipc", "network"])
def test_the_32_bit_entry_opens_no_more_than_the_native_one(tmp_path, engine, ability):
    manifest = hostile.manifest("unix-socket", "i386")
    manifest["allow"].append({"ability": ability, "reason": "test"})
    project = Project(tmp_path, manifest, engine).record()
    assert play(project, "socketcall", "say=refused") == {"output": "refused"}

    project.save(allow=[*manifest["allow"], {"syscalls": ["socketcall"], "reason": "test"}]).run("generate")
    assert play(project, "socketcall") == {"output": "BROKE socketcall"}
    shown = statuses(project.json("verify"))
    assert shown["socket.inet"] == shown["socket.other"] == shown["abi.i386"] == "accepted"


def test_a_deny_entry_covers_the_32_bit_twins(tmp_path):
    project = command_project(tmp_path, ["./scenes", "int80"], programs=["scenes"]).record()
    entries = [{"ability": ability, "reason": "test"} for ability in ("change-files", "sysv-ipc")]
    project.save(allow=entries, deny=[{"syscalls": ["chown", "truncate", "shmget"], "reason": "test"}]).run("generate")
    names = allowed(project.dir / "seccomp.json")
    assert {"lchown32", "ftruncate64", "semget"} <= names and not {"chown32", "truncate64", "ipc"} & names


@pytest.mark.parametrize("allow, deny", [(None, "read-files"), ("namespaces", "processes"), ("raw-sockets", "local-ipc"),
                                         ("io-uring", "network")])
def test_a_deny_entry_that_would_not_hold_is_refused(project, allow, deny):
    before = project.products()
    project.save(allow=[{"ability": allow, "reason": "test"}] if allow else [], deny=[{"ability": deny, "reason": "test"}])
    for verb in ("generate", "record"):
        assert f"{deny} cannot be denied" in project.run(verb, status=2).stderr
    assert project.products() == before


@pytest.mark.parametrize("name", ["change-files", "openat", "basic"])
def test_so_is_one_that_a_profile_alone_cannot_keep(tmp_path, name):
    done = snug("record", "-o", tmp_path / "out.json", "--deny", name, "--", "true", status=2)
    assert "--deny" in done.stderr and not (tmp_path / "out.json").exists()
