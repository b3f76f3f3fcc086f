"""What the end-to-end tests and the benchmarks share."""

import ctypes
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
SANITIZED = bool(os.environ.get("SNUG_TEST_SANITIZED"))
SNUG = BUILD / "sanitize" / "snug" if SANITIZED else BUILD / "snug"
IMAGES = BUILD / "images"
PROGRAMS = BUILD / "programs"
EXTRAS = BUILD / "extras"
DATA = ROOT / "tests" / "data"
CACHE = BUILD / "test-cache"
ENGINES = ["oci", "docker"]

os.environ["SNUG_CACHE"] = str(CACHE)
for inherited in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS"):
    os.environ.pop(inherited, None)
os.environ["PATH"] += ":/usr/sbin"


def sh(*argv, check=True, timeout=300, **options):
    options.setdefault("text", True)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    if options["text"]:
        options.setdefault("errors", "replace")
    done = subprocess.run([str(word) for word in argv], capture_output=True, timeout=timeout, **options)
    assert not check or done.returncode == 0, f"{argv}: {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def snug(*argv, status=0, **options):
    """Runs snug and checks its exit status, unless that is None."""
    done = sh(SNUG, *argv, check=False, **options)
    assert status in (None, done.returncode), f"{argv}: {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def snug_json(*argv, **options):
    return json.loads(snug("--format", "json", *argv, **options).stdout)


def peak_mib(*argv, **options):
    """A command's peak memory, measured from a small parent: a child starts out with its parent's peak."""
    code = "import resource,subprocess,sys;subprocess.run(sys.argv[1:]);print(resource.getrusage(-1).ru_maxrss,file=sys.stderr)"
    done = sh("/usr/bin/python3", "-c", code, *argv, **options)
    return int(done.stderr.split()[-1]) / 1024, done.stdout


def memory_of(pid):
    """The MiB of a process and all beneath it. A page that several processes share is split among them."""
    try:
        children = "".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
        own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0]) / 1024
    except (OSError, IndexError):
        return 0
    return own + sum(map(memory_of, children))


def keepers():
    """The processes that watch, or are still removing, a container."""
    return set(sh("pgrep", "--exact", "--runstates", "D,R,S,T", "sandbox-(keeper|janitor)", check=False).stdout.split())


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def fill_disk(folder, leave):
    sh("dd", "if=/dev/zero", f"of={folder}/filler", check=False)
    os.truncate(folder / "filler", (folder / "filler").stat().st_size - leave)


def write_json(path, value):
    path.write_text(json.dumps(value, indent=1))
    return path


def allowed(path):
    """The names that a profile allows for any argument, read without snug."""
    rules = json.loads(Path(path).read_text())["syscalls"]
    return {name for rule in rules if rule["action"] == "SCMP_ACT_ALLOW" for name in rule["names"]}


def size(path):
    """How many of those are calls that this machine's libseccomp knows."""
    resolve = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name
    return sum(resolve(name.encode()) >= 0 for name in allowed(path))


def statuses(report):
    return {check["id"]: check["status"] for check in report["checks"]}


def failed(report):
    """The checks that ran and failed."""
    return {c["id"] for c in report["checks"] if c["status"] == "fail" and c.get("ran", True)}


class Project:
    def __init__(self, folder, manifest, engine="oci"):
        self.dir, self.manifest, self.engine = Path(folder), manifest, engine
        self.dir.mkdir(parents=True, exist_ok=True)
        self.save()

    def save(self, **changes):
        self.manifest.update(changes)
        write_json(self.dir / "snug.json", self.manifest)
        return self

    def argv(self, *argv):
        return ["-C", str(self.dir), "--engine", self.engine, *map(str, argv)]

    def run(self, *argv, **options):
        return snug(*self.argv(*argv), **options)

    def json(self, *argv, **options):
        return snug_json(*self.argv(*argv), **options)

    def record(self, *argv):
        self.run("record", *argv)
        return self

    def call(self, tool, args, *more, status=0):
        return json.loads(self.run("call", *more, tool, "-", input=json.dumps(args), status=status).stdout)

    def shell(self, command, *more):
        """The output of a command that ran, whatever its status."""
        done = self.run("call", *more, "run_shell", "-", input=json.dumps({"command": command}), status=None)
        result = json.loads(done.stdout)
        assert "error" not in result and done.returncode == ("exit" in result), result
        return result["output"]

    def copy(self, folder, engine=None):
        shutil.copytree(self.dir, folder, symlinks=True, dirs_exist_ok=True)
        return Project(folder, json.loads(json.dumps(self.manifest)), engine or self.engine)

    def products(self):
        """Everything but the manifest and fixtures, by path."""
        paths = [*self.dir.glob("snug.lock*"), *self.dir.glob("seccomp.*"), *self.dir.glob("seccomp/*")]
        return {str(path.relative_to(self.dir)): path.read_bytes() for path in paths}

    def rootfs(self):
        identity = json.loads((self.dir / "snug.lock").read_text())["image"]["identity"]
        return CACHE / "images" / identity.removeprefix("sha256:")


def layout(name):
    return f"oci:{IMAGES / name}"


def reference_manifest(image="reference", listed=False):
    """Unless `listed`, its run_shell is open, so that a test may run any command, or send it no command."""
    manifest = {**json.loads((ROOT / "image" / "snug.json").read_text()), "image": layout(image)}
    if not listed:
        del manifest["tools"]["run_shell"]["programs"], manifest["tools"]["run_shell"]["parameters"]["required"]
    return manifest


def command_project(folder, *cases, image=None, engine="oci", programs=(), **more):
    """A project with one tool, `main`, whose cases are commands. `programs` are put in /work."""
    cases = [case if isinstance(case, dict) else {"argv": case} for case in cases]
    for program in programs:
        (Path(folder) / "bin").mkdir(parents=True, exist_ok=True)
        shutil.copy(PROGRAMS / program, Path(folder) / "bin")
        cases = [{**case, "fixture": "bin"} for case in cases]
    manifest = {"image": image or layout("reference"), "tools": {"main": {"cases": cases}}, **more}
    return Project(folder, manifest, engine)
