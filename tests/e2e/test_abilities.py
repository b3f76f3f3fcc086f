"""Profiles must survive inputs that nobody recorded."""

import errno
import json
import random
import shutil

import pytest
from support import allowed, command_project, failed, layout, runtime, size, snug_json, workloads

pytestmark = pytest.mark.plain_only("slow, and about the profiles rather than snug's own code")
ENTRYPOINTS = ["reference", pytest.param("python-tools", marks=pytest.mark.soak_only)]
SCENES = ["scenes", "calls"]


def under(project, argv, **options):
    shutil.chown(project.dir / "bin", 10001)
    return runtime.run(project.rootfs(), argv, project.dir / "seccomp.json", work=project.dir / "bin", **options)


@pytest.mark.parametrize("name", ENTRYPOINTS)
def test_unseen_calls_work_before_and_after_the_base_moves(tmp_path, name):
    project = workloads.project(tmp_path, name).record()
    calls = workloads.load("unseen")
    assert len(calls) == 80 and size(project.dir / "seccomp.json") <= 255
    assert workloads.differences(project, workloads.ENTRYPOINTS[name], calls + workloads.load("further")) == {}
    assert len(allowed(project.record("--exact").dir / "seccomp.json")) <= 90

    report = project.save(image=layout(f"{name}-next")).json("verify", status=1)
    assert "image" in failed(report) and "layers differ" in report["checks"][0]["detail"]
    assert len(allowed(project.record("--exact").dir / "seccomp.json")) <= 90
    # This release's coreutils link libcrypto, which brings System V memory and asynchronous I/O.
    assert size(project.record().dir / "seccomp.json") <= 270
    assert workloads.differences(project, workloads.ENTRYPOINTS[name], calls + workloads.load("further")) == {}


@pytest.mark.repeated
@pytest.mark.parametrize("name", ENTRYPOINTS)
def test_recordings_are_byte_identical(tmp_path, name, repeats):
    project = workloads.project(tmp_path, name)
    threads = "from concurrent.futures import ThreadPoolExecutor as E;print(sum(E(4).map(abs,range(999))))"
    project.manifest["tools"]["threads"] = {"cases": [{"argv": ["python3", "-c", threads]}]}
    first = project.save().record().products()
    for _ in range(repeats(2, 19)):
        for path in first:
            (project.dir / path).unlink()
        assert project.record().products() == first


def test_the_order_of_a_lock_does_not_matter(project):
    before, lock = project.products(), json.loads((project.dir / "snug.lock").read_text())
    for tool in lock["tools"].values():
        random.Random(4).shuffle(tool["calls"])
    (project.dir / "snug.lock").write_text(json.dumps(lock))
    assert project.json("generate")["written"] == []
    assert project.products()["seccomp.json"] == before["seccomp.json"]


NODE = """
const fs = require('fs'), zlib = require('zlib'), {Worker} = require('worker_threads');
(async () => {
  await fs.promises.mkdir('a/b', {recursive: true});
  await fs.promises.writeFile('a/b/c', require('crypto').randomBytes(1 << 22));
  await require('stream/promises').pipeline(fs.createReadStream('a/b/c'), zlib.createGzip(), fs.createWriteStream('z'));
  fs.copyFileSync('z', 'y'); fs.symlinkSync('y', 'l'); fs.chmodSync('y', 0o600); fs.utimesSync('y', 1, 1);
  fs.truncateSync('y', 3); fs.rmSync('a', {recursive: true});
  await new Promise(done => setTimeout(done, 20));
  await new Promise(done => new Worker('let x = 0; while (x < 1e7) x++', {eval: true}).on('exit', done));
  require('os').cpus(); require('os').userInfo; process.cpuUsage(); process.memoryUsage();
  console.log(fs.statSync('l').size);
})()"""
BUSYBOX = ("mkdir -p a/b; seq 9999 | sort -r > a/b/n; cp -a a c; ln -s a l; tar czf t c; rm -r c; tar xzf t;"
           "sed -i 1d c/b/n; sleep 0.01 & wait; timeout 5 find c -type f | xargs wc -l; id -u; touch -d 2020-01-01 t")


