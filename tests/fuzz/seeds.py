"""Valid inputs for each target to start from, written by the end-to-end tests' own encoders."""

import gzip
import json
import struct
import zlib

import numpy as np
import odd_files
from harness import messages, mindspore_messages, tfserving
from harness.mindspore import PREDICT, b64
from harness.pictures import encode, photograph
from harness.tensors import DTYPES, Input, as_inputs, datatype_of, to_bytes

FORM_TYPE = 'multipart/form-data; charset=utf-8; boundary="b"'
FORM = (
    b'--b\r\nContent-Disposition: form-data; filename="a;b.png"; name=x\r\nContent-Type: image/png\r\n\r\none\r\n'
    b'--b\r\ncontent-disposition: form-data; name="y"\r\n\r\ntwo\r\n--b--\r\n'
)
ROWS = np.float32([[0.5, -1e-7, 3e9], [np.inf, np.nan, 0]])
STRINGS = np.array([[b"a", b'\xc3\xa9"\n'], [b"", b"\xff"]], object)

# By the kinds in mock_models.cpp.
INPUTS = {
    **{name: {"x": np.array([[0, 1, 2], [3, 4, 100]]).astype(dtype)} for name, dtype in DTYPES.items()},
    **{name: {"x": ROWS} for name in ("any_type", "columns", "fixed", "labels")},
    "BYTES": {"x": STRINGS},
    "any_rank": {"x": ROWS.reshape(1, 2, 1, 3)},
    "pair": {"x": ROWS, "y": STRINGS[0]},
    "picture": {"x": np.array([b"\xff\xd8\xff\xe0"], object)},
}


def post(kind, target, body, *headers):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return "\n".join([f"{kind} POST {target}", *headers, "\n"]).encode() + body


def call(kind, method, message):
    return f"{kind} GRPC {method}\n\n".encode() + message.SerializeToString()


def kserve():
    path, service = "/v2/models/m/infer", f"/{messages.SERVICE}/"
    for kind, inputs in INPUTS.items():
        yield post(kind, path, messages.json_request(inputs))
        body, headers = messages.binary_request(inputs, ["same_x"])
        size = int(headers[messages.JSON_SIZE])
        yield post(kind, path, body[:size] + b"\0" + body[size:], f"{messages.JSON_SIZE}:")
        yield post(kind, path, to_bytes(inputs["x"]), f"{messages.JSON_SIZE}:0")
        for typed in False, True:
            yield call(kind, service + "ModelInfer", messages.grpc_request("m", inputs, typed=typed))
    for kind in "pair", "picture", "BYTES":
        yield post(kind, path, FORM, f"content-type:{FORM_TYPE}")
        yield post(kind, path, b"BM text", "content-type:text/plain")

    window = {"shared_memory_region": "r", "shared_memory_byte_size": 24, "shared_memory_offset": 0}
    nested = Input("x", ROWS).header | {"data": ROWS.tolist()}
    parameters = {"priority": 1, "timeout": 5, "binary_data_output": False, "scale": 0.5, "sequence_id": "s"}
    for asked in {"classification": 2}, {"binary_data": True}, window:
        outputs = [{"name": "same_x", "parameters": asked}]
        yield post("labels", path, {"id": "1", "inputs": [nested], "outputs": outputs, "parameters": parameters})
        request = messages.grpc_request("m", {"x": ROWS}, ["same_x"], id="1", model_version="1")
        for target, values in (request, parameters), (request.outputs[0], asked):
            for name, value in values.items():
                field = {bool: "bool", int: "int64", float: "double", str: "string"}[type(value)]
                setattr(target.parameters[name], f"{field}_param", value)
        yield call("labels", service + "ModelStreamInfer", request)
    yield post("labels", path + "?top=2&output=same%5Fx", {"inputs": [nested]})
    yield post("FP32", path, {"inputs": [Input("x", ROWS).header | {"parameters": window}]})
    yield post("FP32", "/v2/repository/index", {"ready": True})
    yield post("FP32", "/v2/repository/models/m/unload", {"parameters": {"unload_dependents": False}})
    yield post("FP32", "/v2/logging", {"log_verbose_level": 0, "log_info": True, "log_file": ""})
    yield post("FP32", "/v2/trace/setting", {"trace_level": ["OFF"], "trace_rate": 1000})


