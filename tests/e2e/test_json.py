"""Tensors as JSON text."""

import json

import numpy as np
import pytest
from harness import assert_mentions
from harness.messages import json_request
from harness.tensors import DTYPES, assert_same

PATH = "/v2/models/identity_FP32/infer"
ENTRY = {"name": "x", "datatype": "FP32", "shape": [1, 2], "data": [1, 2]}
ANSWER = {"y": np.float32([[1, 2]])}


def echo(http, datatype, shape, data):
    body = f'{{"inputs": [{{"name": "x", "datatype": "{datatype}", "shape": {shape}, "data": {data}}}]}}'
    return http.post(f"/v2/models/identity_{datatype}/infer", body.encode())


def test_the_reply_has_the_protocols_fields(http):
    assert http.post(PATH, json.dumps({"id": 'a "b" \u00e9', "inputs": [ENTRY]}).encode()).json == {
        "model_name": "identity_FP32",
        "model_version": "1",
        "id": 'a "b" \u00e9',
        "outputs": [{"name": "y", "datatype": "FP32", "shape": [1, 2], "data": [1, 2]}],
    }


@pytest.mark.parametrize("datatype", ["FP16", "BF16", "FP32", "FP64"])
def test_numbers_come_back_with_the_same_bits(http, datatype):
    dtype = np.dtype(DTYPES[datatype])
    bits = np.arange(1 << 16, dtype=np.uint16) if dtype.itemsize == 2 else np.random.default_rng(0).bytes(1 << 18)
    x = np.frombuffer(bits, dtype)
    with np.errstate(invalid="ignore"):
        x = x[~np.isnan(x)][None]
    assert_same(http.post(f"/v2/models/identity_{datatype}/infer", json_request({"x": x})).outputs, {"y": x})


@pytest.mark.parametrize("datatype", ["FP16", "BF16", "FP32", "FP64"])
def test_nan_and_infinity_are_bare_tokens(http, datatype):
    assert b"[NaN,Infinity,-Infinity]" in echo(http, datatype, [1, 3], "[NaN, Infinity, -Infinity]").body


@pytest.mark.parametrize(
    ("datatype", "text", "value"),
    [
        ("FP32", "3", 3),
        ("FP32", "1E+2", 100),
        ("FP32", "-0", -0.0),
        ("FP32", "1e-60", 0),
        ("FP32", "3.4028235e38", np.finfo(np.float32).max),
        ("FP32", "100000000000000000000000", 1e23),
        ("FP32", "1.00000005960464477539062500001", 1 + 2**-23),  # Through a double, it would round twice, to 1.
        ("FP64", "0.1000000000000000055511151231257827", 0.1),
        ("FP16", "0.1", 0.1),
        ("BF16", "1.005", 1 + 2**-7),
        ("INT64", "9007199254740993", 2**53 + 1),
        ("UINT64", "18446744073709551615", 2**64 - 1),
    ],
)
def test_a_number_becomes_the_nearest_value(http, datatype, text, value):
    assert_same(echo(http, datatype, [1, 1], f"[{text}]").outputs, {"y": np.array([[value]], DTYPES[datatype])})


def test_data_may_be_nested(http):
    assert echo(http, "INT32", [2, 3], "[[1, 2, 3], [4, 5, 6]]").json["outputs"][0]["data"] == [1, 2, 3, 4, 5, 6]
    assert echo(http, "BYTES", [2, 1], '[["a"], ["b"]]').json["outputs"][0]["data"] == ["a", "b"]
    assert echo(http, "INT32", [2, 0], "[[], []]").json["outputs"][0]["shape"] == [2, 0]


@pytest.mark.parametrize("data", ["[[1, 2], [3, 4], [5, 6]]", "[[1, 2, 3, 4], [5, 6]]"], ids=["transposed", "ragged"])
def test_nesting_that_contradicts_the_shape_is_refused(http, data):
    reply = echo(http, "INT32", [2, 3], data)
    assert reply.status == 400
    assert_mentions(reply.error, "'x'", "[2, 3]")


def test_bytes_that_are_not_text_travel_as_base64(http):
    reply = echo(http, "BYTES", [1, 3], r'[{"b64": "/wA="}, {"b64": "aGk="}, "\u0000\ud83d\ude00"]')
    assert reply.json["outputs"][0]["data"] == [{"b64": "/wA="}, "hi", "\0\U0001f600"]


@pytest.mark.parametrize("first", range(len(ENTRY)))
@pytest.mark.parametrize("step", [1, -1])
def test_keys_come_in_any_order(http, first, step):
    items = list(ENTRY.items())[::step]
    document = {"outputs": [{"name": "y"}], "inputs": [dict(items[first:] + items[:first])], "id": "1"}
    assert_same(http.post(PATH, json.dumps(dict(list(document.items())[::step])).encode()).outputs, ANSWER)


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(json.dumps({"inputs": [ENTRY]}, indent="\t").replace("\n", "\r\n") + "\r\n", id="indented"),
        pytest.param("\ufeff" + json.dumps({"inputs": [ENTRY]}), id="byte-order mark"),
        pytest.param(json.dumps({"inputs": [ENTRY]}).replace("name", r"n\u0061me"), id="escaped key"),
        pytest.param(json.dumps({"inputs": [ENTRY | {"note": [{}]}], "extra": {"a": [1]}}), id="unknown keys"),
        pytest.param(json.dumps({"inputs": [ENTRY], "outputs": [], "parameters": {}}), id="empty fields"),
        pytest.param(
            json.dumps({"inputs": [ENTRY | {"parameters": None}], "id": None, "outputs": None, "parameters": None}),
            id="null fields",
        ),
        pytest.param(
            json.dumps({"inputs": [ENTRY], "parameters": {"a": True, "b": -1, "c": 0.5, "d": "", "priority": 1}}),
            id="parameters",
        ),
    ],
)
def test_json_as_people_and_libraries_write_it(http, body):
    assert_same(http.post(PATH, body.encode()).outputs, ANSWER)


