"""A throwaway certificate authority."""

import ipaddress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

LOOPBACK = ("127.0.0.1", "::1", "localhost")
USAGES = {"server": ExtendedKeyUsageOID.SERVER_AUTH, "client": ExtendedKeyUsageOID.CLIENT_AUTH}


class Pair(NamedTuple):
    cert: Path
    key: Path


class Authority:
    """Writes NAME.crt and NAME.key into `folder`, for itself and for each certificate it issues."""

    def __init__(self, folder, name="ca"):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
        signing = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        extensions = [(x509.BasicConstraints(ca=True, path_length=None), True), (signing, True)]
        self.cert, self.key = self._sign(name, self._subject, self._key, extensions, days=3650)

    def issue(self, name, hosts=LOOPBACK, usages=("server", "client"), days=365, common_name=True, organization="lab"):
        """Negative `days` give a certificate that has expired."""
        subject = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, organization)]
        if common_name:
            subject.append(x509.NameAttribute(NameOID.COMMON_NAME, name))
        extensions = [(x509.ExtendedKeyUsage([USAGES[usage] for usage in usages]), False)]
        if hosts:
            extensions.append((x509.SubjectAlternativeName([_alternative_name(host) for host in hosts]), False))
        return self._sign(name, x509.Name(subject), ec.generate_private_key(ec.SECP256R1()), extensions, days)

    def _sign(self, name, subject, key, extensions, days):
        now = datetime.now(UTC)
        builder = (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._subject)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now + timedelta(days=min(days, 0) - 1))
            .not_valid_after(now + timedelta(days=days))
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), False)
        )
        for extension, critical in extensions:
            builder = builder.add_extension(extension, critical)
        pair = Pair(self.folder / f"{name}.crt", self.folder / f"{name}.key")
        pem = serialization.Encoding.PEM
        pair.cert.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(pem))
        pair.key.touch(mode=0o600)
        pair.key.write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
        )
        return pair


def _alternative_name(host):
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
