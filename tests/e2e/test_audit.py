"""`snug audit`: of a run, and of logs."""

import json
import signal
import subprocess

import pytest
from support import PROGRAMS, SNUG, snug, snug_json, write_json
from support.docker import hardened


def audit(project, code, *flags, status=1):
    return project.json("audit", *flags, "run_shell", json.dumps({"command": f"python3 -c '{code}'"}), status=status)


QUEUE = 'ctypes.CDLL(None).mq_unlink(b"/none")'


def attempts(*statements):
    return "import ctypes,socket\n" + "".join(f"try: {statement}\nexcept OSError: pass\n" for statement in statements)


def test_a_clean_call_has_no_denial(on_engine):
    result = on_engine.json("audit", "read_file", '{"path": "/etc/group"}')
    assert result["denials"] == [] and "sandbox" in result["result"]["output"]
    result = audit(on_engine, "import threading; threading.Thread().start()", status=0)
    assert result["denials"] == [] and result["fallbacks"] == ["clone3"]


def test_each_denial_is_explained(on_engine):
    code = attempts(*["socket.socket(2, 2)"] * 3, QUEUE, "__import__(\"pwd\").getpwuid(0)")
    guarded, missing, look_up = audit(on_engine, code)["denials"]
    assert (guarded["call"][:17], guarded["count"], guarded["errno"]) == ("socket(AF_INET, 0", 3, 1)
    assert guarded["program"].startswith("/usr/bin/python3") and "(socket)" in guarded["stack"][0]
    assert [denial["risk"] for denial in (guarded, missing, look_up)] == ["guarded call", "missing ability", "harmless look-up"]
    assert (guarded["allow"]["ability"], missing["allow"]["ability"]) == ("network", "message-queues")


def test_allow_adds_an_entry_and_keeps_the_rest_as_written(project):
    project.save(allow=[{"ability": "local-ipc", "reason": "it was here"}]).run("generate")
    path = project.dir / "snug.json"
    before = "\ufeff// mine\r\n" + path.read_text().replace("\n", "\r\n")
    path.write_bytes(before.encode())
    code = attempts(QUEUE, "socket.socket()")
    assert len(audit(project, code, "--allow", "--reason", 'it "queues"')["added"]) == 1
    entry = ',\r\n    { "ability": "message-queues", "tools": [ "run_shell" ], "reason": "it \\"queues\\"" }'
    after = path.read_bytes().decode()
    assert entry in after and after.replace(entry, "") == before
    assert [denial["syscall"] for denial in audit(project, code)["denials"]] == ["socket"]
    assert project.shell("echo current") == "current"


def test_a_hang_is_explained(project):
    result = audit(project.save(limits={"timeout": 2}), f"import ctypes\nwhile 1: {QUEUE}")
    assert result["denials"][0]["count"] > 100 and "timed out" in result["notes"][0]


def command(profile, image, *calls, **changes):
    return [*hardened(profile, more=["-v", f"{PROGRAMS}:/p:ro", "--entrypoint", "/p/calls"], **changes), image, *calls]


def test_a_docker_command_runs_under_its_own_profile(recorded, image):
    done = snug("audit", "--format", "json", "--", *command(recorded.dir / "seccomp.json", image, "165*5", "39"), status=1)
    assert [(denial["syscall"], denial["count"]) for denial in json.loads(done.stdout)["denials"]] == [("mount", 5)]
    assert done.stderr == "1\n0\n"
    assert snug_json("audit", "--", *command(None, image, "272", "101,2"), status=1)["denials"][0]["syscall"] == "unshare"


def test_a_kill_and_the_runtime_s_needs_are_explained(recorded, image, tmp_path):
    edited = json.loads((recorded.dir / "seccomp.json").read_text())
    edited["syscalls"][0]["names"].remove("capset")
    edited["syscalls"].append({"names": ["mount"], "action": "SCMP_ACT_KILL_PROCESS"})
    result = snug_json("audit", "--", *command(write_json(tmp_path / "p.json", edited), image, "165", nnp=[]), status=1)
    assert (result["status"], result["denials"][0]["action"], result["runtime_needs"]) == (159, "kill", ["capset"])


def fields(pid=7, comm='"app"', sig=0, arch="c000003e", call=41, code="0x50000"):
    return (f'auid=4294967295 uid=0 gid=0 ses=4294967295 subj==some name (enforce) pid={pid} comm={comm} exe="/app" '
            f"sig={sig} arch={arch} syscall={call} compat=0 ip=0x401000 code={code}")


