"""Runs each of an agent's tool calls through a snug of its own. Set SNUG_PROJECT to the folder with snug.json.

This is one file to copy. The package in python/ keeps a warm session, and gives images and structured results.
"""

import asyncio
import json
import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

SANDBOX_ID_FOR_ROOT = 10001


def new_work_dir() -> Path:
    """A folder for one session. Pass it to each call that should see the same /work."""
    folder = Path(tempfile.mkdtemp(prefix="agent-work-"))
    if os.geteuid() == 0:
        os.chown(folder, SANDBOX_ID_FOR_ROOT, SANDBOX_ID_FOR_ROOT)
    return folder


def run(name: str, args: Mapping[str, object], work_dir: Path | None = None) -> str:
    """The tool's output with any exit status, or a text that starts with "tool error:" or "sandbox error:"."""
    try:
        done = subprocess.run(_command(work_dir), input=_request(name, args), capture_output=True)
    except OSError as problem:
        return f"sandbox error: {problem}"
    return _text(done.stdout, done.stderr)


async def run_async(name: str, args: Mapping[str, object], work_dir: Path | None = None) -> str:
    """The same for asyncio. Cancelling it ends the container."""
    pipe = subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(*_command(work_dir), stdin=pipe, stdout=pipe, stderr=pipe)
    except OSError as problem:
        return f"sandbox error: {problem}"
    try:
        return _text(*await process.communicate(_request(name, args)))
    finally:
        if process.returncode is None:
            process.terminate()
            await process.wait()


def _command(work_dir: Path | None) -> list[str]:
    work = ["--work", str(work_dir)] if work_dir else []
    return ["snug", "-C", os.environ.get("SNUG_PROJECT", "."), "serve", "--pool", "0", *work]


def _request(name: str, args: Mapping[str, object]) -> bytes:
    params = {"name": name, "arguments": dict(args)}
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()


def _text(stdout: bytes, stderr: bytes) -> str:
    try:
        reply = json.loads(stdout)
    except ValueError:
        return f"sandbox error: {stderr.decode(errors='replace').strip()}"
    if "error" in reply:
        return f"sandbox error: {reply['error']['message']}"
    return str(reply["result"]["content"][0]["text"])
