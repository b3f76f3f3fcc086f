"""Reach: what the analyser finds in programs that are built here, and what it admits that it cannot."""

import json
import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from support import PROGRAMS, ROOT, SANITIZED, SNUG, allowed, sh, snug, snug_json, wait_until

SOURCES = ROOT / "tests" / "programs" / "reach"
ROUTES = set("""flock tee syncfs readahead setregid fanotify_mark inotify_rm_watch getsid ioprio_get timer_delete mq_unlink
    shmdt io_destroy munlockall vmsplice""".split())


@pytest.fixture
def record(tmp_path):
    def run(*argv, programs=(), flags=(), **options):
        flags = [*flags, *(word for program in programs for word in ("--program", program))]
        result = snug_json("record", "-o", tmp_path / "out.json", *flags, "--", *argv, **options)
        return {**result, "allowed": allowed(tmp_path / "out.json"), "reached": {call["syscall"] for call in result["reach"]}}
    return run


def library(path, call="mq_notify", *flags, compiler="gcc"):
    path.parent.mkdir(parents=True, exist_ok=True)
    sh(compiler, "-O2", "-shared", "-fPIC", f"-DUSED=SYS_{call}", "-o", path, SOURCES / "library.c", *flags)
    return path


def program(path, body, *flags):
    head = "".join(f"#include <{name}.h>\n" for name in ("dlfcn", "stdlib", "string", "sys/mman", "sys/syscall", "unistd"))
    sh("gcc", "-D_GNU_SOURCE", "-O2", "-o", path, "-xc", "-", "-xnone", *flags,
       input=f"{head}int main(int argc, char **argv) {{ {body}; return 0; }}")
    return path


def cut_section_headers(path):
    with open(path, "r+b") as file:
        for offset, size in ((0x28, 8), (0x3c, 4)):
            file.seek(offset)
            file.write(bytes(size))


@pytest.mark.parametrize("build", [
    "gcc -O2", "gcc -O0", "gcc -Os -no-pie -fno-pie", "gcc -O3 -fno-plt", "gcc -O2 -fcf-protection -Wl,-z,now,-z,ibtplt",
    "gcc -O2 -Wl,-z,pack-relative-relocs,--hash-style=sysv", "gcc -O2 -static", "gcc -O1 -static-pie",
    "gcc -O2 -fno-asynchronous-unwind-tables bare", "gcc -O2 -static bare", "musl-gcc -O2", "musl-gcc -Os -static",
    # Every call goes through the offset table, as in a static Rust program.
    "gcc -O2 -static-pie -fno-plt -Wa,-mrelax-relocations=no", "gcc -O2 -static -fno-plt -Wa,-mrelax-relocations=no",
])
def test_every_route_to_a_call_is_followed(tmp_path, record, build):
    compiler, *flags = build.removesuffix(" bare").split()
    app, files, expected = tmp_path / "app", [tmp_path / "app"], set(ROUTES)
    if "-static" not in build:
        files.append(library(tmp_path / "lib" / "libmine.so", "mq_notify", *(set(flags) - {"-no-pie", "-fno-pie"}),
                             compiler=compiler))
        flags += ["-DDYNAMIC", f"-L{tmp_path}/lib", "-lmine", "-Wl,-rpath,$ORIGIN/lib"]
        expected |= {"mq_notify", "mincore"}
    sh(compiler, "-D_GNU_SOURCE", "-s", "-pthread", "-o", app, SOURCES / "routes.c", *flags)
    for path in files if build.endswith("bare") else []:
        cut_section_headers(path)

    # Listed, so that its library has to be searched for.
    assert expected <= record("true", programs=[app])["reached"]
    result = record(app)
    assert result["unbounded"] == [] and not expected & set(result["calls"])
    assert expected <= result["allowed"] and not {"msgctl", "mq_open", "pkey_alloc"} & result["allowed"]
    assert snug_json("why", "--profile", tmp_path / "out.json", "ioctl", "0", "0x5424")["action"] == "allow"
    made = record(app, "all", flags=["--exact"])
    assert expected <= set(made["calls"]) and set(made["calls"]) - {"clone3"} <= result["allowed"]


