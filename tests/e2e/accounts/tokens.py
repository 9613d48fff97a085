"""A GitHub App, whose signed assertions are verified, and an OAuth 2 server."""

import base64
import functools
import json
import secrets
import time
from urllib.parse import parse_qsl, unquote_plus

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from accounts.account import Account, Refusal, bearer, json_body, require


@functools.cache
def app_key():
    return rsa.generate_private_key(65537, 2048)


def app_pem() -> str:
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return (
        app_key()
        .private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
        .decode()
    )


class GitHub(Account):
    hosts = ("api.github.com",)
    prefix = "ghp_"
    variable, admin_variable = "GITHUB_TOKEN", None

    def verify_app(self, request):
        parts = bearer(request).split(".")
        require(len(parts) == 3 and "=" not in bearer(request), 401)
        head, claims, signature = (base64.urlsafe_b64decode(part + "==") for part in parts)
        signed = ".".join(parts[:2]).encode()
        app_key().public_key().verify(signature, signed, padding.PKCS1v15(), hashes.SHA256())
        claims = json.loads(claims)
        require(json.loads(head)["alg"] == "RS256" and claims["iss"] == "1234", 401)
        require(claims["iat"] <= time.time() < claims["exp"] <= time.time() + 600, 401)

    def answer(self, request):
        match request.method, request.path:
            case "GET", "/repos/acme/site/installation":
                self.verify_app(request)
                return {"id": 77}
            case "POST", "/app/installations/77/access_tokens":
                self.verify_app(request)
                key = self.add_key(**json_body(request, "repositories permissions"))
                key.value = key.value.replace("ghp_", "ghs_1234_")
                return {"token": key.value}
            case "DELETE", "/installation/token":
                self.keys.remove(self.authenticate(bearer(request)))
                return ""
            case "POST", "/credentials/revoke":
                require(not request.headers["Authorization"], 403)
                named = json_body(request, "credentials")["credentials"]
                self.keys = [key for key in self.keys if key.value not in named]
                return {}
            case "GET", "/user":
                return {"name": self.authenticate(bearer(request)).id}
        raise Refusal(404)


class OAuth(Account):
    """Each refresh token works once."""

    hosts = ("login.example.com", "api.example.com")
    client = {"client_id": "my client", "client_secret": "s3cret:&+"}
    refresh_token = "first-refresh-token"
    lifetime = 3600

    def verify_client(self, request, form):
        given = [form.get("client_id"), form.get("client_secret")]
        if basic := request.headers["Authorization"]:
            require(given == [None, None])
            pair = base64.b64decode(basic.removeprefix("Basic ")).decode()
            given = [unquote_plus(part) for part in pair.split(":")]
        require(given == list(self.client.values()), 401, "invalid_client")

    def answer(self, request):
        if request.host == "api.example.com":
            return self.authenticate(bearer(request)).id + "\n"
        form = dict(parse_qsl(request.body.decode()))
        self.verify_client(request, form)
        if request.path == "/revoke":
            self.keys = [key for key in self.keys if key.value != form["token"]]
            return ""
        answer = {"token_type": "Bearer", "expires_in": self.lifetime}
        if form["grant_type"] != "client_credentials":
            require(form["refresh_token"] == self.refresh_token, 400, "invalid_grant")
            answer["refresh_token"] = self.refresh_token = secrets.token_hex(16)
        return answer | {"access_token": self.add_key(scope=form.get("scope")).value}

    def refuse(self, request, reply, refusal):
        reply.json({"error": refusal.code}, refusal.status)
