"""`snug run`: a command under a tool's profile, with streams, signals and status passed through."""

import json
import os
import pty
import random
import re
import signal
import subprocess

import pytest
from support import EXTRAS, ROOT, SNUG, Project, command_project, sh
from support.doors import SDK, Client


def start(project, *argv, **options):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, **options}
    return subprocess.Popen([SNUG, *project.argv("run", "run_shell", "--", *argv)], **options)


@pytest.mark.parametrize("engine", ["oci", "docker", "podman"])
def test_streams_and_status_pass_unchanged(on_engine):
    data = random.Random(1).randbytes(5 << 20)
    done = on_engine.save(limits={"output": "1k"}).run("run", "run_shell", "--", "sh", "-c", "cat; pwd >&2; exit 7", input=data,
                                                       text=False, status=7)
    assert done.stdout == data and done.stderr == b"/work\n"


def test_each_line_passes_at_once_and_the_call_s_time_limit_does_not_apply(on_engine):
    with start(on_engine.save(limits={"timeout": 0.2}), "sh", "-c", "read a; echo $a; sleep 0.5; read a; echo $a") as process:
        for word in ("one", "two"):
            print(word, file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{word}\n"
        assert process.wait(30) == 0


def test_signals_reach_the_command(on_engine):
    script = "trap 'echo usr1' USR1; trap 'echo int' INT; echo ready; while :; do sleep 0.05; done"
    with start(on_engine, "sh", "-c", script, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        assert process.stdout.readline() == "ready\n"
        for number, word in ((signal.SIGUSR1, "usr1"), (signal.SIGINT, "int")):
            process.send_signal(number)
            assert process.stdout.readline() == f"{word}\n"
        process.terminate()
        assert process.wait(30) == 143
    on_engine.run("run", "run_shell", "--", "sh", "-c", "kill -ABRT $$", status=134)


def test_killing_snug_or_closing_its_output_ends_the_command(on_engine):
    with start(on_engine, "sh", "-c", "echo ready; sleep 99") as process:
        process.stdout.readline()
        process.kill()
    with start(on_engine, "yes", stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(30) in (141, 2)


def test_what_ends_it_early_is_named(on_engine):
    on_engine.save(limits={"memory": "32m", "work": "4m"})
    for flags, argv, status, cause in [
            ([], ["nowhere"], 127, "cannot run nowhere"), (["--timeout", "0.5"], ["sleep", "20"], 137, "timed out"),
            ([], ["python3", "-c", "bytearray(b'x') * 2**28"], 137, "out of memory"),
            ([], ["sh", "-c", "head -c 9M /dev/zero > a; sleep 9"], 137, "disk limit")]:
        done = on_engine.run("run", *flags, "run_shell", "--", *argv, status=status)
        assert cause in done.stderr and not done.stdout


def test_the_command_gets_the_tool_s_profile_and_no_more(tmp_path, engine):
    project = command_project(tmp_path, ["sh", "-c", "echo a"], engine=engine).record("--exact")
    assert "Cannot fork" in project.run("run", "main", "--", "sh", "-c", "(true); true", status=2).stderr
    assert "Permission denied" in project.run("run", "main", "--", "sh", "-c", ": < /proc/1/mem", status=2).stderr
    path = project.dir / "seccomp" / "main.json"
    path.write_text(path.read_text().replace('"write"', '"write", "ptrace"'))
    assert "edited" in project.run("run", "main", "--", "true", status=2).stderr


def test_neither_a_terminal_nor_a_file_is_handed_over(project, tmp_path):
    ours, theirs = pty.openpty()
    script = r"[ -t 0 ] || [ -t 1 ] || printf '\033[2J\0\303'; sleep 0.1; printf '\251\n'"
    assert start(project, "sh", "-c", script, stdin=theirs, stdout=theirs).wait(30) == 0
    assert os.read(ours, 100).decode() == "\\x1b[2J\\x00é\r\n" and os.fstat(theirs).st_uid == 0
    os.close(ours)
    os.close(theirs)
    with open("/dev/full", "w") as full:
        process = start(project, "echo", "a", stdout=full, stderr=subprocess.PIPE)
    assert "No space left" in process.communicate()[1] and process.returncode == 2


@pytest.fixture(scope="module")
def files_image(lab, need, tmp_path_factory):
    """The reference filesystem server, as its makers publish it."""
    context = EXTRAS / "filesystem-server"
    need(context / "node_modules")
    link = "ln -s /srv/node_modules/.bin/mcp-server-filesystem /usr/local/bin"
    sh("docker", "build", "--quiet", "--network", "none", "--tag", "snug-test-files", "--file", "-", context,
       input=f"FROM {lab}\nCOPY node_modules /srv/node_modules\nRUN {link}")
    return "snug-test-files"


@pytest.mark.plain_only("repeats what other tests run")
def test_a_third_party_server_runs_as_the_manual_shows(files_image, tmp_path, engine, need, work):
    need(SDK / "client")
    page = (ROOT / "docs" / "mcp-servers.md").read_text()
    manifest, config = map(json.loads, re.findall(r"^```json\n(.*?)^```", page, re.M | re.S))
    project = Project(tmp_path / "project", {**manifest, "image": files_image}, engine).record()
    assert engine == "docker" or project.json("verify")["ok"]
    args = config["mcpServers"]["files"]["args"]
    flags = [str(work) if word == "/srv/notes" else word for word in args[args.index("run") + 1:]]
    with Client(project, *flags, era="legacy", verb="run") as client:
        for tool, arguments in [("create_directory", {"path": "/work/d"}), ("write_file", {"path": "/work/a", "content": "old"}),
                                ("edit_file", {"path": "/work/a", "edits": [{"oldText": "old", "newText": "new"}]}),
                                ("move_file", {"source": "/work/a", "destination": "/work/d/b"}),
                                ("directory_tree", {"path": "/work"}), ("get_file_info", {"path": "/work/d/b"})]:
            answer = client.ask(tool, **arguments)
            assert not answer.failed, answer.text
        assert client.ask("read_text_file", path="/work/d/b").text == "new" == (work / "d" / "b").read_text()
