"""The `backup` module."""

from __future__ import annotations

import posixpath

from ..module_utils._copies.copy import BACKUP, Copy
from ..module_utils._errors import RemedyError
from ..modules.backup import DOCUMENTATION
from ..plugin_utils._action import EtcdAction
from ..plugin_utils._backup.host_files import HostFiles
from ..plugin_utils._backup.retention import Retention
from ..plugin_utils._backup.staging import TaskHost
from ..plugin_utils._backup.workflow import BackupOptions, BackupRun
from ..plugin_utils._base.age import public_keys


class ActionModule(EtcdAction):
    documentation = DOCUMENTATION
    take_buckets = ("dest",)

    def perform(self) -> None:
        given = self.options
        if not (given["dest"] or "").strip():
            raise RemedyError("dest is empty. Give a folder on the controller, or s3://BUCKET/PREFIX.")
        if not posixpath.isabs(given["staging_dir"] or ""):
            raise RemedyError(f"staging_dir: {given['staging_dir']!r} is not an absolute path. Give one like /var/tmp.")
        options = BackupOptions(
            dest=given["dest"],
            retention=Retention(self.optional_duration("max_age"), given["keep"]),
            rehearse=bool(given["rehearse"]),
            recipients=public_keys(given["recipients"] or []),
            allow_unencrypted=bool(given["allow_unencrypted"]),
            staging_dir=given["staging_dir"],
            host=self.host,
            other_hosts={
                entry["host"]: HostFiles(**{name: value for name, value in entry.items() if name != "host"})
                for entry in given["host_files"] or []
            },
            holders=[copy for copy in map(Copy.from_json, given["holders"] or []) if copy.kind != BACKUP],
            accept_history=posixpath.basename((given["accept_history"] or "").strip().rstrip("/")),
        )
        BackupRun(self.etcd, TaskHost(self), self.transit, options).run()
