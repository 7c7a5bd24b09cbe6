"""Repositories at a URL: what holds for any store on file://, and then a real S3 server."""

import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import closing

import grpc
import pytest
from harness import assert_mentions, eventually
from harness.clients import RefusedError, refused
from harness.hub import pull_environment
from harness.models import EXPORTED
from harness.ovms import ovms, write_config
from harness.program import BINARY, Server, run
from harness.s3 import s3_server
from harness.tfserving import Grpc, model_server
from harness.triton import LOOPBACK, Client, add_model, times

OFTEN = "--pull-interval=50ms"


@pytest.fixture
def env(tmp_path):
    return pull_environment(tmp_path / "cache")


class Folder:
    """A store whose files were all written long ago, so that no pull waits for them to settle."""

    def __init__(self, path):
        self.path, self.url = path / "store", f"file://{path}/store"
        self.drafts, self.clock = path / "drafts", 1e9
        self.path.mkdir()

    def add(self, model, factor, version=1):
        draft = add_model(self.drafts, model, graph=times(factor), version=version) / str(version)
        self.clock += 1
        os.utime(draft / "model.onnx", (self.clock, self.clock))
        (self.path / model).mkdir(exist_ok=True)
        shutil.rmtree(self.path / model / str(version), ignore_errors=True)
        draft.rename(self.path / model / str(version))


@pytest.fixture
def store(tmp_path):
    store = Folder(tmp_path)
    store.add("m", 1)
    return store


@pytest.fixture
def closed_endpoint():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def factor(server, model):
    with Client(server, "http") as client:
        try:
            return client.factor(model) if client.is_model_ready(model) else None
        except RefusedError:
            if client.is_model_ready(model):
                raise
            return None  # It went between the two calls.


def identities(folder):
    return {path.relative_to(folder): (path.stat().st_ino, path.stat().st_ctime_ns) for path in folder.rglob("*.onnx")}


def test_a_server_follows_versions_and_models_as_they_come_and_go(store, env):
    with Server(store.url, OFTEN, "--poll-interval=50ms", env=env) as server:
        assert factor(server, "m") == 1
        store.add("m", 2, version=2)
        store.add("other", 3)
        eventually(lambda: (factor(server, "m"), factor(server, "other")) == (2, 3))
        shutil.rmtree(store.path / "other")
        shutil.rmtree(store.path / "m/2")
        eventually(lambda: (factor(server, "m"), factor(server, "other")) == (1, None))


def test_a_pull_touches_only_the_versions_that_changed(store, env, tmp_path):
    def pull():
        assert run("pull", store.url, "--into", tmp_path / "copy", env=env).returncode == 0
        return identities(tmp_path / "copy/store")

    store.add("m", 2, version=2)
    before = pull()
    store.add("m", 5, version=2)
    after = pull()
    assert [str(path) for path in after if after[path] != before[path]] == ["m/2/model.onnx"]
    assert (tmp_path / "copy/store/m/2/model.onnx").read_bytes() == (store.path / "m/2/model.onnx").read_bytes()


def test_a_version_waits_for_the_settings_that_arrive_beside_it(store, env, tmp_path):
    command = [BINARY, "pull", store.url, "--into", tmp_path / "copy"]
    store.add("other", 3)
    (store.path / "m/1/model.onnx").touch()
    (labels := store.path / "m/labels.txt").write_text("first")
    with subprocess.Popen(command, env=env) as pull:
        while pull.poll() is None:
            os.utime(labels, (time.time(), time.time()))
            time.sleep(0.05)
    assert (pull.returncode, os.listdir(tmp_path / "copy/store/other")) == (0, ["1"])
    assert not (tmp_path / "copy/store/m").exists()


def test_a_start_takes_what_is_new_or_else_the_last_copy(store, env):
    assert run("infer", store.url, "[[1, 1]]", env=env).returncode == 0
    store.add("m", 2, version=2)
    with Server(store.url, "--poll-interval=0", env=env) as server:
        assert factor(server, "m") == 2
    with Server(store.url, env=env | {"PORTICO_PULL_PYTHON": "/nowhere"}) as server:
        assert factor(server, "m") == 2
        assert_mentions(server.log, "warning: cannot pull", "last copy stays in use")


def test_a_config_may_come_to_name_a_remote_model(store, env, tmp_path):
    config = write_config(tmp_path, {"first": {"base_path": f"{store.url}/m"}, "lost": {"base_path": "nosuch://b/m"}})
    with ovms("--config_path", config, OFTEN, env=env) as server:
        assert factor(server, "first") == 1
        assert_mentions(server.log, "'lost' cannot be served: cannot pull 'nosuch://b/m'")
        store.add("later", 2)
        write_config(tmp_path, {"second": {"base_path": f"{store.url}/later"}})
        eventually(lambda: factor(server, "second") == 2)


