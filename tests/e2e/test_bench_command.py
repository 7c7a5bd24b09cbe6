"""`portico bench`, against local models, a running server and a stand-in for another maker's."""

import json
import os
import pty
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

import pytest
from harness import PATIENCE, assert_mentions
from harness.models import DIGITS
from harness.program import BINARY, environment, run

BRIEFLY = ("--requests=20", "--warm-up=0")


def report(*arguments, status=0):
    result = run("bench", *arguments, "--json")
    assert (result.returncode, result.stderr) == (status, "")
    return json.loads(result.stdout)


def refusal(*arguments, status=1):
    result = run("bench", *arguments)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    return result.stderr


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def reply(self, status, body):
        text = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def do_GET(self):
        inputs = [{"name": "<x>", "datatype": "INT32", "shape": [-1, 3]}]
        self.reply(200, {"extensions": []} if self.path == "/v2" else {"inputs": inputs})

    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if self.server.hangs_up:  # Held back until the close, the reply arrives with it.
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
        self.reply(*self.server.answer(len(self.server.requests)))
        if self.server.hangs_up:
            self.connection.shutdown(socket.SHUT_WR)

    def log_message(self, *_):
        pass


ANSWER = 200, {"outputs": [{"name": "y", "datatype": "INT32", "shape": [1], "data": [1]}]}


