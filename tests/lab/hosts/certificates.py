"""Alter the certificates of a kubeadm host."""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from .kubeadm_form import PKI


def load(host, name):
    return x509.load_pem_x509_certificate(host.read(f"{PKI}/{name}.crt", text=False))


def redate(host, name, days, names=None):
    """The same certificate, signed again by etcd's CA to end in that many days, perhaps with other names."""
    path = f"{PKI}/{name}.crt"
    host.write(path, redated(host.read(path, text=False), host.read(f"{PKI}/etcd/ca.key", text=False), days, names))


def redated(certificate, ca_key, days, names=None):
    old, end = x509.load_pem_x509_certificate(certificate), datetime.now(UTC) + timedelta(days=days)
    builder = x509.CertificateBuilder(
        old.issuer, old.subject, old.public_key(), x509.random_serial_number(), end - timedelta(days=365), end
    )
    for extension in old.extensions:
        renamed = names and isinstance(extension.value, x509.SubjectAlternativeName)
        builder = builder.add_extension(
            x509.SubjectAlternativeName(names) if renamed else extension.value, extension.critical
        )
    key = serialization.load_pem_private_key(ca_key, None)
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
