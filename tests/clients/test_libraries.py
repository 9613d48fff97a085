"""Model SDKs and HTTP clients, with nothing configured."""

import pytest

from standin.models import ANTHROPIC, GEMINI, OPENAI

HOSTS = {"anthropic": ANTHROPIC, "openai": OPENAI, "google": GEMINI}
KEY = "made-up-key-Wn3Fh8Tq5Zc1"

NODE_FETCH = """
const headers = { Authorization: "Bearer " + process.env.KEY };
fetch(process.argv[1], { headers }).then((reply) => reply.text()).then(console.log);
"""
PYTHON_GET = """
import os, sys, {0}
print({0}.get(sys.argv[1], headers=dict(Authorization="Bearer " + os.environ["KEY"])).text)
"""
HTTP_CLIENTS = {
    "curl": 'curl -sS -H "Authorization: Bearer $KEY"',
    "wget": 'wget -nv -O - --header "Authorization: Bearer $KEY"',
    "node": f"node -e '{NODE_FETCH}'",
    "requests": f"$CLIENTS/conda/bin/python -c '{PYTHON_GET.format('requests')}'",
    "httpx": f"$CLIENTS/conda/bin/python -c '{PYTHON_GET.format('httpx')}'",
    "java": "java $CLIENTS/programs/Fetch.java",
}


@pytest.mark.parametrize("language", ["node", "python"])
@pytest.mark.parametrize("provider", HOSTS)
def test_a_model_sdk_is_answered_and_metered(user, models, installed, provider, language):
    models.store_keys(user, HOSTS[provider])
    command = {
        "node": ["node", installed / f"programs/{provider}.mjs"],
        "python": [installed / "conda/bin/python", installed / "programs/ask.py", provider],
    }[language]
    result = user.run("exec", "--read", installed, "--", *command)
    assert result.stdout.splitlines() == ["Hello from the stand-in."] * 2
    spent = sum(row["spent_usd"] for row in user.json("spend"))
    assert spent == pytest.approx(float(models.bill), abs=1e-6 * len(models.calls))


@pytest.mark.parametrize("client", HTTP_CLIENTS)
def test_an_http_client_reaches_its_host_with_the_key(user, standin, installed, client):
    standin.serve("api.example.com")
    user.set("KEY", KEY, "--host", "api.example.com")
    script = f"CLIENTS={installed}; {HTTP_CLIENTS[client]} https://api.example.com/items"
    assert user.sh(script, "--read", installed).stdout.strip() == "ok"
    assert [request.headers["Authorization"] for request in standin.requests] == [f"Bearer {KEY}"]
