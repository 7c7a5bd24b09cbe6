"""KServe's REST routes, and HTTP itself."""

import gzip
import json
import socket
import subprocess
import zlib

import numpy as np
import pytest
from harness import MIB, PATIENCE, assert_mentions, http1
from harness.messages import JSON_SIZE, binary_request, json_request, rest_outputs, with_binary
from harness.models import A_WHILE
from harness.program import run
from harness.tensors import Input, assert_same, noise

PATH = "/v2/models/identity_FP32/infer"
X = noise(30, 40)
BODY = json_request({"x": X})
CODECS = {"gzip": gzip, "deflate": zlib}


def test_health(http):
    assert http.get("/v2/health/live").json == {"live": True}
    assert http.get("/v2/health/ready").json == {"ready": True}
    assert http.get("/v2/models/digits/ready").json == {"name": "digits", "ready": True}
    assert http.get("/v2/models/digits/versions/1/ready").json == {"name": "digits", "ready": True}


@pytest.mark.parametrize("path", ["/v2", "/v2/", "/v2?unused=1"])
def test_server_metadata(http, path):
    metadata = http.get(path).json
    assert run("--version").stdout.split() == [metadata["name"], metadata["version"]]
    assert "binary_tensor_data" in metadata["extensions"]


@pytest.mark.parametrize("path", ["digits", "digits/", "digits/versions/1", "digits/versions/0", "%64igits"])
def test_model_metadata(http, path):
    metadata = http.get(f"/v2/models/{path}").json
    assert metadata.pop("platform")
    assert metadata == {
        "name": "digits",
        "versions": ["1"],
        "inputs": [{"name": "pixels", "datatype": "FP32", "shape": [-1, 1, 8, 8]}],
        "outputs": [
            {"name": "probabilities", "datatype": "FP32", "shape": [-1, 10], "parameters": {"label_count": 10}}
        ],
    }


@pytest.mark.parametrize(
    ("path", "phrase"),
    [
        ("/nowhere", "/nowhere"),
        ("/v2/models/absent", "'absent'"),
        ("/v2/models/absent/ready", "'absent'"),
        ("/v2/models/digits/versions/2", "2"),
        ("/v2/models/digits/versions/99999999999999999999/ready", "99999999999999999999"),
    ],
)
def test_not_found(http, path, phrase):
    reply = http.get(path)
    assert reply.status == 404
    assert phrase in reply.error


@pytest.mark.parametrize(("method", "path", "allowed"), [("GET", PATH, "POST"), ("DELETE", "/v2/models/digits", "GET")])
def test_a_wrong_method(http, method, path, allowed):
    reply = http.exchange(http1.head(method, path))
    assert reply.status == 405
    assert allowed in reply.headers["Allow"]
    assert_mentions(reply.error, method, allowed)


@pytest.mark.parametrize("path", ["/v2/health/ready", "/v2/models/digits", "/nowhere"])
def test_head_is_get_without_the_body(http, path):
    http.send(http1.head("HEAD", path))
    head, whole = http.read(has_body=False), http.get(path)
    assert (head.status, head.headers["Content-Length"]) == (whole.status, str(len(whole.body)))


