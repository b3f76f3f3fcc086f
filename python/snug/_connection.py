"""One `snug serve` and the requests that are waiting for it. Any thread may use it."""

import contextlib
import itertools
import json
import os
import subprocess
import tempfile
import threading
from concurrent.futures import Future, InvalidStateError
from typing import IO, Any, cast

Reply = Future[dict[str, Any]]
COMPLAINT_BYTES = 2000
_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


class SandboxError(Exception):
    """The session could not start, or has ended. A call that fails is a Result, and raises nothing."""


class Connection:
    def __init__(self, argv: list[str]) -> None:
        self._complaints = tempfile.TemporaryFile()
        try:
            # In a session of its own, so that Ctrl-C ends a call and not the server.
            self._process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._complaints,
                                             start_new_session=True)
        except OSError as problem:
            self._complaints.close()
            raise SandboxError(f"cannot run {argv[0]}: {problem.strerror}") from problem
        self._input = cast(IO[bytes], self._process.stdin)
        self._owner = os.getpid()
        self._ids = itertools.count(1)
        self._waiting: dict[int, Reply] = {}
        self._ending: str | None = None
        self._writing = threading.Lock()
        self._reader = threading.Thread(target=self._read, name="snug", daemon=True)
        self._reader.start()

    def prepare(self, method: str, params: dict[str, Any]) -> tuple[int, bytes, Reply]:
        """A request's id, its text to send(), and its reply to come. It must be forgotten afterwards."""
        if os.getpid() != self._owner:
            raise SandboxError("a session does not survive a fork; open another")
        number = next(self._ids)
        line = (_encode({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n").encode()
        reply = self._waiting[number] = Reply()
        # Only now: the reader sets this first, and then fails those that are waiting.
        if self._ending is not None:
            self._waiting.pop(number, None)
            raise SandboxError(self._ending)
        return number, line, reply

    def send(self, line: bytes) -> None:
        """If the server has gone, the reader tells every caller why."""
        with self._writing, contextlib.suppress(OSError, ValueError):
            try:
                self._input.write(line)
            except KeyboardInterrupt:
                self._input.write(b"\n")
                raise
            self._input.flush()

    def forget(self, number: int) -> None:
        """Ends the call's container, unless its reply has come."""
        if self._waiting.pop(number, None) is not None:
            message = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": number}}
            self.send((_encode(message) + "\n").encode())

    def ask(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        number, line, reply = self.prepare(method, params)
        try:
            self.send(line)
            return reply.result()
        finally:
            self.forget(number)

    def close(self) -> None:
        if os.getpid() != self._owner:
            return
        self._ending = self._ending or "the session is closed"
        self._process.terminate()
        if threading.current_thread() is not self._reader:
            self._reader.join()

    def _read(self) -> None:
        trouble = ""
        with cast(IO[bytes], self._process.stdout) as replies:
            for line in replies:
                try:
                    message = json.loads(line)
                except ValueError as problem:
                    trouble = f"snug gave an answer that cannot be read: {problem}"
                    break
                reply = self._waiting.pop(message.get("id"), None)
                if reply is not None and reply.set_running_or_notify_cancel():
                    reply.set_result(message)
                line = message = reply = None  # type: ignore[assignment]  # An idle session holds no answer.
        self._end(trouble)

    def _end(self, trouble: str) -> None:
        status = self._process.wait()
        with self._complaints as complaints:
            complaints.seek(max(0, complaints.seek(0, os.SEEK_END) - COMPLAINT_BYTES))
            said = complaints.read().decode(errors="replace").strip()
        self._ending = self._ending or trouble or said or f"snug ended with status {status}"
        for reply in self._waiting.copy().values():
            with contextlib.suppress(InvalidStateError):
                reply.set_exception(SandboxError(self._ending))
        with self._writing, contextlib.suppress(OSError):
            self._input.close()
