"""gRPC frame by frame: what well-behaved client libraries hide, or would never do."""

import gzip
import zlib
from contextlib import suppress

import grpc
import numpy as np
import pytest
from h2.errors import ErrorCodes
from harness import KIB, MIB
from harness.http2 import Http2, Setting, framed
from harness.messages import grpc_outputs, grpc_request
from harness.tensors import assert_same, noise
from hyperframe import frame as frames
from tritonclient.grpc import service_pb2

SMALL, LARGE = noise(1, 2), noise(1, 100_000)


def echo(x):
    return grpc_request("identity_FP32", {"x": x}).SerializeToString()


def assert_echoes(message, x, *, streamed=False):
    kind = service_pb2.ModelStreamInferResponse if streamed else service_pb2.ModelInferResponse
    reply = kind.FromString(message)
    assert_same(grpc_outputs(reply.infer_response if streamed else reply), {"y": x})


def assert_answered(call, x):
    assert call.status == grpc.StatusCode.OK, call.details
    ((_, message),) = call.messages
    assert_echoes(message, x)


def assert_serves(http2):
    assert_answered(http2.call("ModelInfer", framed(echo(SMALL))), SMALL)


def test_a_reply_has_grpcs_headers(http2):
    headers = http2.call("ServerLive", framed(b""), {"content-type": "application/grpc+proto"}).headers
    assert (headers[":status"], headers["content-type"], headers["grpc-status"]) == ("200", "application/grpc", "0")


def test_status_text_is_percent_encoded(http2):
    call = http2.call("ModelInfer", framed(grpc_request("50% \u00e9", {})))
    assert "50%25 %C3%A9" in call.headers["grpc-message"]