class TestBinaryExtension:
    PATH = "/v2/models/sum_and_difference/infer"

    def test_the_reply_is_json_then_the_tensors(self, http):
        reply = http.post(PATH, *binary_request({"x": X}))
        size = int(reply.headers[JSON_SIZE])
        assert reply.headers["Content-Type"] == "application/octet-stream"
        assert json.loads(reply.body[:size])["outputs"] == [
            {"name": "y", "datatype": "FP32", "shape": [30, 40], "parameters": {"binary_data_size": X.nbytes}}
        ]
        assert reply.body[size:] == X.tobytes()

    @pytest.mark.parametrize("default", [False, True])
    def test_each_tensor_chooses_its_own_form(self, http, default):
        a, b = np.float32([[5, 7]]), np.float32([[1, 2]])
        document = {
            "inputs": [
                Input("a", a).header | {"data": a.tolist()},
                Input("b", b).header | {"parameters": {"binary_data_size": 8}},
            ],
            "outputs": [{"name": "sum", "parameters": {"binary_data": not default}}, {"name": "difference"}],
            "parameters": {"binary_data_output": default},
        }
        reply = http.post(self.PATH, *with_binary(document, b.tobytes()))
        assert_same(reply.outputs, {"sum": a + b, "difference": a - b})
        assert reply.body[int(reply.headers[JSON_SIZE]) :] == (a - b if default else a + b).tobytes()

    def test_tensors_start_at_any_alignment(self, http):
        x = np.float64(X)
        entry = Input("x", x).header | {"parameters": {"binary_data_size": x.nbytes}}
        for padding in range(16):
            request = with_binary({"id": "-" * padding, "inputs": [entry]}, x.tobytes())
            assert_same(http.post("/v2/models/identity_FP64/infer", *request).outputs, {"y": x})

    def test_a_size_may_be_left_to_the_shape(self, http):
        assert_same(http.post(PATH, *with_binary({"inputs": [Input("x", X).header]}, X.tobytes())).outputs, {"y": X})

    def test_a_body_may_be_one_bare_tensor(self, http):
        reply = http.post("/v2/models/positives/infer", np.float32([1, -2, 3]).tobytes(), {JSON_SIZE: 0})
        assert_same(reply.outputs, {"y": np.float32([1, 3])})

    def test_a_large_tensor(self, http):
        x = noise(8, MIB)
        assert_same(http.post(PATH, *binary_request({"x": x})).outputs, {"y": x})


class TestCompression:
    @pytest.mark.parametrize("encoding", CODECS)
    @pytest.mark.parametrize("request_", [(BODY, {}), binary_request({"x": X})], ids=["json", "binary"])
    def test_of_the_request(self, http, encoding, request_):
        body, headers = request_
        reply = http.post(PATH, CODECS[encoding].compress(body), headers | {"Content-Encoding": encoding})
        assert_same(reply.outputs, {"y": X})

    @pytest.mark.parametrize(
        ("accepted", "chosen"),
        [("gzip", "gzip"), ("deflate", "deflate"), ("br, GZIP", "gzip"), ("gzip;q=0.5, deflate", "deflate")],
    )
    def test_of_the_reply(self, http, accepted, chosen):
        reply = http.post(PATH, BODY, {"Accept-Encoding": accepted})
        assert reply.headers["Content-Encoding"] == chosen
        assert_same(rest_outputs(CODECS[chosen].decompress(reply.body)), {"y": X})

    @pytest.mark.parametrize("accepted", ["identity", "br", "gzip;q=0"])
    def test_that_the_client_does_not_accept(self, http, accepted):
        assert_same(http.post(PATH, BODY, {"Accept-Encoding": accepted}).outputs, {"y": X})

    def test_of_an_unknown_kind(self, http):
        reply = http.post(PATH, BODY, {"Content-Encoding": "br"})
        assert reply.status in (415, 501)
        assert_mentions(reply.error, "br", "gzip", "deflate")
        assert "gzip" in reply.headers["Accept-Encoding"]

    @pytest.mark.parametrize(
        "body",
        [BODY, gzip.compress(BODY)[:-9], gzip.compress(BODY)[:-8] + bytes(8)],
        ids=["plain", "cut short", "wrong checksum"],
    )
    def test_that_is_damaged(self, http, body):
        reply = http.post(PATH, body, {"Content-Encoding": "gzip"})
        assert reply.status == 400
        assert "decompress" in reply.error


@pytest.mark.parametrize("size", [1, 1000, 100_000])
@pytest.mark.parametrize("form", ["json", "binary", "gzip"])
def test_a_chunked_body(http, size, form):
    body, headers = {
        "json": (BODY, {}),
        "binary": binary_request({"x": X}),
        "gzip": (gzip.compress(BODY), {"Content-Encoding": "gzip"}),
    }[form]
    http.send(http1.head("POST", PATH, headers | {"Transfer-Encoding": "chunked"}))
    reply = http.exchange(http1.chunked(*(body[at : at + size] for at in range(0, len(body), size))))
    assert_same(reply.outputs, {"y": X})


