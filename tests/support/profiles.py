"""Building profiles, and asking the kernel what they do."""

import errno
import json
import struct

from support import PROGRAMS, runtime, snug, write_json

OPS = ["NE", "LT", "LE", "EQ", "GE", "GT", "MASKED_EQ"]
EDGES = [0, 1, 2, 16, 38, 39, 40, 41, 0x5412, 0x10000000, 2**31, 2**32 - 1, 2**32, 2**32 + 2, 2**63, 2**64 - 1]
# What the runtime and the test program themselves need.
NEEDED = """arch_prctl brk clone close epoll_ctl epoll_pwait execve exit exit_group fcntl fstat fstatfs futex
    getdents64 getpid getrandom gettid ioctl madvise mmap mprotect munmap nanosleep newfstatat openat openat2 prctl
    prlimit64 read readlink readlinkat rt_sigaction rt_sigprocmask rt_sigreturn sched_yield seccomp set_tid_address
    sigaltstack statx tgkill write""".split()
ALLOWED = 4000
RET_ERRNO, RET_TRACE = 0x50000, 0x7FF00000


def rule(names, action="ALLOW", *tests, **more):
    args = [{"index": index, "op": f"SCMP_CMP_{op}", "value": value, "valueTwo": two[0] if two else 0}
            for index, op, value, *two in tests]
    return {"names": names.split(), "action": f"SCMP_ACT_{action}", "args": args, **more}


def profile(default, *rules, **more):
    return {"defaultAction": f"SCMP_ACT_{default}", "syscalls": list(rules), **more}


def random_profile(rng):
    names = "socket personality kill lseek getsid mount faccessat2 setns".split()
    rules = [rule(" ".join(NEEDED)), rule("clone3", "ERRNO", errnoRet=38)]
    for _ in range(rng.randrange(1, 9)):
        tests = [(rng.randrange(2), rng.choice(OPS), rng.choice(EDGES), rng.choice(EDGES[:6]))
                 for _ in range(rng.choice([0, 1, 1, 2]))]
        action = rng.choice([{"action": "ALLOW"}, {"action": "LOG"}, {"action": "ERRNO"},
                             {"action": "ERRNO", "errnoRet": rng.choice([13, 38])}])
        rules.append(rule(" ".join(rng.sample(names, 2)), action.pop("action"), *tests, **action))
    return profile(rng.choice(["ERRNO", "ERRNO", "ALLOW"]), *rules, architectures=["SCMP_ARCH_X86_64"])


def run_bpf(program, number, args):
    """An interpreter of its own, so that snug's export is not judged by snug."""
    data, value, at = struct.pack("<IIQ6Q", number, 0xC000003E, 0, *args), 0, 0
    while True:
        code, yes, no, k = program[at]
        at += 1
        if code == 0x06:
            return k
        if code == 0x20:
            value = struct.unpack_from("<I", data, k)[0]
        elif code == 0x54:
            value &= k
        elif code == 0x05:
            at += k
        else:
            at += yes if {0x15: value == k, 0x25: value > k, 0x35: value >= k, 0x45: value & k}[code] else no


def boundary_calls(resolved, numbers):
    """Every number, and around each condition's value each combination of the arguments it tests."""
    # The kernel lets the two probe calls past any filter.
    calls = {(number, (0,) * 6) for number in range(520) if number not in (335, 336)}
    for entry in resolved["syscalls"]:
        combinations = [[0] * 6]
        for test in entry.get("args", []):
            near = {test["value"] + step for step in (-1, 0, 1)} | {test.get("valueTwo", 0), test["value"] ^ 2**32,
                                                                    0, 2**64 - 1}
            combinations = [args[:test["index"]] + [value % 2**64] + args[test["index"] + 1:]
                            for args in combinations for value in near]
        calls |= {(numbers[name], tuple(args)) for name in entry["names"] if name in numbers for args in combinations}
    return sorted(calls)


def disagreements(rootfs, path, name, numbers, folder):
    """Where the kernel, under that runtime, differs from snug's evaluator; None if it cannot start."""
    flags = ["--runtime", runtime.RUNTIMES[name], path]
    exported = snug("export", "--to", "oci", *flags, status=None)
    if exported.returncode:
        return None
    resolved = json.loads(exported.stdout)
    # The test program needs seccomp() and its listener's two requests, which some profiles lack.
    for entry in resolved["syscalls"]:
        entry["names"] = [call for call in entry["names"] if call != "seccomp"]
    resolved["syscalls"] = [rule("seccomp"), *(rule("ioctl", "ALLOW", (1, "EQ", n)) for n in (0xC0502100, 0xC0182101)),
                            *(entry for entry in resolved["syscalls"] if entry["names"])]
    flags[-1] = write_json(folder / "resolved.json", resolved)
    program = list(struct.iter_unpack("<HBBI", snug("export", "--to", "bpf", *flags, text=False).stdout))

    expected = {}
    for number, args in boundary_calls(resolved, numbers):
        verdict = run_bpf(program, number, args)
        if verdict & 0xFFFF0000 == RET_ERRNO:
            expected[number, args] = verdict & 0xFFFF
        elif RET_TRACE <= verdict < 2**31:
            expected[number, args] = ALLOWED
    lines = "".join(f"{number} {' '.join(map(str, args))}\n" for number, args in expected)
    done = runtime.run(rootfs, ["/work/verdicts"], resolved, name, lines, timeout=30, work=PROGRAMS)
    if done.returncode or not done.stdout:
        print(path.name, "did not start:", done.returncode, done.stderr)
        return None
    got = dict(zip(expected, map(int, done.stdout.split()), strict=True))
    assert ALLOWED in got.values()
    return {call: (expected[call], errno.errorcode.get(got[call], got[call])) for call in got if got[call] != expected[call]}
