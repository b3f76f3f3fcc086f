"""snug as it reaches people: installed, with no checkout beside it."""

import json
import re
import shutil

import jsonschema
import pytest
from support import BUILD, ROOT, SNUG, reference_manifest, sh, snug, write_json

pytestmark = pytest.mark.plain_only("builds its own snug")
VERBS = "init record generate verify call serve run audit why lint diff merge export report doctor".split()
SCHEMA = json.loads((ROOT / "docs" / "snug.schema.json").read_text())


def works(program, folder, monkeypatch):
    monkeypatch.setenv("SNUG_CACHE", str(folder / "cache"))
    write_json(folder / "snug.json", {**reference_manifest(), "entrypoint": "builtin"})
    sh(program, "record", cwd=folder)
    sh(program, "verify", cwd=folder)
    return json.loads(sh(program, "call", "run_shell", '{"command": "echo installed"}', cwd=folder).stdout)


def test_a_clone_installs_and_can_then_be_deleted(tmp_path, monkeypatch):
    sh("git", "-c", "safe.directory=*", "clone", "--quiet", f"file://{ROOT}", tmp_path / "clone")
    sh("make", "install", "PREFIX=/opt/snug", f"DESTDIR={tmp_path}/a stage", cwd=tmp_path / "clone", timeout=900)
    shutil.rmtree(tmp_path / "clone")
    assert works(tmp_path / "a stage/opt/snug/bin/snug", tmp_path, monkeypatch) == {"output": "installed"}


def test_an_old_compiler_is_refused_before_anything_is_compiled(tmp_path):
    done = sh("make", f"BUILD={tmp_path}", "CC=gcc -U__GNUC__ -D__GNUC__=15", cwd=ROOT, check=False)
    assert done.returncode and "snug needs GCC 16" in done.stderr and not list(tmp_path.rglob("*.o"))


def test_the_package_holds_everything_and_names_its_needs(tmp_path, monkeypatch):
    sh("make", "deb", cwd=ROOT)
    (package,) = BUILD.glob("snug_*.deb")
    depends = sh("dpkg-deb", "--field", package, "Depends").stdout
    assert all(name in depends for name in ("libseccomp2", "libjson-c5", "libmd0", "libcap2", "libyaml-0-2", "crun | runc",
                                            "skopeo", "umoci"))
    sh("dpkg-deb", "--extract", package, tmp_path / "root")
    for path in ("man/man1/snug.1.gz", "bash-completion/completions/snug", "snug/snug.schema.json", "doc/snug/copyright",
                 "doc/snug/changelog.gz"):
        assert (tmp_path / "root/usr/share" / path).stat().st_size
    assert works(tmp_path / "root/usr/bin/snug", tmp_path, monkeypatch) == {"output": "installed"}


def test_help_and_the_manual_cover_every_verb_and_option():
    done = sh("man", "--warnings", "--local-file", ROOT / "docs" / "snug.1", env={"PATH": "/usr/bin", "MANWIDTH": "300"})
    assert not done.stderr and re.findall(r"^  (\w+)  +\w", snug("--help").stdout, re.M) == VERBS
    for verb in VERBS:
        text = snug(verb, "--help").stdout
        assert f"snug {verb}" in text.split("Examples:")[1] and f"snug {verb}" in done.stdout
        assert [flag for flag in re.findall(r"--[a-z-]+", text.split("Examples:")[0]) if flag not in done.stdout] == []
    assert f"## {snug('--version').stdout.split()[1]}\n" in (ROOT / "CHANGELOG.md").read_text()


@pytest.mark.parametrize("line, expected", [
    ("re", "record report"), ("-C x record --ex", "--exact --exit"), ("verify --format j", "json junit"),
    ("--engine d", "docker"), ("merge --o", "--output"), ("verify -- docker --r", ""),
])
def test_completion(line, expected):
    script = 'source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _snug "$1"; echo "${COMPREPLY[*]}"'
    assert sh("bash", "-c", script, "-", ROOT / "packaging" / "snug.bash", SNUG, *line.split()).stdout.strip() == expected


TOOLS = {"t": {"cases": [{"args": {}}]}}


@pytest.mark.parametrize("change, valid", [
    (reference_manifest(), True),
    ({"env": {"A": "b"}, "limits": {"home": "1m", "answer": "2k"}}, True), ({"env": {"A": 1}}, False),
    ({"env": {"A=": ""}}, False),
    ({"$schema": "x", "engine": "docker", "entrypoint": "builtin"}, True),
    ({"limits": {"memory": "1.5GiB", "tmp": 65536, "file": "1g", "work": "2g", "output": "1m", "cpus": 2, "pids": 9,
                 "timeout": 0.5}}, True),
    ({"tools": {"t": {"cases": [{"argv": ["a"], "stdin": "", "fixture": "f", "exit": 1, "expect": "x"}]}}}, True),
    ({"deny": [{"syscalls": ["keyctl"], "tools": ["t"], "reason": "r"}], "entrypoint": ["a"]}, True),
    ({"preload": True}, True), ({"preload": "yes"}, False),
    ({"limit": {}}, False), ({"limits": {"memroy": "1g"}}, False), ({"limits": {"pids": 1.5}}, False),
    ({"entrypoint": "sh"}, False), ({"tools": {}}, False), ({"tools": {"a b": TOOLS["t"]}}, False),
    ({"tools": {"t": {"cases": [{}]}}}, False), ({"tools": {"t": {"cases": [{"args": {}, "argv": ["a"]}]}}}, False),
    ({"tools": {"t": {"cases": [{"args": {}, "stdin": ""}]}}}, False),
    ({"allow": [{"ability": "network"}]}, False), ({"allow": [{"reason": "r"}]}, False),
    ({"allow": [{"ability": "netwrok", "reason": "r"}]}, False),
])
def test_the_schema_and_snug_agree(tmp_path, change, valid):
    manifest = {"image": "i", "tools": TOOLS, **change}
    write_json(tmp_path / "snug.json", manifest)
    assert ("there is no" in snug("-C", tmp_path, "generate", status=2).stderr) == valid
    assert jsonschema.Draft202012Validator(SCHEMA).is_valid(manifest) == valid


def test_the_schema_and_the_manual_list_every_ability(tmp_path):
    write_json(tmp_path / "snug.json", {"image": "i", "tools": TOOLS, "allow": [{"ability": "?" * 30, "reason": "r"}]})
    names = snug("-C", tmp_path, "generate", status=2).stderr.split("there are ")[1].strip().split(", ")
    assert SCHEMA["$defs"]["entry"]["properties"]["ability"]["enum"] == names
    assert [name for name in names if f"`{name}`" not in (ROOT / "docs" / "profiles.md").read_text()] == []
