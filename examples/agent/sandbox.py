"""Runs an agent's tool calls through `snug call`. Set SNUG_PROJECT to the folder with snug.json."""

import asyncio
import json
import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path


def new_work_dir() -> Path:
    """A folder for one session. Pass it to each call that should see the same /work."""
    return Path(tempfile.mkdtemp(prefix="agent-work-"))


def run(name: str, args: Mapping[str, object], work_dir: Path | None = None) -> str:
    """The tool's output, or a text that starts with "tool error:" or "sandbox error:"."""
    try:
        done = subprocess.run(_command(name, work_dir), input=json.dumps(args).encode(), capture_output=True)
    except OSError as problem:
        return f"sandbox error: {problem}"
    return _text(done.stdout, done.stderr)


async def run_async(name: str, args: Mapping[str, object], work_dir: Path | None = None) -> str:
    """The same for asyncio. Cancelling it ends the container."""
    pipe = subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(*_command(name, work_dir), stdin=pipe, stdout=pipe, stderr=pipe)
    except OSError as problem:
        return f"sandbox error: {problem}"
    try:
        return _text(*await process.communicate(json.dumps(args).encode()))
    finally:
        if process.returncode is None:
            process.terminate()
            await process.wait()


def _command(name: str, work_dir: Path | None) -> list[str]:
    work = ["--work", str(work_dir)] if work_dir else []
    return ["snug", "-C", os.environ.get("SNUG_PROJECT", "."), "call", *work, "--", name, "-"]


def _text(stdout: bytes, stderr: bytes) -> str:
    try:
        result = json.loads(stdout)
    except ValueError:
        return f"sandbox error: {stderr.decode(errors='replace').strip()}"
    if "error" in result:
        return f"{'sandbox' if 'kind' in result else 'tool'} error: {result['error']}"
    output = result["output"]
    return output if isinstance(output, str) else json.dumps(output)
