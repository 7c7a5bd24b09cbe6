"""Each file format gives its own framework's answers."""

import json

import numpy as np
import pytest
import zoo
from harness.clients import GrpcRaw, RestJson
from harness.models import DIGITS, EXPORTED, reference
from harness.program import Server
from harness.tensors import assert_close, assert_same
from sklearn.datasets import load_iris

# The file, and the record of what its framework computed.
EXPORTS = {
    "ir": ("model.xml", "tensorflow.json"),
    "paddle": ("model.pdmodel", "paddle.json"),
    "saved_model": ("saved_model", "tensorflow.json"),
    "frozen": ("frozen.pb", "tensorflow.json"),
    "tflite": ("model.tflite", "tflite.json"),
}


@pytest.fixture(scope="module")
def server(models):
    exports = [f"{name}={EXPORTED / file}" for name, (file, _) in EXPORTS.items()]
    with Server(DIGITS, *models.paths("iris", "iris_named"), *exports) as server:
        yield server


@pytest.mark.parametrize("kind", [RestJson, GrpcRaw])
@pytest.mark.parametrize("name", EXPORTS)
def test_an_export(connect, kind, name):
    record = json.loads((EXPORTED / EXPORTS[name][1]).read_text())
    suffix = ":0" if name == "frozen" else ""  # A frozen graph has no signature, only its tensors' own names.
    inputs, outputs = (
        {key + suffix: np.float32(rows) for key, rows in record[side].items()} for side in ("inputs", "outputs")
    )
    assert_close(connect(kind).infer(name, inputs), outputs)


def test_the_example_reads_its_sample(http):
    body = (DIGITS / "seven.json").read_bytes()
    outputs = http.post("/v2/models/digits/infer", body).outputs
    pixels = np.float32(json.loads(body)["inputs"][0]["data"]).reshape(1, 1, 8, 8)
    assert_close(outputs, reference(DIGITS / "model.onnx")({"pixels": pixels}))
    assert outputs["probabilities"].argmax() == 7


@pytest.mark.parametrize("named", [False, True], ids=["numbered classes", "named classes"])
def test_a_stock_scikit_learn_export(client, named):
    rows, classifier = load_iris().data[::10], zoo.iris_classifier(named=named)
    labels = classifier.predict(rows)
    outputs = client.infer("iris_named" if named else "iris", {"X": np.float32(rows)})
    expected = np.array([label.encode() for label in labels], object) if named else labels
    assert_same({"label": outputs.pop("output_label")}, {"label": expected})
    assert_close(outputs, {"output_probability": np.float32(classifier.predict_proba(rows))})
