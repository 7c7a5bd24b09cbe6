"""gRPC through grpcio: the behaviours of gRPC's interoperability tests, on the server's real methods."""

import queue

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from harness import PATIENCE, assert_mentions
from harness.clients import Status, open_channel, refused
from harness.messages import SERVICE, grpc_outputs, grpc_request
from harness.models import A_WHILE, FOR_EVER
from harness.program import Server
from harness.tensors import assert_same, noise
from tritonclient.grpc import service_pb2, service_pb2_grpc

SMALL, LARGE = noise(1, 2), noise(1, 271_828)
SIZES = [27_182, 8, 1_828, 45_904]
COMPRESSIONS = [grpc.Compression.Gzip, grpc.Compression.Deflate]


def echo(x, **fields):
    return grpc_request("identity_FP32", {"x": x}, **fields)


def assert_echoes(reply, x):
    assert not reply.error_message
    assert_same(grpc_outputs(reply.infer_response), {"y": x})


@pytest.fixture
def conversation(stub):
    """A function that sends on an open stream (None ends it), and the stream's replies."""
    outbox = queue.SimpleQueue()
    yield outbox.put, stub.ModelStreamInfer(iter(outbox.get, None), timeout=PATIENCE)
    outbox.put(None)


def test_empty_unary(stub):
    assert stub.ServerLive(service_pb2.ServerLiveRequest()).live
    assert stub.ServerReady(service_pb2.ServerReadyRequest()).ready


def test_large_unary(stub):
    reply = stub.ModelInfer(echo(LARGE, id="large"))
    assert (reply.model_name, reply.model_version, reply.id) == ("identity_FP32", "1", "large")
    assert_same(grpc_outputs(reply), {"y": LARGE})


def test_a_message_larger_than_any_window(stub):
    x = noise(6, 1 << 20)
    assert_same(grpc_outputs(stub.ModelInfer(echo(x))), {"y": x})


@pytest.mark.concurrency
def test_concurrent_large_unary(stub):
    inputs = [LARGE[:, :68_000] + number for number in range(300)]
    calls = [stub.ModelInfer.future(echo(x), timeout=PATIENCE) for x in inputs]
    for call, x in zip(calls, inputs, strict=True):
        assert_same(grpc_outputs(call.result()), {"y": x})


@pytest.mark.parametrize("compression", COMPRESSIONS, ids=lambda compression: compression.name)
def test_compressed_unary_and_streaming(stub, compression):
    inputs = [np.ones((1, size), np.float32) for size in SIZES]
    for x in inputs:
        assert_same(grpc_outputs(stub.ModelInfer(echo(x), compression=compression)), {"y": x})
    for reply, x in zip(stub.ModelStreamInfer(map(echo, inputs), compression=compression), inputs, strict=True):
        assert_echoes(reply, x)


@pytest.mark.concurrency
def test_streamed_requests_are_answered_in_order(stub):
    inputs = [noise(1, size, seed=seed) for seed in range(50) for size in SIZES]
    slow, *replies = stub.ModelStreamInfer(iter([grpc_request("count", A_WHILE), *map(echo, inputs)]))
    assert slow.infer_response.model_name == "count"
    for reply, x in zip(replies, inputs, strict=True):
        assert_echoes(reply, x)


def test_ping_pong(conversation):
    send, replies = conversation
    for size in SIZES:
        send(echo(noise(1, size)))
        assert_echoes(next(replies), noise(1, size))
    send(None)
    assert (list(replies), replies.code()) == ([], grpc.StatusCode.OK)


def test_empty_stream(stub):
    replies = stub.ModelStreamInfer(iter([]))
    assert (list(replies), replies.code()) == ([], grpc.StatusCode.OK)


def test_a_failed_request_leaves_its_stream_open(conversation):
    send, replies = conversation
    send(grpc_request("identity_FP32", {"wrong": SMALL}, id="first"))
    failure = next(replies)
    assert failure.infer_response.id == "first"
    assert_mentions(failure.error_message, "'wrong'", "'x'")
    send(echo(SMALL))
    reply = next(replies)
    assert_echoes(reply, SMALL)
    assert reply.infer_response.parameters["triton_final_response"].bool_param


def test_custom_and_binary_metadata(stub):
    metadata = [("x-note", "first"), ("x-note", "second"), ("x-trace-bin", bytes(range(256)))]
    assert_same(grpc_outputs(stub.ModelInfer(echo(SMALL), metadata=metadata)), {"y": SMALL})
    assert_echoes(next(stub.ModelStreamInfer(iter([echo(SMALL)]), metadata=metadata)), SMALL)


