"""What happened in a call reaches its caller, in words, with the output so far."""

import json
import random
import time

import pytest
from support import Project, reference_manifest
from support.doors import Call
from support.mcp import Server


def test_a_status_or_a_signal_is_told(door):
    assert door.shell("true") == ("", False, [])
    failure, crash = door.shell("false"), door.shell("python3 -uc 'import ctypes; print(1); ctypes.string_at(0)'")
    assert failure.failed and failure.text.startswith("[exit status 1")
    assert crash.failed and crash.text.startswith("1\n[exit status 139") and "SIGSEGV" in crash.text


def test_only_final_newlines_go(door):
    assert door.script(r"printf '\n M a\n\n\tb \n\n'").text == "\n M a\n\n\tb "
    assert door.script(r"printf '  out'; printf '  err\n' >&2").text == "  out\n  err"


def test_shell_syntax_is_refused_with_the_way_to_a_shell(door, work):
    for command in ("echo hi > a", "mkdir b && cd b", "mkdir b\ncd b"):
        answer = door.shell(command)
        assert answer.failed and "nothing was run" in answer.text and "run_script" in answer.text and "sh -c" in answer.text
    assert not list(work.iterdir())
    assert door.shell("""echo '>' "&&" \\; a\\|b""").text == "> && ; a|b"
    assert "has no shell" in door.shell("ls *.txt").text


def test_the_python_example_refuses_it_too_and_keeps_its_output(tmp_path):
    project = Project(tmp_path, {**reference_manifest("python-tools"), "limits": {"timeout": 3}}).record()
    assert "nothing was run" in project.call("run_shell", {"command": "echo hi > a"}, status=1)["error"]
    assert project.shell("""echo ' >' "\\"&" \\;""") == ' > "& ;'
    assert project.call("run_shell", {"command": "sh -c 'echo begun; sleep 9'"}, status=1)["output"] == "begun"


def test_every_operator_is_refused_wherever_it_stands(agent):
    with Server(agent) as server:
        for piece in "| || & && ; < > >> 2>&1 <<EOF `ls` $(ls)".split():
            for command in (f"echo a {piece} b", f"echo a{piece}b", f"{piece} echo"):
                assert "nothing was run" in server.shell(command), command
        assert server.shell("\n python3 -c print(1)\n") == "1"
        assert "has no shell" in server.shell("cd /tmp") and "has no shell" in server.shell("A=1 env")


def test_a_limit_that_ends_a_call_keeps_the_output_so_far(agent, enter):
    limits = {"memory": "48m", "work": "4m", "output": "2m"}
    start = "echo begun; echo complaint >&2; sleep 0.2; "
    with enter(agent) as door:
        for script, cause in [("sleep 30", "timed out after 1.5 s"),
                              ("python3 -c 'bytearray(b\"x\") * 2**28'", "out of memory"),
                              ("head -c 60M /dev/zero > /dev/shm/a", "out of memory"),
                              ("head -c 9M /dev/zero > a; sleep 9", "disk limit"), ("yes", "too much output")]:
            agent.save(limits={**limits, "timeout": 1.5 if "timed out" in cause else 20})
            answer = door.script(start + script)
            assert answer.failed and cause in answer.text and "begun\n" in answer.text and "complaint" in answer.text, script
            assert len(answer.text) < 110_000


@pytest.mark.soak_only
def test_the_time_limit_is_the_manifest_s_alone(agent, recorded, tmp_path):
    """Past the 30 s that the entrypoint gives itself where snug is not there, on both engines at once."""
    projects = [source.copy(tmp_path / engine, engine).save(limits={"timeout": 300})
                for source, engine in ((agent, "oci"), (recorded, "docker"))]
    with Server(projects[0], "--pool", "0") as first, Server(projects[1], "--pool", "0") as second:
        calls = [server.start("run_shell", command="sh -c 'sleep 31; echo built'") for server in (first, second)]
        assert [call.result(60)["result"]["content"][0]["text"] for call in calls] == ["built", "built"]


def test_background_processes_are_ended_at_once_and_that_is_told(door):
    began = time.monotonic()
    answer = door.shell("sh -c 'sleep 100 & echo started'")
    assert time.monotonic() - began < 15 and not answer.failed
    assert answer.text.startswith("started\n") and "background processes were ended" in answer.text and "sleep" in answer.text
    assert door.script("bash -c 'echo late > >(cat)'").text == "late"


def test_so_they_are_under_a_profile_that_has_no_kill(tmp_path):
    manifest = {**reference_manifest(), "deny": [{"syscalls": ["kill"], "reason": "test"}], "limits": {"timeout": 10}}
    result = Project(tmp_path, manifest).record().call("run_shell", {"command": "sh -c 'sleep 100 & echo started'"})
    assert result["output"] == "started" and "background" in result["notes"][0]


def test_orphans_are_reaped(door):
    assert door.script("for i in $(seq 100); do (true &); done; echo all").text == "all"


