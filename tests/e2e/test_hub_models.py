"""Real models that have only safetensors serve from their names alone, and agree with Transformers."""

import json
import subprocess
from contextlib import closing

import numpy as np
import pytest
from harness import ROOT
from harness.environments import interpreter
from harness.http1 import Http1
from harness.hub import need_hub, pull_environment, shared_cache
from harness.pictures import encode, photograph
from harness.program import Server
from numpy.testing import assert_allclose

pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]

TEXTS = ["A quiet, moving film.", "Dull from start to end.", "", "très bien 😀 好极了", "on and " * 600]


def serve(name):
    need_hub(name)
    return Server(f"hf:{name}", env=pull_environment(shared_cache(), export=True))


def reference(name, cases):
    command = [interpreter("pull-export"), ROOT / "tests/models/run_transformers.py", name, json.dumps(cases)]
    return json.loads(subprocess.check_output(command))


def infer(server, name, query="", **texts):
    inputs = [{"name": key, "datatype": "BYTES", "shape": [len(each)], "data": each} for key, each in texts.items()]
    with closing(Http1(server)) as http:
        reply = http.post(f"/v2/models/{name.partition('/')[2]}/infer{query}", json.dumps({"inputs": inputs}).encode())
    assert reply.status == 200, reply.body
    return reply


def assert_same_best(predictions, expected, tolerance):
    assert [row[0]["label"] for row in predictions] == [label for label, _ in expected]
    assert_allclose([row[0]["score"] for row in predictions], [score for _, score in expected], atol=tolerance)


def test_a_reranker():
    name, query = "cross-encoder/ms-marco-MiniLM-L6-v2", "How long do cats live?"
    documents = ["House cats often reach 15 years.", "Paris is in France.", "猫 🐈", "cats live and " * 300]
    with serve(name) as server:
        logits = infer(server, name, text=[query], text_pair=documents).outputs["logits"]
    assert_allclose(logits, reference(name, [[query, each] for each in documents])["logits"], atol=1e-3)


def test_a_text_classifier():
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    with serve(name) as server:
        logits = infer(server, name, text=TEXTS).outputs["logits"]
        predictions = infer(server, name, "?top=1", text=TEXTS).json["predictions"]
    expected = reference(name, TEXTS)
    assert_allclose(logits, expected["logits"], atol=1e-3)
    assert_same_best(predictions, expected["best"], 1e-4)


def test_an_image_classifier(tmp_path):
    name, paths = "microsoft/resnet-50", [tmp_path / f"{each}.png" for each in ("chelsea", "coffee", "astronaut")]
    for path in paths:
        path.write_bytes(encode(photograph(path.stem)))
    with serve(name) as server, closing(Http1(server)) as http:
        route, kind = "/v2/models/resnet-50/infer", {"Content-Type": "image/png"}
        logits = np.concatenate([http.post(route, path.read_bytes(), kind).outputs["logits"] for path in paths])
        predictions = [http.post(f"{route}?top=1", path.read_bytes(), kind).json["predictions"][0] for path in paths]
    expected = reference(name, list(map(str, paths)))
    assert_allclose(logits, expected["logits"], atol=0.1)  # Resizing may round a pixel the other way.
    assert_same_best(predictions, expected["best"], 0.02)
