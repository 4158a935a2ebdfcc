"""A certificate for Redis on loopback, which is its own authority."""

import datetime
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from sette_cli.local.redis_server import Certificates


def for_loopback(folder):
    folder.mkdir(exist_ok=True)
    files = Certificates(folder / "redis.crt", folder / "redis.crt", folder / "redis.key")
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=redis")
    start = datetime.datetime.now(datetime.UTC) - datetime.timedelta(hours=1)
    host = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    unsigned = x509.CertificateBuilder(
        name, name, key.public_key(), 1, start, start + datetime.timedelta(days=1)
    ).add_extension(host, critical=False)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    files.certificate.write_bytes(unsigned.sign(key, hashes.SHA256()).public_bytes(pem))
    files.key.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    return files