@pytest.mark.parametrize("body, cause", [
    ("if (argc > 1) syscall(atol(argv[1]))", "is not a constant"),
    ("long number = SYS_getpid; if (argc > 1) memmove(&number, argv[1], strlen(argv[1])), syscall(number)", "is not a constant"),
    ("static volatile long number = SYS_getpid; if (argc > 2) number = argc; if (argc > 1) syscall(number)", "is not a constant"),
    ("long *w = (long *)argv[1]; if (w) syscall(w[0], w[1], w[2], w[3])", "is not a constant"),
    ("long (*volatile call)(long, ...) = syscall; if (argc > 1) call(argc)", "is not a constant"),
    ('if (argc > 1) ((long (*)(long))dlsym(0, "syscall"))(argc)', "is not a constant"),
    ('long r; if (argc > 1) __asm__ volatile("syscall" : "=a"(r) : "a"(argc) : "rcx", "r11")', "is not a constant"),
    (r'void *p = mmap(0, 99, 7, 0x22, -1, 0); memcpy(p, "\xb8\x98\0\0\0\x0f\x05\xc3", 8); ((void (*)(void))p)()',
     "made munlockall, which its code does not show"),
    ("unlink(argv[0])", "cannot read"),
], ids=["parsed", "overwritten", "global", "record", "pointer", "dlsym", "instruction", "generated", "deleted"])
def test_what_cannot_be_bounded_gets_whole_abilities_and_says_why(tmp_path, record, body, cause):
    app = program(tmp_path / "app", body)
    result = record(app)
    assert [cause in text and text.startswith(f"{app}: ") for text in result["unbounded"]] == [True]
    assert {"tee", "inotify_init1", "setfsuid"} <= result["allowed"] and not {"shmget", "mount"} & result["allowed"]
    assert f"whole abilities stand in for the reach of {app}" in snug(
        "record", "-o", tmp_path / "again", "--", program(app, body)).stderr


def test_a_number_that_equals_an_address_within_a_function_loses_no_bound(tmp_path, record):
    body = r"""long r = SYS_munlockall;
        if (argc > 1) __asm__ volatile("1: syscall; .pushsection .data; .quad 1b; .popsection" : "+a"(r) : : "rcx", "r11")"""
    result = record(program(tmp_path / "app", body))
    assert result["unbounded"] == [] and "munlockall" in result["reached"]


def test_a_foreign_function_library_counts_once_it_is_loaded(record):
    plain = record("/usr/bin/python3", "-Sc", "pass")
    assert plain["unbounded"] == [] and "msync" in plain["reached"]
    assert "loaded _ctypes" in record("/usr/bin/python3", "-Sc", "import ctypes")["unbounded"][0]


def test_a_listed_32_bit_program_runs(tmp_path, record):
    assert "32-bit" in record("true", programs=[PROGRAMS / "i386"])["unbounded"][0]
    assert "SCMP_ARCH_X86" in json.loads((tmp_path / "out.json").read_text())["architectures"]


def test_go_is_bounded_with_or_without_its_symbols(tmp_path, record):
    sh("strip", "-o", tmp_path / "gotool", PROGRAMS / "gotool")
    whole, stripped = (record(path, cwd=tmp_path) for path in (PROGRAMS / "gotool", tmp_path / "gotool"))
    assert whole["unbounded"] == stripped["unbounded"] == [] and whole["allowed"] == stripped["allowed"]
    assert set(record(tmp_path / "gotool", "all", flags=["--exact"], cwd=tmp_path)["calls"]) <= whole["allowed"]
    assert ["(syscall.symlinkat)" in call["chain"][0] for call in stripped["reach"] if call["syscall"] == "symlinkat"] == [True]


def test_dead_code_in_libc_lets_no_program_fork(record):
    assert not {"clone", "fork", "vfork"} & record("cat")["allowed"]


def test_a_name_decides_nothing(tmp_path):
    for name in ("app", "entrypoint", "libc.so.6"):
        snug("record", "-o", tmp_path / f"{name}.json", "--", shutil.copy(PROGRAMS / "scenes", tmp_path / name), "clock")
    assert len({path.read_bytes() for path in tmp_path.glob("*.json")}) == 1


def test_a_script_reaches_what_its_interpreter_does(tmp_path, record):
    program(tmp_path / "interpreter", "if (argc > 5) syscall(SYS_mq_unlink, 0)")
    scripts = {"direct": f"#! {tmp_path}/interpreter -x\n", "by env": "#!/usr/bin/env -S A=1 interpreter\n",
               "nested": f"#!{tmp_path}/direct\n", "endless": f"#!{tmp_path}/endless\n", "plain": "echo\n"}
    for name, text in scripts.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    env = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    results = {name: record("true", programs=[name], env=env) for name in scripts}
    assert [name for name, result in results.items() if "mq_unlink" in result["allowed"]] == ["direct", "by env", "nested"]
    assert [name for name, result in results.items() if result["unbounded"]] == ["endless", "plain"]


