"""The Python package."""

import asyncio
import gc
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from snug import Sandbox, SandboxError
from support import BUILD, ROOT, SNUG, memory_of, sh, wait_until

PLOT = """import csv, matplotlib.pyplot as plt
rows = list(csv.DictReader(open("sales.csv")))
plt.bar([row["month"] for row in rows], [int(row["sold"]) for row in rows])
plt.savefig("out/sales.png")
"""
TEST = """import subprocess
def test_sum():
    assert subprocess.check_output(["./sum"]) == b"5\\n"
"""


def open_session(project, **options):
    return Sandbox(project.dir, engine=project.engine, executable=SNUG, **options)


@pytest.mark.plain_only("repeats what other tests run")
def test_an_agent_s_whole_session_needs_only_init_and_record(desk, engine, tmp_path):
    (tmp_path / "sales.csv").write_text("month,sold\nJan,3\nFeb,5\n")
    with open_session(desk.copy(tmp_path / "project", engine)) as box:
        def done(tool, **args):
            result = box.call(tool, args)
            assert result.ok, result.text
            return result

        assert [tool.name for tool in box.tools()] == ["read_file", "write_file", "edit_file", "run_shell", "run_script"]
        box.upload("sales.csv", tmp_path / "sales.csv")
        done("write_file", path="out/plot.py", content=PLOT)
        assert done("run_shell", command="python3 out/plot.py").output == ""
        (image,) = done("read_file", path="out/sales.png").images
        assert image.mime_type == "image/png" and image.data == box.download("/work/out/sales.png") and len(image.data) > 5000

        done("write_file", path="sum.c",
             content='#include <stdio.h>\nint main(void)\n{\n\tprintf("%d\\n", 2 - 3);\n\treturn 0;\n}\n')
        done("write_file", path="test_sum.py", content=TEST)
        failure = box.call("run_script", script="make sum && python3 -m pytest -q")
        assert failure.exit == 1 and "1 failed" in failure.output and failure.text.endswith("[exit status 1]")
        done("edit_file", path="sum.c", old="2 - 3", new="2 + 3")
        assert done("read_file", path="sum.c", start_line=4, end_line=4).output == '\tprintf("%d\\n", 2 + 3);\n'
        done("run_shell", command="make sum")
        assert "1 passed" in done("run_shell", command="python3 -m pytest -q").output
        done("run_script", script="git init -q -b main && git add sum.c sales.csv && git commit -qm 'Add sum'")
        box.upload("sales.csv", b"changed\n")
        assert done("run_shell", command="git status --short --untracked-files=no").output == " M sales.csv"
        assert done("run_shell", command="git log --format=%an:%s").output == "sandbox:Add sum"
        folder = box.work
    assert not folder.exists()


def test_results_are_structured(agent):
    with open_session(agent.save(limits={"timeout": 1, "answer": "1k"})) as box:
        crash = box.call("run_script", script="echo a; sleep 9 & kill -SEGV $$")
        assert (crash.ok, crash.output, crash.exit, crash.signal, len(crash.notes)) == (False, "a", 139, "SIGSEGV", 1)
        late = box.call("run_script", script="echo a; sleep 9")
        assert (late.kind, late.output) == ("timeout", "a") and str(late).startswith("sandbox error: timeout")
        assert box.call("run_shell", command="seq 1000").truncated > 2500
        missing = box.call("read_file", path="none")
        assert (missing.output, missing.kind) == (None, None) and "No such file" in missing.error
        assert box.call("no_such_tool").kind == box.call("read_file", path=1).kind == "request"
        assert box.call("write_file", path="a", content="x" * (33 << 20)).kind == "request"
        assert "1 seconds" in box.instructions()
        with pytest.raises(ValueError):
            box.call("read_file", path=float("nan"))


def test_async_calls_overlap_and_cancelling_ends_the_container(agent, engine):
    async def session():
        async with open_session(agent) as box:
            waiting = asyncio.create_task(box.call_async("run_script", script="until [ -e go ]; do sleep 0.02; done; wc -c < go"))
            assert (await box.call_async("write_file", path="large", content="x" * 300_000)).ok
            await box.call_async("run_shell", command="mv large go")
            assert (await waiting).output == "300000"
            endless = asyncio.create_task(box.call_async("run_script", script="while :; do echo >> beat; sleep 0.02; done"))
            await asyncio.to_thread(wait_until, (box.work / "beat").exists)
            endless.cancel()
            await asyncio.sleep(1)
            size = len(box.download("beat"))
            await asyncio.sleep(0.3)
            assert len(box.download("beat")) == size

    asyncio.run(session())


