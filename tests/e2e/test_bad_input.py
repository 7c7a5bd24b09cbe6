"""Wrong requests are explained, and harm nobody. Those peculiar to JSON are in test_json.py."""

import socket
import struct
from contextlib import closing

import numpy as np
import pytest
from harness import MIB, assert_mentions, http1
from harness.clients import GrpcRaw, RestBinary, Status, refused
from harness.http1 import Http1
from harness.http2 import PREFACE, Http2, framed
from harness.messages import JSON_SIZE, binary_request, grpc_request, json_request, with_binary
from harness.models import A_WHILE
from harness.program import Server
from harness.tensors import Input, assert_same, noise

ROW = np.float32([[1, 2]])
A, B = Input("a", ROW), Input("b", ROW)
PATH = "/v2/models/identity_FP32/infer"

WRONG_INPUTS = {
    "unknown name": ([A, Input("c", ROW)], ["'c'", "'a'", "'b'"]),
    "name with odd characters": ([A, Input("\u00e9\U0001f600%41", ROW)], ["\u00e9\U0001f600%41"]),
    "very long name": ([A, Input("x" + "\u20ac" * 50_000, ROW)], ["x\u20ac", "'b'"]),
    "missing": ([A], ["'b'", "missing"]),
    "none at all": ([], ["'a'", "missing"]),
    "given twice": ([A, B, B], ["'b'", "twice"]),
    "other data type": ([A, Input("b", np.int32([[1, 2]]))], ["'b'", "INT32", "FP32"]),
    "unknown data type": ([A, Input("b", ROW, datatype="float")], ["'b'", "float", "FP32"]),
    "rank too low": ([A, Input("b", ROW[0])], ["'b'", "[2]", "[-1, 2]"]),
    "rank too high": ([A, Input("b", ROW[None])], ["'b'", "[1, 1, 2]", "[-1, 2]"]),
    "other size": ([A, Input("b", noise(1, 3))], ["'b'", "[1, 3]", "[-1, 2]"]),
    "negative size": ([A, Input("b", ROW, [-1, 2])], ["'b'", "[-1, 2]", "negative"]),
    "negative sizes that cancel": ([A, Input("b", ROW, [-1, -2])], ["'b'", "[-1, -2]", "negative"]),
    "count overflows": ([A, Input("b", ROW[:0], [2**32, 2**32])], ["'b'", str(2**32)]),
    "byte size overflows": ([A, Input("b", ROW, [2**61 + 1, 2])], ["'b'", str(2**61 + 1)]),
    "huge shape with little data": ([A, Input("b", ROW, [2**40, 2])], ["'b'", str(2**40)]),
    "too little data": ([A, Input("b", ROW, [3, 2])], ["'b'", "[3, 2]", "expected"]),
    "too much data": ([A, Input("b", noise(3, 2), [1, 2])], ["'b'", "[1, 2]", "expected"]),
}


def assert_serves(client):
    assert_same(client.infer("identity_FP32", {"x": ROW}), {"y": ROW})


@pytest.mark.parametrize(("inputs", "phrases"), WRONG_INPUTS.values(), ids=WRONG_INPUTS)
def test_a_wrong_input(client, inputs, phrases):
    with refused(Status.INVALID, "'sum_and_difference'", *phrases):
        client.infer("sum_and_difference", inputs)
    assert_serves(client)


def test_a_wrong_output(client):
    with refused(Status.INVALID, "'product'", "'sum'", "'difference'"):
        client.infer("sum_and_difference", [A, B], ["sum", "product"])
    with refused(Status.INVALID, "'sum'", "twice"):
        client.infer("sum_and_difference", [A, B], ["sum", "sum"])


def test_an_unknown_model(client):
    with refused(Status.NOT_FOUND, "'no such mod\u00e8l'"):
        client.infer("no such mod\u00e8l", [A, B])


@pytest.mark.parametrize("shape", [[1, 1], [1, 3], [2**40, 1]], ids=str)
def test_a_wrong_count_of_strings(client, shape):
    with refused(Status.INVALID, "'x'"):
        client.infer("identity_BYTES", [Input("x", np.array([b"a", b"b"], object), shape)])


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        ("lookup", {"index": np.int64([3])}),
        ("broadcast", {"a": noise(2), "b": noise(3)}),
        ("reshape", {"x": noise(4), "shape": np.int64([3, 3])}),
        ("parse_numbers", {"text": np.array([b"\xff seven"], object)}),
    ],
    ids=["index", "lengths", "shape", "text"],
)
def test_values_that_the_model_cannot_take(client, model, inputs):
    with refused(Status.INVALID, f"'{model}'"):
        client.infer(model, inputs)
    assert_serves(client)


