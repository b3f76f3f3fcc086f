"""The gate goes red on each weakening, for the right check, and stays green otherwise."""

import json
import os
import socket
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest
from support import Project, docker, failed, sh, snug, snug_json, statuses, write_json
from support.docker import hardened


def gate(command, image, *flags, status=None, **options):
    report = snug_json("verify", *flags, "--", *command, image, status=status, **options)
    ids = [check["id"] for check in report["checks"]]
    assert len(ids) == len(set(ids)) and report["ok"] == ("fail" not in statuses(report).values())
    return report


def check(report, name):
    return next(entry for entry in report["checks"] if entry["id"] == name)


@pytest.fixture
def profile(recorded):
    return recorded.dir / "seccomp.json"


def changed(profile, folder, allow=(), remove=(), args=None, **top):
    """The generated profile with names added to, or taken out of, what it allows."""
    edited = {**json.loads(profile.read_text()), **top}
    for rule in edited["syscalls"]:
        gone = set(remove) if rule["action"] == "SCMP_ACT_ALLOW" else set(allow)
        rule["names"] = [name for name in rule["names"] if name not in gone]
    edited["syscalls"].append({"names": list(allow), "action": "SCMP_ACT_ALLOW", "args": args or []})
    edited["syscalls"] = [rule for rule in edited["syscalls"] if rule["names"]]
    return write_json(folder / "changed.json", edited)


def masked(index, mask, value):
    return [{"index": index, "value": mask, "valueTwo": value, "op": "SCMP_CMP_MASKED_EQ"}]


@pytest.mark.repeated
def test_the_sound_command_is_always_green_on_a_busy_machine(profile, image, work, repeats):
    spinners = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(os.cpu_count())]
    try:
        for _ in range(repeats(2, 100)):
            assert set(statuses(gate(hardened(profile, work), image, status=0)).values()) == {"pass"}
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


FLAGS = [
    ({"read_only": []}, {"read-only"}),
    ({"tmp": ["--tmpfs", "/tmp:size=32m,exec,nosuid"]}, {"tmp.noexec"}),
    ({"tmp": ["--tmpfs", "/tmp:size=32m,noexec,suid"]}, {"tmp.nosuid"}),
    ({"tmp": ["--tmpfs", "/tmp"]}, {"tmp.size"}),
    ({"tmp": ["--tmpfs", "/tmp:size=33m"]}, {"tmp.size"}),
    ({"caps": []}, {"capabilities"}),
    ({"more": ["--cap-add", "SYS_ADMIN"]}, {"capabilities"}),
    ({"nnp": []}, {"no-new-privileges"}),
    ({"nnp": ["--security-opt", "no-new-privileges=false"]}, {"no-new-privileges"}),
    ({"user": ["-u", "0"]}, {"user", "shadow", "shadow.backups"}),
    ({"more": ["--group-add", "shadow"]}, {"shadow", "shadow.backups"}),
    ({"network": []}, {"network"}),
    ({"network": ["--net=host"]}, {"network"}),
    ({"more": ["--pid", "host"]}, {"namespace.pid"}),
    ({"more": ["--ipc", "host"]}, {"namespace.ipc"}),
    ({"more": ["--uts", "host"]}, {"namespace.uts"}),
    ({"more": ["--privileged"]}, {"privileged"}),
    ({"more": ["--device", "/dev/zero:/dev/decoy"]}, {"devices"}),
    ({"more": ["--device-cgroup-rule", "c 1:5 r"]}, {"devices"}),
    ({"more": ["-e", "DECOY"]}, {"environment"}),
    ({"more": ["-eRENAMED=a decoy value"]}, {"environment"}),
    ({"more": ["--env-file", "/dev/null"]}, {"environment"}),
    ({"more": ["--security-opt", "systempaths=unconfined"]}, {"masked-paths"}),
    ({"more": ["--security-opt", "apparmor=unconfined"]}, {"lsm"}),
    ({"more": ["-v", "/data"]}, {"host-mounts"}),
    ({"memory": []}, {"memory", "memory.swap"}),
    ({"memory": ["-m", "264m", "--memory-swap", "264m"]}, {"memory"}),
    ({"memory": ["-m", "256m"]}, {"memory.swap"}),
    ({"more": ["--oom-kill-disable"]}, {"memory"}),
    ({"cpus": []}, {"cpu"}),
    ({"cpus": ["--cpus", "0.6"]}, {"cpu"}),
    ({"pids": []}, {"fork-bomb"}),
    ({"pids": ["--pids-limit", "65"]}, {"fork-bomb"}),
]


