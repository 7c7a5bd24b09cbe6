"""KServe v2 inference requests and replies, in each form that they take on the wire."""

import base64
import json

import numpy as np
from tritonclient.grpc import service_pb2

from harness.tensors import DTYPES, FLOATS, as_inputs, datatype_of, from_bytes, to_bytes

JSON_SIZE = "Inference-Header-Content-Length"
SERVICE = "inference.GRPCInferenceService"
TYPED_FIELDS = {
    "BOOL": "bool_contents",
    **dict.fromkeys(["INT8", "INT16", "INT32"], "int_contents"),
    **dict.fromkeys(["UINT8", "UINT16", "UINT32"], "uint_contents"),
    "INT64": "int64_contents",
    "UINT64": "uint64_contents",
    "FP32": "fp32_contents",
    "FP64": "fp64_contents",
    "BYTES": "bytes_contents",
}


def _json_string(item):
    try:
        return item.decode()
    except UnicodeDecodeError:
        return {"b64": base64.b64encode(item).decode()}


def _json_data(array):
    if array.dtype == object:
        return [_json_string(item) for item in array.flat]
    return (array.astype(float) if datatype_of(array) in FLOATS else array).ravel().tolist()


def _from_json_data(data, datatype, shape):
    if datatype == "BYTES":
        data = [item.encode() if isinstance(item, str) else base64.b64decode(item["b64"]) for item in data]
    else:
        kinds = {bool} if datatype == "BOOL" else {float, int} if datatype in FLOATS else {int}
        assert set(map(type, data)) <= kinds
    return np.array(data, DTYPES[datatype]).reshape(shape)


def _wanted(outputs):
    return {"outputs": [{"name": name} for name in outputs]} if outputs else {}


def json_request(inputs, outputs=(), **fields):
    entries = [item.header | {"data": _json_data(item.values)} for item in as_inputs(inputs)]
    return json.dumps({"inputs": entries} | _wanted(outputs) | fields).encode()


def with_binary(document, data):
    """The body and the headers of a JSON document that binary data follows."""
    head = json.dumps(document).encode()
    return head + data, {JSON_SIZE: str(len(head))}


def binary_request(inputs, outputs=()):
    parts = [(item.header, to_bytes(item.values)) for item in as_inputs(inputs)]
    entries = [header | {"parameters": {"binary_data_size": len(data)}} for header, data in parts]
    document = {"inputs": entries, "parameters": {"binary_data_output": True}} | _wanted(outputs)
    return with_binary(document, b"".join(data for _, data in parts))


def rest_outputs(body, json_size=None):
    at = len(body) if json_size is None else int(json_size)
    outputs = {}
    for entry in json.loads(body[:at].decode())["outputs"]:
        if "data" in entry:
            outputs[entry["name"]] = _from_json_data(entry["data"], entry["datatype"], entry["shape"])
        else:
            start, at = at, at + entry["parameters"]["binary_data_size"]
            outputs[entry["name"]] = from_bytes(body[start:at], entry["datatype"], entry["shape"])
    assert at == len(body)
    return outputs


def grpc_request(model, inputs, outputs=(), *, typed=False, **fields):
    """Types that have no typed field go raw, whatever `typed` says."""
    inputs = as_inputs(inputs)
    typed = typed and all(datatype_of(item.values) in TYPED_FIELDS for item in inputs)
    request = service_pb2.ModelInferRequest(model_name=model, **_wanted(outputs), **fields)
    for item in inputs:
        entry = request.inputs.add(**item.header)
        if typed:
            getattr(entry.contents, TYPED_FIELDS[datatype_of(item.values)]).extend(item.values.ravel().tolist())
        else:
            request.raw_input_contents.append(to_bytes(item.values))
    return request


def grpc_outputs(response):
    pairs = zip(response.outputs, response.raw_output_contents, strict=True)
    return {entry.name: from_bytes(data, entry.datatype, entry.shape) for entry, data in pairs}