@pytest.mark.parametrize("call, starts", [
    ("return system(argv[1])", True), ('void *popen(char *, char *); popen(argv[1], "r")', True),
    ('execl("/bin/sh", "sh", NULL)', True), ("execvp(argv[1], argv)", False),
], ids=["system", "popen", "by path", "any program"])
def test_a_program_that_starts_the_shell_reaches_what_that_does(tmp_path, record, call, starts):
    result = record(program(tmp_path / "app", f"if (argc > 1) {{ {call}; }}"))
    assert result["unbounded"] == [] and (record("sh", "-c", "")["allowed"] <= result["allowed"]) == starts


def test_libraries_are_the_ones_that_the_loader_would_take(tmp_path, record):
    for folder, call in (("own", "mq_notify"), ("other", "mq_unlink")):
        library(tmp_path / folder / "libmine.so", call)
    body, link = "void library_used(void); if (argc > 1) library_used()", [f"-L{tmp_path}/own", "-lmine"]
    env = {**os.environ, "LD_LIBRARY_PATH": f"{tmp_path}/other"}
    for tags, winner in (("enable", "mq_unlink"), ("disable", "mq_notify")):
        app = program(tmp_path / "app", body, *link, f"-Wl,--{tags}-new-dtags,-rpath,$ORIGIN/own")
        for result in (record("true", programs=[app], env=env), record(app, env=env)):
            assert result["allowed"] & {"mq_notify", "mq_unlink"} == {winner}
    assert "needs libmine.so" in record("true", programs=[program(tmp_path / "lost", body, *link)])["unbounded"][0]


@pytest.mark.parametrize("body, argument", [
    ('if (argc > 1) dlopen("{0}/plug/in/other.so", 2)', []),
    ('if (argc > 1) dlopen(argv[1], access("{0}/plug", 0))', []),
    ('if (argc > 1) dlopen(argv[1], 2), write(1, "{0}/plug/in/other%s.so", 0)', []),
    ("dlopen(argv[1], 2)", ["plug/in/first.so"]),
], ids=["file", "folder", "pattern", "sibling"])
def test_modules_that_were_never_loaded_are_reached(tmp_path, record, body, argument):
    library(tmp_path / "plug/in/first.so", "tee")
    library(tmp_path / "plug/in/other.so", "mq_notify")
    result = record(program(tmp_path / "app", body.format(tmp_path)), *(tmp_path / each for each in argument))
    call, = [call for call in result["reach"] if call["syscall"] == "mq_notify"]
    assert result["unbounded"] == [] and "(library_used)" in call["chain"][0] and "mq_notify" in result["allowed"]


def test_the_extensions_of_a_virtual_environment_are_reached(tmp_path, record):
    sh("/usr/bin/python3", "-m", "venv", "--without-pip", tmp_path / "venv")
    library(next(tmp_path.glob("venv/lib/*/site-packages")) / "package" / "fast.abi3.so")
    assert "mq_notify" in record(tmp_path / "venv/bin/python", "-c", "pass")["allowed"]
    assert "mq_notify" not in record("/usr/bin/python3", "-c", "pass")["allowed"]


def test_a_missing_program_replaces_no_profile(tmp_path):
    (tmp_path / "out.json").write_text("mine")
    done = snug("record", "-o", tmp_path / "out.json", "--program", "no such, one", "--", "true", status=1)
    assert 'no program "no such, one"' in done.stderr and (tmp_path / "out.json").read_text() == "mine"