@pytest.mark.parametrize(
    ("datatype", "data", "phrases"),
    [
        ("FP32", '[1, "two"]', ["two", "number"]),
        ("FP32", "[1, null]", ["null", "number"]),
        ("FP32", "[1, true]", ["true", "number"]),
        ("FP32", "[1, {}]", ["object", "number"]),
        ("FP32", "[1, nan]", ["nan"]),
        ("FP32", "[1, 1e39]", ["1e39", "FP32"]),
        ("FP16", "[1, 70000]", ["70000", "FP16"]),
        ("FP64", "[1, 1e999]", ["1e999", "FP64"]),
        ("FP32", "[1, 1.5x]", ["1.5x"]),
        ("FP32", '"1, 2"', ["string", "number"]),
        ("INT32", "[1, 2.5]", ["2.5", "INT32"]),
        ("INT32", "[1, NaN]", ["NaN", "INT32"]),
        ("INT8", "[1, 128]", ["128", "INT8"]),
        ("UINT8", "[1, -1]", ["-1", "UINT8"]),
        ("INT64", "[1, 9223372036854775808]", ["9223372036854775808", "INT64"]),
        ("UINT64", "[1, 18446744073709551616]", ["18446744073709551616", "UINT64"]),
        ("BOOL", "[true, 2]", ["2", "true"]),
        ("BYTES", '["a", 5]', ["5", "string"]),
        ("BYTES", '["a", {"b64": "!"}]', ["base64"]),
    ],
)
def test_a_wrong_element_is_named(http, datatype, data, phrases):
    reply = echo(http, datatype, [1, 2], data)
    assert reply.status == 400
    assert_mentions(reply.error, "'x'", *phrases)


def with_entry(**changes):
    entry = {key: value for key, value in (ENTRY | changes).items() if value is not ...}
    return json.dumps({"inputs": [entry]}).encode()


def with_fields(**fields):
    return json.dumps({"inputs": [ENTRY]} | fields).encode()


WRONG_DOCUMENTS = {
    "empty": (b"", ["empty", "JSON"]),
    "not JSON": (b"x=1&y=2", ["JSON"]),
    "not UTF-8": (with_entry().replace(b'"x"', b'"\xff\xfe"'), ["UTF-8"]),
    "half a surrogate pair": (with_entry(name="\ud800"), []),
    "cut short": (with_entry()[:-3], ["JSON"]),
    "two documents": (with_entry() * 2, ["JSON"]),
    "trailing comma": (with_entry().replace(b"2]}", b"2,]}"), []),
    "an array": (b"[1, 2]", ["object"]),
    "no inputs": (b"{}", ["inputs"]),
    "inputs is an object": (b'{"inputs": {"x": [1, 2]}}', ["inputs", "object", "array"]),
    "an input is a number": (b'{"inputs": [7]}', ["inputs", "7", "object"]),
    "no name": (with_entry(name=...), ["name"]),
    "no datatype": (with_entry(datatype=...), ["'x'", "datatype"]),
    "no shape": (with_entry(shape=...), ["'x'", "shape"]),
    "no data": (with_entry(data=...), ["'x'", "data"]),
    "name is a number": (with_entry(name=7), ["name", "7", "string"]),
    "datatype is a number": (with_entry(datatype=7), ["'x'", "datatype", "7"]),
    "shape is a number": (with_entry(shape=7), ["'x'", "shape", "7", "array"]),
    "a size is a fraction": (with_entry(shape=[1, 2.5]), ["'x'", "shape", "2.5"]),
    "a size is too long": (with_entry(shape=[1, 2**64]), ["'x'", "shape", str(2**64)]),
    "shape is given twice": (with_entry().replace(b"2]}", b'2], "shape": [2, 1]}'), ["'x'", "shape", "twice"]),
    "id is a number": (with_fields(id=7), ["id", "7", "string"]),
    "an output is a string": (with_fields(outputs=["y"]), ["outputs", "object"]),
    "parameters is an array": (with_fields(parameters=[]), ["parameters", "array", "object"]),
    "a flag is a string": (with_fields(parameters={"binary_data_output": "yes"}), ["binary_data_output", "yes"]),
}


@pytest.mark.parametrize(("body", "phrases"), WRONG_DOCUMENTS.values(), ids=WRONG_DOCUMENTS)
def test_a_wrong_document_is_explained_and_the_connection_lives(http, body, phrases):
    reply = http.post(PATH, body)
    assert reply.status == 400
    assert_mentions(reply.error, *phrases)
    assert reply.headers["Connection"] != "close"
    assert_same(http.post(PATH, with_entry()).outputs, ANSWER)


def test_a_document_cut_anywhere_is_refused(http):
    body = with_fields(id="1", outputs=[{"name": "y", "parameters": {"binary_data": False}}])
    for size in range(len(body)):
        reply = http.post(PATH, body[:size])
        assert (reply.status, bool(reply.error)) == (400, True), body[:size]
