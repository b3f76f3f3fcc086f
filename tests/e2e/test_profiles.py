"""why, lint, diff and merge, on anyone's profiles."""

import errno
import json
import random
import re

import pytest
from support import PROGRAMS, sh, snug, snug_json, write_json
from support.profiles import NEEDED, disagreements, profile, random_profile, rule
from support.runtime import RUNTIMES, run

STARTS = rule(" ".join(NEEDED))


@pytest.fixture(scope="session")
def numbers():
    macros = sh("cc", "-E", "-dM", "-include", "asm/unistd.h", "-x", "c", "/dev/null").stdout
    return {name: int(number) for name, number in re.findall(r"__NR_(\w+) (\d+)", macros)}


@pytest.fixture
def save(tmp_path):
    names = iter(range(1000))
    return lambda content: write_json(tmp_path / f"{next(names)}.json", content)


def why(path, *call):
    result = snug_json("why", "--profile", path, *call)
    return result.get("errno", result["action"])


def findings(path, *flags):
    return snug_json("lint", path, *flags, status=None)["findings"]


def found(path, rule_id, severity, *words):
    return any((f["rule"], f["severity"]) == (rule_id, severity) and f["place"] and f["fix"]
               and all(word in f["message"] + f["fix"] for word in words) for f in findings(path))


@pytest.mark.parametrize("runtime", list(RUNTIMES))
def test_the_evaluator_agrees_with_the_kernel_on_random_profiles(recorded, runtime, numbers, save, tmp_path, need):
    need(RUNTIMES[runtime])
    results = [disagreements(recorded.rootfs(), save(random_profile(random.Random(seed))), runtime, numbers, tmp_path)
               for seed in range(60)]
    assert [result for result in results if result] == [] and results.count({}) >= 50


@pytest.mark.parametrize("runtime", ["runc", "crun"])
def test_the_evaluator_agrees_with_the_kernel_on_real_profiles(recorded, runtime, numbers, others_profiles, tmp_path):
    paths = [*others_profiles.glob("*.json"), recorded.dir / "seccomp.json"]
    results = {path.stem: disagreements(recorded.rootfs(), path, runtime, numbers, tmp_path) for path in paths}
    assert {name: result for name, result in results.items() if result} == {}
    assert {name for name, result in results.items() if result is None} <= {
        "docker-labs-deny", "k8s-docs-violation", "k8s-docs-fine-grained", "threatflux-workflow-checker",
        "seccompagent-notify"}


def test_the_runtimes_precedence(save):
    path = save(profile("ERRNO", rule("socket", "ALLOW", (0, "GE", 1), (0, "LE", 2)),
                        rule("kill", "ERRNO", (1, "EQ", 9), errnoRet=13), rule("kill"), rule("kill", "TRAP"),
                        rule("read", "ERRNO", (0, "EQ", 0)), rule("read"), rule("mkdir", "ERRNO"), defaultErrnoRet=1))
    assert [why(path, "socket", 16), why(path, "kill", 1, 9), why(path, "read", 0), why(path, "mkdir")] == [
        "allow", "allow", "allow", 1]
    assert (why(path, "clone3"), why(path, "clone3", "--runtime", "crun")) == (38, 1)
    assert why(path, "read", "--arch", "i386") == "kill"
    assert found(path, "condition", "warning", "AND into OR")
    assert found(path, "overridden", "error", "kill") and found(path, "overridden", "error", "read")


def test_fields_are_read_as_each_engine_reads_them(save):
    path = save({"DEFAULTACTION": "SCMP_ACT_ERRNO", "defaultErrno": "ENOSYS", "archMap": [
        {"architecture": "SCMP_ARCH_X86_64", "subArchitectures": ["SCMP_ARCH_X86"]}], "syscalls": [
        {"name": "read", "action": "SCMP_ACT_ALLOW", "args": None},
        rule("mount", includes={"caps": ["CAP_SYS_ADMIN"]}), rule("mkdirat", includes={"minKernel": "99.0"}),
        rule("ptrace", excludes={"arches": ["arm64"]}), rule("lseek", "ALLOW", (1, "EQ", 2**64 - 2)), rule("setns", "KILL")]})
    assert (why(path, "write"), why(path, "write", "--engine", "podman"), why(path, "read", "--arch", "i386")) == (1, 38, "allow")
    assert (why(path, "mount"), why(path, "mount", "--caps", "sys_admin")) == (1, "allow")
    assert (why(path, "mkdirat"), why(path, "mkdirat", "--engine", "podman")) == (1, "allow")
    assert (why(path, "ptrace"), why(path, "ptrace", "--arch", "aarch64")) == ("allow", 1)
    assert [why(path, "lseek", *args) for args in ([], [0, 2**64 - 2], [0, 2**64 - 1])] == ["conditional", "allow", 1]


