"""Each limit holds, and is named in the refusal."""

import gzip
import json
from contextlib import closing

import grpc
import numpy as np
import pytest
from h2.errors import ErrorCodes
from harness import KIB, MIB, assert_mentions, eventually, http1
from harness.clients import CLIENTS, GrpcRaw, GrpcTyped, RestBinary, Status, refused
from harness.http1 import Http1
from harness.http2 import Http2, Setting, framed
from harness.messages import binary_request, grpc_request, json_request
from harness.models import FOR_EVER
from harness.program import Server
from harness.tensors import Input, assert_same

MODEL = "identity_UINT8"
PATH = f"/v2/models/{MODEL}/infer"


def of_size(size):
    return {"x": np.full((1, size), 200, np.uint8)}


def assert_serves(client, size=1):
    assert_same(client.infer(MODEL, of_size(size)), {"y": of_size(size)["x"]})


def assert_refused(reply, status, *phrases):
    assert reply.status == status
    assert_mentions(reply.error, *phrases)


def test_a_request_is_at_most_1_gib_by_default(http):
    reply = http.exchange(http1.head("POST", PATH, {"Content-Length": 2**30 + 1}))
    assert_refused(reply, 413, "--max-")


def test_rank(client):
    with refused(Status.INVALID, "'x'", "32"):
        client.infer("any_rank", [Input("x", np.float32([1]), [1] * 33)])


class TestNesting:
    def request(self, key, depth):
        entry = {"name": "x", "datatype": "UINT8", "shape": [1, 1], "data": [1]} | {key: "here"}
        return json.dumps({"inputs": [entry]}).replace('"here"', "[" * depth + "1" + "]" * depth).encode()

    def test_data_nests_as_deep_as_the_highest_rank(self, http):
        x = np.ones((1,) * 32, np.float32)
        body = json.dumps({"inputs": [Input("x", x).header | {"data": x.tolist()}]}).encode()
        assert_same(http.post("/v2/models/any_rank/infer", body).outputs, {"y": -x})

    @pytest.mark.parametrize("key", ["data", "unknown"])
    @pytest.mark.parametrize("depth", [65, 100_000])
    def test_past_the_limit(self, http, key, depth):
        assert_refused(http.post(PATH, self.request(key, depth)), 400, "64")


class TestHeaders:
    BELOW, ABOVE = ({"x-padding": "x" * size} for size in (63 * KIB, 65 * KIB))

    def test_http_1(self, http):
        assert http.get("/v2", self.BELOW).status == 200
        assert_refused(http.get("/v2", self.ABOVE), 431, "64 KiB")
        assert_refused(http.get("/v2", {f"x-{number}": "x" * KIB for number in range(65)}), 431, "64 KiB")
        assert_refused(http.get("/" + "x" * 65 * KIB), 431, "64 KiB")

    def test_http_2(self, http2):
        above = {f"x-{number}": "x" * KIB for number in range(65)}
        assert http2.finish(http2.open("GET", "/v2", above, end=True)).headers[":status"] == "431"
        call = http2.call("ServerLive", framed(b""), above)
        assert call.status == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert "64 KiB" in call.details
        assert http2.call("ServerLive", framed(b""), self.BELOW).status == grpc.StatusCode.OK


