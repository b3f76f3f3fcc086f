"""`snug serve` short of disk, descriptors or a reader."""

import json
import subprocess
import time
from pathlib import Path

import pytest
from support import SNUG, wait_until
from support.hostile import helpers_of
from support.mcp import Server


def request(number, tool, **arguments):
    message = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    return json.dumps(message).encode() + b"\n"


def test_answers_that_cannot_be_written_are_an_error(on_engine):
    with open("/dev/full", "wb") as full:
        done = subprocess.run([SNUG, *on_engine.argv("serve", "--pool", "0")], input=request(1, "run_shell", command="true"),
                              stdout=full, stderr=subprocess.PIPE, timeout=60)
    assert done.returncode == 2 and b"No space left" in done.stderr


@pytest.mark.parametrize("engine, files, pool", [("oci", 1024, 64), ("docker", 128, 8)])
def test_the_pool_shrinks_to_the_limit_on_open_files(on_engine, tmp_path, files, pool):
    wrapper = ["prlimit", f"--nofile={files}:{files}"]
    with open(tmp_path / "notes", "w") as notes, Server(on_engine, "--pool", pool, wrapper=wrapper, stderr=notes) as server:
        time.sleep(5)
        calls = [server.start("run_shell", command=f"echo {n}") for n in range(12)]
        assert [call.result(30)["result"]["content"][0]["text"] for call in calls] == [str(n) for n in range(12)]
    assert server.process.returncode == 0 and "ulimit -n" in (tmp_path / "notes").read_text()


def test_pings_and_cancels_are_read_behind_a_long_queue(on_engine):
    with Server(on_engine, "--pool", "0", "--jobs", "1") as server:
        server.write(b"".join(request(f"queued-{n}", "run_shell", command="sleep 30") for n in range(1500)))
        assert server.send("ping").result(10)["result"] == {}
        for n in reversed(range(1500)):
            server.notify("notifications/cancelled", {"requestId": f"queued-{n}"})
        assert server.start("run_shell", command="echo next").result(15)["result"]["content"][0]["text"] == "next"
    assert not server.strays


@pytest.mark.plain_only("ASan holds freed memory back")
def test_memory_returns_after_a_slow_reader(on_engine, work):
    def mebibytes(key, pids):
        lines = [line for pid in pids for line in Path(f"/proc/{pid}/status").read_text().splitlines()]
        return sum(int(line.split()[1]) for line in lines if line.startswith(key)) / 1024

    on_engine.save(limits={"answer": "8m"})
    count = 100 if on_engine.engine == "oci" else 30
    on_engine.shell("sh -c 'yes | head -c 4M | tr -c y x > large'", "--work", work)
    argv = [SNUG, *on_engine.argv("serve", "--pool", "1", "--work", work)]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(b"".join(request(n, "read_file", path="large") for n in range(count)))
        server.stdin.flush()
        time.sleep(4)
        assert all(len(server.stdout.readline()) > 4 << 20 for _ in range(count))
        time.sleep(3)
        wait_until(lambda: len(helpers_of(server.pid)) == 3, 10)
        assert mebibytes("RssAnon", [server.pid, *helpers_of(server.pid)]) < 16 and mebibytes("VmHWM", [server.pid]) < 200
