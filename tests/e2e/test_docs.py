"""The commands that the README and the manual show are run, page by page.

In a `console` block, "$ " starts a command and the lines after it must be part of its output.
"""

import json
import os
import re

import pytest
import yaml
from support import BUILD, ROOT, Project, reference_manifest, sh

pytestmark = pytest.mark.plain_only("repeats what other modules run")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.fixture
def shell(tmp_path, image):
    """Runs a command in a recorded project whose image is called my-image."""
    sh("docker", "tag", image, "my-image")
    Project(tmp_path, {**reference_manifest(), "image": "my-image"}).record()
    env = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    yield lambda command: sh("sh", "-c", command, cwd=tmp_path, env=env, check=False)
    sh("docker", "rmi", "my-image")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name)
def test_the_commands_do_what_is_shown(page, shell):
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.M)[1:]:
        command, *shown = step.replace("\\\n", "").splitlines()
        done = shell(command)
        assert done.returncode == command.endswith("# exits 1"), f"{command}\n{done.stdout}\n{done.stderr}"
        assert [line for line in shown if line not in done.stdout] == [], done.stdout


def test_the_manifest_that_is_shown_records(shell, tmp_path):
    (tmp_path / "snug.json").write_text(blocks(ROOT / "docs" / "manifest.md", "json")[0])
    assert "Verified" in shell("snug record && snug verify").stdout


def test_the_gitlab_job_s_script_passes(shell, tmp_path):
    sh("cp", ROOT / "examples" / "ci" / "gate.sh", tmp_path)
    script = yaml.safe_load((ROOT / "examples" / "ci" / "gitlab-ci.yml").read_text())["sandbox"]["script"]
    workflow = (ROOT / "examples" / "ci" / "github-actions.yml").read_text()
    assert all(f"run: {line}\n" in workflow and shell(line).returncode == 0 for line in script)
    assert 'failures="0"' in (tmp_path / "sandbox.xml").read_text()


def test_every_check_and_link_is_there(recorded):
    text = (ROOT / "docs" / "checks.md").read_text()
    ids = [check["id"] for check in json.loads(recorded.run("verify", "--format", "json").stdout)["checks"]]
    assert [name for name in ids if f"`{name}`" not in text and not name.startswith("tool.")] == []
    links = [page.parent / link for page in PAGES for link in re.findall(r"\]\(([^)#]+)", page.read_text())]
    assert [link for link in links if not link.exists()] == []
