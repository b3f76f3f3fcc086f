"""The layer check refuses what it should, and the architecture page keeps up with the tree."""

import re
import shutil

import pytest
from support import ROOT, sh

pytestmark = pytest.mark.plain_only("does not run snug")
CODE = "base profile project sandbox tracer auditor verifier runner cli image".split()


@pytest.fixture
def tree(tmp_path):
    for folder in CODE:
        shutil.copytree(ROOT / folder, tmp_path / folder)
    assert sh(ROOT / "scripts/check-layers", cwd=tmp_path).stdout == ""
    return tmp_path


@pytest.mark.parametrize("path, line", [
    *((f"{lower}/new.c", f'#include "{upper}/a.h"') for lower, upper in [
        ("base", "profile"), ("profile", "project"), ("project", "sandbox"), ("sandbox/work", "tracer"),
        ("tracer", "auditor"), ("tracer", "verifier"), ("tracer", "runner"), ("runner", "cli"), ("cli", "tests"),
        ("auditor", "verifier"), ("verifier", "runner"), ("runner", "auditor"), ("image", "profile"),
        ("profile/syscalls", "profile/seccomp"), ("profile/seccomp", "profile"), ("cli", "verifier/checks"),
        ("tracer", "tracer/guest"), ("elsewhere", "base")]),
    ("sandbox/new.c", '#include "sandbox/engines/oci.h"'),
    ("sandbox/new.c", "if (engine->driver == &driver_podman)"),
    ("verifier/new.c", 'if (text_equal(engine->name, "oci"))'),
])
def test_the_layer_check_refuses(tree, path, line):
    (tree / path).parent.mkdir(exist_ok=True)
    (tree / path).write_text(line + "\n")
    done = sh(ROOT / "scripts/check-layers", cwd=tree, check=False)
    assert done.returncode == 1 and done.stdout.startswith(path)


def test_every_folder_has_its_line_and_every_path_on_the_page_exists():
    page = (ROOT / "docs" / "architecture.md").read_text()
    folders = {f"{path.parent.relative_to(ROOT)}/" for top in CODE for path in (ROOT / top).rglob("*.c")}
    assert folders - set(re.findall(r"^\| `([^`]+/)` \|", page, re.M)) == set()
    paths = re.findall(rf"`((?:{'|'.join(CODE)}|tests|scripts)/[^` ]*)`", page)
    assert [path for path in paths if not (ROOT / path).exists()] == []
