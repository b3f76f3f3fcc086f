import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from support import (CACHE, ENGINES, IMAGES, SANITIZED, SNUG, Project, docker, doors, hostile, keepers, layout,
                     reference_manifest, sh, snug, wait_until)


def pytest_collection_modifyitems(config, items):
    if not os.environ.get("SNUG_TEST_SOAK"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("soak_only")])
        items[:] = [item for item in items if not item.get_closest_marker("soak_only")]


@pytest.fixture(scope="session")
def repeats():
    return lambda quick, full: full if os.environ.get("SNUG_TEST_SOAK") else quick


@pytest.fixture(scope="session")
def need():
    """Skips a test whose optional program is missing, but never in CI."""
    def check(path):
        found = shutil.which(path) or (Path(path).exists() and path)
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no {path}; run scripts/install-extras")
        return found
    return check


@pytest.fixture(scope="session")
def others_profiles():
    """Other people's profiles, which are not ours to ship."""
    if not os.environ.get("SNUG_TEST_PROFILES"):
        pytest.skip("set SNUG_TEST_PROFILES to a folder of third-party profiles")
    folder = Path(os.environ["SNUG_TEST_PROFILES"])
    assert any(folder.glob("*.json")), f"SNUG_TEST_PROFILES: no profile in {folder}"
    return folder


@pytest.fixture(scope="session", autouse=True)
def docker_engine():
    with docker.engine():
        yield


def leftovers(scratch):
    cgroups = [*Path("/sys/fs/cgroup").glob("snug-*"), *Path("/sys/fs/cgroup").glob("*/snug-*")]
    mounts = [line for line in Path("/proc/self/mounts").read_text().splitlines() if str(scratch) in line]
    return {*map(str, cgroups), *map(str, [*scratch.glob("snug-*"), *CACHE.glob("leases/*")]), *mounts, *keepers(),
            *docker.containers()}


@pytest.fixture(scope="session", autouse=True)
def sanitizer_logs(tmp_path_factory):
    """Reports go to files: a keeper has no stderr, and a test may expect snug to fail."""
    folder = tmp_path_factory.mktemp("sanitizers")
    if SANITIZED:
        assert all(name in SNUG.read_bytes() for name in (b"__asan_report_load", b"__ubsan_handle_"))
        os.environ["ASAN_OPTIONS"] = f"log_path={folder}/report:quarantine_size_mb=8"
        os.environ["UBSAN_OPTIONS"] = f"log_path={folder}/report:print_stacktrace=1"
    return folder


@pytest.fixture(autouse=True)
def no_sanitizer_report(sanitizer_logs):
    yield
    reports = {path: path.read_text(errors="replace") for path in sanitizer_logs.iterdir()}
    for path in reports:
        path.unlink()
    assert not reports, "\n".join(reports.values())


@pytest.fixture(autouse=True)
def scratch(monkeypatch, docker_engine, no_sanitizer_report):
    """Gives snug a temporary folder of its own, and fails any test after which something is left."""
    folder = Path(tempfile.mkdtemp(prefix="scratch-"))
    monkeypatch.setenv("TMPDIR", str(folder))
    before = leftovers(folder)
    yield folder
    try:
        wait_until(lambda: leftovers(folder) <= before, 15)
    except AssertionError:
        pytest.fail(f"left behind: {leftovers(folder) - before}")
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(scope="session")
def recorded(tmp_path_factory, docker_engine):
    """The reference project, recorded once. Tests that change it take a copy."""
    return Project(tmp_path_factory.mktemp("reference"), reference_manifest()).record()


@pytest.fixture
def project(recorded, tmp_path):
    return recorded.copy(tmp_path / "project")


@pytest.fixture
def on_engine(recorded, tmp_path, engine):
    return recorded.copy(tmp_path / "project", engine)


def begun(folder, image):
    """A project as `snug init` and `snug record` leave it."""
    snug("-C", folder, "init", image)
    return Project(folder, json.loads((folder / "snug.json").read_text())).record()


@pytest.fixture(scope="session")
def agent_recorded(tmp_path_factory, docker_engine):
    project = begun(tmp_path_factory.mktemp("agent"), layout("reference"))
    project.manifest["tools"].pop("main", None)
    return project.save().record()


@pytest.fixture
def agent(agent_recorded, tmp_path, request):
    """All the builtin tools, on the test's engine if it has one."""
    engine = request.getfixturevalue("engine") if "engine" in request.fixturenames else "oci"
    return agent_recorded.copy(tmp_path / "project", engine)


@pytest.fixture(scope="session")
def desk(tmp_path_factory, docker_engine):
    """The same with make, git, a compiler, pytest and matplotlib."""
    tag = f"snug-test-desk:{int((IMAGES / 'desk.tar').stat().st_mtime)}"
    return begun(tmp_path_factory.mktemp("desk"), docker.import_tar(IMAGES / "desk.tar", tag))


@pytest.fixture(params=[doors.Call, doors.Client], ids=["call", "client"])
def enter(request, need, engine):
    """Opens a door to a project's tools."""
    need(doors.SDK / "client")
    return request.param


@pytest.fixture
def door(agent, enter, work):
    with enter(agent, "--work", work) as door:
        yield door


@pytest.fixture(scope="session")
def image(docker_engine):
    return docker.load("reference")


@pytest.fixture(scope="session")
def lab(docker_engine):
    return docker.import_lab()


@pytest.fixture(scope="session")
def yard(docker_engine):
    return docker.import_yard()


@pytest.fixture
def work(tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    os.chown(folder, 10001, 10001)
    return folder


@pytest.fixture(scope="session")
def hostile_recorded(tmp_path_factory, docker_engine):
    return Project(tmp_path_factory.mktemp("hostile"), hostile.manifest()).record()


@pytest.fixture
def foe(hostile_recorded, tmp_path, engine):
    """A project whose run_shell runs tests/programs/hostile.c, on each engine."""
    return hostile_recorded.copy(tmp_path / "project", engine)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    sh("mount", "-t", "tmpfs", "-o", "size=1m", "none", disk)
    yield disk
    sh("umount", disk)


@pytest.fixture
def visitor():
    """The home of an ordinary user who may use Docker, and the options that run snug as that user."""
    user, socket = 43210, os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as home:
        os.chown(home, user, user)
        env = {"HOME": home, "PATH": "/usr/local/bin:/usr/bin:/bin", "DOCKER_HOST": f"unix://{socket}"}
        yield Path(home), {"executable": shutil.copy(SNUG, home), "env": env, "user": user, "group": user,
                           "extra_groups": [os.stat(socket).st_gid]}
