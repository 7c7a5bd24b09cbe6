"""Certificate authorities that last for one test run, and ways into a server that speaks TLS."""

import datetime
import ipaddress
import itertools
import ssl
from dataclasses import dataclass
from pathlib import Path

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
LOOPBACK = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
_numbers = itertools.count()


@dataclass
class Identity:
    """A key, and a certificate followed by those of its issuers short of the root."""

    private: object
    chain: list
    certificate: Path
    key: Path

    @classmethod
    def make(cls, folder, issuer=None, *, signs=False, hosts=LOOPBACK, private=None, days=1):
        name = f"test-{next(_numbers)}"
        private = private or ec.generate_private_key(ec.SECP256R1())
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        now = datetime.datetime.now(datetime.UTC)
        made = (
            x509.CertificateBuilder(issuer.chain[0].subject if issuer else subject, subject, private.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - datetime.timedelta(days=2))
            .not_valid_after(now + datetime.timedelta(days=days))
            .add_extension(x509.BasicConstraints(ca=signs, path_length=None), critical=True)
            .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
            .sign(issuer.private if issuer else private, hashes.SHA256())
        )
        issuers = [link for link in issuer.chain if link.issuer != link.subject] if issuer else []
        identity = cls(private, [made, *issuers], folder / f"{name}.crt", folder / f"{name}.key")
        identity.certificate.write_bytes(b"".join(link.public_bytes(PEM) for link in identity.chain))
        identity.key.write_bytes(identity.key_bytes())
        return identity

    def issue(self, **options):
        return self.make(self.certificate.parent, self, **options)

    def key_bytes(self, passphrase=None):
        lock = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
        return self.private.private_bytes(PEM, serialization.PrivateFormat.PKCS8, lock)

    @property
    def der(self):
        return self.chain[0].public_bytes(serialization.Encoding.DER)

    @property
    def flags(self):
        return f"--tls-cert={self.certificate}", f"--tls-key={self.key}"


class OverTls:
    """Stands in for a server, for the clients that call its `connect`."""

    def __init__(self, server, authority, identity=None, protocols=()):
        self._server = server
        self.context = ssl.create_default_context(cafile=authority.certificate)
        self.context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if protocols:
            self.context.set_alpn_protocols(protocols)
        if identity:
            self.context.load_cert_chain(identity.certificate, identity.key)

    def connect(self, **options):
        return self.context.wrap_socket(self._server.connect(), server_hostname="localhost", **options)


def secure_channel(address, authority, identity=None):
    own = (identity.key.read_bytes(), identity.certificate.read_bytes()) if identity else ()
    credentials = grpc.ssl_channel_credentials(authority.certificate.read_bytes(), *own)
    options = {"max_receive_message_length": -1, "use_local_subchannel_pool": 1, "enable_http_proxy": 0}
    return grpc.secure_channel(address, credentials, [(f"grpc.{name}", value) for name, value in options.items()])
