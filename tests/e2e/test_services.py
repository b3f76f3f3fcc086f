"""A server that was recorded on one trivial request survives its real work."""

import os
import subprocess

import pytest
from support import PROGRAMS, ROOT, SNUG, sh, size, snug, snug_json, wait_until

pytestmark = pytest.mark.plain_only("slow, and about the profiles rather than snug's own code")
PG = "/usr/lib/postgresql/15/bin"


class Service:
    def __init__(self, folder, image, port, argv, user):
        self.dir, self.image, self.port, self.argv = folder / "data", image, port, argv
        self.profile, self.name = folder / "profile.json", f"snug-test-service-{os.getpid()}"
        self.dir.mkdir()
        self.dir.chmod(0o777)
        self.options = ["-v", f"{self.dir}:/data", "-w", "/data", "--user", user]
        self.start_line = ["docker", "run", "--rm", "--name", self.name, "--network", "none", *self.options]

    def prepare(self, script):
        sh("docker", "run", "--rm", "--network", "none", *self.options, self.image, "sh", "-ec", script)

    def client(self, script):
        """It runs apart, and shares only the server's loopback, processes and files."""
        beside = ["docker", "run", "--rm", "--network", f"container:{self.name}", "--pid", f"container:{self.name}",
                  *self.options, self.image, "bash", "-ec"]
        wait_until(lambda: sh(*beside, f": </dev/tcp/127.0.0.1/{self.port}", check=False).returncode == 0, 60)
        return sh(*beside, f"set -o pipefail; PATH=$PATH:{PG}; {script}").stdout

    def record(self, request, signal="TERM"):
        """Gives the profile's size."""
        recorder = subprocess.Popen([SNUG, "record", "-o", self.profile, "--allow", "network", "--", *self.start_line,
                                     self.image, *self.argv], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        try:
            self.client(request)
        finally:
            sh("docker", "kill", "--signal", signal, self.name, check=False)
            notes = recorder.communicate(timeout=120)[1]
        assert recorder.returncode == 0 and "stand in" not in notes, notes
        print(f"{self.argv[0]}: {size(self.profile)} calls")
        return size(self.profile)

    def start(self):
        self.kill()
        sh(*self.start_line, "-d", "--security-opt", f"seccomp={self.profile}", self.image, *self.argv)

    def log(self):
        done = sh("docker", "logs", self.name)
        return done.stdout + done.stderr

    def kill(self):
        sh("docker", "rm", "--force", self.name, check=False)
        wait_until(lambda: sh("docker", "container", "inspect", self.name, check=False).returncode)


@pytest.fixture
def service(tmp_path, yard):
    made = []
    yield lambda port, argv, user: made.append(Service(tmp_path, yard, port, argv, user)) or made[0]
    made[0].kill()


def assert_quiet(log):
    assert "not permitted" not in log and "not implemented" not in log, log


TRIVIAL = "daemon off; pid pid; error_log stderr; events {} http { access_log off; server { listen 8080; return 200; } }"
REAL = """daemon off; pid pid; error_log stderr; worker_processes 2; worker_cpu_affinity auto; worker_priority 1;
worker_rlimit_nofile 2048; events {} http { access_log access.log; sendfile on; tcp_nopush on; client_max_body_size 0;
proxy_cache_path /tmp/cache keys_zone=all:1m; server { listen 8080; listen 8443 ssl; listen unix:/tmp/socket; root /data;
ssl_certificate cert; ssl_certificate_key key; autoindex on;
location /proxy/ { proxy_pass http://unix:/tmp/socket:/; proxy_cache all; proxy_cache_valid 1m; }
location /gzip/ { alias /data/; gzip on; gzip_types *; }
location /threads/ { alias /data/; aio threads; sendfile off; }
location /up/ { root /tmp; dav_methods PUT DELETE; create_full_put_path on; } } }"""
FETCH = """for url in 8080/big 8080/proxy/big 8080/proxy/big 8080/gzip/big 8080/threads/big; do
  seq 4 | xargs -P4 -n1 bash -o pipefail -c "curl -sf --compressed --limit-rate 80m 127.0.0.1:$url | cmp - big"
done; curl -skf https://127.0.0.1:8443/big | cmp - big; curl -sf 127.0.0.1:8080/ | grep -c big
curl -sfT big 127.0.0.1:8080/up/a/b; curl -sf 127.0.0.1:8080/up/a/b | cmp - big; curl -sfX DELETE 127.0.0.1:8080/up/a/
curl -sf '127.0.0.1:8080/cert?[1-500]' | grep -c BEGIN"""


def test_nginx_serves_files_proxies_and_reloads(service):
    nginx = service(8080, ["nginx", "-p", "/data", "-c", "conf"], "0")
    nginx.prepare("seq 2000000 >big; openssl req -x509 -newkey rsa:2048 -nodes -keyout key -subj /CN=a -out cert")
    (nginx.dir / "conf").write_text(TRIVIAL)
    assert nginx.record("curl -sf 127.0.0.1:8080") <= 140

    nginx.start()
    nginx.client("true")
    (nginx.dir / "conf").write_text(REAL)
    reload = "kill -HUP 1; until curl -skf https://127.0.0.1:8443/cert >/dev/null; do sleep 0.1; done; sleep 0.5"
    assert nginx.client(f"{reload}; {FETCH}; mv access.log old; kill -USR1 1; sleep 0.3; {FETCH}") == "1\n500\n" * 2
    assert (nginx.dir / "access.log").stat().st_size and "[alert]" not in nginx.log()
    assert_quiet(nginx.log())


def test_redis_saves_replicates_and_recovers(service):
    redis = service(6379, ["redis-server", "/data/conf"], "65534")
    redis.prepare("echo 'dir /data' >conf")
    assert redis.record("redis-cli ping") <= 165

    redis.start()
    assert redis.client("""
        until_info() { until redis-cli $2 info | grep -c "$1" >/dev/null; do sleep 0.1; done; }
        redis-benchmark -q -n 5000 -P 8 -r 9999 -d 900 -t set,lpush,hset,sadd >/dev/null
        redis-cli bgsave; until_info rdb_bgsave_in_progress:0; redis-cli info | grep -o 'rdb_last_bgsave_status:..'
        redis-cli config set appendonly yes appendfsync always repl-diskless-sync-delay 0; until_info aof_rewrite_in_progress:0
        redis-cli config rewrite; redis-cli eval 'return redis.call("set", "kept", 42)' 0
        redis-cli --rdb /tmp/backup >/dev/null 2>&1; redis-check-rdb /tmp/backup | grep -c 'looks OK'
        redis-server --port 7000 --dir /tmp --replicaof 127.0.0.1 6379 >/dev/null & sleep 0.3
        until_info master_link_status:up '-p 7000'; redis-cli -p 7000 get kept; kill $!
        """).split("\n") == ["Background saving started", "rdb_last_bgsave_status:ok", "OK", "OK", "OK", "1", "42", ""]
    assert_quiet(redis.log())
    redis.start()
    assert redis.client("until redis-cli ping | grep -c PONG >/dev/null; do sleep 0.1; done; redis-cli get kept") == "42\n"


def test_postgresql_works_backs_up_and_recovers(service):
    postgres = service(5432, [f"{PG}/postgres", "-D", "/data/db", "-k", "/tmp"], "postgres")
    postgres.prepare(f"{PG}/initdb --no-sync -A trust db; mkdir space")
    ready = "export PGHOST=127.0.0.1; ready() { until psql -c '' 2>/dev/null; do sleep 0.1; done; }; ready"
    assert postgres.record(f"{ready}; psql -c 'select 1'", "INT") <= 200

    postgres.start()
    assert postgres.client(f"""{ready}; sql() {{ psql -qAtv ON_ERROR_STOP=1 "$@"; }}
        pgbench -qi -s 2 2>/dev/null; pgbench -c 4 -t 100 >/dev/null 2>&1
        sql -c "create tablespace other location '/data/space'" -c 'create database copy strategy file_copy tablespace other'
        sql -c 'set jit_above_cost = 0; set force_parallel_mode = on; set work_mem = 64; set effective_io_concurrency = 9' \\
            -c 'select count(distinct md5(aid::text)) from pgbench_accounts' -c 'vacuum full' -c checkpoint
        sql -c 'create extension pgcrypto' -c "copy pgbench_branches to '/data/out'" -c 'drop database copy' \\
            -c 'drop tablespace other' -c "alter system set work_mem = '2MB'" -c 'select pg_reload_conf()'
        pg_dump -Fd -j 2 -f /tmp/dump; pg_basebackup -c fast -D /tmp/base; pg_verifybackup /tmp/base
        sql -c 'create table kept as select 42'; kill -KILL $(pgrep -f checkpointer | head -1); sleep 0.5; ready
        sql -c 'table kept' -c 'insert into kept values (43)'
        """).split("\n") == ["200000", "t", "backup successfully verified", "42", ""]
    assert "redo done" in postgres.log()
    assert_quiet(postgres.log())
    postgres.start()
    assert postgres.client(f"{ready}; psql -Atc 'table kept'") == "42\n43\n" and "redo done" in postgres.log()


@pytest.mark.parametrize("argv, is_bounded", [
    (["ruby", "/s/server.rb"], False),
    (["node", "/s/server.js"], True),
    (["java", "/s/Server.java"], True),
    (["/p/goserver"], True),
], ids=["ruby", "node", "jvm", "go"])
def test_a_runtime_s_server_survives_its_real_work(tmp_path, yard, argv, is_bounded):
    run = ["docker", "run", "--rm", "--network", "none", "-v", f"{ROOT}/tests/programs/servers:/s:ro", "-v", f"{PROGRAMS}:/p:ro"]
    profile = tmp_path / "profile.json"
    result = snug_json("record", "-o", profile, "--allow", "network", "--", *run, yard, *argv)
    print(f"{argv[0]}: {result['size']} calls")
    assert (result["unbounded"] == []) == is_bounded and "fsync" not in result["calls"]
    run += ["--security-opt", f"seccomp={profile}", yard, *argv, "heavy"]
    done = sh(*run)
    assert (done.stdout, done.stderr) == ("done\n", "")
    assert "denial" in snug("audit", "--", *run).stdout
