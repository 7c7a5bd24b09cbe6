"""What a config.pbtxt says takes effect, as Triton's client sees it."""

import json
from concurrent.futures import ThreadPoolExecutor, as_completed

import numpy as np
import pytest
from harness import PATIENCE, assert_mentions
from harness.clients import Status, refused
from harness.models import EXPORTED
from harness.program import run
from harness.tensors import assert_close, assert_same, noise
from harness.triton import Client, add_model, start, times
from PIL import Image

SIMPLE = """
name: "simple"
platform: "onnxruntime_onnx"
max_batch_size: 8
input [ { name: "INPUT0" data_type: TYPE_INT32 dims: [ 16 ] }, { name: "INPUT1" data_type: TYPE_INT32 dims: [ 16 ] } ]
output [ { name: "OUTPUT0" data_type: TYPE_INT32 dims: [ 16 ] } ]
"""
SIMPLE_GRAPH = """(int32[N, W] INPUT0, int32[N, W] INPUT1) => (int32[N, W] OUTPUT0, int32[N, W] OUTPUT1) {
    OUTPUT0 = Add(INPUT0, INPUT1)  OUTPUT1 = Sub(INPUT0, INPUT1) }"""

CLASSIFIER = """
platform: "onnxruntime_onnx"
max_batch_size : 0
input { name: "data" data_type: TYPE_FP32 format: FORMAT_NCHW dims: [ 3, 8, 8 ] reshape { shape: [ 1, 3, 8, 8 ] } }
output { name: "fc" data_type: TYPE_FP32 dims: [ 3 ] reshape { shape: [ 1, 3, 1, 1 ] } label_filename: "names.txt" }
"""
CLASSIFIER_GRAPH = "(float[1, 3, 8, 8] data) => (float[1, 3, 1, 1] fc) { fc = GlobalAveragePool(data) }"

PAIRS = """
input { name: "x" data_type: TYPE_FP32 dims: 2 }
output { name: "y" data_type: TYPE_FP32 dims: 2 }
"""
AN_HOUR = "max_queue_delay_microseconds: 3600000000"
EXPORT = """
max_batch_size: 2
input [ { name: "apple" data_type: TYPE_FP32 dims: 3 }, { name: "zebra" data_type: TYPE_FP32 dims: 3 } ]
output [ { name: "margin" data_type: TYPE_FP32 dims: 2 }, { name: "scores" data_type: TYPE_FP32 dims: 2 } ]
"""
LOOKUP = "(int64[N] index) => (float[N] value) <float[3] table = {10, 20, 30}> { value = Gather(table, index) }"
WARM_LOOKUP = """
input { name: "index" data_type: TYPE_INT64 dims: -1 }
model_warmup { name: "from a file" batch_size: 1
               inputs { key: "index" value { data_type: TYPE_INT64 dims: 2 input_data_file: "indices" } } }
"""
REFUSED = {
    "sequence": ('platform: "onnxruntime_onnx" max_batch_size: 8 sequence_batching {}', "sequence batching"),
    "loader": ('backend: "dali"', "'dali'"),
    "plan": ('platform: "tensorrt_plan"', "'tensorrt'"),
}


def add_warm_lookup(repository, name, indices):
    folder = add_model(repository, name, WARM_LOOKUP, LOOKUP) / "warmup"
    folder.mkdir(exist_ok=True)
    np.int64(indices).tofile(folder / "indices")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    root = tmp_path_factory.mktemp("repository")
    add_model(root, "simple", SIMPLE, SIMPLE_GRAPH)
    (add_model(root, "classifier", CLASSIFIER, CLASSIFIER_GRAPH) / "names.txt").write_text("red\ngreen\n")
    add_model(root, "no_config", None, times(3))
    add_model(root, "tuned", 'response_cache { enable: true } parameters { key: "execution_mode" }', times(1))
    scalar = 'input { name: "x" data_type: TYPE_FP32 dims: 1 } output { name: "y" data_type: TYPE_FP32 dims: 1 }'
    add_model(root, "scalar", scalar, "(float x) => (float y) { y = Neg(x) }")
    add_warm_lookup(root, "warm", [0, 2])
    for version in (1, 2, 3):
        add_model(root, "versions", "version_policy { specific { versions: [1, 2] } }", times(version), version=version)

    pictures = add_model(root, "pictures", "max_batch_size: 4", CLASSIFIER_GRAPH.replace("[1,", "[N,"))
    (pictures / "portico.yaml").write_text("inputs: {data: {image: unit}}")

    for name, batching in {
        "delayed": f"preferred_batch_size: 3 {AN_HOUR}",
        "impatient": f"{AN_HOUR} default_queue_policy {{ default_timeout_microseconds: 1000 }}",
        "lenient": "max_queue_delay_microseconds: 20000 default_queue_policy { timeout_action: DELAY }",
        "short_queue": f"{AN_HOUR} priority_levels: 2 default_priority_level: 2"
        " priority_queue_policy { key: 2 value { max_queue_size: 1 } }",
    }.items():
        add_model(root, name, f"max_batch_size: 4 {PAIRS} dynamic_batching {{ {batching} }}", times(2))

    ir = {name: EXPORTED / name for name in ("model.xml", "model.bin")}
    add_model(root, "ir", f'backend: "openvino" {EXPORT}', files=ir)
    add_model(root, "saved_model", EXPORT, files={"model.savedmodel": EXPORTED / "saved_model"})
    add_model(root, "graphdef", f'backend: "tensorflow" {EXPORT}', files={"model.graphdef": EXPORTED / "frozen.pb"})
    one_row = f'backend: "openvino" default_model_filename: "model.onnx" max_batch_size: 4 {PAIRS}'
    add_model(root, "exported_for_one_row", one_row, times(5).replace("N,", "1,"))
    converted = PAIRS.replace("TYPE_FP32", "TYPE_UINT8", 1).replace("TYPE_FP32", "TYPE_INT32")
    add_model(root, "converted", one_row.replace(PAIRS, converted), times(5))

    for name, (config, _) in REFUSED.items():
        add_model(root, name, config, times(1))
    return root


