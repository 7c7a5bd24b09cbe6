"""SIGINT and SIGTERM finish accepted work. Leaving each server's `with` block checks that it exits 0."""

import signal
import time

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from h2.errors import ErrorCodes
from harness import MIB, PATIENCE, eventually, http1
from harness.http1 import Http1
from harness.http2 import framed
from harness.messages import JSON_SIZE, binary_request, grpc_outputs, grpc_request, json_request, rest_outputs
from harness.models import A_WHILE, FOR_EVER
from harness.program import Server
from harness.tensors import assert_same
from tritonclient.grpc import service_pb2

pytestmark = pytest.mark.concurrency

LONGEST_DRAIN = 30  # Seconds, after which the server stops whatever is left.
PATH = "/v2/models/count/infer"
COUNT = framed(grpc_request("count", A_WHILE))
ANSWER = {"total": A_WHILE["turns"]}


@pytest.fixture
def server(models):
    with Server(*models.paths("count", "ramp"), "--threads", 1) as server:
        yield server


def stop_listening(server, number=signal.SIGTERM):
    def is_refused():
        try:
            server.connect().close()
        except ConnectionError:
            return True
        return False

    server.ask_to_stop(number)
    eventually(is_refused)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_a_request_that_is_still_arriving_is_answered(server, http, number):
    body = json_request(A_WHILE)
    http.begin_post(PATH, len(body))
    stop_listening(server, number)
    assert_same(http.exchange(body).outputs, ANSWER)
    assert http.read_to_end() == b""


def test_running_and_queued_requests_are_answered(server, connect):
    connections = [connect(Http1) for _ in range(4)]
    assert [connection.get("/v2").status for connection in connections] == [200] * 4
    for connection in connections:
        connection.send(http1.post(PATH, json_request(A_WHILE)))
    server.ask_to_stop()
    for connection in connections:
        assert_same(connection.read().outputs, ANSWER)


def test_a_reply_that_is_on_its_way_arrives_whole(server, http):
    http.send(http1.post("/v2/models/ramp/infer", *binary_request({"size": np.int32(8 * MIB)})))
    head = http.read(has_body=False)
    stop_listening(server)
    assert_same(rest_outputs(http.read_to_end(), head.headers[JSON_SIZE]), {"y": np.arange(8 * MIB, dtype=np.int32)})


def test_goaway_names_the_last_call_and_every_call_up_to_it_is_answered(server, http2):
    running = http2.start_call("ModelInfer", COUNT)
    arriving = http2.send(http2.open_call("ModelInfer"), COUNT[:9])
    http2.sync()
    server.ask_to_stop()
    http2.wait(lambda: http2.goaways and http2.goaways[-1].last_stream_id == arriving.id)
    assert {goaway.error_code for goaway in http2.goaways} == {ErrorCodes.NO_ERROR}

    late = http2.start_call("ModelInfer", COUNT)
    http2.send(arriving, COUNT[9:], end=True)
    http2.wait(lambda: http2.is_closed)
    for call in (running, arriving):
        assert_same(grpc_outputs(service_pb2.ModelInferResponse.FromString(call.messages[0][1])), ANSWER)
    assert not late.data


def test_an_open_stream_is_answered_and_then_ended(server, http2):
    stream = http2.send(http2.open_call("ModelStreamInfer"), COUNT * 3)
    http2.sync()
    server.ask_to_stop()
    assert http2.finish(stream).status == grpc.StatusCode.UNAVAILABLE
    replies = [service_pb2.ModelStreamInferResponse.FromString(message) for _, message in stream.messages]
    assert [grpc_outputs(reply.infer_response) for reply in replies] == [ANSWER] * 3


def test_a_health_watcher_is_told(server, channel):
    reports = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest(), timeout=PATIENCE)
    assert next(reports).status == health_pb2.HealthCheckResponse.SERVING
    server.ask_to_stop()
    assert next(reports).status == health_pb2.HealthCheckResponse.NOT_SERVING


def test_idle_connections_do_not_hold_it_up(server, connect, http, http2):
    connect(Http1)
    assert http.get("/v2").status == 200
    server.ask_to_stop()
    assert server.process.wait(LONGEST_DRAIN - 5) == 0
    assert http.read_to_end() == b""


def test_a_signal_to_it_and_to_its_group_is_one_request_to_stop(server, http):
    body = json_request(A_WHILE)
    http.begin_post(PATH, len(body))
    server.ask_to_stop()
    server.ask_to_stop()
    assert_same(http.exchange(body).outputs, ANSWER)


def test_a_second_signal_ends_it_at_once(server, http2):
    http2.start_call("ModelInfer", framed(grpc_request("count", FOR_EVER)))
    http2.sync()
    stop_listening(server)
    server.kill(signal.SIGINT, expected_exit=128 + signal.SIGINT)


def test_so_does_the_same_signal_a_little_later(server, http2):
    http2.start_call("ModelInfer", framed(grpc_request("count", FOR_EVER)))
    http2.sync()
    stop_listening(server)
    time.sleep(0.2)
    server.kill(signal.SIGTERM, expected_exit=128 + signal.SIGTERM)
