"""OVMS's `pipeline_config_list`."""

import json

import numpy as np
import pytest
from harness import assert_mentions
from harness.ovms import infer, inputs_of, ovms, sample, write_config, write_model
from harness.program import run
from numpy.testing import assert_allclose
from tritonclient.utils import InferenceServerException

MODELS = {
    "double": "(float[1, 2] x) => (float[1, 2] y) { y = Add(x, x) }",
    "add": "(float[1, 2] a, float[1, 2] b) => (float[1, 2] y) { y = Add(a, b) }",
    "spread": "(float[1, 2] x) => (float[3, 1, 2] y) <float[3, 1, 1] k = {1, 2, 3}> { y = Mul(x, k) }",
    "total": "(float[3, 1, 2] x) => (float[1, 2] y) <int64[1] axes = {0}> { y = ReduceSum<keepdims = 0>(x, axes) }",
}


def links(sources):
    return [
        {name: {"node_name": source, "data_item": "in" if source == "request" else "out"}}
        for name, source in sources.items()
    ]


def node(name, model, sources, **keys):
    outputs = [{"data_item": "y", "alias": "out"}]
    return {"name": name, "type": "DL model", "model_name": model, "inputs": links(sources), "outputs": outputs} | keys


def pipeline(*nodes, **keys):
    """The last node gives the output."""
    return {"inputs": ["in"], "nodes": nodes, "outputs": links({"result": nodes[-1]["name"]})} | keys


DOUBLE = node("twice", "double", {"x": "request"}, version=1)
SPLIT = node("split", "spread", {"x": "request"}, demultiply_count=3)
BRANCH = node("branch", "double", {"x": "split"})
PIPELINES = {
    "chain": pipeline(DOUBLE, node("sum", "add", {"a": "twice", "b": "request"})),
    "repeats": pipeline(
        DOUBLE | {"outputs": [{"data_item": "overruled", "alias": "out"}, *DOUBLE["outputs"]]}, inputs=["in", "in"]
    ),
    "any_batch": pipeline(DOUBLE, demultiply_count=-1),
    "two_rows": pipeline(DOUBLE, demultiply_count=2),
    "branches": pipeline(SPLIT, BRANCH, node("sum", "add", {"a": "branch", "b": "split"})),
    "gathered": pipeline(SPLIT, BRANCH, node("total", "total", {"x": "branch"}, gather_from_node="split")),
    "two_levels": pipeline(SPLIT, BRANCH, demultiply_count=0),
    "gathered_within": pipeline(
        SPLIT, BRANCH, node("total", "total", {"x": "branch"}, gather_from_node="split"), demultiply_count=0
    ),
}


def write_repository(folder, pipelines):
    for name, graph in MODELS.items():
        write_model(folder / name / "1", graph)
    listed = [{"name": name} | keys for name, keys in pipelines.items()]
    return write_config(folder, {name: {} for name in MODELS}, pipeline_config_list=listed)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ovms("--config_path", write_repository(tmp_path_factory.mktemp("dags"), PIPELINES)) as server:
        assert "cannot be served" not in server.log
        yield server


FACTORS = np.float32([1, 2, 3]).reshape(3, 1, 1)


@pytest.mark.parametrize(
    ("name", "shape", "expected"),
    [
        ("chain", (1, 2), lambda x: 3 * x),
        ("repeats", (1, 2), lambda x: 2 * x),
        ("any_batch", (5, 1, 2), lambda x: 2 * x),
        ("any_batch", (0, 1, 2), lambda x: x),
        ("branches", (1, 2), lambda x: 3 * FACTORS * x),
        ("gathered", (1, 2), lambda x: 12 * x),
        ("two_levels", (4, 1, 2), lambda x: 2 * FACTORS * x[:, None]),
        ("gathered_within", (4, 1, 2), lambda x: 12 * x),
    ],
)
def test_nodes_split_and_gather(server, name, shape, expected):
    x = sample(*shape)
    assert_allclose(infer(server, name, **{"in": x})["result"], expected(x), rtol=1e-6, strict=True)


def test_a_demultiplied_input_has_one_more_axis(server):
    assert inputs_of(server, "any_batch") == {"in": ("FP32", [-1, 1, 2])}
    with pytest.raises(InferenceServerException, match=r"expected \[2, 1, 2\]"):
        infer(server, "two_rows", **{"in": sample(3, 1, 2)})


def test_faults_are_reported_and_spare_the_rest(tmp_path):
    faults = {
        "custom": (pipeline({"name": "c", "type": "custom", "library_name": "east"}), "library 'east'"),
        "cycle": (pipeline(node("a", "double", {"x": "b"}), node("b", "double", {"x": "a"})), "cycle"),
        "no_node": (pipeline(node("a", "double", {"x": "z"})), "comes from the node 'z'"),
        "no_alias": (pipeline(DOUBLE | {"outputs": []}), "data item 'out' of node 'twice'"),
        "no_model": (pipeline(node("a", "gone", {"x": "request"})), "there is no model 'gone'"),
        "not_split": (pipeline(DOUBLE | {"gather_from_node": "request"}), "'demultiply_count'"),
        "wrong_count": (pipeline(SPLIT | {"demultiply_count": 4}, BRANCH), "[4, 1, 2]"),
        "twins": (pipeline(DOUBLE, DOUBLE), "'twice' is taken"),
    }
    config = write_repository(tmp_path, {name: keys for name, (keys, _) in faults.items()} | PIPELINES)
    found = {entry["name"]: entry for entry in json.loads(run("inspect", "--json", config).stdout)["models"]}
    for name, (_, phrase) in faults.items():
        assert_mentions(found[name]["error"], phrase, "config.json', line")
    assert all(found[name]["ready"] for name in PIPELINES)
