"""A small MCP client that talks to `snug serve`."""

import itertools
import json
import subprocess
import threading
from concurrent.futures import Future

from support import SNUG


class Server:
    def __init__(self, project, *flags, wrapper=(), **options):
        self.process = subprocess.Popen([*wrapper, SNUG, *project.argv("serve", *flags)], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, **options)
        self.ids, self.waiting, self.strays, self.writing = itertools.count(1), {}, [], threading.Lock()
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self):
        for line in self.process.stdout:
            message = json.loads(line)
            if isinstance(message, dict) and message.get("id") in self.waiting:
                self.waiting.pop(message["id"]).set_result(message)
            else:
                self.strays.append(message)

    def write(self, data):
        with self.writing:
            self.process.stdin.write(data)
            self.process.stdin.flush()

    def send(self, method, params=None):
        future = Future()
        future.id = next(self.ids)
        self.waiting[future.id] = future
        message = {"jsonrpc": "2.0", "id": future.id, "method": method, "params": params or {}}
        self.write(json.dumps(message).encode() + b"\n")
        return future

    def start(self, tool, **arguments):
        return self.send("tools/call", {"name": tool, "arguments": arguments})

    def call(self, tool, **arguments):
        return self.start(tool, **arguments).result(120)["result"]["content"][0]["text"]

    def shell(self, command):
        return self.call("run_shell", command=command)

    def notify(self, method, params):
        self.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params}).encode() + b"\n")

    def cancel(self, future):
        self.notify("notifications/cancelled", {"requestId": future.id})

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.process.terminate()
        self.process.stdin.close()
        self.process.wait(90)
        self.reader.join()
