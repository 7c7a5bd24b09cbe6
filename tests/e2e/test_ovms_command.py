"""`portico ovms`: its flags, its versions, and the routes under /v1/config."""

import json
import shutil
import subprocess
from contextlib import closing

import numpy as np
import pytest
from harness import PATIENCE, assert_mentions, eventually
from harness.http1 import Http1
from harness.models import EXPORTED
from harness.ovms import infer, inputs_of, ovms, port_flags, sample, write_config, write_model
from harness.program import BINARY, Server, environment, run
from numpy.testing import assert_allclose, assert_array_equal

ONE = np.ones((1, 1), np.float32)
NO_POLLING = "--file_system_poll_wait_seconds=0"


def write_versions(folder, *numbers):
    """Each answers 1 with its number."""
    for number in numbers:
        graph = "(float[1, 1] x) => (float[1, 1] y) { y = Mul(x, w) }"
        write_model(folder / str(number), graph, w=np.float32([number]))


def call(server, method, path):
    with closing(Http1(server)) as http:
        return http.get(path) if method == "GET" else http.post(path, b"")


def reload(server):
    return call(server, "POST", "/v1/config/reload")


def states(server, model):
    versions = call(server, "GET", "/v1/config").json.get(model, {}).get("model_version_status", [])
    return {version["version"]: version["state"] for version in versions}


def test_a_single_model_from_flags(tmp_path):
    write_model(tmp_path / "m/3", "(float[1, 3, 2, 2] x) => (float[1, 3, 2, 2] y) { y = Neg(x) }")
    flags = [
        *("--model_name", "m", "--model_path", "m", "--batch_size", "-1", "--layout", '{"x": "NHWC:NCHW"}'),
        *("--plugin_config", '{"NUM_STREAMS": "1", "GPU_QUEUE_THROTTLE": "LOW"}', "--nireq=2"),
        *("--model_version_policy", '{"all": {}}'),
        *("--target_device", "GPU", "--device", "cpu", "--stateful=false", "--log_level", "DEBUG", "--log_path", "log"),
        *("--mean", "[1,2,3]", "--scale", "2", "--rest_workers", "4", "--cache_dir", "cache", "--metrics_enable"),
    ]
    with ovms(*flags, cwd=tmp_path) as server:
        x = sample(2, 2, 2, 3)
        assert_allclose(
            infer(server, "m", x=x)["y"], ((np.float32([1, 2, 3]) - x) / 2).transpose(0, 3, 1, 2), atol=1e-6
        )
        available = {"version": "3", "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": "OK"}}
        assert call(server, "GET", "/v1/config").json == {"m": {"model_version_status": [available]}}
    assert_mentions((tmp_path / "log").read_text(), "--rest_workers has no")
    assert_mentions((tmp_path / "log").read_text(), "'GPU_QUEUE_THROTTLE' has no effect on the CPU")


def test_a_link_named_ovms_serves_a_single_file(tmp_path):
    write_versions(tmp_path, 5)
    (tmp_path / "ovms").symlink_to(BINARY)
    command = [tmp_path / "ovms", "--model_name=m", "--model_path", tmp_path / "5/network.onnx", *port_flags()]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("Try it") for line in process.stdout)
            url = f"http://127.0.0.1:{command[command.index('--rest_port') + 1]}/v2/models/m/versions/1"
            assert json.loads(run("infer", url, "[[2]]", "--json").stdout)["outputs"][0]["data"] == [10]
        finally:
            process.terminate()
        assert process.wait(PATIENCE) == 0


SINGLE = ["--model_name=m", "--model_path=m"]


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ([], "give --config_path, or --model_name with --model_path"),
        (["--config_path=c.json", "--shape=auto"], "--shape does not go with --config_path"),
        (["--config_path=absent.json"], "cannot read 'absent.json'"),
        ([*SINGLE, "--port=0", "--rest_port=0"], "give --port, --rest_port or both"),
        ([*SINGLE, "--port=9", "--rest_port=9"], "must differ"),
        ([*SINGLE, "--shape=1,3"], "--shape: expected"),
        (["--config_path=nosuch://bucket/c.json"], "--config_path: remote storage is not supported"),
        ([*SINGLE, "--stateful"], "--stateful: stateful models are not supported"),
        ([*SINGLE, "--allowed_origins=example.com"], "--allowed_origins: 'example.com' is not an origin"),
        ([*SINGLE, "--cpu_extension=x.so"], "--cpu_extension: custom operators"),
    ],
)
def test_flags_that_stop_start_up(flags, phrase):
    result = run("ovms", *port_flags(), *flags)
    assert result.returncode != 0
    assert_mentions(result.stderr, phrase)