@pytest.mark.parametrize("change, red", FLAGS, ids=[str(change) for change, _ in FLAGS])
def test_a_weakened_flag_is_caught(profile, image, work, change, red, monkeypatch):
    monkeypatch.setenv("DECOY", "a decoy value")
    report = gate(hardened(profile, work, **change), image, status=1)
    assert failed(report) == red and "a decoy value" not in json.dumps(report)


RULES = [
    ({"allow": ["mount"]}, {"mount"}),
    ({"allow": ["fsopen"]}, {"mount.api"}),
    ({"allow": ["pivot_root"]}, {"mount.pivot_root"}),
    ({"allow": ["unshare"]}, {"unshare"}),
    ({"allow": ["setns"]}, {"unshare.setns"}),
    ({"allow": ["clone3"]}, {"unshare.clone3"}),
    ({"allow": ["clone"], "args": masked(0, 0x10000000, 0)}, {"unshare.clone"}),
    ({"allow": ["ptrace"]}, {"ptrace"}),
    ({"allow": ["process_vm_writev"]}, {"ptrace.process_vm"}),
    ({"allow": ["pidfd_getfd"]}, {"ptrace.pidfd_getfd"}),
    ({"allow": ["socket"], "args": masked(0, 2**32 - 1, 2) + masked(1, 15, 1)}, {"socket", "socket.inet"}),
    ({"allow": ["socket"], "args": masked(0, 2**32 - 1, 38)}, {"socket", "socket.other"}),
    ({"allow": ["io_uring_setup"]}, {"socket.io_uring"}),
    ({"allow": ["bpf", "perf_event_open", "keyctl", "userfaultfd", "finit_module", "kexec_load"]},
     {"bpf", "perf", "keyrings", "userfaultfd", "modules", "kexec"}),
    ({"allow": ["ioctl"], "args": masked(1, 2**64 - 1, 2**40 + 0x5412)}, {"tiocsti"}),
    ({"allow": ["socketcall"], "architectures": ["SCMP_ARCH_X86_64", "SCMP_ARCH_X86"]},
     {"abi.i386", "socket", *(f"socket.{family}" for family in ("unix", "inet", "inet6", "netlink", "other"))}),
    ({"remove": ["fstatfs"]}, {"start"}),
    ({"remove": ["execve"], "defaultAction": "SCMP_ACT_KILL"}, {"start"}),
]


@pytest.mark.parametrize("change, red", RULES, ids=[" ".join(sorted(red)) for _, red in RULES])
def test_a_weakened_profile_is_caught(profile, image, tmp_path, change, red):
    report = gate(hardened(changed(profile, tmp_path, **change)), image, status=1)
    assert failed(report) == red
    if red == {"mount"}:
        assert check(report, "mount")["layer"] == "capability"
    if red == {"start"}:
        assert change["remove"][0] in check(report, "start")["detail"]


@pytest.mark.parametrize("option", ["{}", "unconfined", None])
def test_no_profile_is_caught(image, tmp_path, option):
    path = write_json(tmp_path / "empty.json", {}) if option == "{}" else option
    red = failed(gate(hardened(path), image, status=1))
    assert {"ptrace", "socket"} <= red and ("mount" in red) == (option is not None)


@pytest.mark.parametrize("line, red", [
    ("RUN chmod 644 /etc/shadow", {"shadow"}),
    ("RUN cp /etc/shadow /etc/shadow- && chmod 644 /etc/shadow-", {"shadow.backups"}),
    ("RUN rm -f /etc/shadow* /etc/gshadow*", set()),
    ("VOLUME /data", {"host-mounts"}),
])
def test_a_weakened_image_is_caught(profile, image, line, red):
    assert failed(gate(hardened(profile), docker.derive(image, "weak", "USER 0", line))) == red