def test_the_cache_goes_by_content_and_heals(tmp_path, record):
    env = {**os.environ, "SNUG_CACHE": str(tmp_path / "cache")}
    first, second = (program(tmp_path / call, f"if (argc > 1) syscall(SYS_{call}, 0)") for call in ("mq_notify", "mq_unlink"))

    def outlines():
        return [path for path in tmp_path.glob("cache/reach/*/*") if not path.is_symlink()]

    time.sleep(0.1)
    assert "mq_notify" in record(first, env=env)["allowed"]
    count, times = len(outlines()), first.stat()
    assert "mq_notify" in record(shutil.copy(first, tmp_path / "copy"), env=env)["allowed"] and len(outlines()) == count
    first.write_bytes(second.read_bytes())
    os.utime(first, ns=(times.st_atime_ns, times.st_mtime_ns))
    good = record(first, env=env)
    assert good["allowed"] & {"mq_notify", "mq_unlink"} == {"mq_unlink"}
    for number, path in enumerate(outlines()):
        data = path.read_bytes()
        path.write_bytes([b"", data[:-8], data[:len(data) // 2].ljust(len(data) - 8, b"\1") + data[-8:]][number % 3])
    assert record(first, env=env)["reach"] == good["reach"]


def test_the_cache_is_not_fooled_by_a_filesystem_with_made_up_times(tmp_path, record):
    disk, folder = tmp_path / "disk", tmp_path / "mounted"
    folder.mkdir()
    identities = set()
    for call in ("mq_notify", "mq_unlink"):
        (tmp_path / call).mkdir()
        program(tmp_path / call / "app", f"if (argc > 1) syscall(SYS_{call}, 0)")
        sh("mke2fs", "-qF", "-I", "128", "-d", tmp_path / call, disk, "1m")
        sh("debugfs", "-w", "-f", "-", disk, input="sif app ctime @1000\nsif app mtime @1000\n")
        mounting = sh("mount", "-o", "loop,ro", disk, folder, check=False)
        if mounting.returncode:
            pytest.skip(f"cannot mount a disk image: {mounting.stderr}")
        try:
            status = (folder / "app").stat()
            identities.add((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
            assert record(folder / "app")["allowed"] & {"mq_notify", "mq_unlink"} == {call}
        finally:
            sh("umount", "--lazy", folder)
        disk.unlink()
    assert len(identities) == 1


def test_damaged_programs_are_read_safely_and_never_run(tmp_path, record):
    marker, generator = tmp_path / "ran", random.Random(13)
    whole = program(tmp_path / "app", f'symlink("a", "{marker}")').read_bytes()
    damaged = [whole[:size] for size in (4, 20, 64, 200, 5000)]
    for _ in range(150):
        data = bytearray(whole)
        for _ in range(generator.randrange(1, 12)):
            data[generator.randrange(4, generator.choice([0x40, 0x700, len(data)]))] = generator.choice([0, 1, 0x7f, 0xff])
        damaged.append(data)
    for number, data in enumerate(damaged):
        (tmp_path / f"damaged{number}").write_bytes(data)
        (tmp_path / f"damaged{number}").chmod(0o755)
    for start in range(0, len(damaged), 15):
        result = record("true", programs=[tmp_path / f"damaged{n}" for n in range(start, min(start + 15, len(damaged)))])
        assert (start or len(result["unbounded"]) >= 5) and "within the limits" not in str(result["unbounded"])
    assert not marker.is_symlink()


def test_a_library_that_is_a_fifo_or_huge_does_not_hold_it_up(tmp_path, record):
    link = [f"-L{tmp_path}", "-Wl,--no-as-needed", "-lmine", "-Wl,-rpath,$ORIGIN"]
    path = library(tmp_path / "libmine.so")
    app = program(tmp_path / "app", "", *link)
    os.truncate(path, 2 << 30)
    assert "larger than the limit" in record("true", programs=[app], timeout=20)["unbounded"][0]
    path.unlink()
    os.mkfifo(path)
    assert "needs libmine.so" in record("true", programs=[app], timeout=20)["unbounded"][0]


def test_files_are_read_without_root_and_under_a_filter(tmp_path):
    env, seen = {**os.environ, "SNUG_CACHE": str(tmp_path / "cache")}, []
    recorder = subprocess.Popen([SNUG, "record", "-o", tmp_path / "out", "--program", "dockerd", "--", "true"], env=env)

    def look():
        for pid in Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split():
            status = sh("cat", f"/proc/{pid}/status", check=False).stdout
            if "Name:\tsnug" in status and "Seccomp:\t2" in status and "State:\tR" in status:
                seen.append(status)
        return seen

    wait_until(look)
    assert recorder.wait(120 if SANITIZED else 60) == 0
    assert all(line in seen[0] for line in ("Uid:\t65534\t65534\t65534", "CapEff:\t0000000000000000", "NoNewPrivs:\t1"))
