"""An entrypoint of your own: one request on stdin, one result on stdout."""

import json
import shlex
import subprocess
import sys
from collections.abc import Callable


def read_file(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()


def write_file(path: str, content: str) -> str:
    with open(path, "wb") as file:
        size = file.write(content.encode())
    return f"wrote {size} bytes to {path}"


def keep_children_out() -> None:
    """A command runs as the same user, and could otherwise write this process's memory through /proc."""
    import ctypes

    set_dumpable = 4
    if ctypes.CDLL(None).prctl(set_dumpable, 0, 0, 0, 0) != 0:
        raise OSError("prctl(PR_SET_DUMPABLE) failed")


def run_shell(command: str) -> str:
    argv = shlex.split(command)
    if not argv:
        raise ValueError("command is empty")
    keep_children_out()
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    return (done.stdout + done.stderr).decode(errors="replace").strip()


TOOLS: dict[str, Callable[..., str]] = {
    "read_file": read_file,
    "write_file": write_file,
    "run_shell": run_shell,
}


def answer(text: bytes) -> dict[str, str]:
    try:
        request = json.loads(text)
        tool = TOOLS.get(request["name"])
        if tool is None:
            return {"error": f"unknown tool: {request['name']}"}
        return {"output": tool(**request["args"])}
    except Exception as problem:
        return {"error": str(problem) or type(problem).__name__}


if __name__ == "__main__":
    print(json.dumps(answer(sys.stdin.buffer.read())), flush=True)