def test_why_gives_the_origin_tools_and_stack(recorded):
    result = recorded.json("why", "getdents64")
    assert (result["origin"], result["uses"][0]["program"]) == ("observed", "/usr/bin/ls") and result["uses"][0]["stack"]
    assert [recorded.json("why", name)["tools"] for name in ("symlinkat", "brk")] == [
        ["run_shell"], ["read_file", "write_file", "run_shell"]]
    assert "by run_shell, in /usr/bin/python3" in recorded.run("why", "socketpair").stdout
    assert 'did you mean "ptrace"' in recorded.run("why", "ptrcae", status=2).stderr


@pytest.mark.parametrize("content, expected", [
    ({}, ("unconfined", "error")),
    ({"image": "x"}, ("unconfined", "error")),
    (profile("ERRNO", rule("")), ("names", "error")),
    (profile("ERRNO", {"action": "SCMP_ACT_ALLOW"}), ("names", "error")),
    (profile("ERRNO", rule(" ".join(set(NEEDED) - {"exit_group"}))), ("cannot-start", "error", "exit_group")),
    (profile("KILL", STARTS), ("action", "warning", "KILL_PROCESS")),
    (profile("ALLOW", rule("ptrcae", "ERRNO")), ("names", "error", 'did you mean "ptrace"')),
    (profile("ALLOW", rule("ioctl", "ERRNO", (1, "EQ", 0x5412))), ("upper-bits", "warning", "TIOCSTI")),
    (profile("ERRNO", STARTS), ("wider-than-default", "error", "CLONE_NEWUSER")),
    (profile("ERRNO", STARTS), ("needs-enosys", "warning", "clone3")),
    (profile("ERRNO", STARTS, rule("fsopen")), ("side-door", "warning", "fsopen")),
    (profile("ERRNO", STARTS, rule("kill", "ALLOW", (0, "LT", 0))), ("condition", "warning", "never matches")),
    (profile("ERRNO", STARTS, sycalls=[]), ("ignored-field", "warning")),
    (profile("ERRNO", STARTS, flags=["SECCOMP_FILTER_FLAG_LOG"]), ("flags", "warning", "runc 1.1")),
    (profile("ERRNO", rule("kill", "ALLOW", (0, "EQ", 1)), rule("kill", "TRAP", (0, "EQ", 1))), ("rejected", "error")),
    (profile("ERRNO", rule("kill", "ALLOW", (0, "EQ", 1)), rule("kill", "TRAP", (1, "EQ", 1))),
     ("overridden", "warning", "ambiguous")),
    (profile("ERRNO", rule("open dup2 poll"), architectures=["SCMP_ARCH_AARCH64"]),
     ("architecture", "warning", "openat", "dup3", "ppoll")),
])
def test_lint_finds(save, content, expected):
    assert found(save(content), *expected)


@pytest.mark.parametrize("rules, args, by_the_text, named", [
    ([[(0, "LT", 40)], [(0, "GE", 2**32 + 2)]], "40", errno.EPERM, "getsid(40) gets allow"),
    ([[(0, "LE", 2**32 + 2)], [(0, "LE", 40), (1, "GT", 2)]], "39,1", errno.ESRCH, "getsid(39, 1) gets errno EPERM"),
])
def test_lint_finds_the_rules_that_libseccomp_garbles(recorded, save, numbers, rules, args, by_the_text, named):
    path = save(profile("ERRNO", STARTS, *(rule("getsid", "ALLOW", *tests) for tests in rules)))
    done = run(recorded.rootfs(), ["./calls", f"{numbers['getsid']},{args}"], path, work=PROGRAMS)
    garbled = int(done.stdout) != by_the_text
    assert found(path, "miscompiled", "error", named) == garbled
    if not garbled:
        pytest.skip("this libseccomp compiles these rules as they are written")


def test_ranges_that_compile_as_written_are_not_called_garbled(save):
    path = save(profile("ERRNO", STARTS, rule("getsid", "ALLOW", (0, "LT", 40)), rule("getsid", "ALLOW", (0, "GT", 50))))
    assert [why(path, "getsid", n) for n in (39, 40, 50, 51)] == ["allow", 1, 1, "allow"]
    assert not found(path, "miscompiled", "error")


def test_only_the_rule_that_equals_the_default_is_redundant(save):
    path = save(profile("ERRNO", STARTS, rule("mount", "ERRNO"), rule("clone3", "ERRNO", errnoRet=38)))
    assert [f["place"] for f in findings(path) if f["rule"] == "redundant"] == ["syscalls[1]"]
    assert why(save(snug_json("merge", path, path)), "clone3", "--runtime", "crun") == 38


def test_generated_profiles_lint_clean(recorded):
    for name in recorded.products().keys() - {"snug.lock"}:
        assert findings(recorded.dir / name) == findings(recorded.dir / name, "--runtime", "crun") == []


