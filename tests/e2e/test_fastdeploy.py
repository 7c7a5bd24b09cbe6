"""`portico fastdeployserver`, on a repository laid out like FastDeploy's examples."""

import json

import numpy as np
import pytest
from harness import assert_mentions
from harness.clients import Status, refused
from harness.models import EXPORTED
from harness.program import run
from harness.tensors import assert_close, noise
from harness.triton import Client, add_model, start, times

PADDLE = {name: EXPORTED / name for name in ("model.pdmodel", "model.pdiparams")}

ON_TENSORRT = """
# 可选
name: "runtime"
backend: "fastdeploy"
max_batch_size: 4
input [ { name: "zebra", data_type: TYPE_FP32, dims: [ 3 ] }, { name: "apple", data_type: TYPE_FP32, dims: [ 3 ] } ]
output [
  { name: "save_infer_model/scale_0.tmp_0" data_type: TYPE_FP32 dims: [ 2 ] },
  { name: "save_infer_model/scale_1.tmp_0" data_type: TYPE_FP32 dims: [ 2 ] }
]
instance_group [ { count: 1 kind: KIND_GPU gpus: [0] } ]
optimization { execution_accelerators { gpu_execution_accelerator : [
  { name : "tensorrt", parameters { key: "precision" value: "trt_fp16" } },
  { name: "min_shape" parameters { key: "zebra" value: "1 3" } parameters { key: "apple" value: "1 3" } },
  { name: "opt_shape" parameters { key: "zebra" value: "2 3" } parameters { key: "apple" value: "2 3" } },
  { name: "max_shape" parameters { key: "zebra" value: "4 3" } parameters { key: "apple" value: "4 3" } }
] } }
"""

# FastDeploy does not compare dims with the model's.
ON_THE_CPU = """
backend: "fastdeploy"
max_batch_size: 16
input { name: "x" data_type: TYPE_FP32 dims: [ -1 ] }
output { name: "y" data_type: TYPE_FP32 dims: [ 1000 ] }
instance_group { count: 2 kind: KIND_CPU }
optimization { execution_accelerators {
  cpu_execution_accelerator { name: "ENGINE" parameters { key: "cpu_threads" value: "4" } } } }
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    add_model(root, "runtime", ON_TENSORRT, files=PADDLE)
    for engine in ("paddle", "onnxruntime", "openvino"):
        add_model(root, engine, ON_THE_CPU.replace("ENGINE", engine), times(2))
    add_model(root, "one_row", ON_THE_CPU.replace("ENGINE", "onnxruntime"), times(2).replace("N,", "1,"))
    add_model(root, "preprocess", 'backend: "python"')
    return root


@pytest.fixture(scope="module")
def server(repository):
    flags = ("--device=cpu", "--backend-config=python,shm-default-byte-size=10485760")
    with start(repository, *flags, command="fastdeployserver") as server:
        yield server


@pytest.fixture
def triton(server):
    with Client(server) as client:
        yield client


def test_a_paddle_model_gives_paddles_answers(triton):
    record = json.loads((EXPORTED / "paddle.json").read_text())
    inputs, outputs = ({key: np.float32(rows) for key, rows in record[side].items()} for side in ("inputs", "outputs"))
    assert_close(triton.run("runtime", inputs), outputs)
    with refused(Status.INVALID, "from 1 to 4"):
        triton.run("runtime", {name: noise(5, 3) for name in inputs})


@pytest.mark.parametrize("engine", ["paddle", "onnxruntime", "openvino"])
def test_an_onnx_model_on_each_engine(triton, engine):
    assert_close(triton.run(engine, {"x": noise(3, 2)}), {"y": 2 * noise(3, 2)})


def test_a_model_exported_with_one_row_takes_one_row(server, triton):
    assert_close(triton.run("one_row", {"x": noise(1, 2)}), {"y": 2 * noise(1, 2)})
    assert triton.get_model_config("one_row")["max_batch_size"] == 1
    with refused(Status.INVALID, "from 1 to 1"):
        triton.run("one_row", {"x": noise(2, 2)})
    assert "may have 1 row, not 16" in server.log


def test_hints_are_logged_once(server, triton):
    assert triton.is_server_ready()
    for phrase in ("'tensorrt' is only a hint", "'paddle' is only a hint", "'precision'] has no effect", "'python'"):
        assert server.log.count(phrase) == 1, server.log
    assert "opt_shape" not in server.log


def test_inspect_shows_each_engine(repository):
    models = {model["name"]: model for model in json.loads(run("inspect", "--json", repository).stdout)["models"]}
    engines = [models[name]["engine"] for name in ("paddle", "onnxruntime", "openvino")]
    assert engines == ["onnxruntime", "onnxruntime", "openvino"]
    assert_mentions(models["runtime"]["error"], "--device cpu")


def test_opt_shape_is_run_at_load(tmp_path):
    config = """backend: "fastdeploy" optimization { execution_accelerators {
        gpu_execution_accelerator { name: "opt_shape" parameters { key: "x" value: "1 5" } } } }"""
    result = run("inspect", add_model(tmp_path, "model", config, times(2)))
    assert result.returncode == 0
    assert_mentions(result.stdout, "opt_shape", "[1, 5]")
