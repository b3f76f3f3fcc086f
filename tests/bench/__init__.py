"""Timing side by side. Every contender checks that it did its work."""

import statistics
import time

from support import sh

missed = []


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def command(*argv, expect="", status=0, **options):
    def run():
        done = sh(*argv, check=False, **options)
        assert done.returncode == status and expect in done.stdout + done.stderr, f"{argv}\n{done.stdout}\n{done.stderr}"
    return run


def show(name, samples):
    ordered = sorted(samples)
    tail = f"  p99 {ordered[len(ordered) * 99 // 100] * 1e3:9.2f} ms" if len(ordered) >= 100 else ""
    print(f"  {name:<44} {statistics.median(ordered) * 1e3:10.2f} ms{tail}", flush=True)
    return statistics.median(ordered)


def race(title, contenders, rounds):
    """Runs the contenders in turn, after one warm-up each, and gives their median times."""
    print(title, flush=True)
    samples = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, action in contenders.items():
            samples[name].append(timed(action))
    return [show(name, times[1:]) for name, times in samples.items()]


def ratio(name, value, least=None, most=None, unit="x"):
    goal = f"at least {least}" if least else f"at most {most}" if most else None
    met = (not least or value >= least) and (not most or value <= most)
    if not met:
        missed.append(name)
    verdict = f"  ({goal}: {'met' if met else 'MISSED'})" if goal else ""
    print(f"  => {name}: {value:.2f}{unit}{verdict}", flush=True)