@pytest.fixture
def other():
    """A KServe server that takes only JSON. `answer` gets each request's number, from 1; the first is never timed."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.requests, mock.answer, mock.hangs_up = [], lambda _: ANSWER, False
        mock.url = f"http://127.0.0.1:{mock.server_port}/v2/models/m"
        mock.handle_error = lambda *_: None  # A client that has timed out is gone.
        threading.Thread(target=mock.serve_forever, args=[0.01]).start()
        yield mock
        mock.shutdown()


def after(seconds):
    return lambda number: (number > 1 and time.sleep(seconds)) or ANSWER


@pytest.mark.concurrency
def test_a_local_model_gets_a_step_for_each_concurrency():
    found = report(DIGITS, "--concurrency=1,3", *BRIEFLY)
    assert (found["model"], found["encoding"]) == ("digits", "binary")
    assert [(step["concurrency"], step["succeeded"], step["failed"]) for step in found["steps"]] == [
        (1, 20, 0),
        (3, 20, 0),
    ]
    for step in found["steps"]:
        times = step["latency_ms"]
        assert 0 < times["p50"] <= times["p90"] <= times["p99"] <= times["max"]
        assert step["throughput"] == pytest.approx(20_000 / step["elapsed_ms"])


def test_the_table_names_what_was_sent():
    result = run("bench", DIGITS, DIGITS / "seven.png", "--concurrency=2", *BRIEFLY)
    assert_mentions(result.stdout, "digits on onnxruntime", "BYTES [1]", "p99", "2 callers")
    assert result.stdout.split()[-2:] == ["20", "0"]


@pytest.mark.parametrize(
    ("arguments", "encoding", "sent"),
    [
        (["--shape", "[4, 1, 8, 8]"], "binary", "FP32 [4, 1, 8, 8], made up"),
        (["--encoding=json"], "json", "FP32 [1, 1, 8, 8], made up"),
        ([str([[[[0] * 8] * 8]])], "binary", "FP32 [1, 1, 8, 8]"),
        ([DIGITS / "seven.json"], "json", "as written"),
    ],
)
def test_inputs_are_given_or_made_up(server, arguments, encoding, sent):
    found = report(server.url, "--model=digits", *arguments, "--concurrency=1", *BRIEFLY)
    assert (found["encoding"], found["steps"][0]["succeeded"]) == (encoding, 20)
    assert found["inputs"].endswith(sent)


def test_a_server_without_binary_tensors_gets_json(other):
    assert report(other.url, "[1, 2, 3]", "--concurrency=2", *BRIEFLY)["encoding"] == "json"
    assert other.requests == 21 * [
        {"inputs": [{"name": "<x>", "datatype": "INT32", "shape": [1, 3], "data": [1, 2, 3]}]}
    ]


def test_failures_are_counted_and_fail_the_run(other):
    other.answer = lambda number: ANSWER if number % 4 else (503, {"error": "full\x1b[2J"})
    [step] = report(other.url, "--concurrency=1", *BRIEFLY, status=1)["steps"]
    assert (step["succeeded"], step["failed"], step["error"]) == (15, 5, "full\x1b[2J")
    assert r"5 failed. One said: full\u{1b}[2J" in run("bench", other.url, "--concurrency=1", *BRIEFLY).stdout


def test_a_step_with_no_success_has_no_latency(other, tmp_path):
    other.answer = lambda number: ANSWER if number == 1 else (500, {})
    [step] = report(other.url, "--concurrency=1", *BRIEFLY, "--svg", tmp_path / "chart.svg", status=1)["steps"]
    assert (step["latency_ms"], step["throughput"]) == (None, 0)
    assert "No request succeeded" in (tmp_path / "chart.svg").read_text()


def test_a_request_that_is_never_answered_fails(other):
    over = threading.Event()
    other.answer = lambda number: (number > 1 and over.wait(PATIENCE), ANSWER)[1]
    [step] = report(other.url, "--concurrency=1", "--requests=1", "--warm-up=0", "--timeout=3s", status=1)["steps"]
    over.set()
    assert (step["failed"], step["error"].endswith("within 3 s")) == (1, True)


def test_a_rate_that_the_server_cannot_meet_is_reported(other):
    other.answer = after(0.1)
    flags = ("--rate=1000", "--concurrency=1", "--duration=100ms", "--warm-up=0")
    [step] = report(other.url, *flags)["steps"]
    assert step["fell_behind"]
    assert step["succeeded"] + step["unsent"] == 100
    assert step["succeeded"] == len(other.requests) - 1 <= 11
    # Each waited for all those before it, though it was due only a millisecond after the last.
    assert step["latency_ms"]["max"] >= 98 * step["succeeded"]


def test_a_hang_up_between_requests_is_no_failure(other):
    other.hangs_up = True
    [step] = report(other.url, "--concurrency=1", *BRIEFLY)["steps"]
    assert step["succeeded"] == 20


def test_the_chart_is_well_formed_whatever_the_names(other, tmp_path):
    report(other.url, "--concurrency=1,2", *BRIEFLY, "--svg", tmp_path / "chart.svg")
    chart = ElementTree.parse(tmp_path / "chart.svg").getroot()
    assert_mentions("".join(chart.itertext()), "<x>: INT32 [1, 3]", "1 caller", "p99", "Latency")
    assert [len(line.get("points").split()) for line in chart.findall("{*}polyline")] == [2, 2, 2]


def test_progress_shows_on_a_terminal_and_is_wiped():
    ours, theirs = pty.openpty()
    command = [BINARY, "bench", DIGITS, "--concurrency=1,2", *BRIEFLY]
    subprocess.run(command, env=environment(), stdout=subprocess.DEVNULL, stderr=theirs, timeout=PATIENCE, check=True)
    shown = b""
    while not shown.endswith(b"\r\x1b[K"):
        shown += os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    assert b"[############............]  50% 2 callers" in shown


@pytest.mark.parametrize(
    "flag",
    ["--concurrency=0", "--concurrency=1025", "--duration=0", "--requests=-1", "--shape=1,x,0", "--encoding=xml"],
)
def test_a_bad_flag_is_a_usage_error(flag):
    assert flag.split("=")[0] in refusal(DIGITS, flag, status=2)


def test_a_request_that_cannot_work_stops_it_before_any_load(other, models):
    assert_mentions(refusal(models["identity_FP32"]), "free sizes", "--shape")
    other.answer = lambda _: (400, {"error": "no zeros"})
    assert_mentions(refusal(other.url), "made-up inputs were refused", "no zeros")
    other.answer = lambda _: (200, {"hello": 1})
    assert_mentions(refusal(other.url, "[1, 2, 3]"), "no outputs")
    assert len(other.requests) == 2
