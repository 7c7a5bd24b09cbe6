"""Triton's and KServe's own clients get the engine's own values from real models."""

import pickle
import queue
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from harness import PATIENCE
from harness.models import reference
from harness.program import Server
from harness.tensors import assert_close, assert_same, datatype_of
from huggingface_hub import hf_hub_download
from tritonclient.utils import InferenceServerException

TOLERANCE = 1e-4  # The server's build of the engine rounds differently from the wheel's.


def magika():
    texts = [Path(file).read_bytes() for file in (__file__, pickle.__file__, sys.executable)]
    ends = np.int32([list(text[:1024] + text[-1024:]) for text in texts])
    return files("magika") / "models/standard_v3_3/model.onnx", {"bytes": ends}


def minilm():
    try:
        path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    except Exception as error:  # The hub's client lets those of its HTTP library through.
        pytest.skip(f"the model hub cannot be reached: {error}")
    tokens = np.int64([[101, 7592, 2088, 102, 0, 0], [101, 1037, 2944, 8241, 1012, 102]])
    return path, {"input_ids": tokens, "attention_mask": np.int64(tokens > 0), "token_type_ids": 0 * tokens}


@dataclass
class Served:
    name: str
    server: Server
    inputs: dict
    outputs: dict

    def assert_answered_by(self, result):
        assert_close({name: result.as_numpy(name) for name in self.outputs}, self.outputs, TOLERANCE)


@pytest.fixture(scope="module", params=[magika, minilm])
def model(request):
    name, (path, inputs) = request.param.__name__, request.param()
    with Server(f"{name}={path}") as server:
        yield Served(name, server, inputs, reference(path)(inputs))


def triton(protocol, server):
    options = {"network_timeout": PATIENCE} if protocol is tritonclient.http else {}
    return closing(protocol.InferenceServerClient(server.address, **options))


def entries(protocol, inputs, **options):
    made = [protocol.InferInput(name, list(array.shape), datatype_of(array)) for name, array in inputs.items()]
    return [entry.set_data_from_numpy(array, **options) for entry, array in zip(made, inputs.values(), strict=True)]


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
@pytest.mark.parametrize("binary", [True, False], ids=["binary", "json"])
def test_tritonclient_http(model, binary, compression):
    http = tritonclient.http
    with triton(http, model.server) as client:
        result = client.infer(
            model.name,
            entries(http, model.inputs, binary_data=binary),
            outputs=[http.InferRequestedOutput(name, binary_data=binary) for name in model.outputs],
            request_compression_algorithm=compression,
            response_compression_algorithm=compression,
        )
        model.assert_answered_by(result)


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
def test_tritonclient_grpc(model, compression):
    inputs, results = entries(tritonclient.grpc, model.inputs), queue.SimpleQueue()
    with triton(tritonclient.grpc, model.server) as client:
        model.assert_answered_by(client.infer(model.name, inputs, priority=1, compression_algorithm=compression))

        client.start_stream(lambda result, error: results.put(error or result), compression_algorithm=compression)
        for name in (model.name, "absent", model.name):
            client.async_stream_infer(name, inputs, enable_empty_final_response=True)
        model.assert_answered_by(results.get(timeout=PATIENCE))
        assert "'absent'" in results.get(timeout=PATIENCE).message()
        model.assert_answered_by(results.get(timeout=PATIENCE))


def test_kserve_clients(model):
    command = [sys.executable, "-P", Path(__file__).parent / "harness/kserve_caller.py"]
    question = pickle.dumps((model.server.address, {model.name: model.inputs}))
    result = subprocess.run(command, input=question, capture_output=True, timeout=2 * PATIENCE)
    assert result.returncode == 0, result.stderr.decode()
    answers = pickle.loads(result.stdout)
    assert len(answers) == 4
    for outputs in answers.values():
        assert_close(outputs, model.outputs, TOLERANCE)


@pytest.mark.parametrize("protocol", [tritonclient.http, tritonclient.grpc], ids=["http", "grpc"])
def test_tritonclient_health_strings_and_errors(server, protocol):
    with triton(protocol, server) as client:
        assert all([client.is_server_live(), client.is_server_ready(), client.is_model_ready("digits", "1")])
        assert not client.is_model_ready("absent")
        assert "pixels" in str(client.get_model_metadata("digits"))

        x = np.array([[b"text", b"", b"\xff\0"]], object)
        assert_same({"y": client.infer("identity_BYTES", entries(protocol, {"x": x})).as_numpy("y")}, {"y": x})
        with pytest.raises(InferenceServerException, match="'pixels'"):
            client.infer("digits", entries(protocol, {"x": x}))
