"""TensorFlow Serving's messages and wire forms, and its command line."""

import base64
import json
import subprocess
from types import SimpleNamespace

import grpc
import numpy as np
from google.protobuf import descriptor_pb2, message_factory

from harness import PATIENCE, ROOT
from harness.clients import RefusedError, open_channel
from harness.http1 import Http1
from harness.program import Server, free_ports
from harness.tensors import DTYPES, FLOATS, as_inputs, datatype_of
from harness.wire_form import WireForm


def _messages():
    """From the server's own schema. The real clients' tests hold that to TensorFlow's."""
    protoc = [ROOT / ".dev/toolchain/bin/protoc", "--include_imports", "--descriptor_set_out=/dev/stdout"]
    compiled = subprocess.check_output([*protoc, "schemas/tensorflow_serving.proto"], cwd=ROOT / "src")
    classes = message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(compiled).file)
    return SimpleNamespace(**{name.rpartition(".")[2]: kind for name, kind in classes.items()})


wire = _messages()

# Each type's number, and the list that holds its values.
TYPES = {
    "BOOL": (10, "bool_val"),
    "UINT8": (4, "int_val"),
    "UINT16": (17, "int_val"),
    "UINT32": (22, "uint32_val"),
    "UINT64": (23, "uint64_val"),
    "INT8": (6, "int_val"),
    "INT16": (5, "int_val"),
    "INT32": (3, "int_val"),
    "INT64": (9, "int64_val"),
    "FP16": (19, "half_val"),
    "BF16": (14, "half_val"),
    "FP32": (1, "float_val"),
    "FP64": (2, "double_val"),
    "BYTES": (7, "string_val"),
}


def tensor_proto(datatype, shape, **contents):
    return wire.TensorProto(dtype=TYPES[datatype][0], tensor_shape={"dim": [{"size": n} for n in shape]}, **contents)


def to_proto(item, *, typed):
    if item.values.dtype != object and not typed:
        return tensor_proto(item.datatype, item.shape, tensor_content=item.values.tobytes())
    field = TYPES[datatype_of(item.values)][1]
    values = item.values.view(np.uint16) if field == "half_val" else item.values
    return tensor_proto(item.datatype, item.shape, **{field: values.ravel().tolist()})


def from_proto(proto):
    datatype, field = next((name, field) for name, (number, field) in TYPES.items() if number == proto.dtype)
    if proto.tensor_content:
        values = np.frombuffer(proto.tensor_content, DTYPES[datatype])
    elif field == "half_val":
        values = np.uint16(proto.half_val).view(DTYPES[datatype])
    else:
        values = np.array(list(getattr(proto, field)), DTYPES[datatype])
    return values.reshape([dimension.size for dimension in proto.tensor_shape.dim])


def to_json(values):
    if values.dtype != object:
        return (values.astype(float) if datatype_of(values) in FLOATS else values).tolist()
    return np.vectorize(_string_to_json, [object])(values).tolist()


def from_json(nested, dtype):
    if dtype != np.object_:
        return np.array(nested, dtype)
    return np.vectorize(_string_from_json, [object])(np.array(nested, object))


def _string_to_json(item):
    try:
        return item.decode()
    except UnicodeDecodeError:
        return b64(item)


def _string_from_json(item):
    return item.encode() if isinstance(item, str) else base64.b64decode(item["b64"])


def b64(data):
    return {"b64": base64.b64encode(data).decode()}


class Grpc(WireForm):
    is_typed = False

    def __init__(self, server):
        self.channel = open_channel(SimpleNamespace(address=f"{server.host}:{server.ports[-1]}"))

    def close(self):
        self.channel.close()

    def call(self, method, request, reply_type):
        send = self.channel.unary_unary(f"/tensorflow.serving.{method}")
        try:
            message = request if isinstance(request, bytes) else request.SerializeToString()
            return reply_type.FromString(send(message, timeout=PATIENCE))
        except grpc.RpcError as error:
            raise RefusedError(error.code(), error.details()) from None

    def predict(self, name, protos, output_filter=(), **spec):
        request = wire.PredictRequest(model_spec={"name": name, **spec}, inputs=protos, output_filter=output_filter)
        return self.call("PredictionService/Predict", request, wire.PredictResponse)

    def infer(self, model, inputs, outputs=None, **spec):
        protos = {item.name: to_proto(item, typed=self.is_typed) for item in as_inputs(inputs)}
        return {name: from_proto(proto) for name, proto in self.predict(model, protos, **spec).outputs.items()}

    def status(self, name, **spec):
        request = wire.GetModelStatusRequest(model_spec={"name": name, **spec})
        return self.call("ModelService/GetModelStatus", request, wire.GetModelStatusResponse).model_version_status

    def reload(self, *models):
        """With no models, it sends no configuration."""
        request = wire.ReloadConfigRequest(config={"model_config_list": {"config": models}} if models else None)
        return self.call("ModelService/HandleReloadConfigRequest", request, wire.ReloadConfigResponse)


class GrpcTyped(Grpc):
    is_typed = True


class RestColumns(WireForm):
    describes_tensors = False

    def __init__(self, server):
        self.connection = Http1(server)

    def close(self):
        self.connection.close()

    def get(self, path):
        return self._accepted(self.connection.get(path))

    def predict(self, model, body=None, **keys):
        """`model` may go on to name a version."""
        return self._accepted(self.connection.post(f"/v1/models/{model}:predict", body or json.dumps(keys).encode()))

    def infer(self, model, inputs, outputs):
        given = self.predict(model, inputs={item.name: to_json(item.values) for item in inputs})["outputs"]
        named = given if len(outputs) > 1 else dict.fromkeys(outputs, given)
        return {name: from_json(nested, outputs[name]) for name, nested in named.items()}

    @staticmethod
    def _accepted(reply):
        if reply.status != 200:
            raise RefusedError(reply.status, reply.error)
        return reply.json


class RestRows(RestColumns):
    def infer(self, model, inputs, outputs):
        rows = zip(*(to_json(item.values) for item in inputs), strict=True)
        instances = [{item.name: value for item, value in zip(inputs, row, strict=True)} for row in rows]
        given = self.predict(model, instances=instances)["predictions"]
        named = given if len(outputs) > 1 else [dict.fromkeys(outputs, row) for row in given]
        return {name: from_json([row[name] for row in named], outputs[name]) for name in named[0]}


FORMS = {
    "tfserving-grpc-content": Grpc,
    "tfserving-grpc-typed": GrpcTyped,
    "tfserving-rest-rows": RestRows,
    "tfserving-rest-columns": RestColumns,
}


def port_flags():
    grpc_port, rest_port = free_ports(2)
    return ["--host=127.0.0.1", f"--port={grpc_port}", f"--rest_api_port={rest_port}"]


def model_server(*arguments, **options):
    """Its `ports` are REST's, then gRPC's."""
    return Server(*arguments, *port_flags(), command="tensorflow_model_server", ports=(), **options)
