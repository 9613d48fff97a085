"""Users, servers and stopwatches for the benchmarks."""

import contextlib
import json
import os
import random
import shlex
import shutil
import statistics
import string
import tempfile
import time
from pathlib import Path
from typing import Callable

import isolation
from driver import Vault, wait_for_server
from standin.authority import Authority

API = "api.example.com"
MODEL_API = "api.anthropic.com"
UPSTREAM = "127.0.0.2"
NGINX_PORT = 8443
MITMPROXY_PORT = 8080
BWRAP = "bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp".split()

REPLY = {
    "type": "message",
    "model": "claude-haiku-4-5",
    "content": [{"type": "text", "text": "Hello."}],
    "usage": {"input_tokens": 9, "output_tokens": 3},
}
NGINX = """
daemon off; master_process off; pid {name}.pid; error_log stderr;
events {{ worker_connections 1024; }}
http {{
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .; client_max_body_size 0; keepalive_requests 100000000;
    ssl_protocols TLSv1.3; ssl_certificate {certificate}; ssl_certificate_key {certificate};
    {servers}
}}
"""
API_SERVER = f"""
    access_log off;
    server {{{{
        listen {UPSTREAM}:443 ssl;
        location /files/ {{{{ root .; }}}}
        location = /events {{{{
            root .; default_type text/event-stream; error_page 405 =200 $uri;
        }}}}
        if ($http_x_long_answer) {{{{ rewrite ^/v1/messages /events; }}}}
        location / {{{{ default_type application/json; return 200 '{{reply}}'; }}}}
    }}}}
"""
# The floor: it sets a header and logs, and checks nothing.
PROXY_SERVER = f"""
    access_log access.log;
    upstream api {{{{ server {UPSTREAM}:443; keepalive 64; keepalive_requests 100000000; }}}}
    server {{{{
        listen {UPSTREAM}:{NGINX_PORT} ssl;
        location / {{{{
            proxy_pass https://api; proxy_http_version 1.1; proxy_buffering off;
            proxy_ssl_protocols TLSv1.3; proxy_buffer_size 64k; proxy_buffers 4 64k;
            proxy_set_header Connection ""; proxy_set_header x-api-key made-up;
        }}}}
    }}}}
"""


def made_up_key(generator: random.Random) -> str:
    return "".join(generator.choices(string.ascii_letters + string.digits, k=40))


def store_many(vault: Vault, count: int) -> list[str]:
    """Imports that many raw secrets, named SECRET_0 and so on, and returns their values."""
    generator = random.Random(count)
    values = [made_up_key(generator) for _ in range(count)]
    text = "".join(f"SECRET_{number}={value}\n" for number, value in enumerate(values))
    vault.run("import", vault.write(vault.home / "many.env", text))
    return values


def show(work: str, figure: float, unit: str, **peers: float | None) -> None:
    """Prints a figure, and its ratio to each peer's that was measured."""
    ratios = [f"{figure / peer:.2f}x {name} ({peer:,.5g})" for name, peer in peers.items() if peer]
    print(f"  {work:<44}{figure:>10,.5g} {unit:<6}{'; '.join(ratios)}", flush=True)


def milliseconds(action: Callable[[], object], runs: int = 1) -> float:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def hyperfine(vault: Vault, *commands: list, runs: int = 300, rounds: int = 3) -> list[float]:
    """Each command's median in milliseconds. They take turns, so that all meet the same noise."""
    results = vault.home / "times.json"
    lines = [shlex.join(map(str, command)) for command in commands]
    times: list[list[float]] = [[] for _ in lines]
    for _ in range(rounds):
        flags = ["-N", "--warmup", 1, "--runs", max(runs // rounds, 1), "--output", "pipe"]
        vault.host("hyperfine", *flags, "--export-json", results, *lines, timeout=900)
        for series, result in zip(times, json.loads(results.read_text())["results"]):
            series += result["times"]
    return [statistics.median(series) * 1000 for series in times]


class Rig(contextlib.AbstractContextManager):
    def __init__(self, build: Path):
        self.scratch = Path(tempfile.mkdtemp(prefix="vault-bench-", dir="/var/tmp"))
        self.scratch.chmod(0o755)
        isolation.enter(self.scratch)
        isolation.map_hosts(UPSTREAM, API, MODEL_API)
        self.program = isolation.copy_programs(build, self.scratch)
        self.authority = Authority(self.scratch / "authority")
        self.users: list[Vault] = []

    def user(self) -> Vault:
        root = Path(tempfile.mkdtemp(dir=self.scratch))
        vault = Vault(self.program, root, os.geteuid() or isolation.ORDINARY_UID).init()
        vault.env["SSL_CERT_FILE"] = str(self.authority.file)
        self.users.append(vault)
        return vault

    def networked_user(self) -> Vault:
        """One with keys for an API, which is served, and with nginx as a proxy before it."""
        vault = self.user()
        generator = random.Random(1)
        vault.set("API_KEY", made_up_key(generator), "--host", API)
        vault.set("ANTHROPIC_API_KEY", "sk-ant-api03-" + made_up_key(generator))
        vault.run("agent", "set", "default", "--daily-cap", "100000")
        certificate = vault.write("server.pem", self.authority.issue(API, MODEL_API))
        for name, port, servers in ("api", 443, API_SERVER), ("proxy", NGINX_PORT, PROXY_SERVER):
            servers = servers.format(reply=json.dumps(REPLY))
            text = NGINX.format(name=name, certificate=certificate, servers=servers)
            configuration = vault.write(f"{name}.conf", text)
            vault.spawn(["/usr/sbin/nginx", "-e", "stderr", "-p", ".", "-c", configuration])
            wait_for_server(UPSTREAM, port, "nginx")
        return vault

    def start_mitmproxy(self, vault: Vault) -> bool:
        """As a reverse proxy that sets a header. False if it is not installed."""
        if not (program := shutil.which("mitmdump")):
            return False
        flags = ["--quiet", "--mode", f"reverse:https://{API}@{UPSTREAM}:{MITMPROXY_PORT}"]
        flags += ["--modify-headers", "/~q/x-api-key/made-up", "--ssl-insecure"]
        vault.spawn([program, *flags, "--certs", "server.pem", "--set", "stream_large_bodies=1m"])
        wait_for_server(UPSTREAM, MITMPROXY_PORT, "mitmproxy")
        return True

    def tidy(self) -> None:
        while self.users:
            user = self.users.pop()
            user.close()
            shutil.rmtree(user.root, ignore_errors=True)

    def __exit__(self, *failure: object) -> None:
        self.tidy()
        shutil.rmtree(self.scratch, ignore_errors=True)
