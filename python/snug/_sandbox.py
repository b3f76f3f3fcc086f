"""A session."""

import asyncio
import io
import os
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from snug import _files
from snug._connection import Connection, SandboxError
from snug._results import Result, Tool, result_of

StrPath = str | os.PathLike[str]
# A longer request may not fit in the pipe, and sending it would hold up the event loop.
QUICK_BYTES = 32 << 10


def _call(tool: str, args: Mapping[str, object] | None, more: dict[str, object]) -> dict[str, Any]:
    return {"name": tool, "arguments": {**args, **more} if args else more, "_meta": {"snug/result": True}}


class Sandbox:
    """One session: each call gets a fresh container that was started ahead, and all share one /work.

    `project` is the folder with snug.json, by default $SNUG_PROJECT or the current one. Without `work`, the files go
    when the session is closed. The other options are those of `snug serve`. Threads and tasks may share a session.
    """

    def __init__(self, project: StrPath | None = None, *, work: StrPath | None = None, adopt: bool = False,
                 engine: str | None = None, pool: int | None = None, jobs: int | None = None,
                 executable: StrPath = "snug") -> None:
        folder = os.environ.get("SNUG_PROJECT", ".") if project is None else os.fspath(project)
        options = {"directory": folder, "work": None if work is None else os.fspath(work), "engine": engine, "pool": pool,
                   "jobs": jobs}
        flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
        self._connection = Connection([os.fspath(executable), "serve", *flags, *(["--adopt"] if adopt else [])])
        self._end = weakref.finalize(self, self._connection.close)
        self._session = self._connection.prepare("snug/session", {})
        self._connection.send(self._session[1])
        self._folder: int | None = None

    def call(self, tool: str, args: Mapping[str, object] | None = None, /, **more: object) -> Result:
        """Runs one tool. Its arguments are a mapping, as a model gives them, or keywords."""
        return result_of(self._connection.ask("tools/call", _call(tool, args, more)))

    async def call_async(self, tool: str, args: Mapping[str, object] | None = None, /, **more: object) -> Result:
        """The same for asyncio. Cancelling it ends the container."""
        connection = self._connection
        number, line, reply = connection.prepare("tools/call", _call(tool, args, more))
        if len(line) > QUICK_BYTES:
            sending = asyncio.get_running_loop().run_in_executor(None, connection.send, line)
        else:
            sending = None
            connection.send(line)
        try:
            return result_of(await asyncio.wrap_future(reply))
        finally:
            # The word to cancel must not overtake the request.
            if sending is not None and not sending.done():
                sending.add_done_callback(lambda _: connection.forget(number))
            else:
                connection.forget(number)

    def tools(self) -> list[Tool]:
        """What to offer a model. The descriptions state the real limits."""
        listed = self._connection.ask("tools/list", {})["result"]["tools"]
        return [Tool(tool["name"], tool["description"], tool["inputSchema"]) for tool in listed]

    def instructions(self) -> str:
        """The sandbox's rules, for a system prompt."""
        return str(self._connection.ask("server/discover", {})["result"]["instructions"])

    @property
    def work(self) -> Path:
        """The folder on the host. What a tool has left in it is untrusted, links above all."""
        reply = self._session[2].result()
        if "error" in reply:
            raise SandboxError("this snug is older than the package")
        return Path(reply["result"]["work"])

    def upload(self, path: str, content: bytes | os.PathLike[str]) -> None:
        """Puts bytes, or a copy of a host file, at a path under /work."""
        if isinstance(content, bytes):
            _files.put(self._open_folder(), path, io.BytesIO(content), False)
        elif isinstance(content, str):
            raise TypeError("give the content as bytes, or a file as a Path")
        else:
            with open(content, "rb") as source:
                _files.put(self._open_folder(), path, source, os.access(content, os.X_OK))

    def download(self, path: str) -> bytes:
        """The whole of a file under /work."""
        return _files.get(self._open_folder(), path)

    def close(self) -> None:
        """Ends every container, and waits until they are gone."""
        self._end()

    def _open_folder(self) -> int:
        if not self._end.alive:
            raise SandboxError("the session is closed")
        if self._folder is None:
            self._folder = os.open(self.work, _files.FOLDER)
            weakref.finalize(self, os.close, self._folder)
        return self._folder

    def __enter__(self) -> Self:
        """Waits until the session is ready, so that one which cannot start raises here."""
        try:
            self._open_folder()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return await asyncio.to_thread(self.__enter__)

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)
