"""A real S3 server, SeaweedFS, on loopback."""

import json
import subprocess

from harness import PATIENCE, eventually
from harness.environments import interpreter, programs
from harness.program import environment, free_ports

PORT_FLAGS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


class S3:
    def __init__(self, folder):
        self.ports = dict(zip(PORT_FLAGS, free_ports(len(PORT_FLAGS)), strict=True))
        self.address = f"127.0.0.1:{self.ports['s3.port']}"
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://{self.address}",
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        user = {"name": "tester", "credentials": [{"accessKey": "tester", "secretKey": "dummy"}], "actions": ["Admin"]}
        (folder / "users.json").write_text(json.dumps({"identities": [user]}))
        command = [programs("s3") / "weed", "server", "-s3", f"-dir={folder}", f"-s3.config={folder}/users.json"]
        command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"]
        command += ["-master.volumeSizeLimitMB=16", "-volume.max=64", "-volume.minFreeSpace=1MiB"]
        command += [f"-{flag}={port}" for flag, port in self.ports.items()]
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        self._client = subprocess.Popen(
            [interpreter("pull"), "-u", "-c", CLIENT],
            env=environment(**self.variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def wait_until_ready(self):
        eventually(lambda: self._call("mkdirs", "models", True) == "ok")

    def _call(self, *call):
        print(repr(call), file=self._client.stdin, flush=True)
        return self._client.stdout.readline().strip()

    def call(self, method, *arguments):
        """A method of s3fs."""
        assert self._call(method, *arguments) == "ok"

    def upload(self, folder, path):
        for file in sorted(filter(lambda each: each.is_file(), folder.rglob("*"))):
            self.call("put_file", str(file), f"{path}/{file.relative_to(folder)}")

    def close(self):
        for process in (self._client, self.process):
            with process:
                process.kill()
                process.wait(PATIENCE)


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
