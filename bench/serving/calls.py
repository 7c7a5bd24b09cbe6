"""One inference request on each transport, as the very bytes that are first checked and then timed."""

import http.client
import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import grpc
import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from tritonclient.grpc.service_pb2 import ModelInferRequest, ModelInferResponse

from bench.process import PATIENCE_SECONDS
from bench.rounds import CannotRunError
from bench.serving.models import Model, Tensors
from bench.serving.workloads import Transport

HOST = "127.0.0.1"
JSON_LENGTH = "Inference-Header-Content-Length"
GRPC_PREFIX_SIZE = 5
JSON_HEADERS = {"Content-Type": "application/json"}
GRPC_HEADERS = {"content-type": "application/grpc", "te": "trailers"}
DTYPES = {"FP32": "float32", "INT64": "int64"}


def datatype(values: NDArray[Any]) -> str:
    return next(name for name, dtype in DTYPES.items() if values.dtype == dtype)


@dataclass(frozen=True)
class Reply:
    body: bytes
    # How much of a REST body is JSON, where binary tensors follow it.
    json_length: int | None = None


@dataclass(frozen=True)
class Call:
    transport: Transport
    path: str
    headers: dict[str, str]
    body: bytes
    read: Callable[[Reply], Tensors]


def grpc_frame(message: bytes) -> bytes:
    return b"\0" + len(message).to_bytes(4, "big") + message


def encode(model: Model, transport: Transport) -> Call:
    """In KServe's protocol."""
    tensors = list(model.inputs.values())
    inputs: list[dict[str, Any]] = [
        {"name": name, "datatype": datatype(values), "shape": values.shape} for name, values in model.inputs.items()
    ]
    raw = [values.tobytes() for values in tensors]
    path = f"/v2/models/{model.name}/infer"
    match transport:
        case Transport.JSON:
            inputs = [entry | {"data": values.ravel().tolist()} for entry, values in zip(inputs, tensors, strict=True)]
            headers = JSON_HEADERS
            body = json.dumps({"inputs": inputs}).encode()
        case Transport.BINARY:
            for entry, values in zip(inputs, tensors, strict=True):
                entry["parameters"] = {"binary_data_size": values.nbytes}
            head = json.dumps({"inputs": inputs, "parameters": {"binary_data_output": True}}).encode()
            headers = {"Content-Type": "application/octet-stream", JSON_LENGTH: str(len(head))}
            body = b"".join([head, *raw])
        case Transport.GRPC:
            message = ModelInferRequest(model_name=model.name, inputs=inputs, raw_input_contents=raw)
            path = "/inference.GRPCInferenceService/ModelInfer"
            headers = GRPC_HEADERS
            body = grpc_frame(message.SerializeToString())
    return Call(transport, path, headers, body, _decode_grpc if transport is Transport.GRPC else _decode_rest)


def send(call: Call, port: int) -> Reply:
    """Any answer but a success is an error."""
    return _send_grpc(call, port) if call.transport is Transport.GRPC else _send_rest(call, port)


def decode(reply: Reply, call: Call) -> Tensors:
    try:
        return call.read(reply)
    except (DecodeError, LookupError, TypeError, ValueError) as error:
        raise CannotRunError(f"unreadable reply: {error!r}") from error


def is_ok(path: str, port: int) -> bool:
    with closing(http.client.HTTPConnection(HOST, port, timeout=PATIENCE_SECONDS)) as connection:
        try:
            connection.request("GET", path)
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False


def _send_rest(call: Call, port: int) -> Reply:
    with closing(http.client.HTTPConnection(HOST, port, timeout=PATIENCE_SECONDS)) as connection:
        try:
            connection.request("POST", call.path, call.body, call.headers)
            response = connection.getresponse()
            body = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise CannotRunError(f"no reply: {error!r}") from error
    if response.status != 200:
        raise CannotRunError(f"HTTP {response.status}: {body[:200].decode(errors='replace')}")
    json_length = response.getheader(JSON_LENGTH)
    return Reply(body, int(json_length) if json_length else None)


def _send_grpc(call: Call, port: int) -> Reply:
    with grpc.insecure_channel(f"{HOST}:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            # A server's gRPC port can open a moment after its REST port says that it is ready.
            return Reply(channel.unary_unary(call.path)(call.body[GRPC_PREFIX_SIZE:], timeout=30, wait_for_ready=True))
        except grpc.RpcError as error:
            raise CannotRunError(f"gRPC {error.code().name}: {error.details()}") from error


def _decode_rest(reply: Reply) -> Tensors:
    offset = reply.json_length or len(reply.body)
    outputs = {}
    for output in json.loads(reply.body[:offset])["outputs"]:
        dtype = DTYPES[output["datatype"]]
        if "data" in output:
            values = np.array(output["data"], dtype)
        else:
            values = np.frombuffer(reply.body[offset : offset + output["parameters"]["binary_data_size"]], dtype)
            offset += values.nbytes
        outputs[output["name"]] = values.reshape(output["shape"])
    return outputs


def _decode_grpc(reply: Reply) -> Tensors:
    message = ModelInferResponse.FromString(reply.body)
    return {
        output.name: np.frombuffer(raw, DTYPES[output.datatype]).reshape(output.shape)
        for output, raw in zip(message.outputs, message.raw_output_contents, strict=True)
    }
