"""What a config leaves out is completed as Triton would, so that its clients' shapes still fit."""

import numpy as np
import pytest
from harness.tensors import assert_same
from harness.triton import Client, add_model, start, times

NEGATE = "(float[N] x) => (float[N] y) { y = Neg(x) }"
SCORES = 'output { name: "y" data_type: TYPE_FP32 dims: 2 label_filename: "names.txt" }'
WARM_UP = """model_warmup { name: "zeros" batch_size: 2
    inputs { key: "x" value { data_type: TYPE_FP32 dims: 2 zero_data: true } } }"""
PAIRS = np.float32([[1, 2], [4, 3]])


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    root = tmp_path_factory.mktemp("repository")
    add_model(root, "rows_only", None, NEGATE)
    add_model(root, "limited", "max_batch_size: 3", NEGATE)
    add_model(root, "scalar", None, NEGATE.replace("[N]", ""))
    add_model(root, "no_config", None, times(1))
    add_model(root, "fixed", None, times(1).replace("N,", "2,"))
    add_model(root, "no_layout", 'backend: "openvino" default_model_filename: "model.onnx"', times(1))
    (add_model(root, "labelled", SCORES + WARM_UP, times(1)) / "names.txt").write_text("left\nright\n")
    add_model(root, "whole_dims", 'input { name: "x" dims: [ -1, 2 ] }', times(1))
    return root


@pytest.fixture(scope="module")
def triton(repository):
    with start(repository) as server, Client(server, "http") as client:
        yield client


@pytest.mark.parametrize(("name", "max_batch_size"), [("rows_only", 64), ("limited", 3)])
def test_a_tensor_with_only_rows_gets_another_axis(triton, name, max_batch_size):
    config = triton.get_model_config(name)
    assert config["max_batch_size"] == max_batch_size
    for side in ("input", "output"):
        assert (config[side][0]["dims"], config[side][0]["reshape"]) == ([1], {"shape": []})
    assert_same(triton.run(name, {"x": np.float32([[1], [2]])}), {"y": np.float32([[-1], [-2]])})


def test_a_scalar_becomes_one_element(triton):
    assert triton.get_model_config("scalar")["input"][0]["dims"] == [1]
    assert_same(triton.run("scalar", {"x": np.float32([2])}), {"y": np.float32([-2])})


def best_classes(triton, name):
    wanted = [triton.module.InferRequestedOutput("y", class_count=1)]
    return triton.run(name, {"x": PAIRS}, outputs=wanted)["y"]


def test_listed_dims_leave_out_the_axis_of_rows_that_the_model_shows(triton):
    assert triton.get_model_config("labelled")["output"][0]["dims"] == [2]
    assert best_classes(triton, "labelled").tolist() == [[b"2.000000:1:right"], [b"4.000000:0:left"]]


@pytest.mark.parametrize(
    ("name", "has_rows"), [("no_config", True), ("fixed", False), ("no_layout", False), ("whole_dims", False)]
)
def test_the_config_the_classes_and_the_statistics_agree_on_rows(triton, name, has_rows):
    assert (triton.get_model_config(name)["max_batch_size"] > 0) == has_rows
    assert best_classes(triton, name).shape == ((2, 1) if has_rows else (1,))
    assert triton.get_inference_statistics(name)["model_stats"][0]["inference_count"] == (2 if has_rows else 1)


@pytest.mark.parametrize(
    ("settings", "max_batch_size", "shape"),
    [
        (["default-max-batch-size=0"], 0, [-1]),
        (["onnxruntime,default-max-batch-size=8", "default-max-batch-size=0"], 8, [-1, 1]),
    ],
)
def test_the_default_max_batch_size(tmp_path, settings, max_batch_size, shape):
    add_model(tmp_path, "model", None, NEGATE)
    with (
        start(tmp_path, *(f"--backend-config={each}" for each in settings)) as server,
        Client(server, "http") as client,
    ):
        assert client.get_model_config("model")["max_batch_size"] == max_batch_size
        assert client.get_model_metadata("model")["inputs"][0]["shape"] == shape
        assert "no effect" not in server.log
