"""What a project's tools are granted, and what people are told of it."""

import json
import shutil

import pytest
from support import (DATA, PROGRAMS, ROOT, Project, allowed, command_project, failed, layout, reference_manifest, sh,
                     size, snug, snug_json, workloads)
from support.docker import hardened


def test_listed_utilities_get_their_reach_and_no_more(tmp_path):
    project = workloads.project(tmp_path, "reference")
    shell = project.manifest["tools"]["run_shell"]
    shell["cases"] = [case for case in shell["cases"] if "python" not in case["args"]["command"]]
    shell["programs"] = sorted({case["args"]["command"].split()[0] for case in shell["cases"]})
    project.save().record()
    assert len(shell["programs"]) == 18 and size(tmp_path / "seccomp/run_shell.json") <= 160
    assert size(tmp_path / "seccomp/read_file.json") <= 65
    calls = [call for call in workloads.load("unseen") + workloads.load("further")
             if call["args"].get("command", "ls").split()[0] in shell["programs"]]
    assert len(calls) > 50 and workloads.differences(project, workloads.ENTRYPOINTS["reference"], calls) == {}


def test_a_tool_that_shares_python_with_a_shell_cannot_fork(tmp_path):
    project = workloads.project(tmp_path, "python-tools")
    text = project.run("record").stdout
    assert size(tmp_path / "seccomp/read_file.json") <= 120
    assert not allowed(tmp_path / "seccomp/read_file.json") & {"clone", "fork", "vfork", "unlink"}
    closed, = [line for line in text.splitlines() if line.startswith("read_file: not granted: ")]
    assert "processes" in closed and "change-files" in closed and "run_shell: it starts programs and lists none" in text


@pytest.mark.parametrize("engine", ["oci", "docker", "podman"])
def test_a_list_of_programs_works_on_every_engine(tmp_path, engine):
    project = Project(tmp_path, reference_manifest(listed=True), engine)
    project.manifest["tools"]["run_shell"]["programs"] = ["ls", "cp", "python3", "/usr/bin/zcat", "ipcs"]
    tools = {tool["name"]: tool for tool in project.save().json("record")["tools"]}
    assert [tool["unbounded"] for tool in tools.values()] == [[]] * 3 and not tools["run_shell"]["open"]
    assert "Message Queues" in project.shell("ipcs")
    assert "id is not among this tool's programs: ls, cp" in project.call("run_shell", {"command": "id"}, status=1)["error"]

    why = project.json("why", "msgctl")
    assert (why["origin"], why["tools"], why["reachable"][0]["program"]) == ("reachable", ["run_shell"], "/usr/bin/ipcs")
    assert "(msgctl)" in why["reachable"][0]["chain"][0] and why["reachable"][0]["chain"][-1].startswith("ipcs")
    assert "by run_shell, in /usr/bin/ipcs" in project.run("why", "msgctl").stdout


def test_the_lock_holds_the_reach_of_just_the_recorded_list(tmp_path):
    project = command_project(tmp_path, ["true"])
    project.manifest["tools"]["main"]["programs"] = ["ipcs", "ls"]
    before = project.save().record().products()
    (tmp_path / "seccomp/main.json").unlink()
    project.manifest["tools"]["main"]["programs"] = ["ls", "ipcs", "ls"]
    project.save(image="gone").run("generate")
    assert project.products() == before

    project.manifest["tools"]["main"]["programs"] = ["ls", "nothing"]
    assert "programs of main differ" in project.save(image=layout("reference")).run("generate", status=2).stderr
    assert failed(project.json("verify", status=1)) >= {"profiles"}
    assert 'tools.main.programs: the image has no program "nothing"' in project.run("record", status=2).stderr
    assert project.products() == before


def test_only_a_child_that_runs_a_program_opens_a_tool(tmp_path):
    cases = {"chain": ["sh", "-c", "exec env true"], "fork": ["python3", "-c", "import os; os.fork() and os.wait()"],
             "child": ["sh", "-c", "/bin/true; :"], "failed": ["sh", "-c", "/etc/passwd; :"], "rare": ["sh", "-c", "ipcs; :"]}
    tools = {name: {"cases": [{"argv": argv}]} for name, argv in cases.items()}
    result = Project(tmp_path, {"image": layout("reference"), "tools": tools}).json("record")
    assert [tool["name"] for tool in result["tools"] if tool["open"]] == ["child", "failed", "rare"]
    assert [name for name in cases if "msgsnd" in allowed(tmp_path / f"seccomp/{name}.json")] == ["rare"]


