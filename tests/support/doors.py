"""The two ways to a tool, `snug call` and the official MCP client, behind one interface."""

import base64
import json
import subprocess
from collections import namedtuple

from support import EXTRAS, ROOT, SNUG

SDK = EXTRAS / "node_modules" / "@modelcontextprotocol"
Answer = namedtuple("Answer", "text failed images")


class Door:
    def shell(self, command):
        return self.ask("run_shell", command=command)

    def script(self, script):
        return self.ask("run_script", script=script)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


class Call(Door):
    def __init__(self, project, *flags):
        self.project, self.flags = project, flags

    def ask(self, tool, **args):
        done = self.project.run("call", *self.flags, tool, "-", input=json.dumps(args), status=None)
        result = json.loads(done.stdout)
        assert done.returncode == (2 if "kind" in result else "error" in result or "exit" in result)
        parts = [result.get("error"), result.get("output"), "exit" in result and f"[exit status {result['exit']}",
                 result.get("signal"), *result.get("notes", [])]
        images = [(image["mimeType"], base64.b64decode(image["data"])) for image in result.get("images", [])]
        return Answer("\n".join(filter(None, parts)), done.returncode != 0, images)


class Client(Door):
    def __init__(self, project, *flags, era="modern", verb="serve"):
        argv = ["node", ROOT / "tests" / "support" / "mcp_bridge.mjs", EXTRAS, era, SNUG, *project.argv(verb, *flags)]
        self.process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def do(self, method, argument=None):
        print(json.dumps([method, argument]), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def ask(self, tool, **args):
        result = self.do("callTool", {"name": tool, "arguments": args})
        assert "thrown" not in result, result
        text, *images = result["content"]
        return Answer(text["text"], result.get("isError", False),
                      [(image["mimeType"], base64.b64decode(image["data"])) for image in images])

    def __exit__(self, *_):
        self.process.communicate(timeout=60)
