"""One bucket of an S3 server, through boto3 and its usual settings. No message quotes a key."""

from __future__ import annotations

import base64
import contextlib
import errno
import hashlib
import io
import os
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from ...module_utils._errors import RemedyError
from ...module_utils._quantities import MIB
from .._base.libraries import require

# S3 takes 10,000 parts, so a file can have 80 GB.
_PART_SIZE, _PARTS_AT_ONCE = 8 * MIB, 2
_CONNECT_TIMEOUT = 10
_SET_KEYS = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, on the controller."
_SET_SERVER = "For a server other than Amazon's, set AWS_ENDPOINT_URL on the controller."
_NEEDED = "ListBucket, GetObject, PutObject, DeleteObject and AbortMultipartUpload"
# By the server's code or boto3's class: the cause and the way out.
_CAUSES = {
    "NoSuchBucket": "the bucket does not exist. Make it, or correct its name.",
    "NoCredentialsError|PartialCredentialsError": f"no access key was found. {_SET_KEYS}",
    "InvalidAccessKeyId": f"the server does not know the access key. {_SET_KEYS}",
    "SignatureDoesNotMatch": f"the secret key is wrong. {_SET_KEYS}",
    "ExpiredToken|InvalidToken": "the login has expired. Log in again.",
    "RequestTimeTooSkewed": "the controller's clock is too far from the server's. Set it right.",
    "AccessDenied|Forbidden|403": f"access was denied. Check the keys, and that they are allowed {_NEEDED}.",
    "AuthorizationHeaderMalformed|PermanentRedirect": "the bucket is in another region. Set AWS_DEFAULT_REGION.",
    r"\w*(Full|Quota)\w*|InsufficientStorage|507": "the bucket or its server is full. Make room there.",
    r"Internal\w*|ServiceUnavailable|SlowDown|5\d\d": "the server failed. See its log, and whether its disk is full.",
    "SSLError": "the server's certificate is not trusted. Name its CA's file in AWS_CA_BUNDLE.",
    "EndpointConnectionError|ConnectTimeoutError|ProxyConnectionError": "the server cannot be reached.",
    "ConnectionClosedError|ReadTimeoutError|ResponseStreamingError|IncompleteReadError": "the connection was lost. "
    "Run this again.",
}


@contextlib.contextmanager
def settings_from(environment: Mapping[str, Any]) -> Iterator[None]:
    """A task's `environment` holds for boto3, as it does in a module that runs on the controller."""
    before = {name: os.environ.get(name) for name in environment if name.startswith("AWS_")}
    os.environ.update({name: str(environment[name]) for name in before})
    try:
        yield
    finally:
        for name, value in before.items():
            del os.environ[name]
            os.environ.update({} if value is None else {name: value})


