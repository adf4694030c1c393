"""HTTP and TLS toward one etcd port, with every failure sorted into transient or lasting."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import http.client
import os
import socket
import ssl
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

from .._errors import (
    CertificateError,
    CertificateExpiredError,
    NotListeningError,
    RemedyError,
    ReplyLostError,
    TransientError,
)
from .connection import Connection

_HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"
_HTTP2_SETTINGS = b"\4"
# Which of these a closed connection raises depends on the versions of Python and OpenSSL.
_HUNG_UP = (BrokenPipeError, ConnectionResetError, ConnectionAbortedError, ssl.SSLEOFError, ssl.SSLZeroReturnError)


class HangUpError(ReplyLostError):
    """The peer closed the connection without a byte of reply."""


class NotHttpError(RemedyError):
    """The peer replied in another protocol."""


def check_files(connection: Connection) -> None:
    """Fail on unusable certificate files before anything is dialled."""
    if connection.ca_cert or connection.client_cert:
        _tls_context(connection)


def authority_digest(connection: Connection) -> str | None:
    if not connection.ca_cert:
        return None
    certificates = _tls_context(connection).get_ca_certs(binary_form=True)
    return hashlib.sha256(b"".join(sorted(certificates))).hexdigest()


def _tls_context(connection: Connection, protocol: str = "http/1.1") -> ssl.SSLContext:
    return _load_context(
        connection.ca_cert, connection.client_cert, connection.client_key, connection.validate_certs, protocol
    )


@functools.cache
def _load_context(ca: str | None, cert: str | None, key: str | None, validate: bool, protocol: str) -> ssl.SSLContext:
    for option, path in (("ca_cert", ca), ("client_cert", cert), ("client_key", key)):
        if path and not (os.path.isfile(path) and os.access(path, os.R_OK)):
            raise RemedyError(
                f"{option}: {path} does not exist on the task's host, or this user may not read it. "
                "Check the path, or use become."
            )
    # Not create_default_context(): from Python 3.13 it rejects many working cluster CAs.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols([protocol])
    try:
        if not validate:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif ca:
            context.load_verify_locations(ca)
        else:
            context.load_default_certs()
    except ssl.SSLError:
        raise RemedyError(f"ca_cert: {ca} holds no PEM certificate. Point it at etcd's CA file.") from None
    try:
        if cert:
            context.load_cert_chain(cert, key, password="")
    except ssl.SSLError as error:
        raise RemedyError(
            f"client_cert {cert} and client_key {key} are not a matching, unencrypted PEM pair ({error.reason})."
        ) from None
    return context


@contextlib.contextmanager
def _resets_as_such() -> Iterator[None]:
    """With a recent OpenSSL, Python 3.9 reports a reset or a broken pipe as a TLS error."""
    try:
        yield
    except ssl.SSLError as error:
        if error.errno == ssl.SSL_ERROR_SYSCALL:
            raise ConnectionResetError from error
        raise


@contextlib.contextmanager
def request(
    connection: Connection,
    url: str,
    timeout: float,
    body: bytes | None = None,
    token: str | None = None,
    idle: list[socket.socket] | None = None,
) -> Iterator[http.client.HTTPResponse]:
    """GET, or POST when there is a body. Failures while the caller reads the reply are translated too.

    With `idle`, a socket is taken from that list if there is one, and put there after a reply that was read whole.
    """
    parts = urlsplit(url)
    origin = f"{parts.scheme}://{parts.netloc}"
    session = http.client.HTTPConnection(parts.netloc)
    # etcd knows a gateway call by its Accept header. Without one, it takes the user from the server's certificate.
    headers = {"Accept": "*/*"} | ({"Authorization": token} if token else {})
    with contextlib.ExitStack() as closing:
        session.sock = closing.enter_context(idle.pop() if idle else _dial(connection, origin, timeout))
        session.sock.settimeout(timeout)
        try:
            # After a rejected client certificate the write can fail first; the read then gives the TLS alert.
            with contextlib.suppress(*_HUNG_UP), _resets_as_such():
                session.request("POST" if body else "GET", parts.path, body, headers)
            with _resets_as_such(), http.client.HTTPResponse(session.sock) as response:
                response.begin()
                yield response
                if idle is not None and response.isclosed() and not response.will_close:
                    closing.pop_all()
                    idle.append(session.sock)
        except socket.timeout:
            raise ReplyLostError(f"{origin} did not answer within {timeout:g} s") from None
        except (*_HUNG_UP, http.client.IncompleteRead):
            raise HangUpError(f"{origin} closed the connection before it had answered") from None
        except ssl.SSLError as error:
            raise _tls_failure(connection, origin, error) from None
        except http.client.HTTPException:
            raise NotHttpError(f"{origin} does not answer in HTTP") from None


def _dial(
    connection: Connection, origin: str, timeout: float, protocol: str = "http/1.1", server_name: str | None = None
) -> socket.socket:
    url = urlsplit(origin)
    context = _tls_context(connection, protocol) if url.scheme == "https" else None
    try:
        plain = socket.create_connection((url.hostname, url.port), timeout)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with _resets_as_such():
            return context.wrap_socket(plain, server_hostname=server_name or url.hostname) if context else plain
    except socket.timeout:
        raise TransientError(f"{origin} did not answer within {timeout:g} s") from None
    except _HUNG_UP:
        # A port without TLS hangs up too, and waiting would not help.
        if context and speaks_grpc(connection, origin.replace("https:", "http:", 1)):
            raise RemedyError(f"{origin} does not speak TLS. Check the port, or use http://.") from None
        raise TransientError(f"{origin} closed the connection during the handshake") from None
    except ssl.SSLError as error:
        raise _tls_failure(connection, origin, error) from None
    except OSError as error:
        kind = NotListeningError if isinstance(error, ConnectionRefusedError) else TransientError
        raise kind(f"{origin} cannot be reached: {(error.strerror or str(error)).lower()}") from None


def _tls_failure(connection: Connection, origin: str, error: ssl.SSLError) -> RemedyError:
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = error.verify_message.rstrip(".")
        if "expired" in cause or "not yet valid" in cause:
            advice = "Renew it, or check the clocks."
        elif "mismatch" in cause:
            advice = "Use an address that the certificate names."
        else:
            advice = f"Set ca_cert to the CA that signed it (now: {connection.ca_cert or 'the system CAs'})."
        kind = CertificateExpiredError if "expired" in cause else CertificateError
        return kind(f"The certificate of {origin} failed verification: {cause}.", advice)
    reason = (error.reason or str(error)).lower().replace("_", " ")
    if "alert" not in reason:
        return RemedyError(f"{origin} does not speak TLS ({reason}). Check the port, or use http://.")
    if not connection.client_cert:
        return CertificateError(
            f"{origin} requires a client certificate ({reason}).", "Set client_cert and client_key."
        )
    kind = CertificateExpiredError if "expired" in reason else CertificateError
    return kind(
        f"{origin} rejected the client certificate {connection.client_cert} ({reason}).",
        "It has expired, or etcd does not trust its CA: use a valid one.",
    )


def check_dial(connection: Connection, origin: str, server_name: str | None = None) -> None:
    """Raise what stands in the way of a gRPC client, which would only retry in silence until its timeout."""
    with _dial(connection, origin, connection.timeout, "h2", server_name) as peer:
        try:
            # A rejected client certificate shows only in the first read.
            with contextlib.suppress(*_HUNG_UP), _resets_as_such():
                peer.sendall(_HTTP2_PREFACE)
            with _resets_as_such():
                if peer.recv(9):
                    return
        except socket.timeout:
            raise TransientError(f"{origin} did not answer within {connection.timeout:g} s") from None
        except _HUNG_UP:
            pass
        except ssl.SSLError as error:
            raise _tls_failure(connection, origin, error) from None
    raise TransientError(f"{origin} closed the connection before it had answered")


def speaks_grpc(connection: Connection, origin: str) -> bool:
    with contextlib.suppress(OSError, RemedyError), _dial(connection, origin, connection.timeout, "h2") as peer:
        peer.sendall(_HTTP2_PREFACE)
        return peer.recv(9)[3:4] == _HTTP2_SETTINGS
    return False


def speaks_tls(connection: Connection, origin: str) -> bool:
    unverified = Connection([], connection.timeout, validate_certs=False)
    try:
        _dial(unverified, origin.replace("http:", "https:", 1), connection.timeout).close()
    except RemedyError as error:
        return isinstance(error, CertificateError)
    return True


def metrics_page(connection: Connection, endpoint: str) -> str:
    """The member's metrics, or nothing where they are not served."""
    started = time.monotonic()
    for origin in _metrics_origins(connection, endpoint):
        with contextlib.suppress(RemedyError), request(connection, f"{origin}/metrics", connection.timeout) as response:
            if response.status == 200:
                return response.read().decode(errors="replace")
        # A silent host costs one timeout, not one for each port.
        if time.monotonic() - started >= connection.timeout:
            break
    return ""


def _metrics_origins(connection: Connection, endpoint: str) -> list[str]:
    client_port = connection.http_urls.get(endpoint, endpoint)
    if endpoint in connection.metrics_urls:
        # That listener answers even while a member that was restarted waits for quorum.
        return [connection.metrics_urls[endpoint].rstrip("/"), client_port]
    host = urlsplit(endpoint).netloc.rpartition(":")[0]
    if any(urlsplit(ours).netloc.rpartition(":")[0] == host for ours in connection.metrics_urls):
        return [client_port]
    # A peer on another host is likely set up like the member here.
    listeners = map(urlsplit, connection.metrics_urls.values())
    return [client_port, *sorted({f"{url.scheme}://{host}:{url.port}" for url in listeners})]
