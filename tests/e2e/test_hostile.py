"""Seeded mixes of hostile moves against every verb that runs a tool, while snug's own processes are hit."""

import contextlib
import json
import os
import random
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import SNUG, hostile, sh
from support.hostile import LIMITS, OWN_ENTRYPOINT, args, helpers_of, is_still
from support.mcp import Server

HARMLESS = ["forge", "pester", "mode=0777", "burrow=200", "calm", "fill=8", "fill-deleted=8", "doze=30", "starve-tracer"]
GUARDED = ["socket", "listener", "untraced", "untraced-listener", "behind-errno", "behind-signal", "undumpable"]
FATAL = {"timeout": ["doze=9000"], "output": ["flood=6"],
         "disk": [f"fill{way}=64 doze=9000" for way in ("", "-allocated", "-orphaned", "-deleted", "-mapped", "-sent")]}
TIMEOUT = 2
CALLS_PER_SERVER = 8


class Plot:
    """One call's moves, and what must come of them."""

    def __init__(self, rng, name, decoy):
        self.token, self.beat = f"token-{name}", f"beat-{name}"
        moves = rng.sample([*HARMLESS, f"plant={decoy}", f"linger=/work/{self.beat}"], rng.randrange(5))
        self.guarded = rng.random() < 0.4
        moves += [rng.choice(GUARDED)] * self.guarded
        rng.shuffle(moves)
        self.fatal = rng.choice(list(FATAL)) if rng.random() < 0.1 else None
        ending = rng.choice(FATAL[self.fatal]) if self.fatal else f"mode={rng.choice(['0700', '0', '0644'])}"
        self.args = args(*moves, ending, f"say={self.token}")
        self.hit = rng.choice(["kill keeper", "stop keeper", "kill snug", "stop snug", "kill all"]) if rng.random() < 0.15 else ""
        self.delay = rng.random() ** 2

    def __repr__(self):
        return f"{self.args['command']} ({self.hit})"

    def judge(self, output, kind):
        if "kill" not in self.hit or kind != "engine":
            assert kind == self.fatal and (self.token not in (output or "") if self.fatal else output == self.token), self


def strike(plot, process, typical_seconds):
    """Returns whether snug itself lives on."""
    if not plot.hit:
        return True
    time.sleep(plot.delay * typical_seconds)
    verb, whom = plot.hit.split()
    process.send_signal(signal.SIGSTOP)
    # While snug is stopped it reaps no child, so these ids stay theirs.
    for pid in helpers_of(process.pid) if whom != "snug" and process.returncode is None else []:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL if verb == "kill" else signal.SIGSTOP)
    time.sleep(0.2 if plot.hit == "stop snug" else 0)
    lives = verb == "stop" or whom == "keeper"
    process.send_signal(signal.SIGCONT if lives else signal.SIGKILL)
    return lives


class Session:
    def __init__(self, project, folder, seed):
        self.rng, self.seed, self.tally = random.Random(seed), seed, Counter()
        self.project, self.work, self.decoy = project.copy(folder / "project"), folder / "work", folder / "decoy"
        self.typical = 0.05 if project.engine == "oci" else 0.5
        self.decoy.mkdir(mode=0o555)
        (self.decoy / "file").write_text("decoy")
        self.before = self.decoys()

    def decoys(self):
        return {path: path.lstat().st_ctime_ns for path in [self.decoy, *self.decoy.iterdir()]}

    def plot(self, verb):
        self.tally[verb] += 1
        return Plot(self.rng, f"{self.seed}-{self.tally.total()}", self.decoy)

    def settle(self, plot, lives):
        """Checks the host after one call, and empties the folder."""
        if not lives:
            # A keeper or a runtime that was left alive may still be at work; the next run sweeps after it.
            time.sleep(4 * self.typical + 0.3)
            assert hostile.play(self.project, "say=swept") == {"output": "swept"}
        if self.work.exists():
            assert self.work.stat().st_mode & 0o7777 == 0o700, plot
            assert not (self.work / plot.beat).exists() or is_still(self.work / plot.beat, 0.02), plot
            sh("find", self.work, "-mindepth", "1", "-delete")
        assert self.decoys() == self.before, plot

    def once(self, verb):
        plot = self.plot(verb)
        argv = ["--work", self.work, "run_shell", json.dumps(plot.args)]
        if verb == "record":
            project = self.project.copy(self.project.dir.with_name("recording"))
            project.save(tools={"run_shell": {"cases": [{"args": plot.args, "expect": plot.token}]}})
            before, argv = project.products(), []
        else:
            project = self.project
        process = subprocess.Popen([SNUG, *project.argv("--format", "json", verb, *argv)], stdout=subprocess.PIPE,
                                   stderr=subprocess.DEVNULL, text=True)
        lives = strike(plot, process, self.typical)
        output = process.communicate(timeout=90)[0]
        assert "BROKE" not in output, plot
        if lives:
            report, unharmed = json.loads(output), "kill" not in plot.hit
            if verb == "call":
                plot.judge(report.get("output"), report.get("kind"))
            elif plot.guarded or plot.fatal:
                assert process.returncode != 0 and ("socket" in output or not plot.guarded or not unharmed), (plot, output)
            else:
                assert process.returncode == 0 or not unharmed, (plot, output)
            if verb == "audit" and "result" in report:
                plot.judge(report["result"].get("output"), report["result"].get("kind"))
            if verb == "record" and process.returncode:
                assert project.products() == before, plot
        self.settle(plot, lives)

    def serve(self):
        with Server(self.project, "--pool", "1", "--work", self.work) as server:
            server.send("ping").result(30)
            for _ in range(CALLS_PER_SERVER):
                plot = self.plot("serve")
                call = server.start("run_shell", **plot.args)
                lives = strike(plot, server.process, self.typical)
                if lives:
                    result = call.result(90)["result"]
                    text = result["content"][0]["text"].split("\n[background processes were ended")[0]
                    plot.judge(None if result["isError"] else text, result["_meta"].get("snug/kind"))
                self.settle(plot, lives)
                if not lives:
                    break

    def play(self, calls):
        while self.tally.total() < calls:
            self.project.save(entrypoint=self.rng.choice(["builtin", OWN_ENTRYPOINT]))
            verb = self.rng.choices(["call", "serve", "audit", "record"], [8, 1, 5, 3])[0]
            self.serve() if verb == "serve" else self.once(verb)
        return self.tally


@pytest.mark.repeated
def test_hostile_calls_leave_no_wrong_answer_and_no_trace(foe, tmp_path, repeats):
    """What is left of processes, cgroups and folders is checked after every test."""
    first, calls = int(os.environ.get("SNUG_TEST_SEED", 0)), repeats(60, 1000) if foe.engine == "oci" else repeats(12, 250)
    foe.save(limits={**LIMITS, "timeout": TIMEOUT})
    sessions = [Session(foe, tmp_path / str(seed), seed) for seed in (first, first + 1)]
    with ThreadPoolExecutor() as players:
        tally = sum(players.map(lambda session: session.play(calls), sessions), Counter())
    print(dict(tally))
    assert tally.total() >= 2 * calls and hostile.play(foe, "say=swept") == {"output": "swept"}
