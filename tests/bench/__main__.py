"""Runs the benchmarks that are named, or all of them."""

import importlib
import os
import platform
import sys
import tempfile
from pathlib import Path

from bench import missed
from support import docker

print(f"Linux {platform.release()} on {platform.machine()}, {os.cpu_count()} CPUs")
with docker.engine():
    for name in sys.argv[1:] or ["record", "reach", "verify", "tracer", "calls", "sessions", "logs", "verbs"]:
        print(f"\n== {name}")
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            os.chmod(folder, 0o755)
            importlib.import_module(f"bench.{name}").run(Path(folder))
print(f"\nTargets missed: {'; '.join(missed) or 'none'}")
