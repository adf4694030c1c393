"""Real S3 servers on loopback. They and their clients run only in a network that has no way out. Needs root."""

import contextlib
import json
import secrets
from pathlib import Path

import boto3
import botocore.config
import botocore.exceptions
import botocore.session

from tests.lab import programs
from tests.lab.pki import Authority
from tests.lab.sandbox import Sandbox
from tests.lab.waiting import wait_for

KINDS = ("rclone", "seaweedfs")
# A key that may read and list, and not write. Only SeaweedFS knows it.
READER = {"AWS_ACCESS_KEY_ID": "reader", "AWS_SECRET_ACCESS_KEY": "reads-only"}


def fetch_programs():
    """Before the way out is closed."""
    for kind in KINDS:
        programs.from_conda_forge(kind)


def require_no_way_out():
    """Of this thread's network, which the processes that it starts share."""
    interfaces = {line.split(":")[0].strip() for line in Path("/proc/thread-self/net/dev").read_text().splitlines()[2:]}
    destinations = [line.split()[1] for line in Path("/proc/thread-self/net/route").read_text().splitlines()[1:]]
    assert "00000000" not in destinations, "this network has a default route"
    assert "eth0" not in interfaces, "this network is the machine's own"


class BucketServer:
    """`env` has the variables with which boto3 finds it."""

    def __init__(self, kind, tls=False, parent="/var/tmp", disk_size=None):
        require_no_way_out()
        self.kind, self._tls, self._sandbox = kind, tls, Sandbox(parent)
        self.folder, self.port = self._sandbox.folder, self._sandbox.port()
        self.data = self.folder / "data"
        mount = f'mount -t tmpfs -o size={disk_size} small "$0" && exec "$@"'
        self._prefix = ["unshare", "--mount", "sh", "-c", mount, self.data] if disk_size else []
        self.env = {
            "AWS_ACCESS_KEY_ID": "writer",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(20),
            "AWS_ENDPOINT_URL": f"{'https' if tls else 'http'}://127.0.0.1:{self.port}",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def __enter__(self):
        with contextlib.ExitStack() as closing:
            closing.enter_context(self._sandbox)
            self.data.mkdir()
            # It shares this machine's cores with its client, so it collects its garbage less often.
            self._sandbox.spawn(
                [*self._prefix, *getattr(self, f"_{self.kind}")()], self.folder / "log", {"GOGC": "400"}
            )
            self.client = self._client()
            errors = botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError
            wait_for(lambda: self.client.put_object(Bucket=self.new_bucket(), Key="probe"), self.kind, ignore=errors)
            closing.pop_all()
        return self

    def __exit__(self, *error):
        self._sandbox.close()

    def new_bucket(self, **options):
        self.client.create_bucket(Bucket=(name := f"bucket-{secrets.token_hex(4)}"), **options)
        return name

    def objects(self, bucket):
        """Each key's ETag."""
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket)
        return {one["Key"]: one.get("ETag") for page in pages for one in page.get("Contents", [])}

    def uploads(self, bucket):
        """The keys of those that are neither complete nor given up."""
        try:
            return [one["Key"] for one in self.client.list_multipart_uploads(Bucket=bucket).get("Uploads", [])]
        except self.client.exceptions.NoSuchUpload:
            return []

    def read(self, url):
        bucket, _slash, key = url.removeprefix("s3://").partition("/")
        return self.client.get_object(Bucket=bucket, Key=key)["Body"].read()

    def _client(self):
        session = botocore.session.Session()
        for name in ("config_file", "credentials_file"):
            session.set_config_variable(name, "/dev/null")
        checksums = dict.fromkeys(("request_checksum_calculation", "response_checksum_validation"), "when_required")
        return boto3.Session(botocore_session=session).client(
            "s3",
            region_name="us-east-1",
            endpoint_url=self.env["AWS_ENDPOINT_URL"],
            aws_access_key_id=self.env["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=self.env["AWS_SECRET_ACCESS_KEY"],
            verify=self.env.get("AWS_CA_BUNDLE"),
            config=botocore.config.Config(proxies={}, retries={"total_max_attempts": 1}, **checksums),
        )

    def _rclone(self):
        keys = f"{self.env['AWS_ACCESS_KEY_ID']},{self.env['AWS_SECRET_ACCESS_KEY']}"
        flags = [f"--addr=127.0.0.1:{self.port}", f"--auth-key={keys}"]
        if self._tls:
            authority = Authority(self.folder / "pki")
            pair, self.env["AWS_CA_BUNDLE"] = authority.issue("server"), str(authority.cert)
            flags += [f"--cert={pair.cert}", f"--key={pair.key}"]
        return [programs.from_conda_forge("rclone") / "rclone", "serve", "s3", *flags, self.data]

    def _seaweedfs(self):
        def identity(keys, *actions):
            credentials = {"accessKey": keys["AWS_ACCESS_KEY_ID"], "secretKey": keys["AWS_SECRET_ACCESS_KEY"]}
            return {"name": credentials["accessKey"], "credentials": [credentials], "actions": actions}

        identities = [identity(self.env, "Admin", "Read", "List", "Write"), identity(READER, "Read", "List")]
        (config := self.folder / "s3.json").write_text(json.dumps({"identities": identities}))
        flags = {"dir": self.data, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.port": self.port, "s3.config": config}
        flags |= {"master.telemetry": "false", "admin.ui": "false", "webdav": "false", "s3.port.iceberg": 0}
        flags |= {f"{part}.localSocket": self.folder / f"{part}.sock" for part in ("filer", "s3")}
        return [programs.from_conda_forge("seaweedfs") / "weed", "mini", *(f"-{k}={v}" for k, v in flags.items())]
