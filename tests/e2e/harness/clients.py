"""One way to ask for inference over every protocol. A new protocol adds a class to CLIENTS."""

import enum
from contextlib import contextmanager
from urllib.parse import quote

import grpc
import pytest
from tritonclient.grpc import service_pb2_grpc

from harness import PATIENCE, assert_mentions
from harness.http1 import Http1
from harness.messages import binary_request, grpc_outputs, grpc_request, json_request


class Status(enum.Enum):
    INVALID = (400, grpc.StatusCode.INVALID_ARGUMENT)
    NOT_FOUND = (404, grpc.StatusCode.NOT_FOUND)
    TOO_LARGE = (413, grpc.StatusCode.RESOURCE_EXHAUSTED)
    INTERNAL = (500, grpc.StatusCode.INTERNAL)
    UNAVAILABLE = (503, grpc.StatusCode.UNAVAILABLE)


class RefusedError(Exception):
    def __init__(self, code, message):
        super().__init__(code, message)
        self.status = next((status for status in Status if code in status.value), code)
        self.message = message


@contextmanager
def refused(status, *phrases):
    """The block must be refused with this status, in a message that holds every phrase."""
    with pytest.raises(RefusedError) as caught, _grpc_refusals():
        yield
    assert caught.value.status == status, caught.value.message
    assert_mentions(caught.value.message, *phrases)


@contextmanager
def _grpc_refusals():
    try:
        yield
    except grpc.RpcError as error:
        raise RefusedError(error.code(), error.details()) from None


def open_channel(server, port=None, **options):
    """A channel with a connection of its own, and no limit on a reply's size."""
    options = {"max_receive_message_length": -1, "use_local_subchannel_pool": 1, "enable_http_proxy": 0} | options
    address = f"{server.host}:{port}" if port else server.address
    return grpc.insecure_channel(address, [(f"grpc.{name}", value) for name, value in options.items()])


class RestJson:
    def __init__(self, server):
        self.connection = Http1(server)

    def close(self):
        self.connection.close()

    def encode(self, inputs, outputs):
        return json_request(inputs, outputs), {}

    def infer(self, model, inputs, outputs=()):
        reply = self.connection.post(f"/v2/models/{quote(model, safe='')}/infer", *self.encode(inputs, outputs))
        if reply.status != 200:
            raise RefusedError(reply.status, reply.error)
        return reply.outputs


class RestBinary(RestJson):
    def encode(self, inputs, outputs):
        return binary_request(inputs, outputs)


class GrpcRaw:
    is_typed = False

    def __init__(self, server):
        self.channel = open_channel(server)
        self.stub = service_pb2_grpc.GRPCInferenceServiceStub(self.channel)

    def close(self):
        self.channel.close()

    def call(self, request):
        return self.stub.ModelInfer(request, timeout=PATIENCE)

    def infer(self, model, inputs, outputs=()):
        with _grpc_refusals():
            return grpc_outputs(self.call(grpc_request(model, inputs, outputs, typed=self.is_typed)))


class GrpcTyped(GrpcRaw):
    is_typed = True


class GrpcStream(GrpcRaw):
    def call(self, request):
        errors_as_status = [("triton_grpc_error", "true")]
        (reply,) = self.stub.ModelStreamInfer(iter([request]), metadata=errors_as_status, timeout=PATIENCE)
        assert not reply.error_message
        return reply.infer_response


CLIENTS = {
    "rest-json": RestJson,
    "rest-binary": RestBinary,
    "grpc-raw": GrpcRaw,
    "grpc-typed": GrpcTyped,
    "grpc-stream": GrpcStream,
}
