"""The handshakes on both sides of the broker, with the keys and ciphers that are in use."""

import pytest

import isolation
from caller import HOST, KEY
from driver import wait_for_server

ADDRESS = "127.0.0.2"
RSA = "-newkey rsa:2048"
P384 = "-newkey ec -pkeyopt group:P-384"


@pytest.fixture(autouse=True)
def keyed(vault):
    vault.set("KEY", KEY, "--host", HOST)


def handshake(vault, options: str) -> str:
    """What a strict client in a task says of the broker."""
    strict = f"-x509_strict -verify_return_error -verify_hostname {HOST}"
    return vault.sh(f"openssl s_client -brief -state {strict} {options} {HOST}:443").stderr


@pytest.mark.parametrize(
    "options, taken",
    [
        ("-groups P-384:P-256:X25519", "X25519"),
        ("-groups P-521:P-256", "prime256v1"),
        ("-groups P-384", "secp384r1"),
        ("-ciphersuites TLS_CHACHA20_POLY1305_SHA256", "CHACHA20"),
        ("-tls1_2 -cipher ECDHE-ECDSA-AES256-GCM-SHA384", "AES256-GCM"),
    ],
)
def test_a_client_gets_the_fastest_handshake_that_it_offers(vault, options, taken):
    shown = handshake(vault, options)
    assert "ESTABLISHED" in shown and "Verification: OK" in shown and taken in shown


def test_a_client_is_not_asked_for_a_certificate(vault):
    shown = handshake(vault, "")
    assert "read server certificate\n" in shown and "certificate request" not in shown


@pytest.mark.parametrize(
    "key, signature, options, cipher",
    [
        (RSA, "-sha256", "-tls1_3 -ciphersuites", "TLS_AES_256_GCM_SHA384"),
        (RSA, "-sigopt rsa_padding_mode:pss", "-tls1_2 -cipher", "ECDHE-RSA-AES128-GCM-SHA256"),
        (RSA, "-sha512", "-tls1_2 -cipher", "ECDHE-RSA-AES128-SHA256"),
        (P384, "-sha384", "-tls1_2 -cipher", "ECDHE-ECDSA-CHACHA20-POLY1305"),
    ],
)
def test_a_server_may_have_any_usual_key_and_cipher(vault, key, signature, options, cipher):
    certify = f"openssl req -x509 -noenc {key} {signature}"
    vault.host(*f"{certify} -subj /CN=root -keyout root.key -out root.pem".split())
    leaf = f"-subj /CN={HOST} -addext subjectAltName=DNS:{HOST} -CA root.pem -CAkey root.key"
    vault.host(*f"{certify} {leaf} -keyout leaf.key -out leaf.pem".split())
    isolation.map_hosts(ADDRESS, HOST)
    serve = f"openssl s_server -www -accept {ADDRESS}:443 -cert leaf.pem -key leaf.key"
    vault.spawn(f"{serve} {options} {cipher}".split())
    wait_for_server(ADDRESS, 443, "s_server")

    call = f'curl -sS https://{HOST}/ -H "x-api-key: $KEY"'
    page = vault.sh(call, env={"SSL_CERT_FILE": str(vault.workspace / "root.pem")}).stdout
    assert f"Cipher is {cipher}" in page
