"""Where a real key goes, and where it does not."""

import base64
import gzip
import subprocess
from urllib.parse import quote

import pytest

from caller import BEARER, HOST, KEY, Caller, keyed_caller
from driver import wait_until
from standin.authority import Authority
from standin.exchange import echo

OTHER_KEY = "made-up-other-Bd7Ks3Wm5Yp1"


@pytest.fixture
def caller(vault, standin):
    standin.serve(HOST)
    return keyed_caller(vault)


def basic(login: str) -> str:
    return "Basic " + base64.b64encode(login.encode()).decode()


def test_the_key_takes_the_tokens_place_in_each_standard_header(caller, standin):
    for options, header, value in [
        (BEARER, "Authorization", f"Bearer {KEY}"),
        ('-H "authorization: token $KEY"', "Authorization", f"token {KEY}"),
        ('-u "me:$KEY"', "Authorization", basic(f"me:{KEY}")),
        ('-u "$KEY:"', "Authorization", basic(f"{KEY}:")),
        ('-H "x-api-key: $KEY"', "x-api-key", KEY),
        ('-H "X-Goog-Api-Key: $KEY"', "x-goog-api-key", KEY),
    ]:
        assert caller.curl("/", options).status == 200
        assert standin.requests[-1].headers.get_all(header) == [value]


def test_a_token_anywhere_else_stays_a_token(caller, standin):
    caller.curl("/$KEY?note=$KEY", f'{BEARER} -H "X-Note: $KEY" -d "$KEY"')
    assert standin.requests[0].text.count(KEY) == 1
    assert standin.requests[0].text.count("task-token") == 4


def test_auth_names_the_one_place_for_a_key(vault, standin):
    standin.serve(HOST)
    vault.set("IN_QUERY", "made up&key=Tq2", "--host", HOST, "--auth", "query:sig")
    caller = keyed_caller(vault, "--auth", "header:X-Secret")
    assert caller.curl("/?a=1&sig=$IN_QUERY&b=2", '-H "X-Secret: Key $KEY"').status == 200
    assert standin.requests[0].headers["X-Secret"] == f"Key {KEY}"
    assert standin.requests[0].query == {"a": "1", "sig": "made up&key=Tq2", "b": "2"}
    assert "goes only in header:X-Secret" in caller.curl("/").text
    assert len(standin.requests) == 1


def test_a_token_in_an_unknown_header_is_explained(caller):
    assert "--auth header:X-Secret" in caller.curl("/", '-H "X-Secret: $KEY"').text


def test_somebody_elses_credential_is_refused_and_none_goes_on(caller, standin):
    for url, options in [
        ("/", f'-H "Authorization: Bearer {OTHER_KEY}"'),
        ("/", f'{BEARER} -H "x_api_key: {OTHER_KEY}"'),
        ("/", f'-u "$KEY:{OTHER_KEY}"'),
        (f"/?access%5Ftoken={OTHER_KEY}", BEARER),
    ]:
        assert caller.curl(url, options).status == 403
    assert not standin.requests
    assert caller.curl("/", "").status == 200
    assert KEY not in standin.requests[0].text
    assert set(caller.refusals()) == {"credential"}


def test_a_token_works_only_on_its_own_hosts(vault, standin):
    standin.serve("other.example.com")
    vault.set("OTHER", OTHER_KEY, "--host", "other.example.com")
    answer = keyed_caller(vault).curl("https://other.example.com/")
    assert "--host other.example.com" in answer.text and not standin.requests


def test_a_key_goes_in_the_clear_only_to_the_hosts_loopback(vault, new_server):
    remote, local = new_server(None, "127.0.0.2", 80), new_server(None, "127.0.0.1", 0)
    remote.serve(HOST)
    local.serve("localhost")
    caller = keyed_caller(vault, "--host", f"localhost:{local.port}")
    assert "use https://" in caller.curl(f"http://{HOST}/").text and not remote.requests
    assert caller.curl(f"http://localhost:{local.port}/").status == 200
    assert caller.curl(f"http://127.0.0.1:{local.port}/").status == 200
    assert {request.headers["Authorization"] for request in local.requests} == {f"Bearer {KEY}"}


def test_a_held_request_is_dropped_when_its_plain_client_leaves(vault, new_server):
    local = new_server(None, "127.0.0.1", 0)
    local.serve("localhost")
    caller = keyed_caller(vault, "--host", f"localhost:{local.port}", "--ask", "GET /send")
    url = f"http://localhost:{local.port}/send"
    caller.send(f"curl -s {url} {BEARER} &")
    (request,) = wait_until(lambda: vault.json("approve"), "the request to be held")
    caller.run("kill $!; wait")
    vault.run("approve", request["id"])
    assert caller.curl(url, f"{BEARER} -m 20").status == 200
    assert len(local.requests) == 1


def test_a_server_must_prove_its_name(vault, standin, new_server, tmp_path):
    standin.serve(HOST, certificate_for="another.example.com")
    stranger = new_server(Authority(tmp_path / "ca", "Stranger"), "127.0.0.4")
    stranger.serve("stranger.example.com")
    caller = keyed_caller(vault, "--host", "stranger.example.com")
    for url in ["/", "https://stranger.example.com/"]:
        answer = caller.curl(url)
        assert answer.status == 502 and "SSL_CERT_FILE" in answer.text
    assert not standin.requests and not stranger.requests


