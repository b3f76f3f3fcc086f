"""The reference image and its entrypoint."""

import json
import random
import shlex

import pytest
from support import runtime

pytestmark = pytest.mark.plain_only("guests are not sanitized")


def ask(recorded, request, work=None):
    text = request if isinstance(request, str) else json.dumps(request)
    done = runtime.run(recorded.rootfs(), ["/app/entrypoint"], recorded.dir / "seccomp.json", stdin=text, work=work)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def shell(recorded, command):
    return ask(recorded, {"name": "run_shell", "args": {"command": command}})


@pytest.mark.parametrize("request_, cause", [
    ("{", "malformed"),
    ("", "malformed"),
    ("[]", "needs"),
    ({"name": "nope", "args": {}}, "unknown tool: nope"),
    ({"name": "read_file"}, "must be an object"),
    ({"name": "read_file", "args": {}}, 'needs "path"'),
    ({"name": "read_file", "args": {"path": 3}}, "as a string"),
    ({"name": "read_file", "args": {"path": "a\0b"}}, "NUL"),
    ({"name": "read_file", "args": {"path": "a", "mode": "x"}}, 'no argument "mode"'),
    ({"name": "run_shell", "args": {"command": " "}}, "empty"),
    ({"name": "run_shell", "args": {"command": "echo 'a"}}, "No closing quotation"),
])
def test_bad_requests_give_an_error(recorded, request_, cause):
    assert cause in ask(recorded, request_)["error"]


def test_commands_split_as_shlex_does(recorded):
    rng = random.Random(1)
    commands = []
    while len(commands) < 400:
        command = "".join(rng.choice("ab  '\"\\#$*\té") for _ in range(rng.randrange(12)))
        try:
            commands.append((command, shlex.split(command + " END")))
        except ValueError:
            continue
    line = " ".join(command + " END" for command, _ in commands)
    output = shell(recorded, "python3 -c 'import json,sys;print(json.dumps(sys.argv[1:]))' " + line)["output"]
    assert json.loads(output) == [word for _, words in commands for word in words]


def test_both_streams_come_back_and_bytes_become_text(recorded):
    assert shell(recorded, r"""sh -c 'echo err >&2; printf "a\377\0b\n"'""") == {"output": "a\ufffd\0b\nerr"}


def test_a_script_without_an_interpreter_line_gets_no_shell(recorded, work):
    (work / "script").write_text("echo ran\n")
    (work / "script").chmod(0o755)
    assert "Exec format" in ask(recorded, {"name": "run_shell", "args": {"command": "./script"}}, work)["error"]


def test_the_image_is_hardened(recorded):
    for module in ("pip", "setuptools", "wheel", "ensurepip"):
        assert "No module" in shell(recorded, f"python3 -c 'import {module}'")["output"]
    assert shell(recorded, "stat -c %a /app /app/entrypoint")["output"] == "555\n555"
