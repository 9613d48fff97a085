"""A certificate authority for the stand-ins, which vault is told to trust."""

import datetime
import ssl
import threading
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
SIGNS_CERTIFICATES = x509.KeyUsage(*[False] * 5, True, *[False] * 3)


def common_name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text[:64])])


class Authority:
    """`file` is its certificate, for SSL_CERT_FILE."""

    def __init__(self, directory: Path, name: str = "Stand-in CA"):
        self.directory = directory
        self.directory.mkdir(mode=0o755)
        self.name = common_name(name)
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.contexts: dict[str, ssl.SSLContext] = {}
        self.lock = threading.Lock()
        self.file = directory / "ca.pem"
        constraints = x509.BasicConstraints(ca=True, path_length=None)
        self.file.write_bytes(self.sign(self.name, self.key, constraints))
        self.file.chmod(0o644)

    def sign(self, subject, key, extension) -> bytes:
        now, day = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(
            self.name, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        builder = builder.add_extension(extension, critical=subject == self.name)
        # Python 3.13 and later insist on these.
        own_id = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        issuer_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key())
        builder = builder.add_extension(own_id, False).add_extension(issuer_id, False)
        if subject == self.name:
            builder = builder.add_extension(SIGNS_CERTIFICATES, critical=True)
        return builder.sign(self.key, hashes.SHA256()).public_bytes(PEM)

    def context(self, host: str) -> ssl.SSLContext:
        """What a server needs to prove that it is this host."""
        with self.lock:
            if host not in self.contexts:
                self.contexts[host] = self.new_context(host)
            return self.contexts[host]

    def issue(self, *hosts: str) -> bytes:
        """A certificate for these names, and its key."""
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName([x509.DNSName(host) for host in hosts])
        private = key.private_bytes(
            PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        return self.sign(common_name(hosts[0]), key, names) + private

    def new_context(self, host: str) -> ssl.SSLContext:
        file = self.directory / f"{len(self.contexts)}.pem"
        file.write_bytes(self.issue(host))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        return context
