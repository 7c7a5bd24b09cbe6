"""A real S3 server, SeaweedFS, on loopback."""

import json
import subprocess
from contextlib import contextmanager

from harness.daemon import daemon
from harness.environments import interpreter, programs
from harness.hub import pull_environment
from harness.program import free_ports

PORT_FLAGS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


@contextmanager
def s3_server(folder):
    """It has the bucket `models`."""
    ports = dict(zip(PORT_FLAGS, free_ports(len(PORT_FLAGS)), strict=True))
    user = {"name": "tester", "credentials": [{"accessKey": "tester", "secretKey": "dummy"}], "actions": ["Admin"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    command = [programs("s3") / "weed", "server", "-s3", f"-dir={folder}", f"-s3.config={folder}/users.json"]
    command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"]
    command += ["-master.volumeSizeLimitMB=16", "-volume.max=64", "-volume.minFreeSpace=1MiB"]
    command += [f"-{flag}={port}" for flag, port in ports.items()]
    s3 = S3(f"127.0.0.1:{ports['s3.port']}", folder)
    with s3.process, daemon(command, folder, s3.make_bucket):
        yield s3


class S3:
    """A client, in the interpreter that has s3fs."""

    def __init__(self, address, folder):
        self.address = address
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://{address}",
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": "dummy",
        }
        self.process = subprocess.Popen(
            [interpreter("pull"), "-u", "-c", CLIENT],
            env=pull_environment(folder, **self.variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def make_bucket(self):
        return self._call("mkdirs", "models", True) == "ok"

    def _call(self, *call):
        print(repr(call), file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    def call(self, method, *arguments):
        """A method of s3fs."""
        assert self._call(method, *arguments) == "ok"

    def upload(self, folder, path):
        for file in sorted(filter(lambda each: each.is_file(), folder.rglob("*"))):
            self.call("put_file", str(file), f"{path}/{file.relative_to(folder)}")


CLIENT = """
import ast, sys, s3fs
store = s3fs.S3FileSystem(use_listings_cache=False)
def begin_upload(bucket, key):
    store.call_s3("create_multipart_upload", Bucket=bucket, Key=key)
store.begin_upload = begin_upload
for method, *arguments in map(ast.literal_eval, sys.stdin):
    try:
        getattr(store, method)(*arguments)
        print("ok")
    except Exception as error:
        print(repr(repr(error)))
"""
