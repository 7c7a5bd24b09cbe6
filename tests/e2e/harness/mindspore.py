"""Clients for the four wire forms of MindSpore Serving."""

import base64
import json
import subprocess

import grpc
import numpy as np

from harness import PATIENCE
from harness.clients import RefusedError, open_channel
from harness.environments import interpreter
from harness.http1 import Http1
from harness.mindspore_messages import (
    MS_BYTES,
    array_of,
    modern,
    of_2020,
    outputs_of,
    predict_request,
    tensor,
    type_number,
)
from harness.tensors import DTYPES, FLOATS, datatype_of
from harness.wire_form import WireForm

PREDICT = "/mindspore.serving.proto.MSService/Predict"


def b64(data, **keys):
    return {"b64": base64.b64encode(data).decode()} | keys


def _as_bytes(item):
    return item.encode() if isinstance(item, str) else base64.b64decode(item["b64"]) if isinstance(item, dict) else item


def _to_json(array):
    array = np.asarray(array)
    if array.dtype == object:
        return np.array([b64(item) for item in array.flat], object).reshape(array.shape).tolist()
    return (array.astype(float) if datatype_of(array) in FLOATS else array).tolist()


def _from_values(values, dtype):
    array = np.array(values, dtype)
    if array.dtype != object:
        return array
    return np.array([_as_bytes(item) for item in array.flat], object).reshape(array.shape)


def _described(item, values, shape):
    dtype = MS_BYTES if item.datatype == "BYTES" else type_number(item.datatype)
    return tensor(values, shape={"dims": shape}, dtype=dtype)


def _rows(inputs, encode):
    """An input that runs out of rows is left out."""
    count = max((len(item.values) for item in inputs), default=1)
    return [
        {item.name: encode(item, item.values[row, ...]) for item in inputs if row < len(item.values)}
        for row in range(count)
    ]


class _Grpc(WireForm):
    def __init__(self, server):
        self.channel = open_channel(server)

    def close(self):
        self.channel.close()

    def call(self, path, request, reply_class):
        message = request if isinstance(request, bytes) else request.SerializeToString()
        try:
            return reply_class.FromString(self.channel.unary_unary(path)(message, timeout=PATIENCE))
        except grpc.RpcError as error:
            raise RefusedError(error.code(), error.details()) from None


class _Rest(WireForm):
    describes_tensors = False

    def __init__(self, server):
        self.connection = Http1(server)

    def close(self):
        self.connection.close()

    def post(self, path, document):
        reply = self.connection.post(path, document if isinstance(document, bytes) else json.dumps(document).encode())
        if reply.status != 200:
            raise RefusedError(reply.status, reply.error)
        return reply.json


class InstancesGrpc(_Grpc):
    datatypes = frozenset(DTYPES) - {"BF16"}

    def send(self, request):
        return self.call(PREDICT, request, modern.Reply)

    def predict(self, *arguments, **options):
        return self.send(predict_request(*arguments, **options))

    def infer(self, model, inputs, outputs):
        reply = self.predict(model, "predict", _rows(inputs, lambda item, row: _described(item, row, item.shape[1:])))
        for error in reply.errors:
            if error.code != 0:
                raise RefusedError(None, error.text)
        stacked = {name: np.stack([row[name] for row in outputs_of(reply)]) for name in outputs}
        return {name: _from_values(array, array.dtype) for name, array in stacked.items()}


class InstancesRest(_Rest):
    def predict(self, servable, method, instances):
        return self.post(f"/model/{servable}:{method}", {"instances": instances})

    def infer(self, model, inputs, outputs):
        reply = self.predict(model, "predict", _rows(inputs, lambda _, row: _to_json(row)))
        for part in [reply, *reply.get("instances", [])]:
            if "error_msg" in part:
                raise RefusedError(None, part["error_msg"])
        return {name: _from_values([row[name] for row in reply["instances"]], kind) for name, kind in outputs.items()}


class PositionalGrpc(_Grpc):
    datatypes = frozenset(DTYPES) - {"BF16", "BYTES"}
    has_string_arrays = False
    has_names = False

    def predict(self, *values, images=(), method="Predict"):
        request = of_2020.Request(data=[tensor(value) for value in values], images=images)
        return [array_of(item) for item in self.call(f"/ms_serving.MSService/{method}", request, of_2020.Reply).result]

    def infer(self, model, inputs, outputs):
        data = [_described(item, item.values, item.shape) for item in inputs if item.values.dtype != object]
        pictures = [(index, item.values) for index, item in enumerate(inputs) if item.values.dtype == object]
        images = [{"images": list(files.flat), "input_index": index} for index, files in pictures]
        return dict(zip(outputs, self.predict(*data, images=images), strict=True))


class PositionalRest(_Rest):
    has_names = False

    def infer(self, model, inputs, outputs):
        reply = self.post("/", {"tensor": [_to_json(item.values) for item in inputs]})
        if "error_message" in reply:
            raise RefusedError(None, reply["error_message"])
        pairs = zip(outputs.items(), reply["tensor"], strict=True)
        return {name: _from_values(values, kind) for (name, kind), values in pairs}


FORMS = {
    "mindspore-grpc": InstancesGrpc,
    "mindspore-rest": InstancesRest,
    "mindspore-2020-grpc": PositionalGrpc,
    "mindspore-2020-rest": PositionalRest,
}


def run_real_client(address, script):
    """Runs a script, which asserts what it expects, with `connect(servable, method, ...)` making the real Client."""
    preamble = (
        "import functools, numpy as np\nfrom mindspore_serving.client import Client\n"
        f"connect = functools.partial(Client, {address!r})\n"
    )
    command = [interpreter("mindspore-serving"), "-c", preamble + script]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 0, result.stdout + result.stderr