def test_version_policies_and_reloading(tmp_path):
    write_versions(tmp_path / "m", 1, 2, 3)
    config = write_config(tmp_path, {"m": {}})
    with ovms("--config_path", config, NO_POLLING) as server:
        assert states(server, "m") == {"3": "AVAILABLE"}
        for policy, served in [
            ({"latest": {"num_versions": 2}}, [2, 3]),
            ({"all": {}}, [1, 2, 3]),
            ({"specific": {"versions": [1, 2]}}, [1, 2]),
        ]:
            write_config(tmp_path, {"m": {"model_version_policy": policy}})
            versions = reload(server).json["m"]["model_version_status"]
            assert [int(version["version"]) for version in versions if version["state"] == "AVAILABLE"] == served
            assert [infer(server, "m", version=str(number), x=ONE)["y"].item() for number in served] == served
        eventually(lambda: states(server, "m")["3"] == "END")

        write_config(tmp_path, {"m": {"shape": "(1,"}})
        assert_mentions(reload(server).error, "model 'm'", "line 7, key", "shape")
        config.write_text('{"model_config_list": [\n  oops')
        reply = reload(server)
        assert reply.status == 412
        assert_mentions(reply.error, "config.json', line 2")
        assert infer(server, "m", x=ONE)["y"] == 2


def test_polling_follows_the_config_and_the_folders(tmp_path):
    write_versions(tmp_path / "m", 1)
    with ovms("--config_path", write_config(tmp_path, {}), "--file_system_poll_wait_seconds=0.05") as server:
        assert call(server, "GET", "/v2/health/ready").status == 200
        write_config(tmp_path, {"m": {}})
        eventually(lambda: states(server, "m") == {"1": "AVAILABLE"})
        write_config(tmp_path, {"m": {"batch_size": 2}})
        eventually(lambda: inputs_of(server, "m") == {"x": ("FP32", [2, 1])})
        (tmp_path / "m/1/mapping_config.json").write_text('{"inputs": {"x": "z"}}')
        eventually(lambda: "z" in inputs_of(server, "m"))
        write_versions(tmp_path / "m", 2)
        eventually(lambda: states(server, "m") == {"1": "END", "2": "AVAILABLE"})
        write_config(tmp_path, {})
        eventually(lambda: not states(server, "m"))


def test_a_loaded_model_no_longer_needs_its_files(tmp_path):
    """Even to compile for new sizes."""
    shutil.copytree(EXPORTED, tmp_path / "exported")
    write_model(tmp_path, "(float[1, 64] x) => (float[1, 64] y) { y = MatMul(x, w) }", w=(64, 64))
    paths = {"ir": "exported/model.xml", "saved": "exported/saved_model/saved_model.pb", "onnx": "network.onnx"}
    paths |= {"paddle": "exported/model.pdmodel", "tflite": "exported/model.tflite"}
    config = write_config(tmp_path, {name: {"base_path": path, "batch_size": "auto"} for name, path in paths.items()})
    with ovms("--config_path", config, NO_POLLING) as server:
        inputs = {m: {name: sample(2, shape[1]) for name, (_, shape) in inputs_of(server, m).items()} for m in paths}
        before = {model: infer(server, model, **inputs[model]) for model in paths}
        for file in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
            with file.open("r+b") as opened:
                opened.write(b"\x7f" * file.stat().st_size)
        for model in list(paths) * 40:
            for name, values in infer(server, model, **inputs[model]).items():
                assert_allclose(values, before[model][name], atol=1e-5)


@pytest.mark.skipif(BINARY.parents[1].name in {"asan", "tsan"}, reason="a sanitizer aborts when `new` fails")
def test_a_shape_too_large_for_memory_fails_only_its_model(tmp_path):
    write_versions(tmp_path / "m", 4)
    config = write_config(tmp_path, {"m": {}, "vast": {"base_path": "m", "shape": "(1000000000,1000000)"}})
    with ovms("--config_path", config) as server:
        assert infer(server, "m", x=ONE)["y"] == 4
        assert_mentions(server.log, "model 'vast' cannot be served", "memory")


@pytest.fixture
def mixed_config(tmp_path):
    write_versions(tmp_path / "m", 4)
    models = {"m": {"allow_cache": True}, "state": {"stateful": True}}
    pipeline = {"name": "dag", "inputs": [], "nodes": [{"type": "custom", "library_name": "ocr"}], "outputs": []}
    lists = {"pipeline_config_list": [pipeline], "mediapipe_config_list": [{"name": "graph"}]}
    return write_config(tmp_path, models, monitoring={"metrics": {"enable": True}}, **lists)


REFUSED = {"state": "stateful models", "dag": "library 'ocr'", "graph": "MediaPipe graphs"}


def test_what_is_not_supported_is_listed_with_its_reason(mixed_config):
    with ovms("--config_path", mixed_config) as server:
        reply = reload(server)
        assert reply.status == 200
        for model, reason in REFUSED.items():
            status = reply.json[model]["model_version_status"][0]["status"]
            assert status["error_code"] == "FAILED_PRECONDITION"
            assert_mentions(status["error_message"], reason, "not supported", "config.json', line")
        assert_array_equal(infer(server, "m", x=ONE)["y"], [[4]])
        assert server.log.count("'allow_cache' has no effect") == 1

    report = run("inspect", mixed_config)
    assert_mentions(report.stdout + report.stderr, "'allow_cache' has no effect", *REFUSED.values())


@pytest.mark.parametrize(("flags", "status"), [([], 403), (["--allow-admin"], 200)])
def test_under_serve_reloading_needs_permission(mixed_config, flags, status):
    with Server(mixed_config, *flags) as server:
        assert states(server, "m") == {"4": "AVAILABLE"}
        assert reload(server).status == status