@pytest.mark.parametrize("name, expected", [
    ("moby-default-2016-legacy", ("cannot-start", "warning", "restart_syscall")),
    ("moby-default-v20.10.7", ("needs-enosys", "warning", "clone3")),
    ("containers-common-default", ("overridden", "error", "setns")),
    ("containers-common-default", ("wider-than-default", "error", "unshare", "clone3")),
    ("docker-labs-deny", ("cannot-start", "error")),
    ("playwright", ("overridden", "warning", "clone")),
    ("playwright", ("needs-enosys", "warning", "clone3")),
    ("k8s-docs-audit", ("default-action", "error")),
    ("k8s-docs-violation", ("cannot-start", "error")),
    ("k8s-docs-fine-grained", ("cannot-start", "error", "fstatfs")),
    ("k8s-docs-fine-grained", ("cannot-start", "warning", "openat2", "statx")),
    ("confine-nginx-denylist", ("cannot-start", "warning", "restart_syscall", "clock_nanosleep")),
    ("confine-nginx-denylist", ("wider-than-default", "error", "mount")),
    ("seccompagent-notify", ("action", "note", "newline")),
    ("agent-safe-ai", ("names", "warning", "initgroups")),
    ("agent-safe-ai", ("condition", "error", "NOT set")),
    ("agent-safe-ai", ("overridden", "error", "ioctl")),
    ("agent-isol8-denylist", ("side-door", "warning", "clone(CLONE_NEWUSER)")),
    ("threatflux-workflow-checker", ("cannot-start", "error", "execve")),
    ("threatflux-workflow-checker", ("wider-than-default", "error", "mount")),
    ("tutorial", ("side-door", "warning", "clone")),
])
def test_known_mistakes_in_real_profiles_are_found(others_profiles, name, expected):
    assert found(others_profiles / f"{name}.json", *expected)


def test_docker_s_default_has_no_false_error(others_profiles, tmp_path):
    path = others_profiles / "moby-default-2026.json"
    assert not [f for f in findings(path) if f["severity"] == "error" or f["rule"] == "names"]
    sizes = snug_json("report", path)
    assert sizes["profiles"][0]["size"] <= sizes["docker_default_size"] <= 308


def test_every_real_profile_equals_itself_merged(others_profiles, save):
    for path in others_profiles.glob("*.json"):
        merged = save(snug_json("merge", path, path))
        for caps in ("none", "all"):
            assert snug_json("diff", "--caps", caps, path, merged)["equal"], path
    assert '"includes"' in snug("merge", *[others_profiles / "moby-default-2026.json"] * 2).stdout


def test_diff_goes_by_behaviour_and_shows_a_call(save):
    a = save(profile("ERRNO", rule("read"), rule("socket", "ALLOW", (0, "LT", 3))))
    same = save(profile("ERRNO", *(rule("socket", "ALLOW", (0, "EQ", n)) for n in (2, 0, 1)), rule("read")))
    other = save(profile("ERRNO", rule("socket", "ALLOW", (0, "LT", 4))))
    assert snug_json("diff", a, same)["equal"]
    result = snug_json("diff", a, other, status=1)
    assert result["relation"] == "both"
    assert [(d["change"], d["syscall"], d["args"][0]) for d in result["differences"]] == [
        ("narrower", "read", 0), ("wider", "socket", 3)]


def test_hundreds_of_argument_rules_compare(save):
    a, b = (save(profile("ERRNO", *(rule("ioctl", "ALLOW", (1, "EQ", step * n)) for n in range(500)))) for step in (1, 2))
    assert [d["args"][1] % 2 for d in snug_json("diff", a, b, status=1)["differences"] if d["change"] == "narrower"] == [1]


def test_naming_a_newer_call_moves_runc_s_enosys(save):
    a, b = save(profile("ERRNO", rule("statx"))), save(profile("ERRNO", rule("statx faccessat2")))
    assert "~ clone3(): errno ENOSYS (38) -> errno EPERM (1)" in snug("diff", a, b, status=1).stdout


def test_a_merge_keeps_argument_rules(save):
    a, b = (save(profile("ERRNO", rule("socket", "ALLOW", (0, "EQ", n)))) for n in (1, 2))
    union = save(snug_json("merge", a, b))
    assert [why(union, "socket", family) for family in (1, 2, 16)] == ["allow", "allow", 1]
    denylist = save(profile("ALLOW", rule("socket", "ERRNO", (0, "GT", 1))))
    assert [why(save(snug_json("merge", "--intersect", union, denylist)), "socket", n) for n in (0, 1, 2)] == [1, "allow", 1]


def test_a_merge_says_which_architecture_it_cannot_keep(save):
    wide = save(profile("ERRNO", rule("read"), architectures=["SCMP_ARCH_X86"]))
    done = snug("merge", wide, save(profile("ERRNO", rule("write"))))
    assert "i386 programs are left out" in done.stderr and json.loads(done.stdout)["architectures"] == ["SCMP_ARCH_X86_64"]