def test_a_long_answer_keeps_its_head_and_tail(agent, enter, work):
    lines = [f"line {n} ☃\n" for n in range(1, 800_001)]
    (work / "large").write_text("".join(lines))
    if enter is Call:
        agent.save(limits={"answer": "100k"})
    with enter(agent, "--work", work) as door:
        text = door.ask("read_file", path="large").text
        head, mark, tail = text.partition("[truncated to 100k: ")
        note, tail = tail.split("\n", 1)
        first, last = head.count("\n") + 1, len(lines) - tail.count("\n")
        assert 90_000 < len(text.encode()) <= 102_400 and note.endswith(f"lines {first} to {last}]")
        assert head == "".join(lines[:first - 1]) and tail == "".join(lines[last:])
        assert door.ask("read_file", path="large", start_line=first, end_line=first).text == lines[first - 1]


def test_any_text_is_cut_between_characters_and_the_count_is_right(agent, work):
    rng = random.Random(14)
    with Server(agent.save(limits={"answer": "1k"}), "--work", work) as server:
        for _ in range(60):
            alphabet = rng.sample(["a", "é", "☃", "𝄞", "\n", "\0", '"', "\\"], rng.randint(1, 5))
            content = "".join(rng.choices(alphabet, k=rng.choice([200, 300, 1024, 1025, 70_000])))
            (work / "a").write_text(content)
            text = server.call("read_file", path="a")
            if len(content.encode()) <= 1024:
                assert text == content
                continue
            head, rest = text.split("[truncated to 1k: ")
            tail = rest.split("]\n", 1)[1]
            head = head if content.startswith(head) else head[:-1]
            assert len(text.encode()) <= 1024 and content.startswith(head) and content.endswith(tail)
            assert len((head + tail).encode()) + int(rest.split()[0]) == len(content.encode())


def test_the_rule_behind_a_failure_is_named(agent, enter):
    with enter(agent.save(limits={"tmp": "1m", "file": "2m", "pids": 16})) as door:
        for script, rule in [("cp /bin/true /tmp && cd /tmp && ./true", "noexec"),
                             ("head -c 1500k /dev/zero > /tmp/a", "/tmp holds 1m"),
                             ("exec head -c 3M /dev/zero > a", "at most 2m (limits.file)"),
                             ("for i in $(seq 20); do sleep 5 & done", "at most 16 processes"),
                             ("touch /usr/a", "only /work, /tmp and $HOME")]:
            answer = door.script(script)
            assert answer.failed and rule in answer.text, script


def test_descriptions_and_instructions_state_the_real_limits(agent):
    with Server(agent.save(limits={"timeout": 123, "memory": "300m", "answer": "20k"}), "--pool", "0") as server:
        texts = [server.send(method).result(9)["result"]["instructions"] for method in ("server/discover", "initialize")]
        assert all("300m" in text and "background" in text for text in texts)
        texts += [tool["description"] for tool in server.send("tools/list").result(9)["result"]["tools"]]
    assert len(texts) == 7 and all(word in text for text in texts for word in ("123 seconds", "no network", "/work", "20k"))


@pytest.mark.parametrize("image", ["reference", "python-tools"])
def test_a_case_whose_command_fails_needs_its_exit(tmp_path, engine, image):
    cases = [{"args": {"command": "false"}}, {"args": {"command": "sh -c 'kill -SEGV $$'"}}, {"args": {"command": "true"}}]
    project = Project(tmp_path, {**reference_manifest(image), "tools": {"run_shell": {"cases": cases}}}, engine)
    done = project.run("record", status=1)
    assert "got 1" in done.stdout and "got 139" in done.stdout and not project.products()
    cases[0]["exit"], cases[1]["exit"] = 1, 139
    project.save().record("--exact")
    if engine == "oci":
        del cases[0]["exit"]
        assert "expected exit status 0, got 1" in project.save().run("verify", status=1).stdout
        cases[0]["exit"] = cases[2]["exit"] = 1
        assert "expected exit status 1, got 0" in project.save().run("verify", status=1).stdout


@pytest.mark.parametrize("printed, expected", [
    ({"output": "a", "exit": -11}, {"output": "a", "exit": 139, "signal": "SIGSEGV"}),
    ({"output": "a", "exit": 0, "signal": "x", "truncated": 3}, {"output": "a"}),
    ({"error": "e", "output": "a", "notes": ["n", 1]}, {"error": "e", "output": "a", "notes": ["n"]}),
    ({"output": 1, "images": [{"mimeType": "image/gif", "data": "YQ=="}]},) * 2,
    ({"output": "a", "exit": "1"}, None), ({"output": "a", "exit": 256}, None),
    ({"output": "a", "images": [{"mimeType": "text/html", "data": "YQ=="}]}, None),
    ({"output": "a", "images": [{"mimeType": "image/png", "data": "<b>!"}]}, None),
])
def test_your_own_entrypoint_may_say_all_that_too(project, printed, expected):
    result = project.save(entrypoint=["echo", json.dumps(printed)]).call("run_shell", {}, status=None)
    assert result == expected or (expected is None and result["kind"] == "protocol")


@pytest.mark.parametrize("ending", ["", "\\", "\\u00", "\udce2\udc98", '","exi'])
def test_an_answer_that_breaks_off_anywhere_keeps_its_output(project, ending):
    printed = ('{"output": "so\\nfar' + ending).encode(errors="surrogateescape")
    result = project.save(entrypoint=["printf", "".join(f"\\{byte:03o}" for byte in printed)]).call("run_shell", {}, status=2)
    assert result["kind"] == "protocol" and result["output"] == "so\nfar"
