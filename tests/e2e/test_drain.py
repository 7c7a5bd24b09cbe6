"""The delay and the deadline of a drain, and the requests that race with it. The rest is in test_shutdown.py."""

import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import KIB, PATIENCE, assert_mentions, eventually, http1, triton
from harness.clients import CLIENTS, GrpcRaw
from harness.http1 import Http1
from harness.http2 import Http2, framed
from harness.messages import JSON_SIZE, binary_request, grpc_request, json_request, rest_outputs
from harness.models import FOR_EVER
from harness.program import BINARY, Server
from harness.tensors import assert_same

pytestmark = pytest.mark.concurrency

MODEL = "identity_UINT8"
PATH = f"/v2/models/{MODEL}/infer"
X = np.uint8([[7]])


def test_during_the_delay_it_is_unready_but_serves(models):
    with Server(models[MODEL], "--drain-delay=1h") as server, closing(Http1(server)) as http:
        assert http.get("/v2/health/ready").status == 200
        server.ask_to_stop()
        eventually(lambda: http.get("/v2/health/ready").status != 200)
        assert http.get("/v2/health/live").status == 200
        with closing(GrpcRaw(server)) as client:
            report = health_pb2_grpc.HealthStub(client.channel).Check(health_pb2.HealthCheckRequest(), timeout=PATIENCE)
            assert report.status == health_pb2.HealthCheckResponse.NOT_SERVING
        for kind in CLIENTS.values():
            with closing(kind(server)) as client:
                assert_same(client.infer(MODEL, {"x": X}), {"y": X})
        server.kill(signal.SIGINT, expected_exit=128 + signal.SIGINT)


def test_the_delay_holds_for_a_server_that_never_turned_ready(tmp_path):
    """Its sound models serve all the same, and a balancer may go by the readiness of one of them."""
    repository = triton.add_model(tmp_path, "double", None, triton.times(2)).parent
    (repository / "broken" / "1").mkdir(parents=True)
    (repository / "broken" / "1" / "model.onnx").write_text("not a model")
    with triton.start(repository, "--exit-on-error=false", "--drain-delay=1h") as server:
        with closing(Http1(server)) as http:
            assert http.get("/v2/health/ready").status != 200
        server.ask_to_stop()
        eventually(lambda: "unready, and serving" in server.log)
        with closing(Http1(server)) as http:
            assert http.get("/v2/models/double").status == 200
        server.kill(signal.SIGINT, expected_exit=128 + signal.SIGINT)


def test_a_reply_that_the_kernel_still_holds_is_waited_for(models):
    """Once the socket is closed, any byte from the client, such as a window update, makes the kernel drop the rest."""
    size = 256 * KIB
    with Server(models["ramp"]) as server, closing(Http1(server)) as http:
        http.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 * KIB)
        http.send(http1.post("/v2/models/ramp/infer", *binary_request({"size": np.int32(size)})))
        reply = http.read(has_body=False)
        server.ask_to_stop()
        with pytest.raises(subprocess.TimeoutExpired):
            server.process.wait(1.5)
        http.send(b"\r\n")
        outputs = rest_outputs(http.read_to_end(), reply.headers[JSON_SIZE])
        assert_same(outputs, {"y": np.arange(size, dtype=np.int32)})


def test_a_model_that_never_ends_does_not_outlast_the_timeout(models):
    with Server(models["count"], "--drain-timeout=100ms") as server, closing(Http2(server)) as http2:
        call = http2.start_call("ModelInfer", framed(grpc_request("count", FOR_EVER)))
        http2.sync()
        server.ask_to_stop()
        http2.wait(lambda: http2.is_closed)
        assert not call.data
        assert server.process.wait(PATIENCE) == 0
        assert_mentions(server.log, "--drain-timeout", "was cut", "still busy")


@pytest.mark.parametrize("headers", [{}, {"Connection": "close"}], ids=["keep-alive", "a connection each"])
def test_every_request_is_answered_or_never_connects(models, headers):
    """A proxy can send a request elsewhere only if it knows that this server did not get it."""
    answered = []

    def call_until_refused():
        with closing(Http1(server)) as http, pytest.raises(ConnectionRefusedError):  # noqa: PT012
            while True:
                assert_same(http.post(PATH, json_request({"x": X}), headers).outputs, {"y": X})
                answered.append(True)

    with Server(models[MODEL], "--drain-delay=100ms") as server, ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(call_until_refused) for _ in range(4)]
        eventually(lambda: len(answered) > 100)
        server.ask_to_stop()
        for client in clients:
            client.result()


def test_as_process_1(models, tmp_path):
    unshare = "unshare --map-root-user --pid --fork --kill-child"
    if subprocess.run([*unshare.split(), "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine allows no user namespaces")
    alone = tmp_path / "alone"
    alone.write_text(f'#!/bin/sh\nexec {unshare} "{BINARY}" "$@"')
    alone.chmod(0o700)
    # LeakSanitizer cannot find its own threads from inside the namespace.
    with Server(
        models[MODEL], program=alone, env={"PATH": os.environ["PATH"], "ASAN_OPTIONS": "detect_leaks=0"}
    ) as server:
        outer = server.process.pid
        inner = int(Path(f"/proc/{outer}/task/{outer}/children").read_text())
        assert f"NSpid:\t{inner}\t1\n" in Path(f"/proc/{inner}/status").read_text()
        body = json_request({"x": X})
        with closing(Http1(server)) as http:
            http.begin_post(PATH, len(body))
            os.kill(inner, signal.SIGTERM)
            eventually(lambda: "stopping" in server.log)
            assert_same(http.exchange(body).outputs, {"y": X})
        assert server.process.wait(PATIENCE) == 0