class Client:
    """A missing or archived object raises OSError, and all else RemedyError."""

    def __init__(self, bucket: str) -> None:
        self._bucket, self._server = bucket, ""
        session, self._errors = require("boto3").session, require("botocore.exceptions")
        config = require("botocore.config").Config(
            connect_timeout=_CONNECT_TIMEOUT,
            retries={"mode": "standard"},
            # What is uploaded is read back, so that pass over it is spared.
            s3={"payload_signing_enabled": False},
            # Many servers other than Amazon's cannot read boto3's own checksums.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        try:
            self._client = session.Session().client("s3", config=config)
        except (self._errors.BotoCoreError, ValueError) as error:
            # An endpoint can hold a password.
            cause = "AWS_ENDPOINT_URL is no URL like https://host:9000" if isinstance(error, ValueError) else error
            raise RemedyError(f"s3://{bucket} cannot be used: {cause}. Correct that on the controller.") from None
        self._server = re.sub(r"//[^/]*@", "//", self._client.meta.endpoint_url)

    def call(self, operation: str, **arguments: Any) -> Any:
        with self._explained(operation):
            return getattr(self._client, operation)(Bucket=self._bucket, **arguments)

    def send(self, operation: str, body: bytes, **arguments: Any) -> Any:
        """With a checksum, without which a bucket that has object lock takes nothing."""
        checksum = base64.b64encode(hashlib.md5(body, usedforsecurity=False).digest()).decode()
        return self.call(operation, Body=io.BytesIO(body), ContentMD5=checksum, **arguments)

    def may_have_lock(self) -> bool:
        """True unless the server says that it has none."""
        try:
            self._client.get_object_lock_configuration(Bucket=self._bucket)
        except (self._errors.ClientError, self._errors.BotoCoreError) as error:
            return "ObjectLockConfigurationNotFoundError" not in str(error)
        return True

    def head(self, key: str) -> dict[str, Any] | None:
        with contextlib.suppress(FileNotFoundError):
            return dict(self.call("head_object", Key=key))
        return None

    def listed(self, prefix: str) -> Iterator[dict[str, Any]]:
        """What is directly under the prefix. An object has `Key`, and a folder has `Prefix`."""
        pages = self._client.get_paginator("list_objects_v2")
        with contextlib.suppress(FileNotFoundError), self._explained("list_objects"):
            for page in pages.paginate(Bucket=self._bucket, Prefix=prefix, Delimiter="/"):
                yield from (*page.get("Contents", []), *page.get("CommonPrefixes", []))

    def pieces(self, key: str) -> Iterator[bytes]:
        """Raises at once if there is no such object."""
        return self._pieces(self.call("get_object", Key=key)["Body"])

    def _pieces(self, body: Any) -> Iterator[bytes]:
        with contextlib.closing(body), self._explained("get_object"):
            yield from body.iter_chunks(MIB)

    @contextlib.contextmanager
    def _explained(self, operation: str) -> Iterator[None]:
        try:
            yield
        except self._errors.ClientError as error:
            code = str(error.response.get("Error", {}).get("Code", ""))
            if code in ("NoSuchKey", "NoSuchUpload", "404"):
                raise FileNotFoundError(errno.ENOENT, "the bucket has no such object") from None
            if code == "InvalidObjectState":
                raise OSError(errno.EAGAIN, "it is in an archive tier, and must be brought back first") from None
            raise self._failure(operation, code, f"the server answered {code}. See its log.") from None
        except (self._errors.BotoCoreError, require("urllib3.exceptions").HTTPError) as error:
            raise self._failure(operation, type(error).__name__, f"{error}.") from None

    def _failure(self, operation: str, code: str, otherwise: str) -> RemedyError:
        cause = next((cause for codes, cause in _CAUSES.items() if re.fullmatch(codes, code)), otherwise)
        request = operation.title().replace("_", "")
        way_out = _SET_SERVER if "amazonaws.com" in self._server else ""
        return RemedyError(f"The request {request} for s3://{self._bucket} at {self._server} failed: {cause}", way_out)


class Upload:
    """An object that is sent in parts while it is written."""

    def __init__(self, client: Client, key: str, pool: ThreadPoolExecutor) -> None:
        self._client, self._key, self._pool = client, key, pool
        self._waiting = io.BytesIO()
        self._parts: list[Future[Any]] = []
        # MD5 takes as long as the encryption.
        self._needs_checksum = client.may_have_lock()
        self.id: str = client.call("create_multipart_upload", Key=key)["UploadId"]

    def write(self, data: bytes) -> None:
        self._waiting.write(data)
        if self._waiting.tell() >= _PART_SIZE:
            self._send_part()

    def complete(self) -> None:
        if self._waiting.tell() or not self._parts:
            self._send_part()
        parts = [{"PartNumber": number, "ETag": part.result()["ETag"]} for number, part in enumerate(self._parts, 1)]
        self._client.call(
            "complete_multipart_upload", Key=self._key, UploadId=self.id, MultipartUpload={"Parts": parts}
        )

    def _send_part(self) -> None:
        if len(self._parts) >= _PARTS_AT_ONCE:
            self._parts[-_PARTS_AT_ONCE].result()
        body, self._waiting = self._waiting.getvalue(), io.BytesIO()
        part = {"Key": self._key, "UploadId": self.id, "PartNumber": len(self._parts) + 1}
        if self._needs_checksum:
            self._parts.append(self._pool.submit(self._client.send, "upload_part", body, **part))
        else:
            self._parts.append(self._pool.submit(self._client.call, "upload_part", Body=body, **part))