def test_a_special_status_message_is_the_same_as_over_rest(stub, http):
    name = "\t\n100% white space\r\nand \u263a and \U0001f608"
    over_rest = http.get("/v2/models/" + "".join(f"%{byte:02X}" for byte in name.encode())).error
    with refused(Status.NOT_FOUND, over_rest, "100% white", "\u263a and \U0001f608"):
        stub.ModelMetadata(service_pb2.ModelMetadataRequest(name=name))


@pytest.mark.parametrize("path", [f"/{SERVICE}/Absent", "/absent.Service/Call"], ids=["method", "service"])
def test_unimplemented(channel, path):
    with refused(grpc.StatusCode.UNIMPLEMENTED, path):
        channel.unary_unary(path)(b"")


@pytest.mark.concurrency
@pytest.mark.parametrize("exchanges", [0, 1], ids=["after begin", "after first response"])
def test_cancel(stub, conversation, exchanges):
    send, replies = conversation
    for _ in range(exchanges):
        send(echo(LARGE))
        assert_echoes(next(replies), LARGE)
    replies.cancel()
    assert replies.code() == grpc.StatusCode.CANCELLED
    assert_same(grpc_outputs(stub.ModelInfer(echo(SMALL))), {"y": SMALL})


def test_timeout_on_a_sleeping_server(models):
    with Server(models["count"]) as server, open_channel(server) as channel:
        stub = service_pb2_grpc.GRPCInferenceServiceStub(channel)
        with refused(grpc.StatusCode.DEADLINE_EXCEEDED):
            stub.ModelInfer(grpc_request("count", FOR_EVER), timeout=0.1)
        assert stub.ServerLive(service_pb2.ServerLiveRequest()).live
        server.kill()


def test_metadata_is_the_same_as_over_rest(stub, http):
    server = stub.ServerMetadata(service_pb2.ServerMetadataRequest())
    assert http.get("/v2").json == {"name": server.name, "version": server.version, "extensions": server.extensions}

    def described(tensors):
        return [{"name": tensor.name, "datatype": tensor.datatype, "shape": tensor.shape} for tensor in tensors]

    model = stub.ModelMetadata(service_pb2.ModelMetadataRequest(name="tiny"))
    assert http.get("/v2/models/tiny").json == {
        "name": model.name,
        "versions": model.versions,
        "platform": model.platform,
        "inputs": described(model.inputs),
        "outputs": described(model.outputs),
    }


@pytest.mark.parametrize(
    ("name", "version", "is_ready"),
    [("digits", "", True), ("digits", "1", True), ("digits", "2", False), ("absent", "", False)],
)
def test_model_ready(stub, name, version, is_ready):
    assert stub.ModelReady(service_pb2.ModelReadyRequest(name=name, version=version)).ready == is_ready


def test_health(channel):
    health, report = health_pb2_grpc.HealthStub(channel), health_pb2.HealthCheckResponse
    for service in ("", SERVICE):
        assert health.Check(health_pb2.HealthCheckRequest(service=service)).status == report.SERVING
        assert next(health.Watch(health_pb2.HealthCheckRequest(service=service))).status == report.SERVING
    assert next(health.Watch(health_pb2.HealthCheckRequest(service="absent"))).status == report.SERVICE_UNKNOWN
    with refused(Status.NOT_FOUND, "'absent'"):
        health.Check(health_pb2.HealthCheckRequest(service="absent"))


def test_reflection_describes_the_fields_that_tritons_client_knows(channel):
    database = ProtoReflectionDescriptorDatabase(channel)
    assert {SERVICE, "grpc.health.v1.Health"} <= set(database.get_services())
    messages = {message.name: message for message in database.FindFileContainingSymbol(SERVICE).message_type}
    for known in (service_pb2.ModelInferRequest, service_pb2.ModelInferResponse, service_pb2.InferTensorContents):
        fields = [(field.name, field.number, field.type) for field in messages[known.DESCRIPTOR.name].field]
        assert sorted(fields) == sorted((field.name, field.number, field.type) for field in known.DESCRIPTOR.fields)
    with pytest.raises(KeyError):
        database.FindFileContainingSymbol("absent.Service")


def test_keep_alive_pings_leave_a_quiet_stream_open(server):
    outbox = queue.SimpleQueue()
    with open_channel(server, keepalive_time_ms=50, **{"http2.max_pings_without_data": 0}) as channel:
        replies = service_pb2_grpc.GRPCInferenceServiceStub(channel).ModelStreamInfer(iter(outbox.get, None), timeout=1)
        assert replies.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    outbox.put(None)
