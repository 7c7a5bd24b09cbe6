"""Under load, each caller gets what it would get alone, whatever its neighbours send, ask for or break."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from harness.clients import CLIENTS, Status, refused
from harness.http1 import Http1
from harness.http2 import Http2, framed
from harness.messages import grpc_outputs, grpc_request
from harness.models import reference
from harness.program import Server, run
from harness.tensors import assert_close
from tritonclient.grpc import service_pb2

pytestmark = pytest.mark.concurrency


def floats(draw, *shape):
    return draw.standard_normal(shape, np.float32) * np.float32(draw.uniform(0.1, 3))


def words(draw, rows):
    return np.array([[str(draw.random()).encode()[: draw.integers(9)]] for _ in range(rows)], object).reshape(rows, 1)


# For each model, inputs with a given number of rows. Some of those for `lookup` make the model fail.
MAKERS = {
    "tiny": lambda draw, rows: {"x": floats(draw, rows, 16)},
    "identity_FP32": lambda draw, rows: {"x": floats(draw, rows, draw.choice([1, 2, 2000]))},
    "identity_BYTES": lambda draw, rows: {"x": words(draw, rows)},
    "sum_and_difference": lambda draw, rows: {"a": floats(draw, rows, 2), "b": floats(draw, draw.choice([1, rows]), 2)},
    "rescale_by_maximum": lambda draw, rows: {"x": floats(draw, rows + 1, 2)},
    "overridable": lambda draw, rows: {"x": floats(draw, rows)} | ({"scale": floats(draw, 1)} if rows % 2 else {}),
    "lookup": lambda draw, rows: {"index": draw.integers(4, size=rows)},
    "deep": lambda draw, rows: {"x": floats(draw, rows + 1, 256)},
}


class Cases:
    """Random requests, each with the answer that it gets alone, or None if the model cannot take it."""

    def __init__(self, models):
        self.references = {name: reference(models[name]) for name in MAKERS if name != "identity_BYTES"}
        self.references["identity_BYTES"] = lambda inputs: {"y": inputs["x"]}

    def make(self, model, seed):
        draw = np.random.default_rng(seed)
        inputs = MAKERS[model](draw, draw.choice([0, 1, 1, 1, 2, 5]))
        if 3 in inputs.get("index", []):
            return inputs, [], None
        answer = self.references[model](inputs)
        wanted = draw.permutation(list(answer))[: draw.integers(3)].tolist()
        return inputs, wanted, {name: answer[name] for name in wanted or answer}


@pytest.fixture(scope="module")
def cases(models):
    return Cases(models)


@pytest.fixture(scope="module")
def server(models):
    with Server(*models.paths(*MAKERS), "--threads", 3) as server:
        yield server


def test_the_models_here_include_some_that_batch_and_one_that_must_not(models):
    report = json.loads(run("inspect", "--json", *models.paths("tiny", "deep", "rescale_by_maximum")).stdout)
    batches = {model["name"]: model["batching"]["on"] for model in report["models"]}
    assert batches == {"tiny": True, "deep": True, "rescale_by_maximum": False}


@pytest.mark.parametrize("model", MAKERS)
def test_requests_that_arrive_together(http2, cases, model):
    for burst in range(3):
        made = [cases.make(model, [burst, number]) for number in range(100)]
        calls = [http2.send(http2.open_call("ModelInfer"), framed(grpc_request(model, *case[:2]))) for case in made]
        quitters = calls[3::10]
        http2.end_together(calls, then_cancel=quitters)

        for call, (_, _, answer) in zip(calls, made, strict=True):
            if call in quitters:
                continue
            if answer is None:
                assert http2.finish(call).status in Status.INVALID.value
            else:
                ((_, message),) = http2.finish(call).messages
                assert_close(grpc_outputs(service_pb2.ModelInferResponse.FromString(message)), answer, 1e-4)


@pytest.mark.parametrize("engine", ["onnxruntime", "openvino"])
def test_large_rows_share_runs_under_load(models, engine):
    rows = [{"x": floats(np.random.default_rng(seed), 1, 20000) / 100} for seed in range(16)]
    answers = list(map(reference(models["wide_rows"]), rows))
    with Server(models["wide_rows"], "--threads=1", f"--engine={engine}") as server, closing(Http2(server)) as http2:
        for _ in range(20):
            calls = [http2.send(http2.open_call("ModelInfer"), framed(grpc_request("wide_rows", row))) for row in rows]
            http2.end_together(calls)
            for call, answer in zip(calls, answers, strict=True):
                ((_, message),) = http2.finish(call).messages
                assert_close(grpc_outputs(service_pb2.ModelInferResponse.FromString(message)), answer, 1e-3)
        with closing(Http1(server)) as http:
            (statistics,) = http.get("/v2/models/wide_rows/stats").json["model_stats"]
    assert statistics["execution_count"] < statistics["inference_count"] == 20 * 16


def test_callers_on_every_protocol_at_once(connect, cases):
    def keep_asking(number, client):
        choose = random.Random(number)
        for turn in range(80):
            model = choose.choice(list(MAKERS))
            inputs, wanted, answer = cases.make(model, [number, turn])
            if answer is None or choose.random() < 0.1:
                with refused(Status.INVALID, f"'{model}'"):
                    client.infer(model, inputs, ["absent"] if answer else [])
            else:
                assert_close(client.infer(model, inputs, wanted), answer, 1e-4)

    clients = [connect(kind) for kind in CLIENTS.values() for _ in range(3)]
    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(keep_asking, range(len(clients)), clients))
