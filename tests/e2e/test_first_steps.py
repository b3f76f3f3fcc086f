"""A new user's first five minutes."""

import json
import os
import pty
import subprocess

import pytest
from support import PROGRAMS, SNUG, docker, sh, snug, snug_json


class Person:
    def __init__(self, folder, tool_uid, identity):
        self.folder, self.tool_uid, self.identity = folder, tool_uid, identity

    def __call__(self, *argv, **options):
        return sh(SNUG, *argv, cwd=self.folder, **self.identity, **options)


@pytest.fixture(scope="module")
def images(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shell-less")
    sh("tar", "cf", folder / "root.tar", "-C", PROGRAMS, "calls")
    sh("docker", "import", "--change", 'ENTRYPOINT ["/calls", "39"]', folder / "root.tar", "snug-test-shell-less")
    return {"python": docker.derive(docker.load("python-tools"), "python", "USER 0", "ENTRYPOINT []", 'CMD ["python3"]'),
            "node": docker.derive(lab, "node", "RUN rm /usr/bin/python3", 'CMD ["node"]'),
            "shell-less": "snug-test-shell-less"}


@pytest.fixture(params=["root", "visitor"])
def person(request, tmp_path):
    """Runs snug in a new folder, as root or as an ordinary user who may use Docker."""
    if request.param == "root":
        return Person(tmp_path, 10001, {})
    home, identity = request.getfixturevalue("visitor")
    return Person(home, identity["user"], identity)


@pytest.mark.parametrize("kind, command, output", [
    ("python", "python3 -c 'import shutil; shutil.copytree(\"/etc/apt\", \"a\"); print(7)'", "7"),
    pytest.param("node", "node -e 'fs.mkdirSync(\"a\"); setTimeout(() => console.log(7), 9)'", "7", marks=pytest.mark.soak_only),
    ("shell-less", None, None),
])
def test_init_record_and_verify_need_no_editing(person, images, kind, command, output):
    person("init", images[kind])
    assert "main" in person("record").stdout
    assert "Verified" in person("verify").stdout
    person("call", "--work", "state", "write_file", '{"path": "a.txt", "content": "mine"}')
    assert json.loads(person("call", "--work", "state", "read_file", '{"path": "a.txt"}').stdout) == {"output": "mine"}
    assert os.stat(f"{person.folder}/state/a.txt").st_uid == person.tool_uid
    if command:
        assert json.loads(person("call", "run_shell", json.dumps({"command": command})).stdout) == {"output": output}
    assert "exists already" in person("init", "another", check=False).stderr


def test_doctor_picks_an_engine_and_says_how_to_fix_the_rest(person):
    report = json.loads(person("doctor", "--format", "json").stdout)
    checks = {check["name"]: check for check in report["checks"]}
    assert checks["tracing"]["ok"] and checks["docker"]["ok"]
    assert report["engine"] == "oci" or (report["engine"] == "docker" and "as root" in checks["oci"]["fix"])


def test_doctor_fails_with_no_engine():
    report = snug_json("doctor", status=1, env={"PATH": "/none"})
    assert report["engine"] is None and "apt install crun" in report["checks"][1]["fix"]


@pytest.mark.parametrize("argv, meant", [
    (["recrod"], "record"), (["record", "--exatc"], "--exact"), (["why", "mkdri"], "mkdir"),
    (["--engine", "dokcer", "verify"], "docker"), (["why", "--caps", "sys_admn", "read"], "SYS_ADMIN"),
    (["why", "--tool", "run_shel", "read"], "run_shell"), (["--engine", "dokcer", "doctor"], "docker"),
])
def test_a_misspelling_gets_a_suggestion(recorded, argv, meant):
    assert f'did you mean "{meant}"' in snug("-C", recorded.dir, *argv, status=2).stderr


def on_terminal(*argv, **env):
    ours, theirs = pty.openpty()
    process = subprocess.Popen([SNUG, *argv], stdout=theirs, stderr=theirs,
                               env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **env})
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as screen, pytest.raises(OSError):
        while True:
            shown += screen.read(4096)
    assert process.wait() == 0
    return shown.decode()


def test_colour_and_progress_follow_the_terminal(project):
    shown = on_terminal(*project.argv("verify"))
    assert "\x1b[32mVerified" in shown and "Replaying" in shown
    assert "\x1b[32m" not in on_terminal(*project.argv("verify"), NO_COLOR="1")
    done = project.run("verify")
    assert "\x1b" not in done.stdout and not done.stderr


def test_a_daemon_that_cannot_see_our_files_is_refused(recorded, scratch):
    """A mount of our own, over the temporary folder, stands in for another machine's disk."""
    script = 'mount -t tmpfs none "$TMPDIR" && exec "$@"'
    done = sh("unshare", "--mount", "sh", "-c", script, "-", SNUG, "-C", recorded.dir, "--engine", "docker", "call",
              "read_file", '{"path": "a"}', check=False)
    assert "cannot see this machine's files" in json.loads(done.stdout)["error"]
