"""Exports and the report, each handed to its real consumer."""

import json
import socket
import subprocess

import pytest
import yaml
from support import EXTRAS, PROGRAMS, command_project, runtime, sh, snug, wait_until, write_json
from support.profiles import profile, rule

ASK = ["165", "272,0", "39"]


def test_runc_takes_the_oci_form(recorded):
    exported = json.loads(recorded.run("export", "--to", "oci").stdout)
    assert runtime.run(recorded.rootfs(), ["./calls", *ASK], exported, work=PROGRAMS).stdout.split() == ["1", "1", "0"]


def test_scopes_are_decided_and_said_to_be(tmp_path):
    scoped = write_json(tmp_path / "p.json", profile("ERRNO", rule("read"), rule("mount", includes={"caps": ["CAP_SYS_ADMIN"]})))
    done = snug("export", "--to", "oci", scoped)
    assert "mount" not in done.stdout and "--caps" in done.stderr


def test_bubblewrap_takes_the_bpf(recorded, tmp_path):
    recorded.run("export", "--to", "bpf", "-o", tmp_path / "filter")
    with open(tmp_path / "filter", "rb") as program:
        done = sh("bwrap", "--ro-bind", "/", "/", "--seccomp", program.fileno(), PROGRAMS / "calls", *ASK,
                  pass_fds=[program.fileno()])
    assert done.stdout.split() == ["1", "1", "0"]


def test_kubernetes_says_what_it_cannot_express(tmp_path):
    def export(content, status):
        return snug("export", "--to", "kubernetes", write_json(tmp_path / "p.json", content), status=status).stderr

    assert "not ENOSYS" in export(profile("ERRNO", rule("read"), defaultErrnoRet=38), 0)
    assert "2^63" in export(profile("ERRNO", rule("kill", "ALLOW", (0, "EQ", 2**63))), 2)
    assert "refuses kill" in export(profile("ERRNO", rule("kill", "ERRNO"), rule("kill"), defaultErrnoRet=38), 2)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def kubectl(tmp_path, need):
    need(EXTRAS / "bin" / "kube-apiserver")
    store, peers, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    key = tmp_path / "key"
    sh("openssl", "genrsa", "-out", key, "2048")
    (tmp_path / "tokens").write_text("token,tester,1,system:masters\n")
    commands = [
        ["etcd", f"--data-dir={tmp_path}/etcd", f"--listen-client-urls={store}", f"--advertise-client-urls={store}",
         f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}", f"--initial-cluster=default={peers}"],
        ["kube-apiserver", f"--etcd-servers={store}", f"--cert-dir={tmp_path}", "--bind-address=127.0.0.1",
         "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", f"--secure-port={port}",
         f"--token-auth-file={tmp_path}/tokens", "--service-account-issuer=test",
         f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"]]
    servers = [subprocess.Popen([EXTRAS / "bin" / name, *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
               for name, *flags in commands]

    def run(*argv, **options):
        return sh(EXTRAS / "bin" / "kubectl", f"--server=https://127.0.0.1:{port}", "--token=token",
                  "--insecure-skip-tls-verify", f"--cache-dir={tmp_path}/cache", *argv, **options)

    try:
        wait_until(lambda: run("get", "namespace", "default", check=False).returncode == 0, 90)
        yield run
    finally:
        for server in servers:
            server.kill()
            server.wait()


def test_an_api_server_takes_the_job_under_the_restricted_standard(recorded, kubectl):
    text = recorded.run("export", "--to", "kubernetes", "--tool", "run_shell", "--image", "example.invalid/a").stdout
    seccomp, *objects = yaml.safe_load_all(text)
    assert seccomp["spec"]["syscalls"] == json.loads((recorded.dir / "seccomp/run_shell.json").read_text())["syscalls"]
    kubectl("label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted")
    kubectl("create", "--validate=strict", "--warnings-as-errors", "-f", "-", input="---\n" + text.split("---\n", 2)[2])
    job = json.loads(kubectl("get", "job", "snug-run-shell", "-o", "json").stdout)
    container = job["spec"]["template"]["spec"]["containers"][0]
    assert container["resources"]["limits"] == {"cpu": "500m", "memory": "256Mi"} and len(objects) == 2
    assert container["securityContext"]["seccompProfile"]["localhostProfile"] == f"operator/{seccomp['metadata']['name']}.json"


def test_the_report_stands_alone_and_text_stays_text(tmp_path):
    hostile = "/work/<script>\x1b[2J`|"
    project = command_project(tmp_path, ["sh", "-c", 'cp /bin/sync "$0" && "$0" -f /', hostile]).record()
    assert "snug verify" in project.run("report").stdout
    project.run("verify")
    page = project.run("report").stdout
    assert "Verified" in page and "Docker's default".replace("'", "&#39;") in page and "change-files" in page
    assert "&#60;script&#62;" in page and not any(word in page for word in ("<script", "\x1b", "src=", "href="))
    assert "<script>\\x1b[2J" in project.run("why", "syncfs").stdout