class TestRequestSize:
    FLAG = "--max-request-size"

    @pytest.fixture(scope="class")
    @staticmethod
    def server(models):
        with Server(models[MODEL], "--max-request-size", "1MiB") as server:
            yield server

    def test_over_every_protocol(self, client):
        with refused(Status.TOO_LARGE, self.FLAG, "1 MiB"):
            client.infer(MODEL, of_size(MIB))
        assert_serves(client, MIB // 8)

    def test_to_the_byte(self, http):
        body = json_request(of_size(1))
        assert http.post(PATH, body.ljust(MIB)).status == 200
        assert_refused(http.post(PATH, body.ljust(MIB + 1)), 413, self.FLAG)

    def test_a_declared_size_is_refused_before_the_body_comes(self, http, http2):
        head = http1.head("POST", PATH, {"Content-Length": 2**62, "Expect": "100-continue"})
        assert_refused(http.exchange(head), 413, self.FLAG)
        call = http2.finish(http2.send(http2.open_call("ModelInfer"), b"\0\xff\xff\xff\xff"))
        assert call.status == grpc.StatusCode.RESOURCE_EXHAUSTED

    def test_an_undeclared_size_is_refused_before_the_body_ends(self, http, http2):
        head = http1.head("POST", PATH, {"Transfer-Encoding": "chunked"})
        assert_refused(http.exchange(head + http1.chunked(*[bytes(64 * KIB)] * 17)[:-5]), 413, self.FLAG)
        assert http2.finish(http2.send(http2.open("POST", PATH), bytes(MIB + 1))).headers[":status"] == "413"

    def test_a_client_that_sends_before_it_reads_sees_the_refusal(self, http):
        assert_refused(http.post(PATH, bytes(32 * MIB)), 413, self.FLAG)

    def test_it_is_measured_after_decompression(self, http, http2):
        bomb = gzip.compress(bytes(32 * MIB))
        assert_refused(http.post(PATH, bomb, {"Content-Encoding": "gzip"}), 413, self.FLAG)
        for method in ("ModelInfer", "ModelStreamInfer"):
            call = http2.call(method, framed(bomb, 1), {"grpc-encoding": "gzip"})
            assert call.status == grpc.StatusCode.RESOURCE_EXHAUSTED
            assert self.FLAG in call.details


@pytest.mark.concurrency
class TestBufferedSize:
    FLAG = "--max-buffered-size"

    @pytest.fixture
    def server(self, models):
        with Server(*models.paths(MODEL, "ramp", "identity_FP64"), self.FLAG, "4MiB") as server:
            yield server

    def has_room(self, http, size=3 * MIB):
        return http.post(PATH, json_request(of_size(1)).ljust(size)).status == 200

    def test_a_request_that_could_never_fit(self, client):
        with refused(Status.TOO_LARGE, self.FLAG, "4 MiB"):
            client.infer(MODEL, of_size(4 * MIB))

    def test_json_that_would_grow_past_it(self, http):
        body = json_request([Input("x", np.zeros((1, 600_000), np.uint8), datatype="FP64")])
        assert_refused(http.post("/v2/models/identity_FP64/infer", body), 413, self.FLAG)

    def test_receive_windows_fit_inside_it(self, http2):
        assert max(http2.settings[Setting.INITIAL_WINDOW_SIZE], http2.whole.may_send) < 4 * MIB

    def test_declared_bytes_are_not_counted(self, connect, http, http2):
        for _ in range(4):
            connect(Http1).begin_post(PATH, 3 * MIB)
            http2.send(http2.open_call("ModelInfer"), framed(bytes(3 * MIB))[:100])
        http2.sync()
        assert self.has_room(http)

    @pytest.mark.parametrize("ending", ["cancels", "hangs up", "is refused"])
    def test_arrived_bytes_are_counted_until_their_sender(self, connect, http, http2, ending):
        holder = http2.send(http2.open_call("ModelInfer"), framed(bytes(3 * MIB))[:-1])
        http2.sync()
        for kind in (RestBinary, GrpcRaw):
            with refused(Status.UNAVAILABLE, self.FLAG):
                connect(kind).infer(MODEL, of_size(2 * MIB))
        assert http.get("/v2/health/live").status == 200

        if ending == "cancels":
            http2.cancel(holder)
        elif ending == "hangs up":
            http2.close()
        else:
            http2.send(holder, b"\0", end=True)
        eventually(lambda: self.has_room(http))

    def test_an_unread_reply_is_counted_until_it_is_read(self, http, http2):
        call = http2.open_call("ModelInfer")
        call.is_read = False
        http2.send(call, framed(grpc_request("ramp", {"size": np.int32(3 * MIB // 4)})), end=True)
        http2.wait(lambda: call.data)
        assert not self.has_room(http)
        http2.grant(call, 4 * MIB)
        assert http2.finish(call).status == grpc.StatusCode.OK
        eventually(lambda: self.has_room(http))

    def test_all_is_given_back_after_answers_and_refusals(self, connect, http):
        for client in map(connect, CLIENTS.values()):
            for _ in range(8):
                assert_serves(client, 64 * KIB)
                with refused(Status.INVALID):
                    client.infer(MODEL, of_size(64 * KIB), ["absent"])
        eventually(lambda: self.has_room(http, 4 * MIB - 16 * KIB))


@pytest.mark.concurrency
class TestQueue:
    @pytest.fixture
    def server(self, models):
        with Server(models["count"], "--threads", 1, "--max-queue", 3) as server:
            yield server
            server.kill()

    @pytest.fixture
    def accepted(self, http2):
        """Calls that will never end: one that runs, then those that fill the queue."""
        calls = []
        while len(calls) < 4:
            call = http2.start_call("ModelInfer", framed(grpc_request("count", FOR_EVER)))
            http2.sync()
            http2.call("ServerLive", framed(b""))
            if not call.is_over:
                calls.append(call)
        return calls

    def test_a_full_queue_refuses_at_once_and_health_stays_prompt(self, accepted, connect, http):
        for client in map(connect, CLIENTS.values()):
            with refused(Status.UNAVAILABLE, "'count'", "--max-queue", "3"):
                client.infer("count", FOR_EVER)
            with refused(Status.INVALID, "'turns'"):
                client.infer("count", {"turns": np.float32(1)})
        assert http.post("/v2/models/count/infer", json_request(FOR_EVER)).headers["Retry-After"]
        assert http.get("/v2/health/ready").status == 200

    def test_a_cancelled_call_gives_up_its_place(self, accepted, http2):
        http2.cancel(accepted[-1])
        call = http2.call("ModelInfer", framed(grpc_request("count", FOR_EVER)), {"grpc-timeout": "50m"})
        assert call.status == grpc.StatusCode.DEADLINE_EXCEEDED

    def test_a_queue_timeout_expires_while_the_model_is_busy(self, accepted, http, http2):
        http2.cancel(accepted[-1])
        http2.sync()
        reply = http.post("/v2/models/count/infer", json_request(FOR_EVER, parameters={"timeout": 20_000}))
        assert reply.status == 503
        assert "--max-queue" not in reply.error


class TestReadTimeout:
    FLAG = "--read-timeout"
    REQUEST = http1.post(PATH, *binary_request(of_size(9)))

    @pytest.fixture(scope="class")
    @staticmethod
    def server(models):
        with Server(models[MODEL], "--read-timeout", "300ms") as server:
            yield server

    def outlast_the_timeout(self, connect):
        assert connect(Http1).exchange(b"GET /").status == 408

    @pytest.mark.parametrize(
        "start",
        [REQUEST[:1], REQUEST[:30], REQUEST[:-1], http1.head("POST", PATH, {"Transfer-Encoding": "chunked"})],
        ids=["first byte", "headers", "body", "chunks"],
    )
    def test_silence_in_a_request(self, http, start):
        assert_refused(http.exchange(start), 408, self.FLAG)
        assert http.read_to_end() == b""

    def test_silence_in_a_stream(self, http2):
        upload = http2.send(http2.open("POST", PATH), b"{")
        calls = [http2.send(http2.open_call(method), b"\0\0") for method in ("ModelInfer", "ModelStreamInfer")]
        assert http2.finish(upload).headers[":status"] == "408"
        for call in [*calls, http2.open_call("ModelInfer")]:
            assert self.FLAG in http2.finish(call).details

    def test_silence_between_requests_is_allowed(self, connect, http, http2):
        assert http.exchange(self.REQUEST).status == 200
        stream = http2.open_call("ModelStreamInfer")
        http2.sync()
        self.outlast_the_timeout(connect)
        assert http.exchange(self.REQUEST).status == 200
        http2.finish(http2.send(stream, framed(grpc_request(MODEL, of_size(1))), end=True))
        assert (stream.status, len(stream.messages)) == (grpc.StatusCode.OK, 1)

    def test_a_stalled_reader_is_dropped(self, connect):
        http2 = connect(Http2, window=0)
        call = http2.open_call("ModelStreamInfer")
        http2.send(call, framed(grpc_request(MODEL, of_size(1))), end=True)
        assert http2.finish(call).reset == ErrorCodes.CANCEL


def test_typed_contents_count_as_what_they_parse_into(models):
    many_empty_strings = {"x": np.full((1, 200_000), b"", object)}
    one_long_string = {"x": np.array([[b"x" * 2 * MIB]], object)}
    with (
        Server(models["identity_BYTES"], "--max-buffered-size", "8MiB") as server,
        closing(GrpcTyped(server)) as client,
    ):
        with refused(Status.TOO_LARGE, "--max-buffered-size"):
            client.infer("identity_BYTES", many_empty_strings)
        assert client.infer("identity_BYTES", one_long_string)["y"].tolist() == one_long_string["x"].tolist()
