"""Versions and side files that change under a running server."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np
import onnx
import pytest
import tritonclient.grpc
import tritonclient.http
import zoo
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import PATIENCE, assert_mentions, eventually, triton
from harness.clients import GrpcRaw, open_channel
from harness.http1 import Http1
from harness.messages import grpc_outputs, grpc_request, json_request
from harness.program import Server, run

QUICKLY = "--poll-interval=10ms"
X = np.arange(64, dtype=np.float32).reshape(1, 64)


def times(factor):
    """A model that multiplies by `factor`."""
    weights = np.eye(64, dtype=np.float32) * factor
    return zoo.parse("(float[N, 64] x) => (float[N, 64] y) { y = MatMul(x, w) }", w=weights)


def put(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.SerializeToString() if isinstance(contents, onnx.ModelProto) else contents.encode())


def ask(server, path="m"):
    """The version that answered and the factor that it used, or the status of a refusal."""
    with closing(Http1(server)) as http:
        reply = http.post(f"/v2/models/{path}/infer", json_request({"x": X}, ()))
    return (reply.json["model_version"], reply.outputs["y"][0, 1]) if reply.status == 200 else reply.status


def rest_caller(server):
    http = Http1(server)

    def call():
        reply = http.post("/v2/models/m/infer", json_request({"x": X}, ()))
        return reply.outputs["y"], reply.json["model_version"]

    return http, call


def grpc_caller(server):
    client = GrpcRaw(server)

    def call():
        rows = np.repeat(X, 200, axis=0)  # Too many for an I/O thread.
        reply = client.call(grpc_request("m", {"x": rows}, ()))
        return grpc_outputs(reply)["y"], reply.model_version

    return client, call


@contextmanager
def constant_load(server):
    """Every reply must succeed, hold what its version computes, and be no older than the one before."""
    done = threading.Event()
    seen = set()

    def keep_calling(open_caller):
        connection, call = open_caller(server)
        with closing(connection):
            newest = 0
            for _ in range(1_000_000):
                y, version = call()
                assert (y == X * int(version)).all()
                assert int(version) >= newest
                newest = int(version)
                seen.add(newest)
                if done.is_set():
                    return

    with ThreadPoolExecutor(3) as pool:
        callers = [pool.submit(keep_calling, kind) for kind in (rest_caller, rest_caller, grpc_caller)]
        try:
            yield lambda version: eventually(lambda: version in seen or any(caller.done() for caller in callers))
        finally:
            done.set()
            for caller in callers:
                caller.result()


@pytest.mark.concurrency
def test_fifty_swaps_under_load_fail_no_request(tmp_path):
    folder = tmp_path / "m"
    put(folder / "1/model.onnx", times(1))

    def await_report(version):
        eventually(lambda: f"version {version} cannot be served" in server.log)

    def copy_in_halves(version, path, contents):
        with path.open("wb", buffering=0) as file:
            file.write(contents[: len(contents) // 2])
            eventually(lambda: ask(server, f"m/versions/{version}") == 503)
            file.write(contents[len(contents) // 2 :])

    with Server(folder, QUICKLY) as server, constant_load(server) as await_reply_from:
        for version in range(3, 103, 2):
            model = folder / f"{version}/model.onnx"
            if version % 5 == 0:
                put(folder / f"{version - 1}/model.onnx", "not a model")
                await_report(version - 1)
            if version % 7 == 0:
                model.parent.mkdir()
                copy_in_halves(version, model, times(version).SerializeToString())
            elif version % 9 == 0:
                staged = tmp_path / f"staged{version}"
                staged.mkdir()
                onnx.save(times(version), staged / "model.onnx", save_as_external_data=True, location="weights")
                weights = (staged / "weights").read_bytes()
                (staged / "weights").unlink()
                staged.rename(model.parent)
                copy_in_halves(version, model.parent / "weights", weights)
            else:
                put(model, times(version))
            await_reply_from(version)
            shutil.rmtree(folder / str(version - 2))
        assert ask(server) == ("101", 101)
        assert server.log.count("is out of service") >= 49


def test_a_broken_version_is_reported_once_and_readiness_holds(tmp_path):
    put(tmp_path / "all/m/1/model.onnx", times(1))
    with Server(tmp_path / "all", QUICKLY) as server, closing(Http1(server)) as http:
        put(tmp_path / "staged/model.onnx", "not a model")
        (tmp_path / "staged").rename(tmp_path / "all/m/2")
        eventually(lambda: ask(server, "m/versions/2") == 503)
        put(tmp_path / "all/late/model.onnx", times(7))
        eventually(lambda: ask(server, "late") == ("1", 7))
        shutil.rmtree(tmp_path / "all/late")
        eventually(lambda: ask(server, "late") == 404)

        assert server.log.count("model 'm' version 2 cannot be served") == 1
        assert ask(server) == ("1", 1)
        assert http.get("/v2/health/ready").status == 200


def test_a_health_watcher_hears_when_a_mended_model_makes_the_server_ready(tmp_path):
    put(tmp_path / "m/1/model.onnx", "not a model")
    put(tmp_path / "sound/1/model.onnx", times(2))
    flags = "--exit-on-error=false", "--model-control-mode=poll", "--repository-poll-secs=1"
    with triton.start(tmp_path, *flags) as server, open_channel(server, port=server.ports[1]) as channel:
        watch = health_pb2_grpc.HealthStub(channel).Watch
        leaving, staying = (watch(health_pb2.HealthCheckRequest(), timeout=PATIENCE) for _ in range(2))
        assert next(leaving).status == next(staying).status == health_pb2.HealthCheckResponse.NOT_SERVING
        leaving.cancel()
        put(tmp_path / "m/1/model.onnx", times(1))
        assert next(staying).status == health_pb2.HealthCheckResponse.SERVING


def test_stray_and_missing_files_unload_nothing(tmp_path):
    folder = tmp_path / "all"
    put(folder / "m/1/model.onnx", times(1))
    put(folder / "other/model.onnx", times(2))
    with Server(folder, QUICKLY) as server:
        put(folder / "stray.onnx", times(3))
        (folder / "2").mkdir()
        shutil.rmtree(folder / "m/1")
        eventually(lambda: "model 'm' serves what it can" in server.log)
        put(folder / "late/model.onnx", times(7))
        eventually(lambda: ask(server, "late") == ("1", 7))
        assert [ask(server, name) for name in ("m", "other")] == [("1", 1), ("1", 2)]


def test_a_file_written_over_is_served_anew(tmp_path):
    put(tmp_path / "m.onnx", times(1))
    with Server(tmp_path / "m.onnx", QUICKLY) as server:
        put(tmp_path / "m.onnx", times(2))
        eventually(lambda: ask(server) == ("1", 2))


def test_a_mounted_volume_is_followed_through_its_links(tmp_path):
    """Kubernetes writes a new hidden folder, and renames a link to it over `..data`."""
    volume = tmp_path / "m"

    def publish(factor, label):
        put(volume / f"..{factor}/model.onnx", times(factor))
        put(volume / f"..{factor}/labels.txt", "other\n" * 63 + label)
        (volume / "..next").symlink_to(f"..{factor}")
        (volume / "..next").rename(volume / "..data")

    def best():
        (prediction,) = http.post("/v2/models/m/infer?top=1", json_request({"x": X}, ())).json["predictions"][0]
        return prediction["label"], prediction["score"]

    publish(1, "cat")
    for name in "model.onnx", "labels.txt":
        (volume / name).symlink_to(f"..data/{name}")
    with Server(volume, QUICKLY) as server, closing(Http1(server)) as http:
        publish(2, "dog")
        shutil.rmtree(volume / "..1")
        answers = set()
        eventually(lambda: answers.add(best()) or ("dog", 126) in answers)
        assert answers <= {("cat", 63), ("dog", 126)}


def best_label(server):
    with closing(Http1(server)) as http:
        return http.post("/v2/models/m/infer?top=1", json_request({"x": X}, ())).json["predictions"][0][0].get("label")


def test_labels_named_by_a_flag_reload(tmp_path):
    put(tmp_path / "m/model.onnx", times(1))
    put(tmp_path / "names", "other\n" * 63 + "cat")
    with Server(tmp_path / "m", "--labels", tmp_path / "names", QUICKLY) as server:
        assert best_label(server) == "cat"
        put(tmp_path / "names", "other\n" * 63 + "dog")
        eventually(lambda: best_label(server) == "dog")


def test_labels_and_settings_reload(tmp_path):
    folder = tmp_path / "m"
    put(folder / "1/model.onnx", times(1))
    with Server(folder, QUICKLY) as server:
        put(folder / "labels.txt", "other\n" * 63 + "cat")
        eventually(lambda: best_label(server) == "cat")
        put(folder / "portico.yaml", "outputs: {y: {labels: names/english}}")
        eventually(lambda: "serves as it was" in server.log)
        assert best_label(server) == "cat"
        for name in "dog", "bird":
            put(folder / "names/english", "other\n" * 63 + name)
            eventually(lambda name=name: best_label(server) == name)


def test_an_alias_works_wherever_a_version_does(tmp_path):
    folder = tmp_path / "m"
    for version in 1, 2, 3:
        put(folder / f"{version}/model.onnx", times(version))
    put(folder / "portico.yaml", "versions: {serve: [2], aliases: {stable: 1, canary: 3}}")
    with Server(folder, QUICKLY) as server:
        assert_mentions(server.summary, "m, version 1 or stable:", "m, version 2:", "m, version 3 or canary:")
        assert [ask(server, path) for path in ("m", "m/versions/stable")] == [("2", 2), ("1", 1)]
        for module in tritonclient.http, tritonclient.grpc:
            with closing(module.InferenceServerClient(server.address)) as client:
                assert client.is_model_ready("m", "canary")
                tensor = module.InferInput("x", X.shape, "FP32").set_data_from_numpy(X)
                assert (client.infer("m", [tensor], model_version="canary").as_numpy("y") == 3 * X).all()

        put(folder / "portico.yaml", "versions: {serve: [3], aliases: {stable: 3}}")
        eventually(lambda: ask(server, "m/versions/1") == 404)
        assert [ask(server, f"m/versions/{alias}") for alias in ("stable", "canary")] == [("3", 3), 404]


@pytest.mark.parametrize(
    ("settings", "phrases"),
    [
        ("versions: {serve: newest}", ["line 1", "'versions.serve'", "latest, all"]),
        ("versions:\n  serve: {lastest: 2}", ["line 2", "lastest", "latest"]),
        ("versions: {aliases: {2: 1}}", ["an alias starts with a letter"]),
        ("versions: {aliases: {stable: 5}}", ["'stable' names version 5", "[1]"]),
        ("versions: {serve: [1, 4]}", ["version 4, which is not there"]),
    ],
)
def test_inspect_explains_wrong_version_settings(tmp_path, settings, phrases):
    put(tmp_path / "m/1/model.onnx", times(1))
    put(tmp_path / "m/portico.yaml", settings)
    result = run("inspect", tmp_path / "m")
    assert result.returncode == 1
    assert_mentions(result.stdout, *phrases)
