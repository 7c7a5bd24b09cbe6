"""A slow model has a second copy for lone requests. Whichever runs a request, the answer is the model's."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from harness.clients import GrpcRaw
from harness.models import reference
from harness.program import Server
from harness.scheduling import threads_of
from harness.tensors import assert_close

pytestmark = pytest.mark.concurrency


@pytest.mark.parametrize("engine", ["onnxruntime", "openvino"])
def test_lone_callers_and_crowds_get_the_same_answers(models, engine):
    answer = reference(models["per_token"])

    def call(seed):
        draw = np.random.default_rng(seed)
        with closing(GrpcRaw(server)) as client:
            for _ in range(5):
                inputs = {"x": draw.standard_normal((1, draw.integers(1, 64), 256), np.float32)}
                assert_close(client.infer("per_token", inputs), answer(inputs))

    with Server(models["per_token"], "--engine", engine, "--threads", 2) as server, ThreadPoolExecutor(6) as callers:
        for crowd in 1, 6, 1, 2:
            list(callers.map(call, range(crowd)))
        assert "lone request" not in server.log


@pytest.mark.parametrize(("model", "more_threads"), [("per_token", 2), ("noisy_tokens", 0)])
def test_a_second_copy_brings_a_thread_for_each_other_core(models, tmp_path, model, more_threads):
    def count_threads(settings):
        (tmp_path / "portico.yaml").write_text(settings)
        with Server(tmp_path, "--threads", 3) as server:
            return len(threads_of(server.process.pid))

    shutil.copy(models[model], tmp_path / "model.onnx")
    assert count_threads("{}") - count_threads("threads: 1") == more_threads