@pytest.mark.parametrize(("a", "b"), [(1, 0), (-(2**63), -1)], ids=["by zero", "overflowing"])
def test_a_division_that_the_processor_traps(models, a, b):
    with Server(models["integer_quotient"]) as server, closing(RestBinary(server)) as client:
        with refused(Status.INVALID, "'integer_quotient'"):
            client.infer("integer_quotient", {"a": np.int64([a]), "b": np.int64([b])})
        outputs = client.infer("integer_quotient", {"a": np.int64([7]), "b": np.int64([2])})
        assert_same(outputs, {"quotient": np.int64([3])})


@pytest.mark.parametrize("kind", [RestBinary, GrpcRaw])
@pytest.mark.parametrize(
    ("datatype", "data", "phrases"),
    [
        ("FP32", bytes(7), ["7 bytes", "8"]),
        ("BOOL", b"\1\2", ["2", "0 or 1"]),
        ("BYTES", b"\1\0\0\0a\1\0", ["length"]),
        ("BYTES", b"\1\0\0\0a\xff\xff\xff\xffb", ["4294967295"]),
        ("BYTES", b"\1\0\0\0a\1\0\0\0bcde", ["3 spare bytes"]),
    ],
    ids=["odd size", "not a boolean", "cut prefix", "long prefix", "spare bytes"],
)
def test_wrong_raw_data(connect, kind, datatype, data, phrases):
    with refused(Status.INVALID, "'x'", *phrases):
        connect(kind).infer(f"identity_{datatype}", [Input("x", np.frombuffer(data, np.uint8), [1, 2], datatype)])


@pytest.mark.parametrize(
    ("size", "data", "phrases"),
    [(8, bytes(5), ["'x'", "8", "5"]), (8, bytes(11), ["3 bytes"]), (-8, bytes(8), ["'x'", "-8"])],
    ids=["short", "long", "negative"],
)
def test_a_wrong_binary_data_size(http, size, data, phrases):
    entry = Input("x", ROW).header | {"parameters": {"binary_data_size": size}}
    reply = http.post(PATH, *with_binary({"inputs": [entry]}, data))
    assert reply.status == 400
    assert_mentions(reply.error, *phrases)


@pytest.mark.parametrize("size", ["-1", "ten", "100000", "9" * 30])
def test_a_wrong_size_of_json(http, size):
    reply = http.post(PATH, binary_request({"x": ROW})[0], {JSON_SIZE: size})
    assert reply.status == 400
    assert_mentions(reply.error, JSON_SIZE, size)


def test_an_error_about_bytes_that_are_not_text_is_still_text(http):
    assert http.get("/v2/models/%ff%00%22").error
    assert http.exchange(b"GET /\xff\xfe HTTP/1.1\r\nHost: portico\r\n\r\n").error


CHUNKED = http1.head("POST", PATH, {"Transfer-Encoding": "chunked"})
WRONG_FRAMING = {
    "not HTTP": b"hello there\r\n\r\n",
    "TLS": b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03" + bytes(32),
    "header with no colon": b"GET /v2 HTTP/1.1\r\nHost\r\n\r\n",
    "negative length": http1.head("POST", PATH, {"Content-Length": -1}),
    "two lengths": http1.head("POST", PATH, {"Content-Length": 1, "content-length": 2}) + b"{}",
    "length and chunks": http1.head("POST", PATH, {"Content-Length": 5, "Transfer-Encoding": "chunked"}) + b"0\r\n\r\n",
    "chunk size is not a number": CHUNKED + b"zz\r\n",
    "chunk size overflows": CHUNKED + b"f" * 20 + b"\r\n",
    "chunk is longer than it says": CHUNKED + b"1\r\nabc\r\n0\r\n\r\n",
}


@pytest.mark.parametrize("data", WRONG_FRAMING.values(), ids=WRONG_FRAMING)
def test_wrong_http_framing_ends_the_connection(http, data):
    reply = http.exchange(data)
    assert (reply.status, bool(reply.error)) == (400, True)
    assert http.read_to_end() == b""