def test_files_stay_inside_the_work_directory(agent, tmp_path):
    (tmp_path / "secret").write_text("secret")
    with open_session(agent) as box:
        box.call("run_script", script=f"ln -s {tmp_path} folder; ln -s {tmp_path}/secret file; mkfifo pipe")
        for path in ("folder/secret", "file", "pipe", "../secret", "/etc/passwd", ""):
            with pytest.raises((OSError, ValueError)):
                box.download(path)
        with pytest.raises(OSError):
            box.upload("folder/secret", b"lost")
        box.upload("file", b"mine")
        box.upload("new/deep/a", b"a")
        assert box.call("run_script", script="echo b | tee -a file new/deep/a new/b").ok
    assert (tmp_path / "secret").read_text() == "secret"


def test_a_session_that_cannot_start_or_has_ended_raises(agent, tmp_path):
    with pytest.raises(SandboxError, match="snug init"), Sandbox(tmp_path, executable=SNUG):
        pass
    with pytest.raises(SandboxError, match="cannot run"):
        Sandbox(agent.dir, executable=tmp_path / "none")
    box = open_session(agent)
    with ThreadPoolExecutor() as threads:
        call = threads.submit(box.call, "run_script", script="touch began; sleep 30")
        wait_until((box.work / "began").exists)
        box.close()
        assert isinstance(call.exception(20), SandboxError)
    with pytest.raises(SandboxError, match="closed"):
        box.call("run_shell", command="true")

    forgotten = open_session(agent).work
    gc.collect()
    wait_until(lambda: not forgotten.exists())


@pytest.mark.plain_only("ASan takes memory of its own")
def test_forty_sessions_do_not_cross_and_are_small_when_idle(agent):
    def converse(number):
        box = boxes[number]
        for turn in range(5):
            assert box.call("write_file", path=f"{number}-{turn}", content=f"{number} ").ok
            assert box.call("run_script", script="cat * /tmp/* ~/* 2>&-; touch /tmp/a ~/a").output == f"{number} " * (turn + 1)

    with ExitStack() as stack, ThreadPoolExecutor(40) as threads:
        boxes = [stack.enter_context(open_session(agent)) for _ in range(40)]
        list(threads.map(converse, range(40)))
        time.sleep(3)
        wait_until(lambda: max(memory_of(box._connection._process.pid) for box in boxes) <= 5, 20)


@pytest.mark.soak_only
def test_on_docker_a_session_is_that_small_after_a_minute(agent):
    agent.engine = "docker"
    with open_session(agent) as box:
        assert box.call("run_shell", command="touch a").ok
        time.sleep(60)
        wait_until(lambda: memory_of(box._connection._process.pid) <= 5)
        assert box.call("run_shell", command="ls").output == "a"


@pytest.mark.plain_only("does not run snug itself")
@pytest.mark.parametrize("source", [ROOT / "python", f"git+file://{ROOT}#subdirectory=python"], ids=["checkout", "git"])
def test_pip_installs_it_with_no_index_and_the_manual_s_example_runs(agent, tmp_path, source):
    safe = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "*"}
    env = {"PATH": f"{BUILD}:/usr/bin:/usr/sbin", "PYTHONDONTWRITEBYTECODE": "1", "SNUG_CACHE": str(BUILD / "test-cache"), **safe}
    sh(sys.executable, "-m", "pip", "install", "--no-index", "--no-cache-dir", "--target", tmp_path / "site", source, env=env)
    assert (tmp_path / "site" / "snug" / "py.typed").exists()
    assert sh(SNUG, "--version").stdout.split()[1] in next((tmp_path / "site").glob("*.dist-info")).name
    agent.dir.rename(tmp_path / "tools")
    for example in re.findall(r"^```python\n(from snug.*?)^```", (ROOT / "docs" / "python.md").read_text(), re.M | re.S):
        done = sh(sys.executable, "-c", example, cwd=tmp_path, env={**env, "PYTHONPATH": tmp_path / "site"})
        assert done.stdout.splitlines() == re.findall(r"^ *print\(.*# (.*)", example, re.M)
