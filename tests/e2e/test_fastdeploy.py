"""`portico fastdeployserver`, on a repository laid out like FastDeploy's examples."""

import json
import shutil
import sys

import numpy as np
import pytest
from harness import ROOT, assert_mentions
from harness.clients import Status, refused
from harness.environments import interpreter
from harness.models import EXPORTED
from harness.program import run
from harness.tensors import assert_close, assert_same, noise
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


# FastDeploy's own processors, which hand over DLPack capsules and dicts.
WITH_THE_PACKAGE = """
import fastdeploy
import numpy as np
import triton_python_backend_utils as pb_utils

class TritonPythonModel:
    def initialize(self, args):
        self.letterbox = fastdeploy.vision.detection.YOLOv5Preprocessor()

    def execute(self, requests):
        (request,) = requests
        (pixels,), sizes = self.letterbox.run(request.inputs()[0].as_numpy())
        pixels = pb_utils.Tensor.from_dlpack("pixels", pixels.to_dlpack())
        return [pb_utils.InferenceResponse([pixels, pb_utils.Tensor("sizes", np.array(sizes, np.object_))])]
"""


def paddles_record():
    record = json.loads((EXPORTED / "paddle.json").read_text())
    return [{key: np.float32(rows) for key, rows in record[side].items()} for side in ("inputs", "outputs")]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    add_model(root, "runtime", ON_TENSORRT, files=PADDLE)
    for engine in ("paddle", "onnxruntime", "openvino"):
        add_model(root, engine, ON_THE_CPU.replace("ENGINE", engine), times(2))
    add_model(root, "one_row", ON_THE_CPU.replace("ENGINE", "onnxruntime"), times(2).replace("N,", "1,"))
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
    inputs, outputs = paddles_record()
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
    for phrase in ("'tensorrt' is only a hint", "'paddle' is only a hint", "'precision'] has no effect"):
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


class TestAnEnsembleWithPythonSteps:
    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, tmp_path_factory):
        root = shutil.copytree(ROOT / "tests/models/fastdeploy", tmp_path_factory.mktemp("ensemble") / "models")
        add_model(root, "runtime", files=PADDLE)
        for ensemble in ("reader", "labeller"):
            add_model(root, ensemble, files={"README.md": ROOT / "README.md"})
        with start(root, f"--python={sys.executable}", command="fastdeployserver") as server:
            yield server

    @staticmethod
    def picture(lines):
        """Its lines scale to those rows of the recorded inputs."""
        inputs, _ = paddles_record()
        return {"picture": np.uint8(np.stack([inputs["zebra"], inputs["apple"]], axis=1)[None, lines] * 2 + 16)}

    def test_it_gives_paddles_answers(self, triton):
        lines = [1, 0, 1, 0]
        outputs = triton.run("reader", self.picture(lines))
        result = json.loads(outputs.pop("result").item())
        expected = paddles_record()[1]["save_infer_model/scale_0.tmp_0"][lines]
        assert_close({"scores": np.float32([result["first"], *result["others"]])}, {"scores": expected})
        assert_same(outputs, {"boxes": np.int32([[[0, line, 2, line + 1] for line in range(4)]])})

    def test_a_refusal_by_the_inner_ensemble_reaches_the_client(self, triton):
        with refused(Status.INTERNAL, "from 1 to 16"):
            triton.run("reader", self.picture([0] * 18))
        assert triton.run("reader", self.picture([0] * 17))["boxes"].shape == (1, 17, 4)


@pytest.fixture
def fastdeploy_python():
    return interpreter("fastdeploy")


@pytest.mark.full
def test_a_step_that_imports_the_real_package(tmp_path, fastdeploy_python):
    config = """backend: "python" max_batch_size: 1
        input { name: "picture" data_type: TYPE_UINT8 dims: [ -1, -1, 3 ] }
        output { name: "pixels" data_type: TYPE_FP32 dims: [ 3, -1, -1 ] }
        output { name: "sizes" data_type: TYPE_STRING dims: [ -1 ] }"""
    (add_model(tmp_path, "preprocess", config) / "1/model.py").write_text(WITH_THE_PACKAGE)
    bgr = np.random.default_rng(0).integers(256, size=(1, 320, 640, 3), dtype=np.uint8)
    with (
        start(tmp_path, f"--python={fastdeploy_python}", command="fastdeployserver") as server,
        Client(server) as triton,
    ):
        outputs = triton.run("preprocess", {"picture": bgr})

    sizes = json.loads(outputs.pop("sizes").item().replace(b"'", b'"'))
    assert sizes == {"input_shape": [320, 640], "output_shape": [640, 640]}
    padded = np.pad(bgr[..., ::-1], [(0, 0), (160, 160), (0, 0), (0, 0)], constant_values=114)
    assert_close(outputs, {"pixels": np.float32(padded.transpose(0, 3, 1, 2) / 255)})