@pytest.mark.parametrize("seen, unseen, output", [
    (["node", "-e", "require('fs').writeFileSync('x', '1')"], ["node", "-e", NODE], "3\n"),
    (["./gotool"], ["./gotool", "everything"], "done\n"),
    (["busybox", "sh", "-c", "echo 1 > x; cat x | cat"], ["busybox", "sh", "-c", BUSYBOX], "9998 c/b/n\n10001\n"),
    (["./calls-musl", "2"], ["./calls-musl", "4", "6", "22", "19,99"], "14\n14\n14\n9\n"),
], ids=["node", "go", "busybox", "musl"])
def test_other_runtimes_work_on_quite_different_inputs(tmp_path, lab, seen, unseen, output):
    project = command_project(tmp_path, seen, image=lab, programs=["gotool", "calls-musl"]).record()
    done = under(project, unseen)
    assert (done.returncode, done.stdout, done.stderr) == (0, output, "")


@pytest.fixture(scope="module")
def minimal(tmp_path_factory, docker_engine):
    """The least that snug generates: an exact profile of a program that reads the clock."""
    return command_project(tmp_path_factory.mktemp("minimal"), ["./scenes", "clock"], programs=SCENES).record("--exact")


def test_the_runtime_s_own_calls_are_allowed(tmp_path):
    project = command_project(tmp_path, ["true"], programs=SCENES).record()
    assert [under(project, ["true"], no_new_privileges=locked, uid=uid).returncode
            for locked in (True, False) for uid in (0, 10001)] == [0] * 4


def test_origins_are_told_apart(minimal):
    origins = {name: minimal.json("why", name)["origin"] for name in ("brk", "fstatfs", "openat2", "statx", "getcpu")}
    assert origins == {"brk": "observed", "fstatfs": "runtime", "openat2": "runtime", "statx": "runtime",
                       "getcpu": "baseline"}


def test_calls_that_the_vdso_hides_and_exits_are_always_allowed(minimal):
    assert {"clock_gettime", "clock_getres", "gettimeofday", "time", "getcpu", "exit", "exit_group",
            "execve"} <= allowed(minimal.dir / "seccomp/main.json")


def test_a_sleep_survives_a_stop(tmp_path):
    project = command_project(tmp_path, ["sh", "-c", "sleep 0.1 & sleep 0.01; wait $!"], programs=SCENES).record("--exact")
    done = under(project, ["sh", "-c", "sleep 0.5 & p=$!; sleep 0.1; kill -STOP $p; sleep 0.1; kill -CONT $p; wait $p"])
    assert (done.returncode, done.stderr) == (0, "")


def test_threads_start_through_clone_and_processes_do_not(tmp_path):
    project = command_project(tmp_path, ["./scenes", "thread"], programs=SCENES).record()
    assert under(project, ["./scenes", "thread"]).returncode == 0
    assert project.json("why", "clone3")["errno"] == errno.ENOSYS
    assert [project.json("why", "clone", flags)["action"] for flags in ("0x3d0f00", "17", "0x103d0f00")] == [
        "allow", "errno", "errno"]


@pytest.mark.parametrize("name", ["runc", "crun"])
def test_newer_calls_get_enosys_and_never_eperm(tmp_path, name):
    project = command_project(tmp_path, ["./calls", "439"], programs=SCENES).record("--exact")
    assert "faccessat" in allowed(project.dir / "seccomp/main.json")
    done = under(project, ["./calls", "436,9999,9999", "452", "441", "332", "326"], runtime=name)
    assert done.stdout.split() == ["38", "38", "38", "14", "38"]


def test_a_generated_profile_is_within_docker_s_default(recorded, others_profiles):
    result = snug_json("diff", others_profiles / "moby-default-2026.json", recorded.dir / "seccomp.json", status=1)
    assert result["relation"] == "narrower"


def test_an_unseen_ioctl_is_added_and_terminal_injection_never_is(tmp_path):
    project = command_project(tmp_path, ["./calls", "16,-1,0x1234"], programs=SCENES).record()
    answers = under(project, ["./calls", "16,-1,0x1234", "16,-1,0x541b", "16,-1,0x5412", "16,-1,0x100005412"])
    assert answers.stdout.split() == ["9", "9", "1", "1"]
    project.save(tools={"main": {"cases": [{"argv": ["./calls", "16,-1,0x100005412"], "fixture": "bin"}]}})
    assert "terminal-injection" in project.run("record", status=1).stdout