def test_the_path_that_is_checked_is_the_path_that_is_sent(vault, standin):
    standin.serve(HOST)
    caller = keyed_caller(vault, "--allow", "GET /mine/**")
    assert caller.curl("/%6dine/a%2fb?x=/../").status == 200
    assert "--allow 'GET /theirs'" in caller.curl("/theirs").text
    assert caller.curl("/mine/a", f"{BEARER} -X DELETE").status == 403
    for trick in ["..", "%2e%2E", "%252e%252e", "..;x", "a%2f..%2f..", "..%5c"]:
        assert caller.curl(f"/mine/{trick}/theirs").status == 400
    assert [request.target for request in standin.requests] == ["/mine/a%2Fb?x=/../"]


def test_allow_route_narrows_every_key(vault, standin):
    standin.serve(HOST)
    caller = keyed_caller(vault, flags=["--allow-route", "GET /**"])
    assert caller.curl("/a").status == 200
    assert "--allow-route 'POST /a'" in caller.post("/a", {}).text


def test_nothing_overrides_the_method_path_or_host(caller, standin):
    for url, options, status in [
        ("/", "-X TRACE", 405),
        ("/", "-H 'X-HTTP-Method-Override: DELETE'", 400),
        ("/", "-H 'X-Original-URL: /admin'", 400),
        ("/?_method=DELETE", "", 400),
        ("/?a=1&\\$httpMethod=DELETE", "", 400),
        ("/?%24httpHeaders=X-HTTP-Method-Override:DELETE", "", 400),
        ("/", "-H 'Host: other.example.com'", 421),
        ("/", "--request-target https://other.example.com/", 400),
        ("/", "-H 'Connection: Upgrade' -H 'Upgrade: websocket'", 426),
    ]:
        assert caller.curl(url, f"{BEARER} {options}").status == status
    assert not standin.requests


@pytest.mark.parametrize("allow, status", [("* /**", 403), ("POST /user/keys", 200)])
def test_a_route_that_makes_credentials_must_be_spelled_out(vault, standin, allow, status):
    standin.serve("api.github.com")
    vault.set("KEY", KEY, "--host", "api.github.com", "--allow", allow)
    caller = Caller(vault)
    assert caller.post("https://api.github.com/user/keys", {}).status == status
    assert caller.post("https://api.github.com//User/keys/", {}).status == 403


def test_a_redirect_goes_back_to_the_client_without_the_key(caller, standin):
    location = {"Location": f"https://other.example.com/?key={quote(KEY)}"}
    standin.serve("other.example.com")
    standin.serve(HOST, lambda _, reply: reply.send(status=302, headers=location))
    answer = caller.curl("/")
    assert answer.status == 302 and "?key=[vault:KEY]" in answer.head
    assert not standin.requests_to("other.example.com")


def test_a_session_that_the_key_opened_stays_outside(caller, standin):
    standin.serve(HOST, lambda _, reply: reply.send("ok", headers={"Set-Cookie": "session=1"}))
    assert "session" not in caller.curl("/").head
    assert "session" in caller.curl("/", "").head


def test_an_echoed_key_is_replaced_however_it_comes(caller, standin):
    def bytewise(_, reply):
        reply.start("text/plain")
        for letter in f"<{KEY}>":
            reply.write(letter)

    def encoded(name, body):
        return lambda _, reply: reply.send(body, headers={"Content-Encoding": name})

    text = f"<{KEY}>".encode()
    zstd = subprocess.run(["zstd"], input=text, capture_output=True, check=True).stdout
    for handler in [bytewise, encoded("gzip", gzip.compress(text)), encoded("zstd", zstd)]:
        standin.serve(HOST, handler)
        assert caller.curl("/", f"{BEARER} --compressed").text == "<[vault:KEY]>"
        assert standin.requests[-1].headers.get_all("Accept-Encoding") == ["identity"]
    standin.serve(HOST, echo)
    assert "Basic [vault:KEY]" in caller.curl("/", '-u "$KEY:"').text
    standin.serve(HOST, encoded("br", text))
    answer = caller.curl("/")
    assert answer.status == 502 and KEY not in answer.text


def test_after_a_rotation_the_new_key_is_sent_and_both_are_masked(vault, caller, standin):
    standin.serve(HOST, lambda _, reply: reply.send(f"{KEY} {OTHER_KEY}"))
    assert caller.curl("/").text == f"[vault:KEY] {OTHER_KEY}"
    vault.run("rotate", "KEY", input=OTHER_KEY)
    assert caller.curl("/").text == "[vault:KEY] [vault:KEY]"
    assert standin.requests[1].headers["Authorization"] == f"Bearer {OTHER_KEY}"


def test_a_removed_key_stops_on_a_connection_that_is_open(vault, caller, standin):
    program = f"""
import http.client, os
connection = http.client.HTTPSConnection("{HOST}")
for _ in range(2):
    connection.request("GET", "/", headers={{"x-api-key": os.environ["KEY"]}})
    print(connection.getresponse().read(), flush=True)
    input()
"""
    vault.write("twice.py", program)
    caller.send("exec python3 twice.py")
    assert caller.process.stdout.readline() == "b'ok'\n"
    vault.run("remove", "KEY")
    assert "ok'" not in caller.process.communicate("\n\n")[0]
    assert len(standin.requests) == 1