def test_a_moved_image_s_new_calls_name_what_brought_them(tmp_path, image):
    sources, context = ROOT / "tests/programs/reach", tmp_path / "context"
    context.mkdir()
    project = command_project(tmp_path / "project", ["/opt/app"], image="snug-test-moving", engine="docker")
    project.manifest["tools"]["main"]["programs"] = ["/opt/app"]
    (context / "Dockerfile").write_text(f"FROM {image}\nCOPY app libmine.so /opt/\n")
    outputs = []
    for call in ("mq_notify", "msgsnd"):
        sh("gcc", "-shared", "-fPIC", f"-DUSED=SYS_{call}", "-o", context / "libmine.so", sources / "library.c")
        sh("gcc", "-DDYNAMIC", "-D_GNU_SOURCE", "-o", context / "app", sources / "routes.c", f"-L{context}", "-lmine",
           "-Wl,-rpath,/opt")
        sh("docker", "build", "--quiet", "--network", "none", "--tag", "snug-test-moving", context)
        outputs = [project.save().copy(tmp_path / kind).run("record", "--format", kind).stdout for kind in ("json", "markdown")]
        outputs.append(project.run("record").stdout)
    sh("docker", "rmi", "snug-test-moving")
    gained, = json.loads(outputs[0])["tools"][0]["gained"]
    assert (gained["syscall"], gained["origin"], gained["chain"][0][:11]) == ("msgsnd", "reachable", "libmine.so+")
    assert "`reachable in /opt/app through libmine.so`" in outputs[1]
    assert "gained msgsnd reachable in /opt/app through libmine.so" in outputs[2]
    assert "lost mq_notify was reachable in /opt/app through libmine.so" in outputs[2]


def test_a_lock_of_format_1_gets_whole_abilities(tmp_path):
    shutil.copytree(DATA / "format-1", tmp_path, dirs_exist_ok=True)
    before = (tmp_path / "snug.lock").read_bytes()
    snug("-C", tmp_path, "generate")
    assert {"readv", "getresuid", "sendfile"} <= allowed(tmp_path / "seccomp.json")
    assert (tmp_path / "snug.lock").read_bytes() == before


@pytest.fixture(scope="module")
def first(tmp_path_factory, yard):
    """What a new user has: `init` and `record`, and nothing edited."""
    folder = tmp_path_factory.mktemp("first")
    snug("-C", folder, "--engine", "docker", "init", yard)
    snug("-C", folder, "record")
    return Project(folder, json.loads((folder / "snug.json").read_text()), "docker")


CHILD = 'require("child_process").execFile("echo", ["42"], (error, out) => console.log(error || out))'


@pytest.mark.parametrize("command, output", [
    ("sh -c 'printf \"a: b c\\nb c:\\n\\t@echo 21\\n\" | make -j2 -f -'", "21\n21"),
    ("nice nice", "10"),
    ("sh -c 'echo 1 >a; (sleep 0.2; echo 2 >>a) & timeout 1 tail -f a'", "1\n2"),
    ("python3 -c 'import asyncio; print(asyncio.run(asyncio.to_thread(abs, -42)))'", "42"),
    ("node -p 'child_process.spawnSync(\"echo\", [42]).stdout + \"\"'", "42"),
    ("node -e 'fs.watch(\".\", (_, name) => process.exit(console.log(name))); fs.mkdirSync(\"new\")'", "new"),
    (f"node -e '{CHILD}'", "42"),
], ids=["make", "nice", "tail", "asyncio", "spawnSync", "watch", "execFile"])
def test_everyday_commands_work_after_init_and_record(first, command, output):
    assert "allow" not in first.manifest and "programs" not in first.manifest["tools"]["run_shell"]
    assert first.shell(command) == output


def test_an_allow_entry_grants_the_whole_ability(tmp_path):
    project = command_project(tmp_path, ["true"], allow=[{"ability": "local-ipc", "reason": "r"}]).record("--exact")
    assert {"socket", "socketpair", "getsockname", "getsockopt", "shutdown", "recvmsg"} <= allowed(project.dir / "seccomp.json")


def test_pam_carries_on_without_its_audit_socket(tmp_path, yard):
    run = ["docker", "run", "--rm", "--network", "none"]
    result = snug_json("record", "-o", tmp_path / "out", "--allow", "network", "--", *run, yard, "su", "postgres", "-c", "id")
    assert result["denials"] == [] and result["unbounded"] == []
    assert "(postgres)" in sh(*run, "--security-opt", f"seccomp={tmp_path}/out", yard, "su", "postgres", "-c", "id").stdout


def test_another_netlink_protocol_is_not_blamed_on_network(tmp_path):
    done = snug("record", "-o", tmp_path / "out", "--allow", "network", "--", PROGRAMS / "calls", "41,16,3,15", status=1)
    assert "--allow raw-sockets" in done.stderr


def test_a_program_is_read_after_its_wrapper_has_dropped_root(tmp_path, yard):
    result = snug_json("record", "-o", tmp_path / "out", "--", "docker", "run", "--rm", "--network", "none", yard,
                       "gosu", "postgres", "ipcs", "-l")
    assert result["unbounded"] == [] and "/usr/bin/ipcs" in {call["program"] for call in result["reach"]}


