"""Reading a program: what it adds to a recording on oci, with an empty cache and with a full one."""

import shutil

from bench import command, race, ratio
from support import CACHE, SNUG, command_project, docker

PROGRAMS = {"nginx": 1, "node": 5, "redis-server": None, "git": None, "python3": None,
            "/usr/lib/postgresql/15/bin/postgres": None}


def run(folder):
    yard = docker.import_yard()
    for number, (name, most) in enumerate(PROGRAMS.items()):
        project = command_project(folder / str(number), ["true"], image=yard)
        project.manifest["tools"]["main"]["programs"] = [name]
        exact = project.save().copy(folder / f"{number}-exact")
        record = command(SNUG, *project.argv("record"), expect="main: not granted")
        contenders = {
            "record --exact, which reads no code": command(SNUG, *exact.argv("record", "--exact"), expect="Every case"),
            "record, cold": lambda: shutil.rmtree(CACHE / "reach", ignore_errors=True) or record(),
            "record, cached": record,
        }
        none, cold, cached = race(name, contenders, 9)
        ratio(f"{name}: reach, cold", cold - none, most=most, unit=" s")
        ratio(f"{name}: reach, cached", (cached - none) * 1e3, most=most and 50, unit=" ms")