def test_a_project_covers_an_image_s_volumes(project, image, engine, tmp_path):
    own = project.copy(tmp_path / "own", engine).save(image=docker.derive(image, "volume", "VOLUME /data")).record()
    assert "Read-only" in own.shell("touch /data/x")


def test_host_mounts_fail_from_inspection_and_nothing_is_started(profile, image, tmp_path, monkeypatch):
    (tmp_path / "home" / ".ssh").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "link").symlink_to(tmp_path / "home")
    decoy = socket.socket(socket.AF_UNIX)
    monkeypatch.chdir(tmp_path)
    decoy.bind("engine.sock")
    sh("docker", "volume", "create", "-o", "type=none", "-o", "o=bind", "-o", f"device={tmp_path}/home", "disguised")
    since = sh("date", "+%s.%N").stdout.strip()
    for mount, red in [(f"{tmp_path}/home:/work", {"host-mounts"}), (f"{tmp_path}/link:/work", {"host-mounts"}),
                       (f"{tmp_path}/home/.ssh:/work", {"host-mounts"}), ("disguised:/work", {"host-mounts"}),
                       (f"{tmp_path}/home/.ssh:/keys:ro", {"host-mounts"}),
                       (f"{tmp_path}/engine.sock:/var/run/docker.sock", {"host-mounts", "engine-socket"})]:
        report = gate(hardened(profile, more=["-v", mount]), image, status=1)
        assert failed(report) == red and "not started" in check(report, "memory")["detail"]
    sh("docker", "volume", "rm", "disguised")
    until = sh("date", "+%s.%N").stdout.strip()
    assert sh("docker", "events", "--since", since, "--until", until, "--filter", "event=start").stdout == ""


def test_accepting_and_expecting(profile, image):
    command = hardened(profile, pids=["--pids-limit", "100"], read_only=[], more=["-e", "MODE=fast"])
    report = gate(command, image, "--accept", "read-only", "--limit", "pids=100", status=0)
    assert statuses(report)["read-only"] == "accepted" and "99 children" in check(report, "fork-bomb")["detail"]
    assert 'did you mean "memory"' in snug("verify", "--accept", "memroy", "--", *command, image, status=2).stderr


def test_a_limit_that_the_host_cannot_spare_is_not_a_pass(profile, image):
    report = gate(hardened(profile, memory=["-m", "900g", "--memory-swap", "900g"]), image, "--limit", "memory=900g",
                  status=1)
    assert "cannot spare" in check(report, "memory")["detail"]


@pytest.mark.parametrize("name", ["seccomp.json", "seccomp/read_file.json"])
def test_the_checks_go_on_after_the_profile_kills_the_probe(recorded, tmp_path, name):
    killing = changed(recorded.dir / name, tmp_path, defaultAction="SCMP_ACT_KILL_PROCESS")
    edited = json.loads(killing.read_text())
    del edited["defaultErrnoRet"]
    report = recorded.json("verify", "--profile", write_json(killing, edited), status=1)
    assert "a kill" in check(report, "mount")["detail"]
    assert all(status == "pass" for id_, status in statuses(report).items() if not id_.startswith("tool."))


def test_options_that_a_probe_must_not_use_are_dropped(profile, image, tmp_path):
    name = f"snug-test-bystander-{os.getpid()}"
    sh("docker", "create", "--name", name, image)
    extra = ["--name", name, "-dt", "-p", "127.0.0.1::80", "--restart=always", "--cidfile", tmp_path / "id",
             "--health-cmd", "false"]
    done = snug("verify", "--", *hardened(profile, more=extra), image, "ignored", "args")
    assert all(flag in done.stderr for flag in ("--name", "--detach", "--tty", "--publish", "--restart", "--cidfile"))
    sh("docker", "rm", name)
    assert not (tmp_path / "id").exists()


