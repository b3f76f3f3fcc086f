"""An entrypoint of your own: one request on stdin, one result on stdout."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable

Answer = dict[str, object]


def read_file(path: str) -> Answer:
    with open(path, encoding="utf-8") as file:
        return {"output": file.read()}


def write_file(path: str, content: str) -> Answer:
    with open(path, "wb") as file:
        size = file.write(content.encode())
    return {"output": f"wrote {size} bytes to {path}"}


def keep_children_out() -> None:
    """A command runs as the same user, and could otherwise write this process's memory through /proc."""
    import ctypes

    set_dumpable = 4
    if ctypes.CDLL(None).prctl(set_dumpable, 0, 0, 0, 0) != 0:
        raise OSError("prctl(PR_SET_DUMPABLE) failed")


def text_of(*streams: bytes | None) -> str:
    return b"".join(stream or b"" for stream in streams).decode(errors="replace").rstrip("\n")


def run_shell(command: str) -> Answer:
    argv = shlex.split(command)
    if not argv:
        raise ValueError("command is empty")
    unquoted = re.sub(r"""(?s)\\.|'[^']*'|"(\\.|[^"\\])*\"""", "", command.strip())
    if re.search(r"[|&;<>`\n]|\$\(", unquoted):
        raise ValueError("nothing was run: that is shell syntax, and there is no shell; quote it, or use sh -c '...'")
    keep_children_out()
    # A little before snug ends the container, so that the output so far can be sent.
    limit = float(os.environ.get("SNUG_TIMEOUT", 30))
    seconds = max(limit - 1, limit / 2)
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired as late:
        return {"error": f"the command timed out after {seconds:g} seconds", "output": text_of(late.stdout, late.stderr)}
    answer: Answer = {"output": text_of(done.stdout, done.stderr)}
    return {**answer, "exit": done.returncode} if done.returncode else answer


TOOLS: dict[str, Callable[..., Answer]] = {
    "read_file": read_file,
    "write_file": write_file,
    "run_shell": run_shell,
}


def answer(text: bytes) -> Answer:
    try:
        request = json.loads(text)
        tool = TOOLS.get(request["name"])
        if tool is None:
            return {"error": f"unknown tool: {request['name']}"}
        return tool(**request["args"])
    except Exception as problem:
        return {"error": str(problem) or type(problem).__name__}


if __name__ == "__main__":
    print(json.dumps(answer(sys.stdin.buffer.read())), flush=True)
