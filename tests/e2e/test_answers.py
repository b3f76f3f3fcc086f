"""An answer is the entrypoint's, ends the call, passes unchanged, and is the same warm or cold."""

import json
import time

import pytest
from support import SNUG, peak_mib
from support.hostile import OWN_ENTRYPOINT, args, is_still, play
from support.mcp import Server

ENTRYPOINTS = pytest.mark.parametrize("entrypoint", ["builtin", OWN_ENTRYPOINT], ids=["builtin", "own"])
WARM_UP = {"oci": 0.5, "docker": 2, "podman": 4}


def script(project, text):
    return project.save(entrypoint=["sh", "-c", text])


def both_ways(project, work):
    """The text of one cold call and of one warm call."""
    cold = project.call("run_shell", {}, "--work", work, status=None)
    with Server(project, "--pool", "1", "--work", work) as server:
        time.sleep(WARM_UP[project.engine])
        return cold.get("output", cold.get("kind")), server.call("run_shell")


@ENTRYPOINTS
def test_a_child_cannot_speak_for_the_entrypoint(foe, entrypoint):
    foe.save(entrypoint=entrypoint)
    assert play(foe, "forge", "say=mine") == {"output": "mine"}
    assert play(foe, "forge", "say=mine", verb="audit")["result"] == {"output": "mine"}
    with Server(foe, "--pool", "1") as server:
        assert server.call("run_shell", **args("forge", "doze=200", "say=mine")) == "mine"


@pytest.mark.parametrize("engine, entrypoint", [("oci", "builtin"), ("docker", "builtin"), ("oci", OWN_ENTRYPOINT)])
def test_a_child_cannot_write_the_entrypoint_s_memory(foe, entrypoint):
    assert play(foe.save(entrypoint=entrypoint), "possess", "say=mine") == {"output": "mine"}


@pytest.mark.parametrize("engine", ["oci", "docker", "podman"])
@pytest.mark.parametrize("ending", ["", "sleep 20", "exec >&-; sleep 20"], ids=["exits", "lingers", "closes"])
def test_nothing_runs_once_the_answer_is_delivered(on_engine, tmp_path, ending):
    beat = tmp_path / "w" / "beat"
    script(on_engine, f"""cat >/dev/null; echo >beat; while :; do echo >>beat; done & echo '{{"output":"a"}}'; {ending}""")
    with Server(on_engine, "--pool", "1", "--work", beat.parent) as server:
        time.sleep(WARM_UP[on_engine.engine])
        assert server.call("run_shell") == "a" and is_still(beat)
    assert on_engine.save(limits={"timeout": 10}).call("run_shell", {}, "--work", beat.parent) == {"output": "a"}


def test_an_answer_full_of_braces_takes_linear_time(on_engine, work):
    content = "}" * (16 << 20)
    with Server(on_engine.save(limits={"timeout": 8, "answer": "32m"}), "--pool", "1", "--work", work) as server:
        assert server.shell("true") == ""
        (work / "braces").write_text(content)
        assert server.call("read_file", path="braces") == content
        ticks = sum(map(int, open(f"/proc/{server.process.pid}/stat").read().split()[13:15]))
    assert ticks < 100, "more than a second of CPU"


@pytest.mark.plain_only("ASan takes memory of its own")
def test_an_answer_of_many_small_values_takes_no_more_memory_than_its_text(on_engine):
    on_engine.save(entrypoint=["python3", "-c", "print('{\"output\":[' + '{},' * 480000 + '0]}')"])
    peak, output = peak_mib(SNUG, *on_engine.argv("call", "run_shell", "{}"))
    assert len(json.loads(output)["output"]) == 480001 and peak < 32


def test_values_pass_unchanged_or_are_refused(on_engine):
    values = '[18446744073709551621,-0,1.10,1e999,"\\udc80",{"a\\u0000b":1,"a":2,"a":3}]'
    script(on_engine, 'printf \'{"output":%s}\' "$(cat)"')
    expected = '{"name":"run_shell","args":{"v":%s}}' % values
    assert on_engine.run("call", "run_shell", '{"v": %s}' % values).stdout == '{"output":%s}\n' % expected
    request = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run_shell","arguments":{"v":%s}}}' % values
    assert json.loads(on_engine.run("serve", input=request).stdout)["result"]["content"][0]["text"] == expected
    for word in ("NaN", "-Infinity"):
        assert json.loads(on_engine.run("call", "run_shell", '{"v": %s}' % word, status=2).stdout)["kind"] == "request"
    assert script(on_engine, "echo '{\"output\": NaN}'").call("run_shell", {}, status=2)["kind"] == "protocol"


def test_a_client_gets_only_text_that_it_can_read(project):
    with Server(script(project, "printf %s '{\"output\": \"a\\udc80\\u00e9\"}'"), "--pool", "0") as server:
        assert server.call("run_shell") == "a\ufffd\xe9"
    project.manifest["tools"]["read_file"]["parameters"]["maximum"] = float("inf")
    assert "tools.read_file.parameters" in project.save().run("serve", status=2).stderr


def test_a_warm_call_sees_what_a_cold_one_would(on_engine, work):
    script(on_engine, 'state=$(cat /work/state); cat /dev/stdin >/dev/null; echo "{\\"output\\": \\"$state\\"}"')
    with Server(on_engine, "--pool", "2", "--work", work) as server:
        for state in "abc":
            time.sleep(WARM_UP[on_engine.engine])
            (work / "state").write_text(state)
            assert server.start("run_shell").result(15)["result"]["content"][0]["text"] == state


def test_preloading_is_the_manifest_s_choice(on_engine, work):
    script(on_engine, "touch started; cat /dev/stdin >/dev/null; echo '{\"output\": 1}'").save(preload=True)
    with Server(on_engine, "--pool", "1", "--work", work) as server:
        time.sleep(3 * WARM_UP[on_engine.engine])
        assert (work / "started").exists() and server.call("run_shell") == "1"


def test_what_follows_an_answer_counts_warm_as_it_does_cold(on_engine, work):
    cold, warm = both_ways(script(on_engine, "cat >/dev/null; echo '{\"output\": 1}'; sleep 0.1; echo more"), work)
    assert cold == "protocol" and warm.startswith("sandbox error: the entrypoint gave no")
    late = "cat >/dev/null; echo \"{\\\"output\\\": \\\"$(cat late)\\\"}\"; sleep 0.2; printf x >>late"
    assert both_ways(script(on_engine, late), work) == ("", "x") and (work / "late").read_text() == "xx"
