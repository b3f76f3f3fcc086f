"""`snug serve`: the tools over MCP, from a pool."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import SANITIZED, Project, docker, keepers, reference_manifest, wait_until
from support.mcp import Server

VERSION = "io.modelcontextprotocol/protocolVersion"


def test_bad_messages_get_errors_and_service_goes_on(project):
    with Server(project) as server:
        assert server.send("initialize", {"protocolVersion": "2024-11-05"}).result(9)["result"]["protocolVersion"] == "2024-11-05"
        refusal = server.send("tools/list", {"_meta": {VERSION: "1900-01-01"}}).result(9)["error"]
        assert refusal["code"] == -32022 and "2026-07-28" in refusal["data"]["supported"]
        assert server.send("resources/list").result(9)["error"]["code"] == -32601
        assert server.start("nope").result(9)["error"]["code"] == -32602
        server.write(b"{\n[]\n\r\n" + b"x" * (33 << 20) + b"\n")
        assert server.shell("echo alive") == "alive"
        assert [message["error"]["code"] for message in server.strays] == [-32700, -32600, -32600]


def test_calls_made_before_the_input_ends_are_answered(project):
    request = {"jsonrpc": "2.0", "id": "a", "method": "tools/call",
               "params": {"name": "run_shell", "arguments": {"command": "echo last"}}}
    assert json.loads(project.run("serve", input=json.dumps(request)).stdout)["result"]["content"][0]["text"] == "last"


def test_nothing_but_work_carries_over(on_engine):
    with Server(on_engine, "--pool", "2") as server:
        server.shell("sh -c 'echo kept > /work/a; echo x > /tmp/a; echo x > /dev/shm/a; sleep 99 >&- 2>&- &'")
        for _ in range(3):
            assert server.shell("sh -c 'cat a; find /tmp /dev/shm -type f; cat /proc/[0-9]*/comm'") == "kept\nentrypoint\nsh"


@pytest.mark.parametrize("engine", ["oci", "docker", "podman"])
def test_a_waiting_container_takes_a_large_request_under_an_exact_profile(tmp_path, engine):
    content = "snug ☃\n" * 500_000
    project = Project(tmp_path, reference_manifest("python-tools"), engine).save(limits={"answer": "8m"}).record("--exact")
    with Server(project, "--pool", "1") as server:
        time.sleep(3)
        assert server.call("write_file", path="big", content=content) == "wrote 4500000 bytes to big"
        assert server.call("read_file", path="big") == content


def test_memory_is_named_even_when_the_entrypoint_answers(on_engine):
    with Server(on_engine.save(limits={"memory": "32m"}), "--pool", "1") as server:
        result = server.start("run_shell", command="python3 -c 'bytearray(b\"x\") * 2**28'").result(60)["result"]
        assert result["isError"] and result["content"][0]["text"].startswith("sandbox error: out of memory")


def test_calls_overlap_up_to_the_bound_and_can_be_cancelled(on_engine, tmp_path):
    work = tmp_path / "state"
    with Server(on_engine, "--jobs", "2", "--pool", "1", "--work", work) as server:
        calls = [server.start("run_shell", command=f"sh -c 'touch {n}; until [ -e go ]; do sleep 0.05; done; touch end{n}'")
                 for n in range(3)]
        wait_until(lambda: (work / "0").exists() and (work / "1").exists())
        time.sleep(0.5)
        assert not (work / "2").exists()
        server.cancel(calls[0])
        wait_until((work / "2").exists)
        time.sleep(1)
        (work / "go").touch()
        assert not calls[1].result(30)["result"]["isError"] and not calls[2].result(30)["result"]["isError"]
    assert not calls[0].done() and not (work / "end0").exists()


def test_killing_the_server_leaves_nothing(on_engine):
    with Server(on_engine, "--pool", "1") as server:
        assert server.shell("touch file") == ""
        server.process.kill()


def test_service_resumes_when_the_engine_is_back(recorded, tmp_path):
    before = keepers()
    with docker.Daemon() as daemon:
        project = recorded.copy(tmp_path / "project", "docker")
        with Server(project, "--pool", "1", env=daemon.env) as server:
            assert server.shell("echo before") == "before"
            running = server.start("run_shell", command="sleep 25")
            time.sleep(2)
            daemon.stop()
            assert running.result(20)["result"]["isError"]
            assert server.shell("echo during").startswith("sandbox error: engine failure")
            daemon.start()
            assert server.shell("echo after") == "after"
        # A removal that failed during the outage is retried, and needs the daemon to end.
        wait_until(lambda: not docker.containers(daemon.env) and keepers() <= before, 60)


@pytest.mark.repeated
def test_mixed_calls_each_reach_their_own_caller_and_leak_nothing(tmp_path, engine, repeats):
    project = Project(tmp_path, {**reference_manifest(), "limits": {"timeout": 4, "memory": "32m"}}, engine).record()
    total = repeats(400, 5000) if engine == "oci" else repeats(48, 1000)

    def caller(seed):
        rng = random.Random(seed)
        for n in range(total // 16):
            token, roll = f"{seed}-{n}", rng.random()
            if roll < 0.01:
                assert "timed out" in server.shell("sleep 20")
            elif roll < 0.03:
                assert "out of memory" in server.shell("python3 -c 'bytearray(b\"x\") * 2**28'")
            elif roll < 0.08:
                server.cancel(server.start("run_shell", command="sleep 20"))
            elif roll < 0.13:
                assert server.shell(f"sh -c 'echo {token}; kill -9 $$'").startswith(f"{token}\n[exit status 137")
            elif roll < 0.4:
                assert server.call("write_file", path=str(seed), content=token).endswith(f" {seed}")
            elif roll < 0.7:
                assert f"no-{token}:" in server.call("read_file", path=f"no-{token}")
            else:
                assert server.shell(f"echo {token}") == token

    def footprint(seeds):
        with ThreadPoolExecutor(8) as callers:
            list(callers.map(caller, seeds))
        time.sleep(4)
        own = Path(f"/proc/{server.process.pid}")
        return len(list((own / "fd").iterdir())), int((own / "statm").read_text().split()[1])

    with Server(project, "--pool", "2") as server:
        (descriptors, pages), (later_descriptors, later_pages) = footprint(range(8)), footprint(range(8, 16))
        assert later_descriptors == descriptors and not server.strays
        # ASan holds freed memory back, and reports leaks itself.
        assert SANITIZED or later_pages < pages + 256
