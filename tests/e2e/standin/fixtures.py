"""
    def test_a_key_is_added(vault, standin):
        standin.serve("api.example.com", lambda request, reply: reply.json({"a": 1}))
        vault.set("KEY", "made-up-key", "--host", "api.example.com")
        vault.sh('curl https://api.example.com -H "x-api-key: $KEY"')
        assert standin.requests[0].headers["x-api-key"] == "made-up-key"
"""

import contextlib
import shutil
from pathlib import Path

import pytest

from installations import shown_at
from standin.authority import Authority
from standin.models import Models
from standin.server import Server

SDKS = Path(__file__).parents[1] / "sdks"


@pytest.fixture(scope="session")
def authority(scratch):
    return Authority(scratch / "authority")


@pytest.fixture
def new_server(request, authority):
    """Makes servers. The test's `vault` or `any_vault` trusts their authority."""
    for name in {"vault", "any_vault"} & set(request.fixturenames):
        request.getfixturevalue(name).env["SSL_CERT_FILE"] = str(authority.file)
    with contextlib.ExitStack() as servers:
        yield lambda *arguments: servers.enter_context(contextlib.closing(Server(*arguments)))


@pytest.fixture
def standin(new_server, authority):
    """A TLS server on port 443."""
    return new_server(authority)


@pytest.fixture
def models(standin):
    """Anthropic, OpenAI, Gemini and OpenRouter, on `standin`."""
    return Models(standin)


@pytest.fixture(scope="session")
def sdks(scratch):
    """The official SDKs, and programs that use them, where every user can read them."""
    copy = shutil.copytree(SDKS, scratch / "sdks", ignore=shutil.ignore_patterns("node_modules"))
    with shown_at(SDKS / "node_modules", copy / "node_modules"):
        yield copy