class TestGrpc:
    def test_contents_of_another_type(self, stub):
        with refused(Status.INVALID, "'x'", "fp32_contents"):
            stub.ModelInfer(grpc_request("identity_FP32", [Input("x", np.int32(ROW), datatype="FP32")], typed=True))

    def test_contents_out_of_range(self, stub):
        with refused(Status.INVALID, "'x'", "300", "INT8"):
            stub.ModelInfer(grpc_request("identity_INT8", [Input("x", np.int32([[300]]), datatype="INT8")], typed=True))

    def test_typed_and_raw_contents_together(self, stub):
        with refused(Status.INVALID, "'x'", "raw_input_contents"):
            stub.ModelInfer(grpc_request("identity_FP32", {"x": ROW}, typed=True, raw_input_contents=[ROW.tobytes()]))

    def test_more_raw_contents_than_inputs(self, stub):
        with refused(Status.INVALID, "raw_input_contents", "2", "1"):
            stub.ModelInfer(grpc_request("identity_FP32", {"x": ROW}, raw_input_contents=[ROW.tobytes()]))

    GOOD = grpc_request("identity_FP32", {"x": ROW}).SerializeToString()

    @pytest.mark.parametrize(
        ("data", "headers", "phrase"),
        [
            pytest.param(b"", {}, "none came", id="no message"),
            pytest.param(framed(GOOD) * 2, {}, "second", id="two messages"),
            pytest.param(framed(GOOD)[:3], {}, "middle", id="cut prefix"),
            pytest.param(framed(GOOD)[:-1], {}, "middle", id="cut message"),
            pytest.param(framed(GOOD, 7), {}, "7", id="unknown flag"),
            pytest.param(framed(GOOD, 1), {}, "grpc-encoding", id="undeclared compression"),
            pytest.param(framed(GOOD, 1), {"grpc-encoding": "gzip"}, "decompress", id="not compressed"),
            pytest.param(framed(b"\xff" * 20), {}, "ModelInferRequest", id="not protobuf"),
            pytest.param(framed(GOOD[:-1]), {}, "ModelInferRequest", id="cut field"),
            pytest.param(framed(b"\x0a\x01\xff"), {}, "ModelInferRequest", id="name is not UTF-8"),
            pytest.param(framed(GOOD), {"grpc-timeout": "soon"}, "soon", id="timeout"),
        ],
    )
    def test_wrong_framing_ends_only_its_call(self, http2, data, headers, phrase):
        call = http2.call("ModelInfer", data, headers)
        assert call.status in Status.INVALID.value
        assert phrase in call.details
        assert http2.call("ModelInfer", framed(self.GOOD)).headers["grpc-status"] == "0"


@pytest.mark.concurrency
@pytest.mark.parametrize("resets", [False, True], ids=["closing", "resetting"])
class TestVanishingClients:
    @pytest.fixture
    def vanish(self, connect, resets):
        def hang_up(connection):
            connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))
            connection.close()

        yield hang_up
        assert_serves(connect(RestBinary))
        assert_serves(connect(GrpcRaw))

    def test_at_any_byte_of_a_request(self, connect, vanish):
        for data in (http1.post(PATH, *binary_request({"x": ROW})), CHUNKED + http1.chunked(b"{", b"}"), PREFACE):
            for size in range(len(data) + 1):
                connection = connect(Http1)
                connection.send(data[:size])
                vanish(connection)

    def test_in_the_middle_of_a_message(self, connect, vanish):
        for method in ("ModelInfer", "ModelStreamInfer"):
            connection = connect(Http2)
            connection.send(connection.open_call(method), framed(bytes(MIB))[:100_000])
            connection.sync()
            vanish(connection)

    def test_while_the_model_runs(self, connect, vanish):
        rest, grpc = connect(Http1), connect(Http2)
        rest.send(http1.post("/v2/models/count/infer", json_request(A_WHILE)))
        grpc.start_call("ModelInfer", framed(grpc_request("count", A_WHILE)))
        grpc.send(grpc.open_call("ModelStreamInfer"), framed(grpc_request("count", A_WHILE)) * 8)
        grpc.sync()
        vanish(rest)
        vanish(grpc)

    def test_in_the_middle_of_the_reply(self, connect, vanish):
        inputs = {"size": np.int32(8 * MIB)}
        rest, grpc = connect(Http1), connect(Http2)
        rest.send(http1.post("/v2/models/ramp/infer", *binary_request(inputs)))
        assert rest.read(has_body=False).status == 200
        call = grpc.start_call("ModelInfer", framed(grpc_request("ramp", inputs)))
        grpc.wait(lambda: call.data)
        vanish(rest)
        vanish(grpc)