@pytest.mark.parametrize(("encoding", "codec"), [("gzip", gzip), ("deflate", zlib)])
def test_each_message_is_compressed_or_not_on_its_own(http2, encoding, codec):
    zeros = np.zeros((1, KIB // 4), np.float32)
    sent = [(zeros, 1), (zeros, 0), (SMALL, 1), (SMALL, 0)]
    data = b"".join(framed(codec.compress(echo(x)) if flag else echo(x), flag) for x, flag in sent)
    call = http2.call("ModelStreamInfer", data, {"grpc-encoding": encoding})
    assert call.headers["grpc-encoding"] == encoding
    assert [flag for flag, _ in call.messages] == [1, 1, 0, 0]
    for (flag, message), (x, _) in zip(call.messages, sent, strict=True):
        assert_echoes(codec.decompress(message) if flag else message, x, streamed=True)


def test_an_unknown_encoding_is_told_the_known_ones(http2):
    call = http2.call("ModelInfer", framed(b"?", 1), {"grpc-encoding": "snappy"})
    assert call.status == grpc.StatusCode.UNIMPLEMENTED
    assert {"gzip", "deflate"} <= set(call.headers["grpc-accept-encoding"].split(","))


def test_the_server_keeps_the_deadline_itself(http2):
    call = http2.finish(http2.open_call("ModelStreamInfer", {"grpc-timeout": "20m"}))
    assert call.status == grpc.StatusCode.DEADLINE_EXCEEDED


def test_the_longest_deadline_does_not_wrap_around(http2):
    assert_answered(http2.call("ModelInfer", framed(echo(SMALL)), {"grpc-timeout": "99999999H"}), SMALL)


def test_calls_interleave_byte_by_byte(http2):
    calls = [(http2.open_call("ModelInfer"), SMALL + number) for number in range(3)]
    for parts in zip(*(framed(echo(x)) for _, x in calls), strict=True):
        for (call, _), byte in zip(calls, parts, strict=True):
            http2.send(call, bytes([byte]))
    for call, x in reversed(calls):
        assert_answered(http2.finish(http2.send(call, b"", end=True)), x)


def test_padding_is_dropped_and_its_window_given_back(http2):
    frame_count = 2 * http2.settings[Setting.INITIAL_WINDOW_SIZE] // 256
    x = noise(1, frame_count)
    call = http2.send(http2.open_call("ModelInfer"), framed(echo(x)), end=True, size=4, padding=255)
    assert_answered(http2.finish(call), x)


def test_data_in_flight_to_refused_calls_costs_the_connection_nothing(http2):
    for _ in range(2 * http2.whole.may_send // MIB):
        call = http2.open_call("Absent")
        http2.wait(lambda call=call: call.reset is not None)
        assert not http2.offer(call, framed(bytes(MIB)))  # As a distant client would have sent by now.
        assert_serves(http2)


@pytest.mark.parametrize("window", [1, 1000])
def test_a_reply_fits_through_a_small_window(connect, window):
    x = noise(1, 50 * window)
    assert_answered(connect(Http2, window=window).call("ModelInfer", framed(echo(x))), x)


@pytest.mark.concurrency
def test_a_stalled_reader_holds_up_only_its_own_call(http2):
    stalled = http2.open_call("ModelInfer")
    stalled.is_read = False
    http2.send(stalled, framed(echo(LARGE)), end=True)
    http2.wait(lambda: stalled.may_receive == 0)
    assert_serves(http2)
    assert not stalled.is_over

    http2.grant(stalled, MIB)
    assert_answered(http2.finish(stalled), LARGE)


@pytest.mark.concurrency
def test_a_sender_that_does_not_read_is_slowed_down_and_loses_nothing(http2):
    inputs = [LARGE + number for number in range(100)]
    stream = http2.open_call("ModelStreamInfer")
    stream.is_read = False
    rest = b"".join(framed(echo(x)) for x in inputs)
    for _ in range(100):
        rest = http2.offer(stream, rest)
        assert_serves(http2)
    assert len(rest) > 10 * MIB

    http2.grant(stream, 100 * MIB)
    http2.finish(http2.send(stream, rest, end=True))
    for (_, message), x in zip(stream.messages, inputs, strict=True):
        assert_echoes(message, x, streamed=True)


@pytest.mark.concurrency
def test_cancelled_calls_leave_the_connection_working(http2):
    request = framed(echo(LARGE))
    for _ in range(10):
        http2.cancel(http2.open_call("ModelInfer"))
        http2.cancel(http2.send(http2.open_call("ModelInfer"), request[:1000]))
        http2.cancel(http2.start_call("ModelInfer", request))
        http2.cancel(http2.send(http2.open_call("ModelStreamInfer"), request))
        assert_serves(http2)


def test_pings_are_answered(http2):
    for _ in range(20):
        http2.sync()
    assert_serves(http2)
    assert not http2.goaways


class TestBounds:
    @pytest.fixture(autouse=True)
    def bystander(self, connect):
        other = connect(Http2)
        yield
        assert_serves(other)

    def assert_sent_away(self, http2, excess, *codes):
        with suppress(ConnectionError):
            http2.write(*excess)
        http2.wait(lambda: http2.goaways)
        assert http2.goaways[0].error_code in codes

    def test_on_streams(self, http2):
        calls = [http2.open_call("ModelInfer") for _ in range(http2.settings[Setting.MAX_CONCURRENT_STREAMS])]
        assert_answered(http2.finish(http2.send(calls[-1], framed(echo(SMALL)), end=True)), SMALL)
        http2.open_call("ModelInfer")
        excess = http2.open_call("ModelInfer")
        http2.wait(lambda: excess.reset is not None or http2.goaways)
        assert excess.reset == ErrorCodes.REFUSED_STREAM or http2.goaways[0].error_code == ErrorCodes.PROTOCOL_ERROR

    def test_on_resets(self, http2):
        excess = []
        for _ in range(3000):
            stream, opening = http2.header_frames("POST", "/v2/models/tiny/infer")
            excess += [*opening, frames.RstStreamFrame(stream.id, error_code=ErrorCodes.CANCEL)]
        self.assert_sent_away(http2, excess, ErrorCodes.ENHANCE_YOUR_CALM, ErrorCodes.INTERNAL_ERROR)

    def test_on_pings(self, http2):
        self.assert_sent_away(http2, [frames.PingFrame(opaque_data=b"portico!")] * 2000, ErrorCodes.ENHANCE_YOUR_CALM)

    def test_on_header_frames(self, http2):
        stream, (opening,) = http2.header_frames("GET", "/v2")
        opening.flags.discard("END_HEADERS")
        excess = [opening, *[frames.ContinuationFrame(stream.id)] * 100]
        self.assert_sent_away(http2, excess, ErrorCodes.ENHANCE_YOUR_CALM)

    def test_on_frame_size(self, http2):
        data = frames.DataFrame(http2.open_call("ModelInfer").id, bytes(http2.settings[Setting.MAX_FRAME_SIZE] + 1))
        self.assert_sent_away(http2, [data], ErrorCodes.FRAME_SIZE_ERROR)
