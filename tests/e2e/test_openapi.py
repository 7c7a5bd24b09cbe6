"""/openapi.json tells the truth about each kind of model."""

import json
import subprocess
import sys
from contextlib import closing
from urllib.parse import quote

import onnx
import pytest
import zoo
from harness import eventually, pipelines, text_models
from harness.detectors import locator
from harness.environments import interpreter
from harness.http1 import Http1
from harness.models import DIGITS
from harness.program import Server, environment
from harness.python_models import copy_shared_models

ODD_NAME = '<b>"mod\u00e8le" 100%?#{a}:'
PLAIN_MODELS = [
    *("identity_BOOL", "identity_BYTES", "identity_FP16", "identity_UINT64", "any_rank", "scalar", "fixed_shape"),
    *("optional", "lookup", "parse_numbers", "sum_and_difference", "iris_named", "byte_picture", "padded"),
]
PICTURE_PIPELINE = """
    inputs: {picture: {type: BYTES, shape: [1]}}
    steps: {read: {builtin: decode_image, inputs: picture}}
    outputs: {pixels: read}"""
PICTURE_CALLER = """
    inputs: {Photo: {type: BYTES, shape: [1]}}
    steps: {read: {model: decoder, inputs: Photo}}
    outputs: {pixels: read}"""
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.fixture(scope="module")
def root(tmp_path_factory, models):
    root = tmp_path_factory.mktemp("described")
    text_models.embedder(root / "embedder")
    text_models.reranker(root / "reranker")
    text_models.classifier(root / "classifier")
    pipelines.put(root / "detector/model.onnx", locator())
    pipelines.put(root / "columns/model.onnx", pipelines.model("double"))
    pipelines.put(root / "columns/portico.yaml", "inputs: {x: {columns: [age, income]}}")
    pipelines.put_pipeline(root / "caller", pipelines.calling("columns"))
    pipelines.put_pipeline(root / "decoder", PICTURE_PIPELINE)
    pipelines.put_pipeline(root / "picture_caller", PICTURE_CALLER)
    pipelines.put(root / "broken/model.onnx", "not a model")
    return copy_shared_models(root, "echo", "counter")


@pytest.fixture(scope="module")
def server(root, models):
    sources = root, DIGITS, f"{ODD_NAME}={models['tiny']}", *models.paths(*PLAIN_MODELS)
    with Server(*sources, f"--python={sys.executable}") as server:
        yield server


@pytest.fixture(scope="module")
def schemathesis():
    return interpreter("api-clients").with_name("schemathesis")


def describe(server, headers=None):
    with closing(Http1(server)) as http:
        return http.get("/openapi.json", headers).json


def json_body(document, path):
    return document["paths"][path]["post"]["requestBody"]["content"]["application/json"]


def test_it_has_each_models_names_types_and_shapes(server):
    document = describe(server)
    request = json_body(document, "/v2/models/digits/infer")["schema"]
    numbers, pictures = request["properties"]["inputs"]["items"]["anyOf"]
    name, datatype, shape = (numbers["properties"][key] for key in ("name", "datatype", "shape"))
    assert (name["const"], datatype["const"]) == ("pixels", "FP32")
    assert [size.get("const") for size in shape["prefixItems"]] == [None, 1, 8, 8]
    assert pictures["properties"]["datatype"]["const"] == "BYTES"

    _, rows = json_body(document, "/v1/models/columns:predict")["schema"]["anyOf"]
    assert rows["properties"]["instances"]["items"]["required"] == ["age", "income"]
    for route, names in {"/v1/embeddings": ["embedder"], "/v1/rerank": ["reranker"]}.items():
        assert json_body(document, route)["schema"]["properties"]["model"]["enum"] == names
    assert "security" not in document


def test_it_leaves_out_what_cannot_be_called(server):
    paths = describe(server)["paths"]
    assert not [path for path in paths if "broken" in path]
    assert [path for path in paths if "counter" in path] == ["/v2/models/counter", "/v2/models/counter/ready"]


def test_every_example_works(server, http):
    document = describe(server)
    posts = [path for path, methods in document["paths"].items() if "post" in methods]
    assert {f"/v2/models/{quote(name, safe='')}/infer" for name in (ODD_NAME, *PLAIN_MODELS)} < set(posts)
    for path in posts:
        reply = http.post(path, json.dumps(json_body(document, path)["example"]).encode())
        assert reply.status == 200, (path, reply.body)
    untried = {path for path in posts if "not been tried" in document["paths"][path]["post"].get("description", "")}
    assert {path.split("/")[3].removesuffix(":predict") for path in untried} == {"caller", "echo", "picture_caller"}


def test_a_model_that_answers_no_guess_has_no_example_and_no_failures(tmp_path):
    graph = "(float[N] x) => (float[7, M] y) <int64[2] shape = {7, -1}> { y = Reshape(x, shape) }"
    onnx.save(zoo.parse(graph), tmp_path / "sevens.onnx")
    with Server(tmp_path / "sevens.onnx") as server, closing(Http1(server)) as http:
        assert "example" not in json_body(describe(server), "/v2/models/sevens/infer")
        assert server.example.split() == ["curl", f"{server.url}/v2/models/sevens"]
        (statistics,) = http.get("/v2/models/sevens/stats").json["model_stats"]
        assert statistics["inference_stats"]["fail"]["count"] == 0


def test_it_follows_a_new_version(tmp_path, models):
    def example_input():
        return json_body(describe(server), "/v2/models/m/infer")["example"]["inputs"][0]["name"]

    pipelines.put(tmp_path / "m/1/model.onnx", pipelines.model("double"))
    with Server(tmp_path / "m") as server:
        assert example_input() == "x"
        assert "/v1/embeddings" not in describe(server)["paths"]
        pipelines.put(tmp_path / "m/2/model.onnx", pipelines.model("pick"))
        eventually(lambda: example_input() == "at")


def test_a_key_sees_only_its_own_models(tmp_path, models):
    (tmp_path / "keys").write_text("a-key-for-the-tiny-model inference model:tiny\n")
    with Server(DIGITS, models["tiny"], f"--api-keys-file={tmp_path}/keys") as server:
        assert "paths" not in describe(server)
        document = describe(server, {"Authorization": "Bearer a-key-for-the-tiny-model"})
    assert "/v2/models/tiny/infer" in document["paths"]
    assert "digits" not in json.dumps(document)
    assert document["components"]["securitySchemes"][next(iter(document["security"][0]))]["scheme"] == "bearer"


@pytest.mark.parametrize(
    ("selection", "examples"),
    [
        ("^/v1/(models|embeddings|rerank)$|/(digits|classifier)/infer|/columns", 10),
        pytest.param(".", 25, marks=[pytest.mark.full, pytest.mark.timeout(1800)]),
    ],
    ids=["some", "all"],
)
def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_schema(
    server, schemathesis, tmp_path, selection, examples
):
    command = [schemathesis, "run", f"{server.url}/openapi.json", f"--checks={CHECKS}"]
    command += [f"--include-path-regex={selection}", f"--max-examples={examples}", "--seed=1", "--no-color"]
    command += ["--phases=examples,coverage,fuzzing", "--generation-database=none", "--suppress-health-check=all"]
    result = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