def tensorflow():
    path = "/v1/models/m/versions/1:predict"
    for kind, inputs in INPUTS.items():
        columns = {name: tfserving.to_json(values) for name, values in inputs.items()}
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        for body in {"inputs": columns}, {"inputs": columns["x"]}, {"instances": rows}, {"instances": columns["x"]}:
            yield post(kind, path, body | {"signature_name": "serving_default"})
        for typed in False, True:
            protos = {item.name: tfserving.to_proto(item, typed=typed) for item in as_inputs(inputs)}
            request = tfserving.wire.PredictRequest(model_spec={"name": "m"}, inputs=protos, output_filter=["same_x"])
            yield call(kind, "/tensorflow.serving.PredictionService/Predict", request)
    yield post("columns", path, {"instances": [{"age": 30, "height": 1.8, "weight": 70}]})


def mindspore():
    for kind, inputs in INPUTS.items():
        columns = {name: tfserving.to_json(values) for name, values in inputs.items()}
        yield post(kind, "/model/m:predict", {"instances": [{name: rows[0] for name, rows in columns.items()}]})
        yield post(kind, "/", {"tensor": list(columns.values())})
        yield post(kind, "/", {"data": [tfserving.to_json(values.ravel()) for values in inputs.values()]})
        if datatype_of(inputs["x"]) != "BF16":
            instance = {name: values[0] for name, values in inputs.items()}
            yield call(kind, PREDICT, mindspore_messages.predict_request("m", "predict", [instance] * 2))
            request = mindspore_messages.of_2020.Request(data=map(mindspore_messages.tensor, inputs.values()))
            yield call(kind, "/ms_serving.MSService/Predict", request)
    raw = b64(ROWS[0].tobytes(), type="fp32", shape=[3])
    yield post("FP32", "/model/m/version/1:predict", {"instances": {"x": raw}})
    request = mindspore_messages.of_2020.Request(images=[{"images": [b"BM"], "input_index": 0}])
    yield call("picture", "/ms_serving.MSService/Predict", request)


def openai():
    for given in "one", ["one", "t\u00e9\n"], [1, 2], [[1], [2, 3]]:
        for options in {"dimensions": 2, "truncate": False}, {"encoding_format": "base64", "user": {"a": [None]}}:
            yield post("embedder", "/v1/embeddings", {"model": "m", "input": given} | options)
    options = {"top_n": 1, "return_documents": True, "rank_fields": ["text"], "max_tokens_per_doc": 4096}
    yield post("reranker", "/v1/rerank", {"model": "m", "query": "q", "documents": ["a", {"text": "b"}]} | options)


def grpc_framing():
    def framed(message, compressed=False):
        return struct.pack(">?I", compressed, len(message)) + message

    yield b"\x02" + framed(b"one") + framed(b"") + framed(bytes(300))
    yield b"\xff" + framed(gzip.compress(bytes(70_000), mtime=0), True) + framed(zlib.compress(b"two"), True)
    yield b"\x03250m"


def multipart():
    yield FORM_TYPE.encode() + b"\n" + FORM
    yield b"multipart/form-data;boundary=b\npreamble\r\n" + FORM


def _with_choices(files):
    """The last bytes choose a reduction and a crop."""
    return [file + bytes([1, 2, 3, 1, reduction]) for file in files for reduction in (0, 1, 3)]


def bmp():
    picture = photograph().resize((10, 4))
    saved = [encode(picture.convert(mode), "BMP") for mode in ("1", "RGB", "RGBA")]
    return _with_choices([*saved, *odd_files.bmps(np.asarray(picture)).values()])


def jpeg():
    picture = photograph().resize((35, 21))
    kinds = [{"subsampling": 0}, {"subsampling": 1}, {"quality": 100}, {"restart_marker_blocks": 1}]
    files = [encode(picture, "JPEG", optimize=True, **options) for options in kinds]
    files += [encode(picture.convert(mode), "JPEG") for mode in ("L", "CMYK")]
    return _with_choices([*files, encode(picture, "JPEG", progressive=True)])


SEEDS = {
    "kserve": kserve,
    "tfserving": tensorflow,
    "mindspore": mindspore,
    "openai": openai,
    "grpc_framing": grpc_framing,
    "multipart": multipart,
    "bmp": bmp,
    "jpeg": jpeg,
}
