"""`snug serve` does as each revision of the protocol says, and follows its project."""

import json

import pytest
from support import Project, reference_manifest, wait_until
from support.doors import SDK, Client
from support.mcp import Server


def call(number, tool, **arguments):
    return {"jsonrpc": "2.0", "method": "tools/call", "params": {"name": tool, "arguments": arguments}, "id": number}


def greet(server, revision):
    if revision:
        assert server.send("initialize", {"protocolVersion": revision}).result(9)["result"]["protocolVersion"] == revision


def stray(server, message):
    server.write(json.dumps(message).encode() + b"\n")
    wait_until(lambda: server.strays)
    return server.strays.pop()


@pytest.mark.parametrize("era, version", [("modern", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_client_lists_calls_and_cancels(project, need, era, version):
    need(SDK / "client")
    with Client(project, era=era) as client:
        assert client.do("version") == version and "no network" in client.do("getInstructions")
        assert [tool["name"] for tool in client.do("listTools")["tools"]] == ["read_file", "write_file", "run_shell"]
        client.ask("write_file", path="a", content="shared")
        assert "thrown" in client.do("abandon", {"name": "run_shell", "arguments": {"command": "sleep 20"}})
        assert client.ask("read_file", path="a").text == "shared" and client.ask("read_file", path="missing").failed
        large = {"name": "write_file", "arguments": {"content": "x" * (33 << 20)}}
        assert "limit of 32m" in client.do("callTool", large)["thrown"]
        assert client.shell("echo alive").text == "alive"


def test_arguments_outside_the_parameters_run_nothing(agent, enter, engine, work):
    agent.manifest["tools"]["write_file"]["parameters"]["properties"]["path"]["pattern"] = r"^\w+\.txt$"
    agent.save()
    with enter(agent, "--work", work) as door:
        for args, cause in [({"path": "a.sh", "content": ""}, "path: must match"), ({"path": "a.txt"}, "content: is missing"),
                            ({"path": "a.txt", "contnet": ""}, 'did you mean "content"')]:
            answer = door.ask("write_file", **args)
            assert answer.failed and cause in answer.text
        assert not list(work.iterdir()) and not door.ask("write_file", path="a.txt", content="").failed


@pytest.mark.parametrize("revision", [None, "2025-11-25", "2025-06-18", "2025-03-26"])
def test_errors_take_the_form_that_the_revision_asks_for(agent, revision):
    older = revision in ("2025-06-18", "2025-03-26")
    with Server(agent, "--pool", "0") as server:
        greet(server, revision)
        reply = server.start("read_file", path=1).result(9)
        assert reply["error"]["code"] == -32602 if older else reply["result"]["isError"]
        assert stray(server, 5).get("id", "absent") == (None if older else "absent")
        large = call("mine", "write_file", content='"id": 7}]\\"' * (3 << 20), id=8)
        assert stray(server, large) == {"jsonrpc": "2.0", "id": "mine", "error": {
            "code": -32600, "message": "larger than the limit of 32m"}}
        assert isinstance(stray(server, [{"jsonrpc": "2.0", "id": "p", "method": "ping"}]), list) == (revision == "2025-03-26")


def test_a_batch_is_answered_as_one(agent, engine):
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "slow"}}
    with Server(agent, "--pool", "0") as server:
        greet(server, "2025-03-26")
        server.write(json.dumps([call("a", "run_shell", command="echo a"), call("slow", "run_shell", command="sleep 30"), 7,
                                 {"jsonrpc": "2.0", "method": "notifications/other"}, call("b", "nope")]).encode() + b"\n")
        assert server.shell("echo between") == "between" and not server.strays
        replies = {reply["id"]: reply for reply in stray(server, [cancel])}
        assert replies.keys() == {"a", "b", None} and replies["a"]["result"]["content"][0]["text"] == "a"
        assert stray(server, [])["error"]["code"] == stray(server, [cancel] * 257)["error"]["code"] == -32600
    assert not server.strays


def test_a_server_follows_audit_and_record(tmp_path, engine, need):
    need(SDK / "client")
    manifest = reference_manifest()
    manifest["tools"] = {"run_shell": {"cases": [{"args": {"command": "mkdir /tmp/a"}}]}}
    project = Project(tmp_path, manifest, engine).record("--exact")
    with Client(project) as client:
        assert client.shell("ln -s a b").failed
        project.run("audit", "--allow", "--reason", "test", "run_shell", '{"command": "ln -s a b"}', status=None)
        assert not client.shell("ln -s a b").failed
        project.save(tools={**manifest["tools"], "read_file": reference_manifest()["tools"]["read_file"]})
        assert "snug generate" in client.ask("read_file", path="a").text
        project.record("--exact")
        assert client.ask("read_file", path="/etc/hostname").text == "sandbox\n" and client.shell("ln -s a c").failed


def test_a_server_says_what_is_wrong_with_a_change_and_recovers(agent):
    with Server(agent) as server:
        greet(server, "2025-11-25")
        server.send("tools/list").result(9)
        (agent.dir / "snug.json").write_text("{")
        assert server.shell("true").startswith("sandbox error: ") and "snug.json" in server.shell("true")
        agent.save(engine="oci", deny=[{"ability": "xattrs", "tools": ["run_shell"], "reason": "test"}])
        assert "run `snug generate`" in server.shell("true") and server.call("run_script", script="echo a") == "a"
        agent.run("generate")
        assert server.shell("true") == "" and not server.strays
        agent.save(limits={"timeout": 0.5})
        assert "after 0.5 s" in server.shell("sleep 9")
        agent.save(image=reference_manifest("python-tools")["image"])
        assert "has moved" in server.shell("true")
    assert [message["method"] for message in server.strays] == ["notifications/tools/list_changed"]
