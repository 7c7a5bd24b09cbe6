"""The messages of MindSpore Serving's two gRPC protocols, described apart from the server's own .proto files."""

from types import SimpleNamespace

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from harness.tensors import DTYPES, datatype_of

Field = descriptor_pb2.FieldDescriptorProto
NUMBERED_TYPES = [None, "BOOL", "INT8", "UINT8", "INT16", "UINT16", "INT32", "UINT32", "INT64", "UINT64"]
NUMBERED_TYPES += ["FP16", "FP32", "FP64"]
MS_STRING, MS_BYTES = 13, 14


def _classes(package, **messages):
    """Each field is `name=(number, type)`, with a star before a type that repeats."""
    file = descriptor_pb2.FileDescriptorProto(name=package, package=package, syntax="proto3")
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for field_name, (number, kind) in fields.items():
            label = Field.LABEL_REPEATED if kind.startswith("*") else Field.LABEL_OPTIONAL
            kind = kind.lstrip("*")
            typed = {"type_name": f".{package}.{kind}"} if kind in messages else {"type": f"TYPE_{kind.upper()}"}
            message.field.add(name=field_name, number=number, label=label, **typed)
    described = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString()).message_types_by_name
    return SimpleNamespace(**{name: message_factory.GetMessageClass(described[name]) for name in messages})


modern = _classes(
    "modern",
    Shape={"dims": (1, "*int64")},
    Tensor={
        "shape": (1, "Shape"),
        "dtype": (2, "int32"),
        "data": (3, "bytes"),
        "bytes_val": (4, "*bytes"),
        "shm_data": (5, "Shape"),
    },
    Item={"key": (1, "string"), "value": (2, "Tensor")},
    Instance={"items": (1, "*Item")},
    Spec={"name": (1, "string"), "method_name": (2, "string"), "version_number": (3, "uint64")},
    Error={"code": (1, "int64"), "text": (2, "string")},
    Request={"spec": (1, "Spec"), "instances": (2, "*Instance"), "old_instances": (3, "*Instance")},
    Reply={"spec": (1, "Spec"), "instances": (3, "*Instance"), "errors": (4, "*Error")},
)
of_2020 = _classes(
    "of_2020",
    Shape={"dims": (1, "*int64")},
    Tensor={"shape": (1, "Shape"), "dtype": (2, "int32"), "data": (3, "bytes"), "bytes_val": (4, "*bytes")},
    Images={"images": (1, "*bytes"), "input_index": (2, "uint32")},
    Request={"data": (1, "*Tensor"), "images": (2, "*Images")},
    Reply={"result": (1, "*Tensor")},
)


def type_number(datatype):
    return NUMBERED_TYPES.index(datatype) if datatype in NUMBERED_TYPES else 0


def tensor(value, **changes):
    """The fields of a Tensor. A string has the shape [1], as in the real client. A dict is the fields already."""
    if isinstance(value, dict):
        return value
    if isinstance(value, str):
        return {"shape": {"dims": [1]}, "dtype": MS_STRING, "bytes_val": [value.encode()]} | changes
    if isinstance(value, bytes):
        return {"shape": {"dims": [1]}, "dtype": MS_BYTES, "bytes_val": [value]} | changes
    value = np.asarray(value)
    if value.dtype == object:
        return {"shape": {"dims": value.shape}, "dtype": MS_BYTES, "bytes_val": list(value.flat)} | changes
    return {"shape": {"dims": value.shape}, "dtype": type_number(datatype_of(value)), "data": value.tobytes()} | changes


def array_of(message):
    """Text comes as `str`, and bytes as `bytes`."""
    if message.dtype in (MS_STRING, MS_BYTES):
        items = [item.decode() if message.dtype == MS_STRING else item for item in message.bytes_val]
        return np.array(items, object).reshape(message.shape.dims)
    return np.frombuffer(message.data, DTYPES[NUMBERED_TYPES[message.dtype]]).reshape(message.shape.dims)


def predict_request(servable, method, instances, version=0, field="instances"):
    items = [[{"key": name, "value": tensor(value)} for name, value in instance.items()] for instance in instances]
    spec = {"name": servable, "method_name": method, "version_number": version}
    return modern.Request(spec=spec, **{field: [{"items": entries} for entries in items]})


def outputs_of(reply):
    """Arrays by name, for each instance."""
    return [{item.key: array_of(item.value) for item in instance.items} for instance in reply.instances]
