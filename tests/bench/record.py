"""Recording and replaying 25 cases, against `docker run` and strace one case after another."""

import json
import shutil

from bench import command, race, ratio
from support import SNUG, docker, sh, workloads


def by_hand(project, image, entrypoint, work):
    def run():
        for traced in (True, False):
            for call in workloads.load("record"):
                sh("cp", "-a", project.dir / "fixtures" / call["id"], work)
                argv = ["strace", "-f", "-o", "/work/.trace", *entrypoint] if traced else entrypoint
                profile = None if traced else project.dir / "seccomp.json"
                request = json.dumps({"name": call["name"], "args": call["args"]})
                done = sh(*docker.hardened(profile, work), "--entrypoint", argv[0], image, *argv[1:], input=request)
                assert "output" in json.loads(done.stdout) and (work / ".trace").exists() == traced
                shutil.rmtree(work)
    return run


def run(folder):
    lab = docker.import_lab()
    for name, entrypoint in workloads.ENTRYPOINTS.items():
        image = docker.derive(docker.load(name), "strace", f"COPY --from={lab} /usr/bin/strace /usr/bin/",
                              f"COPY --from={lab} /usr/lib/*/libunwind* /usr/lib/")
        project = workloads.project(folder / name, name).record()
        contenders = {f"snug record, {engine}": command(SNUG, "-C", project.dir, "--engine", engine, "record",
                                                        expect="Every case passes") for engine in ("oci", "docker")}
        contenders["docker run and strace -f"] = by_hand(project, image, entrypoint, folder / "work")
        on_oci, on_docker, peer = race(f"25 cases on the {name} image", contenders, 3)
        ratio(f"{name}: faster on oci", peer / on_oci, least=10)
        ratio(f"{name}: faster on docker", peer / on_docker, least=1)