def test_no_request_starts_a_download(store, env, tmp_path):
    flags = [f"--model_base_path={store.url}/m", "--allow-admin", "--pull-interval=0"]
    with model_server(*flags, env=env) as server, closing(Grpc(server)) as rpc, Client(server, "http") as client:
        copies = identities(tmp_path / "cache")
        store.add("m", 2, version=2)
        store.add("other", 3)
        with refused(grpc.StatusCode.PERMISSION_DENIED, "cannot start a download"):
            rpc.reload({"name": "other", "base_path": f"{store.url}/other"})
        rpc.reload({"name": "renamed", "base_path": f"{store.url}/m"})
        client.load_model("renamed")
        assert client.factor("renamed") == 1
        assert identities(tmp_path / "cache") == copies


@pytest.mark.parametrize(("path", "phrase"), [("absent", "no files there"), ("m/1/model.onnx", "give the folder")])
def test_a_url_must_name_a_folder(store, env, path, phrase):
    result = run("pull", f"{store.url}/{path}", env=env)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert phrase in result.stderr


@pytest.mark.full
class TestS3:
    @pytest.fixture(scope="class")
    @classmethod
    def s3(cls, tmp_path_factory):
        with s3_server(tmp_path_factory.mktemp("s3")) as s3:
            yield s3

    @pytest.fixture
    def env(self, env, s3):
        return env | s3.variables

    @pytest.fixture
    def upload(self, s3, tmp_path):
        def upload(path, factor, version=1):
            folder = add_model(tmp_path, "draft", graph=times(factor)) / "1"
            s3.upload(folder, f"models/{path}/{version}")

        return upload

    def test_a_repository_serves_and_picks_up_a_new_version(self, s3, upload, env):
        upload("triton/m", 1)
        s3.call("pipe", "models/triton/m/config.pbtxt", b"max_batch_size: 4")
        flags = [f"--model-repository=s3://{s3.address}/models/triton", *LOOPBACK, "--model-control-mode=poll"]
        flags += ["--repository-poll-secs=1", "--pull-interval=1s"]
        with Server(*flags, command="tritonserver", ports=(), env=env) as server, Client(server) as client:
            assert (client.factor("m"), client.get_model_config("m")["max_batch_size"]) == (1, 4)
            upload("triton/m", 2, version=2)
            eventually(lambda: client.factor("m") == 2)

    def test_a_version_is_left_out_while_its_files_arrive(self, s3, upload, env, tmp_path):
        def trickle():
            for number in range(10_000):
                s3.call("pipe", f"models/slow/m/2/{number}.txt", b"more")
                if done.wait(0.2):
                    return

        def versions():
            subprocess.run([BINARY, "pull", "s3://models/slow", "--into", tmp_path / "copy"], env=env, check=True)
            return sorted(path.parent.name for path in tmp_path.glob("copy/slow/m/*/model.onnx"))

        for version in (1, 2, 3):
            upload("slow/m", version, version)
        s3.call("begin_upload", "models", "slow/m/3/weights.bin")
        done, uploader = threading.Event(), threading.Thread(target=trickle)
        uploader.start()
        try:
            assert versions() == ["1"]
        finally:
            done.set()
            uploader.join()
        s3.call("clear_multipart_uploads", "models")
        assert versions() == ["1", "2", "3"]

    def test_ovms_takes_its_endpoint_from_its_own_variable(self, s3, env, closed_endpoint):
        for name in ("model.xml", "model.bin"):
            s3.call("put_file", str(EXPORTED / name), f"models/ovms/1/{name}")
        variables = env | {"S3_ENDPOINT": env["AWS_ENDPOINT_URL"], "AWS_ENDPOINT_URL": closed_endpoint}
        with ovms("--model_name=m", "--model_path=s3://models/ovms", env=variables) as server:
            assert "openvino" in server.summary

    @pytest.mark.parametrize(
        ("url", "variables", "phrase"),
        [
            ("s3://absent/m", {}, "bucket does not exist"),
            ("s3://models/m", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "check the credentials"),
            ("s3://models/m", {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "there are no credentials"),
        ],
    )
    def test_a_failure_gives_one_line(self, env, url, variables, phrase):
        result = run("pull", url, env=env | variables)
        assert (result.returncode, result.stderr.count("\n")) == (1, 1)
        assert phrase in result.stderr

    def test_a_store_that_is_down_gives_one_line(self, env, closed_endpoint):
        result = run("pull", "s3://models/m", env=env | {"AWS_ENDPOINT_URL": closed_endpoint, "AWS_MAX_ATTEMPTS": "1"})
        assert (result.returncode, result.stderr.count("\n")) == (1, 1)
        assert_mentions(result.stderr, closed_endpoint, "check its address and the connection")