def test_audit_grants_one_value_and_counts_every_unguarded_refusal(project):
    code = "import ctypes as c; l=c.CDLL(None); l.prctl(52,0,0,0,0); l.ioctl(-1,0x1234); l.syscall(274,0,0,0)"
    args = json.dumps({"command": f"python3 -c '{code}'"})
    added = project.json("audit", "--allow", "--reason", "r", "run_shell", args, status=1)["added"]
    assert sorted((entry["syscalls"], entry.get("values")) for entry in map(json.loads, added)) == [
        (["get_robust_list"], None), (["ioctl"], ["0x1234"]), (["prctl"], ["PR_GET_SPECULATION_CTRL"])]
    assert project.json("audit", "run_shell", args)["denials"] == []
    assert [project.json("why", *call)["action"] for call in (("prctl", 52), ("prctl", 53), ("ioctl", 0, 0x1235))] == [
        "allow", "errno", "errno"]


@pytest.mark.parametrize("key, entry, message", [
    ("allow", {"syscalls": ["ioctl"], "values": ["TIOCSETDD"]}, 'did you mean "TIOCSETD"'),
    ("allow", {"syscalls": ["ioctl"], "values": ["TIOCSTI"]}, "terminal-injection"),
    ("allow", {"syscalls": ["ioctl"], "values": [1 << 32]}, "32-bit"),
    ("allow", {"syscalls": ["ioctl"], "values": []}, "at least one"),
    ("allow", {"syscalls": ["ioctl", "prctl"], "values": [1]}, "just one syscall"),
    ("allow", {"ability": "basic", "values": [1]}, "just one syscall"),
    ("deny", {"syscalls": ["prctl"], "values": [1]}, "not denied"),
])
def test_a_bad_value_is_refused(project, key, entry, message):
    text = project.save(**{key: [{**entry, "reason": "r"}]}).run("generate", status=2).stderr
    assert f"{key}[0].values" in text and message in text


def test_a_command_can_be_granted_one_value(tmp_path):
    snug("record", "-o", tmp_path / "out", "--allow", "ioctl=TIOCSETD,prctl=53", "--", "true")
    assert [snug_json("why", "--profile", tmp_path / "out", *call)["action"]
            for call in (("ioctl", 0, 0x5423), ("ioctl", 0, 0x5424), ("prctl", 53))] == ["allow", "errno", "allow"]


def test_a_refused_sendfile_is_a_finding(tmp_path, image):
    run = ["--rm", "-v", f"{PROGRAMS}:/p:ro", "--entrypoint", "/p/calls", image]
    snug("record", "-o", tmp_path / "out", "--exact", "--", "docker", "run", *run, "39")
    result = snug_json("audit", "--profile", tmp_path / "out", "--", "docker", "run", *run, "40,-1,-1", status=1)
    assert [(denial["syscall"], denial["risk"]) for denial in result["denials"]] == [("sendfile", "missing ability")]


def test_a_project_s_profile_runs_under_docker_s_init(recorded, image):
    command = hardened(recorded.dir / "seccomp.json", init=["--init", "--entrypoint", "sh"])
    assert sh(*command, image, "-c", "trap 'echo passed; exit 0' USR1; kill -USR1 1; sleep 5 & wait").stdout == "passed\n"


@pytest.mark.parametrize("init", ["tini", "tini-static", "catatonit"])
@pytest.mark.parametrize("flags", [[], ["--exact"]], ids=["reach", "exact"])
def test_a_command_s_profile_runs_under_each_init(tmp_path, yard, init, flags):
    """Recorded under Docker's init, so that the one which is tested was never seen."""
    run = ["docker", "run", "--rm", "--network", "none"]
    snug("record", "-o", tmp_path / "out", *flags, "--", *run, "--init", yard, "echo", "hello")
    assert sh(*run, "--security-opt", f"seccomp={tmp_path}/out", yard, init, "--", "echo", "hello").stdout == "hello\n"


def test_an_exact_profile_has_what_the_newest_runc_needs(tmp_path):
    profile = command_project(tmp_path, ["./scenes", "clock"], programs=["scenes"]).record("--exact").dir / "seccomp.json"
    assert {"newfstatat", "faccessat2"} <= allowed(profile)
    profile.write_text(profile.read_text().replace('"faccessat2"', '"faccessat"'))
    assert "faccessat2" in snug("lint", profile, status=None).stdout


def test_record_and_diff_give_one_size(tmp_path):
    recorded = snug_json("record", "-o", tmp_path / "a", "--", "ls")["size"]
    snug("record", "-o", tmp_path / "b", "--exact", "--", "ls")
    assert recorded == size(tmp_path / "a") and str(recorded) in snug("diff", tmp_path / "a", tmp_path / "b", status=1).stdout