def test_chunk_extensions_and_trailers_are_passed_over(http):
    http.send(http1.head("POST", PATH, {"Transfer-Encoding": "chunked"}))
    assert_same(http.exchange(b"%X;a=b\r\n%s\r\n0\r\nNote: c\r\n\r\n" % (len(BODY), BODY)).outputs, {"y": X})
    assert http.get("/v2").status == 200


def test_a_request_that_arrives_byte_by_byte(http):
    for byte in http1.post(PATH, *binary_request({"x": X[:2]})):
        http.send(bytes([byte]))
    assert_same(http.read().outputs, {"y": X[:2]})


def test_a_connection_is_kept_until_the_client_asks_to_close(http):
    first = http.socket
    assert [http.post(PATH, body).status for body in (BODY, b"{}", BODY)] == [200, 400, 200]
    assert http.get("/v2", {"Connection": "close"}).status == 200
    assert http.socket is first
    assert http.read_to_end() == b""


def test_http_1_0(http):
    assert http.exchange(b"GET /v2 HTTP/1.0\r\nConnection: keep-alive\r\n\r\n").headers["Connection"] == "keep-alive"
    assert http.exchange(b"GET /v2 HTTP/1.0\r\n\r\n").status == 200
    assert http.read_to_end() == b""


def test_pipelined_requests_are_answered_in_order(http):
    slow = http1.post("/v2/models/count/infer", json_request(A_WHILE))
    quick = [http1.post(PATH, json_request({"x": X[:1]}, id=str(number))) for number in range(50)]
    http.send(slow + http1.post(PATH, b"{}") + b"".join(quick))
    assert_same(http.read().outputs, {"total": A_WHILE["turns"]})
    assert http.read().status == 400
    assert [http.read().json["id"] for _ in quick] == [str(number) for number in range(50)]


def test_a_client_that_has_stopped_sending_still_gets_its_reply(http):
    http.send(http1.head("GET", "/v2/health/live"))
    http.socket.shutdown(socket.SHUT_WR)
    assert http.read().json == {"live": True}


def test_expect_100_continue(http):
    http.begin_post(PATH, len(BODY))
    assert_same(http.exchange(BODY).outputs, {"y": X})


def test_a_body_with_nowhere_to_go_is_not_invited(http):
    assert http.exchange(http1.head("POST", "/nowhere", {"Content-Length": 9, "Expect": "100-continue"})).status == 404


@pytest.mark.parametrize(("flag", "version"), [("--http2-prior-knowledge", b"2"), ("--http2", b"1.1")])
def test_curl_with_http_2(server, flag, version):
    command = ["curl", "-sS", flag, "--compressed", "-w", "\n%{http_version}", "--data-binary", "@-", server.url + PATH]
    result = subprocess.run(command, input=BODY, capture_output=True, check=True, timeout=PATIENCE)
    body, used = result.stdout.rsplit(b"\n", 1)
    assert used == version
    assert_same(rest_outputs(body), {"y": X})


def test_rest_over_http_2(http2):
    x = noise(5, MIB // 4)
    body, headers = binary_request({"x": x})
    upload = http2.open("POST", PATH, {JSON_SIZE.lower(): headers[JSON_SIZE]})
    others = [http2.open(*line, end=True) for line in [("GET", "/v2"), ("HEAD", "/v2"), ("GET", "/a"), ("GET", PATH)]]
    http2.finish(http2.send(upload, body, end=True))
    assert_same(rest_outputs(bytes(upload.data), upload.headers[JSON_SIZE.lower()]), {"y": x})
    replies = [(http2.finish(stream).headers[":status"], bool(stream.data)) for stream in others]
    assert replies == [("200", True), ("200", False), ("404", True), ("405", True)]
