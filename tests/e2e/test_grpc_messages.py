"""Inference messages as bytes. The server parses a description only if it differs from the last one."""

import numpy as np
import pytest
from harness import PATIENCE
from harness.clients import Status, refused
from harness.messages import SERVICE, grpc_outputs, grpc_request
from harness.tensors import assert_same, noise
from tritonclient.grpc.service_pb2 import ModelInferRequest, ModelInferResponse

X = noise(2, 3)


def echo(x=X, model="identity_FP32", **fields):
    return grpc_request(model, {"x": x}, **fields).SerializeToString()


def fields(**values):
    """Messages that follow each other merge."""
    return ModelInferRequest(**values).SerializeToString()


@pytest.fixture
def send(channel):
    """All calls share a connection, and so a thread of the server."""
    call = channel.unary_unary(f"/{SERVICE}/ModelInfer")
    return lambda message: ModelInferResponse.FromString(call(message, timeout=PATIENCE))


@pytest.mark.parametrize("typed", [False, True], ids=["raw", "typed"])
def test_a_request_gets_nothing_of_one_that_is_almost_the_same(send, typed):
    cases = [
        (X, "identity_FP32", "a"),
        (X + 1, "identity_FP32", "b"),
        (X + 1, "identity_FP32", ""),
        (X.reshape(3, 2), "identity_FP32", ""),
        (X.view(np.int32), "identity_INT32", "\u263a"),
        *((noise(1, size), "identity_FP32", "") for size in [*range(490, 520), 10_000]),
    ]
    for x, model, name in [*cases, *reversed(cases)]:
        reply = send(echo(x, model, id=name, typed=typed))
        assert (reply.model_name, reply.id) == (model, name)
        assert_same(grpc_outputs(reply), {"y": x})


def test_a_description_that_extends_the_last_or_is_its_start_is_read_anew(send):
    for _ in range(2):
        assert_same(grpc_outputs(send(echo())), {"y": X})
        with refused(Status.INVALID, "no output 'z'"):
            send(echo() + fields(outputs=[{"name": "z"}]))


def test_the_last_id_counts_wherever_it_stands(send):
    assert send(fields(id="first") + echo()).id == "first"
    assert send(echo(id="middle") + fields(id="last")).id == "last"
    assert send(echo(id="x" * 100_000)).id == "x" * 100_000


@pytest.mark.parametrize(
    "broken",
    [b"\x1a\x01\xff", b"\x12\x01\xff", b"\x2a\x01\x0a"],
    ids=["id not UTF-8", "version not UTF-8", "input cut"],
)
def test_a_malformed_request_is_refused_each_time_and_harms_no_other(send, broken):
    assert_same(grpc_outputs(send(echo())), {"y": X})
    for _ in range(2):
        with refused(Status.INVALID, "ModelInferRequest"):
            send(echo() + broken)
    assert_same(grpc_outputs(send(echo())), {"y": X})