@pytest.fixture(scope="module")
def server(repository):
    with start(repository) as server:
        yield server


@pytest.fixture(params=["http", "grpc"])
def triton(request, server):
    with Client(server, request.param) as client:
        yield client


@pytest.fixture
def grpc(server):
    with Client(server) as client:
        yield client


def integers(*shape):
    first = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    return {"INPUT0": first, "INPUT1": 3 * first}


@pytest.mark.parametrize("rows", [1, 8])
def test_only_the_listed_outputs_come_back(triton, rows):
    inputs = integers(rows, 16)
    assert_same(triton.run("simple", inputs), {"OUTPUT0": inputs["INPUT0"] + inputs["INPUT1"]})


@pytest.mark.parametrize("shape", [(9, 16), (16,), (1, 15)], ids=["too many rows", "no axis of rows", "other dims"])
def test_a_request_must_fit_the_config_and_not_only_the_model(triton, shape):
    with refused(Status.INVALID, "INPUT"):
        triton.run("simple", integers(*shape))


def test_the_config_comes_back_completed(triton):
    config = triton.get_model_config("simple")
    assert (config["backend"], config["max_batch_size"], config["input"][0]["dims"]) == ("onnxruntime", 8, [16])
    assert triton.get_model_metadata("simple")["inputs"][0]["shape"] == [-1, 16]

    config = triton.get_model_config("no_config")
    assert (config["platform"], config["max_batch_size"], config["input"][0]["dims"]) == ("onnxruntime_onnx", 64, [2])
    assert triton.factor("no_config") == 3


def test_clients_see_the_dims_and_the_model_the_reshape(triton):
    data = noise(3, 8, 8)
    assert_close(triton.run("classifier", {"data": data}), {"fc": data.mean(axis=(1, 2))})


def test_the_calls_of_the_image_client(triton):
    metadata, config = triton.get_model_metadata("classifier"), triton.get_model_config("classifier")
    (picture,), (scores,) = metadata["inputs"], metadata["outputs"]
    assert (config["max_batch_size"], config["input"][0]["format"]) == (0, "FORMAT_NCHW")
    assert (picture["datatype"], scores["datatype"]) == ("FP32", "FP32")

    data = noise(*picture["shape"]) + np.float32([0, 9, 5]).reshape(3, 1, 1)
    best = [triton.module.InferRequestedOutput(scores["name"], class_count=3)]
    classes = triton.run("classifier", {picture["name"]: data}, outputs=best)[scores["name"]]
    assert [entry.split(b":")[1:] for entry in classes] == [[b"1", b"green"], [b"2"], [b"0", b"red"]]


def test_the_calls_of_perf_analyzer(triton):
    metadata, config = triton.get_model_metadata("simple"), triton.get_model_config("simple")
    assert "statistics" in triton.get_server_metadata()["extensions"]
    for side in ("input", "output"):
        assert [tensor["name"] for tensor in config[side]] == [tensor["name"] for tensor in metadata[f"{side}s"]]

    def counts():
        (entry,) = triton.get_inference_statistics("simple")["model_stats"]
        return np.int64([entry["inference_count"], entry["inference_stats"]["success"]["count"]])

    before, rows = counts(), config["max_batch_size"]
    shapes = {tensor["name"]: [rows, *tensor["shape"][1:]] for tensor in metadata["inputs"]}
    triton.run("simple", {name: np.zeros(shape, np.int32) for name, shape in shapes.items()})
    assert list(counts() - before) == [8, 1]


def test_a_scalar_is_declared_as_one_element(triton):
    assert_same(triton.run("scalar", {"x": np.float32([2])}), {"y": np.float32([-2])})


def test_portico_yaml_applies_on_top(triton, tmp_path):
    Image.new("RGB", (20, 20), (255, 0, 51)).save(tmp_path / "a.png")
    outputs = triton.run("pictures", {"data": np.array([(tmp_path / "a.png").read_bytes()], object)})
    assert_close(outputs, {"fc": np.float32([1, 0, 0.2]).reshape(1, 3, 1, 1)})


def test_the_version_policy(grpc):
    assert [grpc.factor("versions", version) for version in ("", "1", "2")] == [2, 1, 2]
    assert not grpc.is_model_ready("versions", "3")


