"""git over HTTPS, against git's own server program, and gh."""

import base64
import http.client
import io
import os
import subprocess

import pytest

TOKEN = "ghp_madeUp7Rk2Vw9Xb4Nc6Hs3Lq8Dz5Fy1Tj0Mg"
BASIC = "Basic " + base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
COMMIT = "git -c user.name=Tester -c user.email=tester@example.com commit -q"
FETCH_ONLY = ["GET /acme/*/info/refs", "POST /acme/*/git-upload-pack"]


class GitHub:
    """Private repositories acme/app and acme/other."""

    def __init__(self, root):
        self.root = root
        self.env = {"PATH": os.defpath, "GIT_PROJECT_ROOT": str(root), "GIT_HTTP_EXPORT_ALL": "1"}
        self.sh(f"git init -q -b main seed && cd seed && {COMMIT} --allow-empty -m First")
        self.sh("git clone -q --bare seed acme/app.git && git clone -q --bare seed acme/other.git")

    def sh(self, script: str) -> str:
        return subprocess.check_output(["sh", "-c", script], cwd=self.root, env=self.env, text=True)

    def last_subject(self) -> str:
        return self.sh("git -C acme/app.git log -1 --format=%s").strip()

    def answer(self, request, reply):
        if request.headers["Authorization"] != BASIC:
            return reply.send(status=401, headers={"WWW-Authenticate": 'Basic realm="GitHub"'})
        variables = {
            "REMOTE_USER": "tester",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": request.target.partition("?")[2],
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "HTTP_GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        backend = ["git", "http-backend"]
        output = subprocess.check_output(backend, input=request.body, env=self.env | variables)
        page = io.BytesIO(output)
        headers = dict(http.client.parse_headers(page))
        reply.send(page.read(), int(headers.pop("Status", "200")[:3]), headers)


@pytest.fixture
def github(standin, tmp_path):
    server = GitHub(tmp_path)
    standin.serve("github.com", server.answer)
    return server


@pytest.mark.parametrize("way", ["--env", "--memfd"])
def test_clone_and_a_large_push(user, github, standin, way):
    user.set("GITHUB_TOKEN", TOKEN)
    user.sh(
        "git clone -q https://github.com/acme/app.git && cd app && "
        f"head -c 40M /dev/urandom >data && git add data && {COMMIT} -m Large && git push -q",
        way,
        "GITHUB_TOKEN",
    )
    assert github.last_subject() == "Large"
    assert max(len(request.body) for request in standin.requests) > 40 << 20
    assert "vault-" not in (user.workspace / "app/.git/config").read_text()


def test_a_token_for_one_repository(user, github, standin):
    user.set("GITHUB_TOKEN", TOKEN, "--host", "github.com", "--allow", "* /acme/app.git/**")
    user.sh("git clone -q https://github.com/acme/app.git")
    refused = user.sh("git clone -q https://github.com/acme/other.git", status=128)
    assert "--allow" in refused.stderr
    keyed = [request for request in standin.requests if request.headers["Authorization"]]
    assert all(request.path.startswith("/acme/app.git/") for request in keyed)


def test_a_token_that_only_fetches(user, github):
    user.set("GITHUB_TOKEN", TOKEN, *(f"--allow={route}" for route in FETCH_ONLY))
    user.sh(
        f"git clone -q https://github.com/acme/app.git && cd app && {COMMIT} --allow-empty -m No"
    )
    user.sh("git -C app fetch")
    assert user.sh("git -C app push", status=None).returncode != 0
    assert github.last_subject() == "First"


def test_gh(user, standin):
    standin.serve("api.github.com", lambda request, reply: reply.json({"login": "tester"}))
    user.set("GITHUB_TOKEN", TOKEN)
    assert user.run("exec", "--", "gh", "api", "user", "--jq", ".login").stdout == "tester\n"
    assert standin.requests[0].headers["Authorization"] == f"token {TOKEN}"
