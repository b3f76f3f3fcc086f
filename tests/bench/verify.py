"""The gate on a deployed command, against one plain run of that command."""

import json

from bench import command, race, ratio
from support import SNUG, Project, docker, reference_manifest


def run(folder):
    project = Project(folder, reference_manifest()).record()
    line = [*docker.hardened(project.dir / "seccomp.json"), docker.load("reference")]
    request = json.dumps({"name": "read_file", "args": {"path": "/etc/group"}})
    gate, plain = race("The reference image", {
        "snug verify -- docker run": command(SNUG, "verify", "--", *line, expect="Verified"),
        "docker run": command(*line, input=request, expect="sandbox:x")}, 9)
    ratio("verify, in plain runs", gate / plain, most=6)
