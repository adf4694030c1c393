"""Backups in a bucket. It can neither rename nor lock, so the manifest comes last and goes first.

A backup that is being added or removed has a marker in PREFIX/.partial. Nothing else is ever cleaned up.
"""

from __future__ import annotations

import contextlib
import json
import os
import posixpath
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

from ...module_utils._errors import RemedyError
from .._base import owners, streams
from .._base.report import Report
from .s3 import Client, Upload
from .store import MANIFEST, FileStatus, StoredFile, Write

MARKER_FORMAT = 1
_MARKERS = ".partial"
# A marker that stands still for long counts as abandoned.
_MARK_EVERY = 60.0


class Bucket:
    is_local = False
    _report: Report

    def __init__(self, place: str, bucket: str) -> None:
        self.place, self._root, self._client = place, f"s3://{bucket}/", Client(bucket)
        # Of this run, by the path of a backup that it has marked: each file's upload.
        self._uploads: dict[str, dict[str, str]] = {}
        self._marked_at = 0.0

    def exists(self) -> bool:
        return any(self._client.listed(self._prefix(self.place)))

    def paths(self) -> list[str]:
        listed = [one["Prefix"] for one in self._client.listed(self._prefix(self.place)) if "Prefix" in one]
        paths = {self._root + prefix.rstrip("/") for prefix in listed}
        marked = {self._marked_by(key) for key in self._markers()}
        paths -= {path for path in marked if not self._is_whole(path)}
        return sorted(path for path in paths if not posixpath.basename(path).startswith("."))

    def status_of(self, path: str) -> FileStatus | None:
        found = self._client.head(key) if (key := self._key(path)) else None
        return FileStatus(found["ContentLength"], found["LastModified"].timestamp()) if found else None

    def open(self, path: str) -> BinaryIO:
        return streams.reader(self._client.pieces(self._key(path)))

    def check(self, size: int | None = None) -> None:
        """A bucket does not tell how much room it has."""
        self.exists()

    def why_kept(self, path: str) -> str:
        for found in filter(None, map(self._client.head, self._keys_in(path))):
            if found.get("ObjectLockLegalHoldStatus") == "ON":
                return "object lock has a legal hold on it"
            if (until := found.get("ObjectLockRetainUntilDate")) and until.timestamp() > time.time():
                return f"object lock keeps it until {until:%Y-%m-%d %H:%M} UTC"
        return ""

    @contextlib.contextmanager
    def turn(self, key: str, report: Report) -> Iterator[None]:
        """Runs do not wait for each other. Each has a name of its own for its backup."""
        self._report = report
        for marker, idle in self._markers().items():
            if owners.is_abandoned(marker.rpartition("@")[2], idle):
                report.progress(f"removing what a killed run has left of {self._marked_by(marker)}")
                self._tidy(marker)
        try:
            yield
        finally:
            for path in self._uploads:
                self._tidy(self._marker_of(path))
            self._uploads = {}

    def add(self, path: str, write: Write) -> StoredFile:
        folder, name = posixpath.split(path)
        self._mark(folder)
        with ThreadPoolExecutor() as pool:
            upload = Upload(self._client, self._key(path), pool)
            self._mark(folder, {name: upload.id})
            stored = StoredFile.written(name, write, upload.write, lambda _data: self._stay_marked(folder))
            upload.complete()
        self._report.progress(f"reading {name} back, to check it")
        with self.open(path) as uploaded:
            if StoredFile.of(name, uploaded) != stored:
                raise RemedyError(f"{path} differs from what was sent, so the backup was not kept. Check the server.")
        return stored

    def publish(self, path: str, manifest: bytes) -> None:
        if not all(self.status_of(posixpath.join(path, name)) for name in self._uploads.get(path, {})):
            raise RemedyError(f"Another run has removed {path}, which stood still for too long. Run this again.")
        self._client.send("put_object", manifest, Key=self._key(posixpath.join(path, MANIFEST)))

    def remove(self, path: str) -> None:
        self._mark(path)
        self._delete(self._key(posixpath.join(path, MANIFEST)))
        self._delete(*self._keys_in(path))

    def _tidy(self, marker: str) -> None:
        """Whatever fails here, the marker stays for the next run."""
        path = self._marked_by(marker)
        try:
            noted = json.loads(b"".join(self._client.pieces(marker)))
            if noted["format"] != MARKER_FORMAT:
                return
            if not self._is_whole(path):
                for name, upload in noted["uploads"].items():
                    with contextlib.suppress(FileNotFoundError):
                        self._client.call("abort_multipart_upload", Key=self._prefix(path) + name, UploadId=upload)
                self._delete(*self._keys_in(path))
            self._delete(marker)
        except FileNotFoundError:
            # Another run was quicker.
            pass
        except (RemedyError, OSError, ValueError, KeyError, TypeError) as error:
            self._report.warn_at_end(f"{self._root}{marker} is left, and the next backup tries to tidy it. {error}")

    def _mark(self, path: str, uploads: dict[str, str] | None = None) -> None:
        noted = {"format": MARKER_FORMAT, "uploads": self._uploads.get(path, {}) | (uploads or {})}
        self._client.send("put_object", json.dumps(noted).encode(), Key=self._marker_of(path))
        self._uploads.setdefault(path, {}).update(uploads or {})
        self._marked_at = time.monotonic()

    def _stay_marked(self, path: str) -> None:
        if time.monotonic() - self._marked_at > _MARK_EVERY:
            self._mark(path)

    def _markers(self) -> dict[str, float]:
        """Each one's key, and for how many seconds it has stood still."""
        listed = self._client.listed(self._prefix(posixpath.join(self.place, _MARKERS)))
        markers = (one for one in listed if posixpath.basename(one.get("Key", "")).find("@") > 0)
        return {one["Key"]: time.time() - one["LastModified"].timestamp() for one in markers}

    def _marker_of(self, path: str) -> str:
        name = f"{posixpath.basename(path)}@{owners.of_process(os.getpid())}"
        return self._key(posixpath.join(self.place, _MARKERS, name))

    def _marked_by(self, marker: str) -> str:
        return posixpath.join(self.place, posixpath.basename(marker).rpartition("@")[0])

    def _is_whole(self, path: str) -> bool:
        return self.status_of(posixpath.join(path, MANIFEST)) is not None

    def _delete(self, *keys: str) -> None:
        for key in keys:
            with contextlib.suppress(FileNotFoundError):
                self._client.call("delete_object", Key=key)

    def _keys_in(self, path: str) -> list[str]:
        return [one["Key"] for one in self._client.listed(self._prefix(path)) if "Key" in one]

    def _prefix(self, path: str) -> str:
        return self._key(f"{path}/")

    def _key(self, path: str) -> str:
        return path[len(self._root) :]
