"""Too much of anything is refused at once, and harms nobody else. Each limit alone is in test_limits.py."""

import os
import resource
import select
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from h2.errors import ErrorCodes
from harness import KIB, MIB, PATIENCE, assert_mentions, eventually, http1, tfserving
from harness.clients import CLIENTS, GrpcRaw, Status, refused
from harness.http1 import Http1
from harness.http2 import Http2, Setting, framed
from harness.messages import binary_request, grpc_request, json_request
from harness.models import A_WHILE, FOR_EVER
from harness.program import BINARY, Server
from harness.tensors import as_inputs

pytestmark = pytest.mark.concurrency

LIVE = "/v2/health/live"
ECHO = "/v2/models/identity_UINT8/infer"
BYTE = {"x": np.uint8([[7]])}


def rows(size):
    """For the model called deep."""
    return {"x": np.zeros((size // KIB, 256), np.float32)}


def assert_retryable(reply, *phrases):
    assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
    assert_mentions(reply.error, *phrases)


def has_answer(connection, patience=0):
    return bool(select.select([connection.socket], [], [], patience)[0])


class TestBusyWorkers:
    """The one worker never comes back, so all that is accepted waits."""

    @pytest.fixture
    def flags(self):
        return ["--max-queue=3"]

    @pytest.fixture
    def server(self, models, flags):
        sources = models["count"], f"busy={models['deep']}", f"other={models['deep']}"
        with Server(*sources, "--threads=1", *flags) as server, closing(Http2(server)) as http2:
            http2.start_call("ModelInfer", framed(grpc_request("count", FOR_EVER)))
            http2.sync()
            http2.call("ServerLive", framed(b""))
            yield server
            server.kill()

    @staticmethod
    def fill(http2, method, message):
        """The calls that wait, and the first that is refused."""
        calls = []
        while not (calls and calls[-1].is_over):
            calls.append(http2.start_call(method, framed(message)))
            http2.sync()
            http2.call("ServerLive", framed(b""))
            assert len(calls) < 100
        assert calls[-1].status == grpc.StatusCode.UNAVAILABLE
        return calls[:-1], calls[-1]

    @staticmethod
    def is_accepted(http2, method, message):
        call = http2.start_call(method, framed(message), {"grpc-timeout": "100m"})
        return http2.finish(call).status == grpc.StatusCode.DEADLINE_EXCEEDED

    @staticmethod
    def large_call(protocol, model):
        """One that a worker must decode."""
        if protocol == "kserve":
            return "ModelInfer", grpc_request(model, rows(64 * KIB), typed=True)
        inputs = {item.name: tfserving.to_proto(item, typed=False) for item in as_inputs(rows(64 * KIB))}
        request = tfserving.wire.PredictRequest(model_spec={"name": model}, inputs=inputs)
        return "/tensorflow.serving.PredictionService/Predict", request

    @pytest.mark.parametrize("protocol", ["kserve", "tfserving"])
    def test_each_model_has_a_bounded_line_for_decoding(self, http, http2, protocol):
        waiting, refusal = self.fill(http2, *self.large_call(protocol, "busy"))
        assert len(waiting) == 4  # One stands in the pool's own line.
        assert_mentions(refusal.details, "'busy'", "--max-queue")
        for path in ("/v2/models/busy/infer", "/v1/models/busy:predict", "/model/busy:predict"):
            assert http.post(path, b"{}".ljust(64 * KIB)).status == 503
        assert self.is_accepted(http2, *self.large_call(protocol, "other"))

        http2.cancel(waiting[-1])
        assert self.is_accepted(http2, *self.large_call(protocol, "busy"))

    @pytest.mark.parametrize("flags", [["--max-buffered-size=4MiB"]])
    def test_one_model_cannot_fill_the_budget(self, http2):
        waiting, refusal = self.fill(http2, "ModelInfer", grpc_request("busy", rows(256 * KIB)))
        assert len(waiting) == 8
        assert_mentions(refusal.details, "'busy'", "share", "--max-buffered-size")
        assert self.is_accepted(http2, "ModelInfer", grpc_request("other", rows(MIB)))

    @pytest.mark.parametrize("path", ["/v2/models/busy/infer", "/v1/models/busy:predict"])
    def test_a_large_request_is_refused_by_its_head_and_the_connection_lives_on(self, http, http2, path):
        self.fill(http2, "ModelInfer", grpc_request("busy", rows(KIB)))
        head = http1.head("POST", path, {"Content-Length": 600 * KIB})
        # The body looks like requests, none of which may be answered.
        body = (http1.head("GET", "/absent") * (20 * KIB))[: 600 * KIB]
        for first in (0, 100, len(body)):
            reply = http.exchange(head + body[:first])
            assert_retryable(reply, "'busy'", "--max-queue")
            assert reply.headers["Connection"] is None
            assert http.exchange(body[first:] + http1.head("GET", LIVE)).status == 200
        assert http2.finish(http2.open("POST", path, {"content-length": str(600 * KIB)})).headers[":status"] == "503"

        reply = http.exchange(http1.head("POST", path, {"Content-Length": 600 * KIB, "Expect": "100-continue"}))
        assert (reply.status, reply.headers["Connection"]) == (503, "close")


def test_a_long_queue_does_not_hold_up_another_model(models):
    with Server(*models.paths("count", "deep"), "--threads=1") as server, closing(Http2(server)) as http2:
        backlog = [http2.start_call("ModelInfer", framed(grpc_request("count", A_WHILE))) for _ in range(200)]
        assert http2.call("ModelInfer", framed(grpc_request("deep", rows(64 * KIB)))).status == grpc.StatusCode.OK
        assert sum(call.is_over for call in backlog) < 100


def test_work_that_nobody_waits_for_is_not_run(models):
    """Were any of the endless requests run, the last one would never be answered."""
    endless, long = grpc_request("count", FOR_EVER), {"turns": 4 * A_WHILE["turns"]}
    with Server(models["count"], "--threads=1") as server, closing(Http2(server)) as http2:
        http2.start_call("ModelInfer", framed(grpc_request("count", long)))
        http2.sync()
        http2.start_call("ModelInfer", framed(endless), {"grpc-timeout": "1m"})
        http2.cancel(http2.start_call("ModelInfer", framed(endless)))
        for size in (0, 64 * KIB):
            with closing(Http1(server)) as http:
                http.send(http1.post("/v2/models/count/infer", json_request(FOR_EVER).ljust(size)))
        assert http2.call("ModelInfer", framed(grpc_request("count", A_WHILE))).status == grpc.StatusCode.OK


class TestConnections:
    @pytest.fixture
    def server(self, models):
        with Server(models["identity_UINT8"], "--max-connections=2", "--max-streams=5") as server:
            yield server

    def test_those_over_the_cap_are_refused_but_may_check_health(self, server, connect, http, http2):
        for kind in CLIENTS.values():
            with closing(kind(server)) as client, refused(Status.UNAVAILABLE, "2", "--max-connections"):
                client.infer("identity_UINT8", BYTE)
        surplus = connect(Http1)
        assert_retryable(surplus.post(ECHO, json_request(BYTE)), "--max-connections")
        assert surplus.read_to_end() == b""
        assert connect(Http1).get(LIVE).status == 200
        health = health_pb2_grpc.HealthStub(connect(GrpcRaw).channel)
        assert health.Check(health_pb2.HealthCheckRequest(), timeout=PATIENCE).status == 1

        assert http.post(ECHO, json_request(BYTE)).status == 200
        http2.close()
        eventually(lambda: surplus.post(ECHO, json_request(BYTE)).status == 200)

    def test_streams_are_capped_and_a_real_client_waits_its_turn(self, http2, stub):
        assert http2.settings[Setting.MAX_CONCURRENT_STREAMS] == 5
        calls = [stub.ModelInfer.future(grpc_request("identity_UINT8", BYTE), timeout=PATIENCE) for _ in range(50)]
        assert [call.result().raw_output_contents[0] for call in calls] == [b"\7"] * 50


def test_idle_connections_give_way(models):
    with (
        Server(models["identity_UINT8"], "--max-connections=3", "--read-timeout=100ms") as server,
        ExitStack() as stack,
    ):
        silent, used, http2, newcomer = (
            stack.enter_context(closing(kind(server))) for kind in (Http1, Http1, Http2, Http1)
        )
        assert used.get(LIVE).status == 200
        eventually(lambda: newcomer.post(ECHO, json_request(BYTE)).status == 200)
        assert has_answer(silent) or has_answer(used) or has_answer(http2)


@pytest.mark.skipif(BINARY.parents[1].name == "asan", reason="the check of dynamic types needs a pipe of its own")
def test_running_out_of_descriptors(models):
    with Server(models["identity_UINT8"]) as server, closing(Http1(server)) as first, ExitStack() as stack:
        assert first.get(LIVE).status == 200
        few = len(os.listdir(f"/proc/{server.process.pid}/fd")) + 10
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (few, few))
        crowd = [stack.enter_context(closing(Http1(server))) for _ in range(40)]
        eventually(lambda: "Too many open files" in server.log)
        assert first.post(ECHO, json_request(BYTE)).status == 200
        for connection in crowd:
            assert connection.post(ECHO, json_request(BYTE)).status == 200
            connection.close()
        assert server.log.count("cannot take more") == 1


def test_the_cap_leaves_descriptors_for_files(models, tmp_path):
    limited = tmp_path / "limited"
    limited.write_text(f'#!/bin/sh\nulimit -Sn 64; ulimit -Hn 200; exec "{BINARY}" "$@"')
    limited.chmod(0o700)
    flags = "--threads=1", "--max-connections=1000"
    with Server(models["identity_UINT8"], *flags, program=limited) as server, ExitStack() as stack:
        assert_mentions(server.log, "lowered to 150", "ulimit")
        crowd = [stack.enter_context(closing(Http1(server))) for _ in range(151)]
        assert [connection.post(ECHO, json_request(BYTE)).status for connection in crowd] == [200] * 150 + [503]


class TestMemory:
    @pytest.fixture
    def flags(self):
        return []

    @pytest.fixture
    def server(self, models, flags):
        with Server(
            *models.paths("identity_UINT8", "ramp"), "--max-buffered-size=4MiB", "--threads=1", *flags
        ) as server:
            yield server

    @staticmethod
    def has_room(http):
        return http.post(ECHO, json_request(BYTE).ljust(2 * MIB)).status == 200

    @staticmethod
    def ask_without_reading(http2, size):
        call = http2.open_call("ModelInfer")
        call.is_read = False
        return http2.send(call, framed(grpc_request("ramp", {"size": np.int32(size // 4)})))

    def test_replies_that_nobody_reads_do_not_pile_up(self, connect, http):
        http2 = connect(Http2, window=0)
        calls = [self.ask_without_reading(http2, 3 * MIB) for _ in range(20)]
        http2.end_together(calls)
        http2.wait(lambda: all(call.headers for call in calls))
        assert [call.is_over for call in calls] == [False] * 2 + [True] * 18
        assert {call.status for call in calls[2:]} == {grpc.StatusCode.UNAVAILABLE}
        assert_mentions(calls[-1].details, "replies", "--max-buffered-size")
        assert http.get(LIVE).status == 200

    def test_open_streams_and_their_headers_count(self, http, http2):
        calls = [http2.open_call("ModelStreamInfer", {"x-padding": "x" * 60 * KIB}) for _ in range(100)]
        assert http2.finish(calls[-1]).status == grpc.StatusCode.UNAVAILABLE
        assert http2.call("ServerLive", framed(b"")).status == grpc.StatusCode.OK
        http2.close()
        eventually(lambda: self.has_room(http))

    @pytest.mark.parametrize("flags", [["--read-timeout=500ms"]])
    def test_a_sender_that_trickles_gives_up_what_it_holds(self, connect, http):
        slow = connect(Http1)
        slow.send(http1.head("POST", ECHO, {"Content-Length": 4 * MIB}) + bytes(3 * MIB))
        while not has_answer(slow, 0.02):
            slow.send(bytes(100))
            self.has_room(http)
        reply = slow.read()
        assert reply.status == 408
        assert "--read-timeout" in reply.error
        assert self.has_room(http)

    @pytest.mark.parametrize("flags", [["--read-timeout=500ms"]])
    def test_a_reader_that_trickles_gives_up_what_it_holds(self, connect, http):
        http2 = connect(Http2, window=0)
        call = self.ask_without_reading(http2, 3 * MIB)
        http2.end_together([call])
        while not call.is_over:
            http2.grant(call, 100)
            http2.wait(lambda: call.may_receive == 0 or call.is_over)
            has_answer(http2, 0.02)
            self.has_room(http)
        assert call.reset == ErrorCodes.CANCEL
        assert self.has_room(http)


@pytest.mark.skipif(BINARY.parents[1].name in {"asan", "tsan"}, reason="a sanitizer aborts when `new` fails")
def test_the_system_has_less_memory_than_the_budget(models):
    flags = "--max-request-size=64GiB", "--max-buffered-size=64GiB", "--threads=1"
    with Server(models["identity_UINT8"], *flags) as server, closing(Http1(server)) as http:
        assert http.post(ECHO, *binary_request(BYTE)).status == 200
        mapped = int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[0]) * resource.getpagesize()
        resource.prlimit(server.process.pid, resource.RLIMIT_AS, (mapped + 512 * MIB,) * 2)
        with suppress(ConnectionError):
            http.send(http1.head("POST", ECHO, {"Content-Length": 2048 * MIB}) + bytes(128 * MIB))
        assert_retryable(http.read(), "out of memory")
        assert http.post(ECHO, *binary_request(BYTE)).status == 200
