"""The same behaviours through a second stack, gRPC for Go, which learns the messages by reflection.

grpcurl cannot compress, so that is left to test_grpc.py and test_http2.py.
"""

import base64
import json
import subprocess

import grpc
import numpy as np
import pytest
from google.protobuf import json_format
from harness import PATIENCE, assert_mentions
from harness.messages import SERVICE, grpc_outputs, grpc_request
from harness.tensors import assert_same, noise
from tritonclient.grpc import service_pb2

INFER, STREAM = f"{SERVICE}/ModelInfer", f"{SERVICE}/ModelStreamInfer"
INPUTS = [noise(1, size) for size in (27_182, 8, 1_828, 45_904)]


class Grpcurl:
    """One call. Requests are sent as they are written to it."""

    def __init__(self, server, target, flags=()):
        command = ["grpcurl", "-plaintext", "-d", "@", *flags, server.address, target]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)

    def close(self):
        with self.process:
            self.process.kill()

    def send(self, request):
        print(request, file=self.process.stdin, flush=True)

    def receive(self):
        text = ""
        while not text.endswith("\n}\n"):
            line = self.process.stdout.readline()
            assert line, self.process.stderr.read()
            text += line
        return json.loads(text)

    def finish(self, *requests, status=grpc.StatusCode.OK):
        """The replies, or for a status other than OK, the error's text."""
        output, errors = self.process.communicate("\n".join(requests), timeout=PATIENCE)
        if status != grpc.StatusCode.OK:
            assert self.process.returncode == 64 + status.value[0], errors
            return errors
        assert self.process.returncode == 0, errors
        return json.loads("[" + output.replace("\n}\n{", "\n},{") + "]")


@pytest.fixture
def call(connect):
    return lambda target, *flags: connect(Grpcurl, target=target, flags=flags)


def echo(x, **options):
    return json_format.MessageToJson(grpc_request("identity_FP32", {"x": x}, **options), indent=None)


def assert_echoes(reply, x):
    response = json_format.ParseDict(reply.get("infer_response", reply), service_pb2.ModelInferResponse())
    assert_same(grpc_outputs(response), {"y": x})


def test_reflection_lists_and_describes_every_service(server):
    def ask(*words):
        command = ["grpcurl", "-plaintext", server.address, *words]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=PATIENCE).stdout

    assert {SERVICE, "grpc.health.v1.Health", "grpc.reflection.v1.ServerReflection"} <= set(ask("list").split())
    assert_mentions(ask("describe"), "rpc ModelStreamInfer ( stream", "rpc Watch")
    assert "repeated int64 shape = 3" in ask("describe", "inference.ModelInferRequest.InferInputTensor")
    assert "ModelInferResponse" in ask("describe", f"{SERVICE}.ModelInfer")


def test_empty_unary(call):
    assert call(f"{SERVICE}/ServerLive").finish("{}") == [{"live": True}]


@pytest.mark.parametrize("typed", [False, True], ids=["raw", "typed"])
def test_large_unary(call, typed):
    x = np.arange(68_000, dtype=np.float32)[None]
    (reply,) = call(INFER).finish(echo(x, typed=typed))
    assert_echoes(reply, x)


@pytest.mark.concurrency
def test_concurrent_large_unary(call):
    calls = [(call(INFER), noise(1, 68_000, seed=seed)) for seed in range(6)]
    for each, x in calls:
        each.send(echo(x))
    for each, _ in calls:
        each.process.stdin.close()
    for each, x in calls:
        assert_echoes(each.receive(), x)


def test_streaming(call):
    for reply, x in zip(call(STREAM).finish(*map(echo, INPUTS)), INPUTS, strict=True):
        assert_echoes(reply, x)


def test_ping_pong(call):
    stream = call(STREAM)
    for x in INPUTS:
        stream.send(echo(x))
        assert_echoes(stream.receive(), x)
    assert stream.finish() == []


def test_empty_stream(call):
    assert call(STREAM).finish() == []


def test_custom_and_binary_metadata(call):
    flags = ["-H", "x-note: first", "-H", f"x-trace-bin: {base64.b64encode(bytes(range(256))).decode()}"]
    assert_echoes(*call(INFER, *flags).finish(echo(INPUTS[1])), INPUTS[1])


def test_status_code_and_special_message(call):
    name = "100% \u263a and \U0001f608"
    assert name in call(INFER).finish(json.dumps({"model_name": name}), status=grpc.StatusCode.NOT_FOUND)


@pytest.mark.parametrize("package", ["inference", "absent"], ids=["method", "service"])
def test_unimplemented(call, tmp_path, package):
    service = "service GRPCInferenceService { rpc Absent(Nothing) returns (Nothing); }"
    (tmp_path / "absent.proto").write_text(f'syntax = "proto3"; package {package}; message Nothing {{}} {service}')
    absent = call(f"{package}.GRPCInferenceService/Absent", "-import-path", tmp_path, "-proto", "absent.proto")
    assert "Absent" in absent.finish("{}", status=grpc.StatusCode.UNIMPLEMENTED)


def test_cancel_after_first_response(call):
    stream = call(STREAM)
    stream.send(echo(INPUTS[0]))
    assert_echoes(stream.receive(), INPUTS[0])
    stream.close()
    assert_echoes(*call(INFER).finish(echo(INPUTS[1])), INPUTS[1])


def test_a_deadline_ends_a_silent_call(call):
    watch = call("grpc.health.v1.Health/Watch", "-max-time", "2")
    assert "deadline" in watch.finish("{}", status=grpc.StatusCode.DEADLINE_EXCEEDED)


def test_health(call):
    assert call("grpc.health.v1.Health/Check").finish("{}") == [{"status": "SERVING"}]
    watch = call("grpc.health.v1.Health/Watch")
    watch.send("{}")
    watch.process.stdin.close()
    assert watch.receive() == {"status": "SERVING"}