def raw(serial, **changes):
    return f"type=SECCOMP msg=audit(1800000000.500:{serial}): {fields(**changes)}"


def journal(serial, message):
    return json.dumps({"_TRANSPORT": "audit", "_AUDIT_TYPE": "1326", "_AUDIT_ID": str(serial), "MESSAGE": message,
                       "_SOURCE_REALTIME_TIMESTAMP": "1800000000500000"})


FORMS = [
    raw(5),
    "node=a " + raw(5) + '\x1dAUID="unset" ARCH=x86_64 SYSCALL=socket',
    "type=SECCOMP msg=audit(01/15/27 08:00:00.500:5) : "
    + fields(comm="app", arch="x86_64", call="socket", code="errno").replace('"', ""),
    f"[   3.100000] audit: type=1326 audit(1800000000.500:5): {fields()}",
    f"Jan 15 08:00:00 host kernel: audit: type=1326 audit(1800000000.500:5): {fields()}",
    f"Jan 15 08:00:00 host audit[7]: SECCOMP {fields()}",
    journal(5, f"SECCOMP {fields()}"),
    journal(5, list(f"SECCOMP {fields()}".encode())),
    json.dumps({"_TRANSPORT": "kernel", "MESSAGE": f"audit: type=1326 audit(1800000000.500:5): {fields()}"}),
    raw(5) + "\r",
]


def read_log(*lines, status=None):
    return snug_json("audit", "--log", "-", input="\n".join(lines), status=status)


def summary(entries):
    return sorted((entry["syscall"], entry["action"], entry["comm"], entry["count"]) for entry in entries)


@pytest.mark.parametrize("lines", [[form] for form in FORMS] + [FORMS], ids=[*map(str, range(len(FORMS))), "all"])
def test_every_form_of_one_event_counts_once(lines):
    assert summary(read_log(*lines, status=1)["denials"]) == [("socket", "errno", "app", 1)]


def test_records_are_decoded_by_their_own_architecture_and_verdict():
    result = read_log(
        raw(1, arch="40000003", call=45), raw(2, arch="c00000b7", call=198), raw(3, call=0x40000000 + 39),
        raw(4, comm="6D7920617070", code="0x7ffc0000"), raw(5, comm='"runc:[2:INIT]"', call=999, code="0x80000000"),
        raw(6, comm="x sig=0 code=log", arch="x86_64", call="stat", code="kill"),
        'type=ANOM_ABEND msg=audit(1800000000.500:7): auid=0 uid=0 gid=0 ses=1 pid=9 comm="dead" exe="/app" sig=31 res=1',
        'type=ANOM_ABEND msg=audit(1800000000.500:8): auid=0 uid=0 gid=0 ses=1 pid=8 comm="segv" exe="/app" sig=11 res=1',
        'type=SYSCALL msg=audit(1800000000.500:9): arch=c000003e syscall=2 uid=0 comm="type=SECCOMP " exe="/a"')
    assert summary(result["logged"]) == [("socket", "log", "my app", 1)]
    assert summary(result["denials"]) == [
        ("brk", "errno", "app", 1), ("getpid", "errno", "app", 1), ("socket", "errno", "app", 1),
        ("stat", "kill", "x sig=0 code=log", 1), ("syscall 999", "kill", "runc:[2:INIT]", 1), ("unknown", "kill", "dead", 1)]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_any_line_ending_will_do(ending):
    text = ending.join(raw(serial) for serial in range(1, 1001))
    assert summary(read_log("\ufeff" + text)["denials"]) == [("socket", "errno", "app", 1000)]


def test_a_quiet_log_is_never_just_no_denials():
    assert "may be unlogged or lost" in snug("audit", "--log", "/dev/null").stdout
    result = read_log("audit: audit_lost=14 audit_rate_limit=0", "kauditd_printk_skb: 3 callbacks suppressed",
                      raw(1)[:-40], "x" * 70000, status=0)
    assert (result["lost"], result["suppressed"], result["unreadable"], len(result["notes"])) == (14, True, 2, 4)


def test_a_pipe_is_followed_until_ctrl_c():
    process = subprocess.Popen([SNUG, "audit", "--log", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    print(raw(1), raw(2), sep="\n", file=process.stdin, flush=True)
    assert process.stdout.readline().split()[:2] == ["new", "socket"]
    process.send_signal(signal.SIGINT)
    assert process.wait(10) == 1 and process.stdout.read().split()[:3] == ["Denied:", "2", "socket"]