@pytest.mark.parametrize("name", ["ir", "saved_model", "graphdef"])
def test_the_other_backends(grpc, name):
    record = json.loads((EXPORTED / "tensorflow.json").read_text())
    inputs, outputs = ({key: np.float32(rows) for key, rows in record[side].items()} for side in ("inputs", "outputs"))
    assert_close(grpc.run(name, inputs), outputs)


def test_the_openvino_backend_gives_a_model_its_max_batch_size(grpc):
    assert_close(grpc.run("exported_for_one_row", {"x": noise(3, 2)}), {"y": 5 * noise(3, 2)})


def test_the_openvino_backend_converts_to_the_configs_types(grpc):
    assert_same(grpc.run("converted", {"x": np.uint8([[1, 200]])}), {"y": np.int32([[5, 1000]])})


@pytest.mark.concurrency
def test_requests_wait_for_the_preferred_size_and_share_a_run(grpc):
    rows = [noise(1, 2, seed=seed) for seed in range(3)]
    with ThreadPoolExecutor(3) as pool:
        replies = pool.map(lambda x: grpc.run("delayed", {"x": x}, client_timeout=PATIENCE), rows)
    for x, reply in zip(rows, replies, strict=True):
        assert_same(reply, {"y": 2 * x})
    (statistics,) = grpc.get_inference_statistics("delayed")["model_stats"]
    assert (statistics["inference_count"], statistics["execution_count"]) == (3, 1)


def test_a_request_that_waits_past_the_timeout_is_refused(grpc):
    with refused(Status.UNAVAILABLE, "waited"):
        grpc.run("impatient", {"x": noise(1, 2)}, client_timeout=PATIENCE)


def test_a_requests_own_timeout_refuses_it_unless_the_action_is_delay(grpc):
    with refused(Status.UNAVAILABLE, "deadline"):
        grpc.run("short_queue", {"x": noise(1, 2)}, timeout=1, client_timeout=PATIENCE)
    assert_same(grpc.run("lenient", {"x": noise(1, 2)}, timeout=1), {"y": 2 * noise(1, 2)})


@pytest.mark.concurrency
def test_each_priority_has_its_own_queue_size(grpc):
    def call(rows, priority):
        return grpc.run("short_queue", {"x": noise(rows, 2)}, priority=priority, client_timeout=PATIENCE)

    with ThreadPoolExecutor(2) as pool:
        calls = as_completed([pool.submit(call, 1, 0) for _ in range(2)])
        with refused(Status.UNAVAILABLE, "priority 2"):
            next(calls).result()
        assert_same(call(3, 1), {"y": 2 * noise(3, 2)})  # It fills the batch.
        assert_same(next(calls).result(), {"y": 2 * noise(1, 2)})


def test_refused_models_are_listed_and_do_not_block_readiness(triton):
    assert triton.is_server_ready()
    index = triton.index()
    assert index["warm"]["state"] == "READY"
    for name, (_, feature) in REFUSED.items():
        assert index[name]["state"] == "UNAVAILABLE"
        assert_mentions(index[name]["reason"], "config.pbtxt', line 1", feature)


def test_each_gap_is_logged_once(server):
    for phrase in ("response_cache.enable has no effect", "'execution_mode'] has no effect", "sequence batching"):
        assert server.log.count(phrase) == 1, server.log


def test_inspect_reports_a_whole_repository(repository):
    result = run("inspect", "--json", repository)
    models = {model["name"]: model for model in json.loads(result.stdout)["models"]}
    assert result.returncode == 1
    assert {name for name, model in models.items() if not model["ready"]} == REFUSED.keys()
    assert len(models["tuned"]["notes"]) == 2
    assert models["simple"]["inputs"][0]["shape"] == [-1, 16]


def test_inspect_knows_tritons_files_without_a_config(tmp_path):
    add_model(tmp_path, "saved", files={"model.savedmodel": EXPORTED / "saved_model"})
    (add_model(tmp_path, "plan") / "1/model.plan").write_bytes(b"ftrt")
    assert_mentions(run("inspect", tmp_path).stdout, "saved, version 1", "model.plan' is a TensorRT plan")


def test_a_config_that_does_not_fit_its_model_says_why(tmp_path):
    add_warm_lookup(tmp_path, "cold", [0, 7])
    add_model(tmp_path, "misnamed", 'input { name: "z" }', times(1))
    add_model(tmp_path, "mistyped", 'input { name: "x" data_type: TYPE_INT64 }', times(1))
    add_model(tmp_path, "misshapen", 'max_batch_size: 4 input { name: "x" dims: [ -1, 2 ] }', times(1))
    errors = {
        model["name"]: model["error"] for model in json.loads(run("inspect", "--json", tmp_path).stdout)["models"]
    }
    assert_mentions(errors["cold"], "'from a file'")
    assert_mentions(errors["misnamed"], "misnamed/config.pbtxt", "'z'", "'x'")
    assert_mentions(errors["mistyped"], "INT64", "FP32")
    assert_mentions(errors["misshapen"], "[-1, 2]")
