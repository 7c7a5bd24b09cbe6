"""The log's formats, the access log, and the ids that tie a request to its line."""

import json
import re
import socket
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import grpc
import numpy as np
import pytest
from harness import PATIENCE, eventually, triton
from harness.http1 import Http1, head
from harness.keys import bearer, metadata
from harness.messages import SERVICE, grpc_request, json_request
from harness.pipelines import put, put_models
from harness.program import BINARY, Server, environment
from harness.python_models import add_script, start_portico

INFER = "/v2/models/double/infer"
X = {"x": np.float32([[1, 2]])}
KEY = "s3cret-key"
TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
HOSTILE = 'a"b\\c\nerror: forged\r\x1b[2J\u2028é'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    put_models(folder / "models", "double")
    put(folder / "keys", f"{KEY} name:shop\n")
    return folder


@pytest.fixture(scope="module")
def server(folder):
    flags = ("--log-format=json", "--access-log", f"--api-keys-file={folder}/keys")
    put(folder / "broken.onnx", "no model")
    with Server(folder / "models", folder / "broken.onnx", *flags, env=environment(TZ="JST-9")) as server:
        yield server
        assert KEY not in server.log


def entries(server):
    return [json.loads(line) for line in server.log.split("\n")[:-1]]


def entry_of(server, request_id):
    (entry,) = eventually(lambda: [entry for entry in entries(server) if entry.get("request_id") == request_id])
    return entry


def test_every_line_is_json_with_the_time_in_utc(server):
    assert any(entry["level"] == "error" and "broken" in entry["message"] for entry in entries(server))
    for entry in entries(server):
        assert entry["level"] in ("info", "warning", "error")
        assert abs(datetime.fromisoformat(entry["time"]) - datetime.now(UTC)) < timedelta(hours=1)


def test_a_rest_request_is_logged_with_its_ids(server, http):
    ids = {"X-Request-Id": "rest-1", "traceparent": f"00-{TRACE}-{SPAN}-01"}
    reply = http.post(f"{INFER}?key={KEY}", json_request(X, id="order-7"), ids | bearer(KEY))
    assert reply.headers["X-Request-Id"] == "rest-1"
    entry = entry_of(server, "rest-1")
    assert entry.pop("time")
    assert entry.pop("duration_ms") > 0
    assert entry == {
        **{"level": "info", "message": "request", "peer": "127.0.0.1", "protocol": "http1", "method": "POST"},
        **{"path": INFER, "status": 200, "bytes_sent": len(reply.body), "model": "double", "key_name": "shop"},
        **{"request_id": "rest-1", "inference_id": "order-7", "trace_id": TRACE, "parent_span_id": SPAN},
    }


def test_a_grpc_call_is_logged_with_its_ids(server, stub):
    ids = [("x-request-id", "grpc-1"), ("traceparent", f"00-{TRACE}-{SPAN}-01")]
    request = grpc_request("double", X, id="order-8")
    reply, call = stub.ModelInfer.with_call(request, metadata=ids + metadata(KEY), timeout=PATIENCE)
    assert dict(call.initial_metadata())["x-request-id"] == "grpc-1"
    expected = {"protocol": "grpc", "path": f"/{SERVICE}/ModelInfer", "grpc_status": 0, "bytes_sent": reply.ByteSize()}
    expected |= {"model": "double", "inference_id": "order-8", "trace_id": TRACE}
    assert entry_of(server, "grpc-1").items() >= expected.items()


def test_refusals_are_logged_without_the_key(server, http, stub):
    http.get("/v2", {"X-Request-Id": "refused-1"} | bearer(f"{KEY}-mistyped"))
    assert entry_of(server, "refused-1")["status"] == 401
    with pytest.raises(grpc.RpcError):
        stub.ModelInfer(grpc_request("double", X), metadata=[("x-request-id", "refused-2")], timeout=PATIENCE)
    assert entry_of(server, "refused-2")["grpc_status"] == 16
    assert entry_of(server, http.exchange(b"\x01nonsense\r\n\r\n").headers["X-Request-Id"])["status"] == 400


def test_a_client_that_leaves_is_logged(server):
    with closing(Http1(server)) as http:
        http.begin_post(INFER, 100, {"X-Request-Id": "left-1"} | bearer(KEY))
    assert entry_of(server, "left-1")["status"] == 499


@pytest.mark.parametrize("headers", [{}, {"X-Request-Id": "x" * 300}, {"X-Request-Id": "café"}])
def test_a_request_with_no_usable_id_is_given_one(server, http, headers):
    first, second = (http.get("/v2/health/live", headers).headers["X-Request-Id"] for _ in range(2))
    assert re.fullmatch("[0-9a-f]{32}", first)
    assert first != second
    assert entry_of(server, first)["path"] == "/v2/health/live"