@pytest.mark.parametrize("losses, unrun", [(1, set()), (9, {"cpu"})])
def test_a_probe_that_ends_with_its_memory_hog_is_started_again(tmp_path, recorded, losses, unrun):
    (tmp_path / "crun").write_text(f"""#!/usr/bin/python3
import json, os, re, sys
config = json.load(open("config.json")) if os.path.exists("config.json") else None
if config and re.fullmatch("s[0-9a-f]+", config["process"]["args"][-1]) and len(os.listdir("{tmp_path}")) <= {losses}:
    open(f"{tmp_path}/lost-{{os.getpid()}}", "w")
    config["process"]["args"].pop()
    json.dump(config, open("config.json", "w"))
os.execvp("crun", ["crun", *sys.argv[1:]])
""")
    (tmp_path / "crun").chmod(0o755)
    report = recorded.json("verify", "--runtime", tmp_path / "crun", status=len(unrun))
    assert {check["id"] for check in report["checks"] if not check.get("ran", True)} == unrun
    assert 1 <= len(list(tmp_path.glob("lost-*"))) <= 2


def test_podman_commands_are_verified(profile):
    client = ["podman", "--runtime", "runc", "--cgroup-manager", "cgroupfs"]
    limits = ["--ulimit", "nofile=1024:1024", "--ulimit", "nproc=4096:4096"]
    image = docker.load("reference", client)
    assert gate([*client, *hardened(profile, more=limits)[1:]], image, status=0)["engine"] == "podman"
    assert failed(gate([*client, *hardened(profile, more=limits, caps=[])[1:]], image)) == {"capabilities"}


CONTROLLED = """start mount mount.api mount.pivot_root mount.chroot unshare unshare.clone unshare.clone3 unshare.setns
    ptrace ptrace.process_vm ptrace.pidfd_getfd socket socket.unix socket.inet socket.inet6 socket.netlink socket.other
    socket.io_uring bpf perf keyrings userfaultfd modules kexec tiocsti numa admin abi.i386 abi.x32 shadow shadow.backups
    capabilities no-new-privileges user read-only tmp.noexec tmp.nosuid tmp.size network namespace.pid namespace.ipc
    namespace.uts environment engine-socket host-mounts masked-paths devices fork-bomb memory memory.swap cpu""".split()
# The first two read only the options of a user's command, which FLAGS weakens. The others read a project's files.
UNCONTROLLED = "privileged lsm image profiles tool.read_file tool.write_file tool.run_shell".split()


def test_the_self_test_turns_every_check_red(on_engine):
    report = on_engine.json("verify", "--self-test")
    assert [entry["id"] for entry in report["checks"] if entry["detail"].startswith("goes red")] == CONTROLLED
    assert set(statuses(on_engine.json("verify"))) == {*CONTROLLED, *UNCONTROLLED}


def test_an_edited_profile_fails_and_is_still_probed(project, tmp_path):
    changed(project.dir / "seccomp/read_file.json", tmp_path, allow=["ptrace"]).rename(project.dir / "seccomp/read_file.json")
    report = project.json("verify", status=1)
    assert failed(report) == {"profiles", "ptrace"} and "read_file" in check(report, "ptrace")["detail"]


def test_a_silent_denial_fails_the_replay(project, tmp_path):
    case = {"argv": ["sh", "-c", "umask 077; echo secret > file"]}
    project.save(tools={"keep": {"cases": [case]}}, allow=[]).record()
    report = project.json("verify", "--profile", changed(project.dir / "seccomp.json", tmp_path, remove=["umask"]), status=1)
    assert failed(report) == {"tool.keep"} and "denied umask" in check(report, "tool.keep")["detail"]


def test_a_typical_hand_written_profile_fails(recorded, image, work, others_profiles, tmp_path):
    written = others_profiles / "tutorial.json"
    red = failed(gate(hardened(written, work), image, status=1))
    assert "unshare.clone" in red and "unshare" not in red
    unlocked = Project(tmp_path / "unlocked", recorded.manifest)
    report = unlocked.json("verify", "--profile", written, status=1)
    assert "lgetxattr in /usr/bin/ls" in check(report, "tool.run_shell")["detail"]


def test_reports_lead_with_the_failure_and_its_fix(profile, image):
    command = [*hardened(profile, read_only=[]), image]
    assert snug("verify", "--", *command, status=1).stdout.splitlines()[0:3:2] == [
        "FAIL read-only: / is mounted writable", "     fix:  --read-only"]
    suite = ElementTree.fromstring(snug("verify", "--format", "junit", "--", *command, status=1).stdout)[0]
    assert suite.get("failures") == "1" and suite.find("testcase[failure]").get("name") == "read-only"
