"""A Docker engine for the tests, and the hardened command line to run on it."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from support import IMAGES, sh, wait_until

HARDENING = {
    "read-only": ["--read-only"],
    "tmp": ["--tmpfs", "/tmp:size=32m,noexec,nosuid"],
    "caps": ["--cap-drop", "ALL"],
    "nnp": ["--security-opt", "no-new-privileges"],
    "network": ["--network", "none"],
    "memory": ["--memory", "256m", "--memory-swap", "256m"],
    "cpus": ["--cpus", "0.5"],
    "pids": ["--pids-limit", "64"],
    "user": ["--user", "10001:10001"],
}


def hardened(profile, work=None, **changes):
    """`docker run` with every protection. A change replaces one group of options, or adds one."""
    groups = {**HARDENING, "seccomp": ["--security-opt", f"seccomp={profile}"] if profile else []}
    if work:
        groups["work"] = ["--mount", f"type=bind,source={work},target=/work"]
    groups.update({key.replace("_", "-"): value for key, value in changes.items()})
    return ["docker", "run", "--rm", "-i", *(str(word) for group in groups.values() for word in group)]


class Daemon:
    """A private dockerd that touches neither the host's network nor its images."""

    def __init__(self):
        self.dir = Path(tempfile.mkdtemp(prefix="dockerd-", dir="/var/tmp"))
        self.dir.chmod(0o755)
        self.host = f"unix://{self.dir}/docker.sock"
        self.env = {**os.environ, "DOCKER_HOST": self.host}
        self.process = None

    def start(self):
        with open(self.dir / "log", "a") as log:
            self.process = subprocess.Popen(
                ["dockerd", "--host", self.host, "--data-root", self.dir / "data",
                 "--exec-root", self.dir / "exec", "--pidfile", self.dir / "pid",
                 "--containerd-namespace", self.dir.name.replace("_", "0"),
                 "--iptables=false", "--ip6tables=false", "--bridge=none", "--ip-forward=false",
                 "--ip-masq=false", "--shutdown-timeout=1"],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        wait_until(lambda: answers(self.env) or self.process.poll() is not None, 90)
        assert self.process.poll() is None, (self.dir / "log").read_text()[-2000:]

    def stop(self):
        self.process.terminate()
        self.process.wait(90)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        for line in reversed(Path("/proc/self/mounts").read_text().splitlines()):
            if line.split()[1].startswith(str(self.dir)):
                sh("umount", "--lazy", line.split()[1], check=False)
        shutil.rmtree(self.dir)


def answers(env=None):
    return sh("docker", "version", check=False, env=env).returncode == 0


@contextlib.contextmanager
def engine():
    """Uses the engine that answers, or else starts a private one."""
    os.environ["DOCKER_BUILDKIT"] = "0"
    if answers():
        yield
        return
    with Daemon() as daemon:
        os.environ["DOCKER_HOST"] = daemon.host
        yield


def load(name, client=("docker",), env=None):
    """Puts one of the built images in a store, and gives its tag."""
    tag = f"localhost/snug-test-{name}:{int((IMAGES / name / 'index.json').stat().st_mtime)}"
    if sh(*client, "image", "inspect", tag, check=False, env=env).returncode:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            sh("skopeo", "copy", f"oci:{IMAGES / name}", f"docker-archive:{folder}/image.tar:{tag}")
            sh(*client, "load", "--input", f"{folder}/image.tar", env=env)
    return tag


def import_tar(path, tag):
    if sh("docker", "image", "inspect", tag, check=False).returncode:
        sh("docker", "import", path, tag)
    return tag


def import_lab():
    """A Debian root with Node.js, BusyBox, nginx, redis and strace."""
    return import_tar(IMAGES / "lab.tar", f"snug-test-lab:{int((IMAGES / 'lab.tar').stat().st_mtime)}")


def import_yard():
    """One with servers, language runtimes, CPython's tests and some hundreds of programs."""
    return import_tar(IMAGES / "yard.tar", f"snug-test-yard:{int((IMAGES / 'yard.tar').stat().st_mtime)}")


def derive(base, name, *lines):
    dockerfile = "\n".join([f"FROM {base}", *lines])
    sh("docker", "build", "--quiet", "--network", "none", "--tag", f"snug-test-{name}", "-", input=dockerfile)
    return f"snug-test-{name}"


def containers(env=None):
    """Those that snug has created."""
    return set(sh("docker", "ps", "--all", "--quiet", "--filter", "label=snug", env=env).stdout.split())