@pytest.mark.parametrize(
    ("parent", "trace"),
    [
        (f"01-{TRACE}-{SPAN}-01-more", TRACE),
        (f"00-{TRACE}-{SPAN}-01-more", None),
        (f"ff-{TRACE}-{SPAN}-01", None),
        (f"00-{'0' * 32}-{SPAN}-01", None),
        (f"00-{TRACE.upper()}-{SPAN}-01", None),
        (f"00-{TRACE}", None),
    ],
)
def test_only_a_valid_traceparent_is_read(server, http, parent, trace):
    reply = http.get("/v2/health/live", {"traceparent": parent})
    assert entry_of(server, reply.headers["X-Request-Id"]).get("trace_id") == trace


def test_a_clients_text_stays_text_in_json(server, http):
    reply = http.post(INFER, json_request(X, id=HOSTILE), bearer(KEY))
    assert entry_of(server, reply.headers["X-Request-Id"])["inference_id"] == HOSTILE
    reply = http.get("/v2/models/%ff%00%22", bearer(KEY))
    assert entry_of(server, reply.headers["X-Request-Id"])["model"] == r'"\x{ff}\u{0}\""'


def test_a_clients_text_stays_text_in_the_plain_format(folder):
    with Server(folder / "models", env=environment(PORTICO_ACCESS_LOG="1")) as server, closing(Http1(server)) as http:
        http.post(INFER, json_request(X, id=HOSTILE), {"X-Request-Id": "a status=500"})
        line = eventually(lambda: re.search(r"info: request .*\n", server.log))[0]
    assert f" path={INFER} status=200 " in line
    assert line.endswith(r' request_id="a status=500" inference_id="a\"b\\c\nerror: forged\r\u{1b}[2J\u{2028}é"' "\n")


def test_with_no_access_log_only_a_clients_own_id_comes_back(shared_server):
    with closing(Http1(shared_server)) as http:
        assert http.get("/v2", {"X-Request-Id": "mine"}).headers["X-Request-Id"] == "mine"
        assert "X-Request-Id" not in http.get("/v2").headers
    assert "info: request" not in shared_server.log


def test_a_python_model_sees_the_id_of_the_message_or_else_of_the_header(tmp_path):
    config = """input { name: "x" data_type: TYPE_FP32 dims: [1, 2] }
                output { name: "id" data_type: TYPE_STRING dims: 1 }"""
    source = """
        class TritonPythonModel:
            def execute(self, requests):
                ids = [np.array([request.request_id()], object) for request in requests]
                return [pb_utils.InferenceResponse([pb_utils.Tensor("id", id)]) for id in ids]
    """
    add_script(tmp_path, "teller", config, source)
    with start_portico(tmp_path) as server, closing(Http1(server)) as http:
        for fields, seen in [({}, b"header"), ({"id": "body"}, b"body")]:
            reply = http.post("/v2/models/teller/infer", json_request(X, **fields), {"X-Request-Id": "header"})
            assert (reply.outputs["id"][0], reply.json.get("id")) == (seen, fields.get("id"))


@pytest.mark.parametrize(
    ("flag", "start"),
    [
        ("--log-format=default", r"[\d-]+ [\d:.]+ warning: "),
        ("--log-form=ISO8601", r"[\d-]+T[\d:]+Z warning: "),
        ("--log-format=json", r'\{"time":'),
    ],
)
def test_tritons_formats_reach_its_log_file_too(folder, tmp_path, flag, start):
    with triton.start(folder / "models", flag, "--id=noted", f"--log-file={tmp_path}/log") as server:
        assert re.search(f"(?m)^{start}", server.log)
        assert (tmp_path / "log").read_text() == server.log


def test_a_log_that_nobody_reads_holds_up_no_request(folder):
    command = [BINARY, "serve", folder / "models", "--port=0", "--access-log"]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            port = next(match[1] for line in process.stdout if (match := re.search(rb"Serving .*:(\d+)", line)))
            listener = SimpleNamespace(connect=lambda: socket.create_connection(("127.0.0.1", int(port)), PATIENCE))
            with closing(Http1(listener)) as http:
                for _ in range(100):
                    http.send(head("GET", "/v2/health/live") * 100)
                    assert all(http.read().status == 200 for _ in range(100))
        finally:
            process.terminate()
            log = process.communicate(timeout=PATIENCE)[1].decode()
    dropped = sum(map(int, re.findall(r"left out (\d+) requests", log)))
    assert dropped > 0
    assert dropped + log.count("info: request ") == 10_000
