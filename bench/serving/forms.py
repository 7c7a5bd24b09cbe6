"""One request in each protocol's wire form, for a model of one FP32 input of one row and one FP32 output."""

import json
import subprocess
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, message_factory

from bench.machine import ROOT
from bench.serving import calls
from bench.serving.calls import Call
from bench.serving.models import Model
from bench.serving.workloads import Transport

KSERVE = "KServe"
SCHEMAS = ["tensorflow_serving", "mindspore", "mindspore_2020"]


@cache
def _messages() -> Mapping[str, Any]:
    """The protocols' own packages clash with the peers', so the classes are made from Portico's schemas."""
    files = [f"schemas/{name}.proto" for name in SCHEMAS]
    protoc = ["protoc", "--include_imports", "--descriptor_set_out=/dev/stdout", *files]
    compiled = descriptor_pb2.FileDescriptorSet.FromString(subprocess.check_output(protoc, cwd=ROOT / "src"))
    messages: Mapping[str, Any] = message_factory.GetMessages(compiled.file)
    return messages


def _call(model: Model, transport: Transport, path: str, body: bytes, values_in: Callable[[bytes], Any]) -> Call:
    ((name, expected),) = model.outputs.items()
    return Call(
        transport,
        path,
        calls.GRPC_HEADERS if transport is Transport.GRPC else calls.JSON_HEADERS,
        body,
        lambda reply: {name: np.array(values_in(reply.body), np.float32).reshape(expected.shape)},
    )


def _rest(model: Model, path: str, document: Mapping[str, Any], values_in: Callable[[Any], Any]) -> Call:
    return _call(model, Transport.JSON, path, json.dumps(document).encode(), lambda body: values_in(json.loads(body)))


def _grpc(model: Model, service: str, fields: Mapping[str, Any], reply: str, values_in: Callable[[Any], Any]) -> Call:
    package = service.rpartition(".")[0]
    body = calls.grpc_frame(_messages()[f"{package}.PredictRequest"](**fields).SerializeToString())
    parse = _messages()[f"{package}.{reply}"].FromString
    return _call(model, Transport.GRPC, f"/{service}/Predict", body, lambda message: values_in(parse(message)))


def _only[Value](named: Mapping[str, Value]) -> Value:
    (value,) = named.values()
    return value


def _tensorflow_rest(model: Model, key: str, reply_key: str) -> Call:
    document = {key: _only(model.inputs).tolist()}
    return _rest(model, f"/v1/models/{model.name}:predict", document, lambda reply: reply[reply_key])


def _plain_rows(model: Model) -> Call:
    document = {"instances": [{name: values[0].tolist() for name, values in model.inputs.items()}]}
    return _rest(model, f"/v1/models/{model.name}:predict", document, lambda reply: reply["predictions"])


def _tensorflow_grpc(model: Model) -> Call:
    ((name, values),) = model.inputs.items()
    shape = {"dim": [{"size": size} for size in values.shape]}
    tensor = {"dtype": "DT_FLOAT", "tensor_shape": shape, "tensor_content": values.tobytes()}
    fields = {"model_spec": {"name": model.name}, "inputs": {name: tensor}}
    service = "tensorflow.serving.PredictionService"
    return _grpc(model, service, fields, "PredictResponse", lambda reply: _only(reply.outputs).float_val)


def _mindspore_rest(model: Model) -> Call:
    document = {"instances": [{name: values[0].tolist() for name, values in model.inputs.items()}]}
    return _rest(model, f"/model/{model.name}:predict", document, lambda reply: _only(reply["instances"][0]))


def _mindspore_grpc(model: Model) -> Call:
    ((name, values),) = model.inputs.items()
    tensor = {"dtype": "MS_FLOAT32", "shape": {"dims": values.shape[1:]}, "data": values.tobytes()}
    fields = {"servable_spec": {"name": model.name, "method_name": "predict"}, "instances": [{"items": {name: tensor}}]}
    return _grpc(
        model,
        "mindspore.serving.proto.MSService",
        fields,
        "PredictReply",
        lambda reply: np.frombuffer(_only(reply.instances[0].items).data, np.float32),
    )


def _mindspore_2020_rest(model: Model) -> Call:
    return _rest(model, "/", {"data": [_only(model.inputs).ravel().tolist()]}, lambda reply: reply["data"][0])


def _mindspore_2020_grpc(model: Model) -> Call:
    values = _only(model.inputs)
    fields = {"data": [{"tensor_type": "MS_FLOAT32", "tensor_shape": {"dims": values.shape}, "data": values.tobytes()}]}
    return _grpc(
        model, "ms_serving.MSService", fields, "PredictReply", lambda reply: np.frombuffer(reply.result[0].data, "f4")
    )


FORMS: Mapping[Transport, Mapping[str, Callable[[Model], Call]]] = {
    Transport.JSON: {
        KSERVE: partial(calls.encode, transport=Transport.JSON),
        "TensorFlow Serving, rows": partial(_tensorflow_rest, key="instances", reply_key="predictions"),
        "TensorFlow Serving, named rows": _plain_rows,
        "TensorFlow Serving, columns": partial(_tensorflow_rest, key="inputs", reply_key="outputs"),
        "MindSpore Serving": _mindspore_rest,
        "MindSpore Serving of 2020": _mindspore_2020_rest,
    },
    Transport.GRPC: {
        KSERVE: partial(calls.encode, transport=Transport.GRPC),
        "TensorFlow Serving": _tensorflow_grpc,
        "MindSpore Serving": _mindspore_grpc,
        "MindSpore Serving of 2020": _mindspore_2020_grpc,
    },
}
