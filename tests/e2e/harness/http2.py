"""An HTTP/2 client under a test's control, frame by frame. It fails if the server oversteps a window."""

import struct
from dataclasses import dataclass, field
from urllib.parse import unquote

import grpc
import hpack
from hyperframe import frame as frames

from harness.messages import SERVICE

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DEFAULT_WINDOW = 65_535
FRAME_SIZE = 16_384
CANCEL = 8
Setting = frames.SettingsFrame


def framed(message, flag=0):
    """A protobuf message or its bytes, behind gRPC's prefix."""
    data = message if isinstance(message, bytes) else message.SerializeToString()
    return struct.pack(">BI", flag, len(data)) + data


@dataclass
class Stream:
    id: int
    may_send: int
    may_receive: int
    is_read: bool = True  # Whether its window is opened again as data comes.
    headers: dict = field(default_factory=dict)  # Trailers too.
    data: bytearray = field(default_factory=bytearray)
    has_ended: bool = False
    reset: int | None = None

    @property
    def is_over(self):
        return self.has_ended or self.reset is not None

    @property
    def status(self):
        return next(code for code in grpc.StatusCode if code.value[0] == int(self.headers["grpc-status"]))

    @property
    def details(self):
        return unquote(self.headers["grpc-message"], errors="strict")

    @property
    def messages(self):
        """The whole gRPC messages so far, each with its compression flag."""
        found, at = [], 0
        while at + 5 <= len(self.data):
            flag, size = struct.unpack_from(">BI", self.data, at)
            at += 5 + size
            if at <= len(self.data):
                found.append((flag, bytes(self.data[at - size : at])))
        return found


class Http2:
    def __init__(self, server, window=DEFAULT_WINDOW):
        self.socket = server.connect()
        self._input = self.socket.makefile("rb")
        self._encoder, self._decoder = hpack.Encoder(), hpack.Decoder()
        self._window = window
        self._pongs = 0
        self.streams, self.settings, self.goaways = {}, {}, []
        self.whole = Stream(0, DEFAULT_WINDOW, DEFAULT_WINDOW)  # The connection's own windows.
        self.is_closed = False
        self.socket.sendall(PREFACE)
        self.write(Setting(settings={Setting.INITIAL_WINDOW_SIZE: window}))
        self.sync()

    def close(self):
        self._input.close()
        self.socket.close()

    def write(self, *outgoing):
        self.socket.sendall(b"".join(frame.serialize() for frame in outgoing))

    def header_frames(self, method, path, headers=None, *, end=False):
        """A new stream, and the frames that would open it."""
        may_send = self.settings.get(Setting.INITIAL_WINDOW_SIZE, DEFAULT_WINDOW)
        stream = Stream(2 * len(self.streams) + 1, may_send, self._window)
        self.streams[stream.id] = stream
        fields = {":method": method, ":scheme": "http", ":authority": "portico", ":path": path} | (headers or {})
        block = self._encoder.encode(fields, huffman=False)
        first, *rest = (block[at : at + FRAME_SIZE] for at in range(0, len(block), FRAME_SIZE))
        opening = [frames.HeadersFrame(stream.id, first, flags=["END_STREAM"] if end else [])]
        opening += [frames.ContinuationFrame(stream.id, part) for part in rest]
        opening[-1].flags.add("END_HEADERS")
        return stream, opening

    def open(self, method, path, headers=None, *, end=False):
        stream, opening = self.header_frames(method, path, headers, end=end)
        self.write(*opening)
        return stream

    def open_call(self, method, headers=None):
        path = method if method.startswith("/") else f"/{SERVICE}/{method}"
        return self.open("POST", path, {"content-type": "application/grpc", "te": "trailers"} | (headers or {}))

    def offer(self, stream, data, *, size=FRAME_SIZE, padding=None):
        """Sends as much as the windows allow, and returns the rest."""
        data = memoryview(data)
        extra = 0 if padding is None else padding + 1
        while data and (room := min(size, stream.may_send - extra, self.whole.may_send - extra)) > 0:
            part, data = bytes(data[:room]), data[room:]
            self.write(frames.DataFrame(stream.id, part, pad_length=padding or 0, flags=["PADDED"] if extra else []))
            stream.may_send -= len(part) + extra
            self.whole.may_send -= len(part) + extra
        return data

    def send(self, stream, data, *, end=False, **framing):
        while (data := self.offer(stream, data, **framing)) and not stream.is_over:
            self._read_frame()
        if end and not stream.is_over:
            self.write(frames.DataFrame(stream.id, flags=["END_STREAM"]))
        return stream

    def end_together(self, streams, then_cancel=()):
        """In one write, so that the server sees the requests at the same moment."""
        ends = [frames.DataFrame(stream.id, flags=["END_STREAM"]) for stream in streams]
        self.write(*ends, *(frames.RstStreamFrame(stream.id, error_code=CANCEL) for stream in then_cancel))

    def start_call(self, method, data, headers=None):
        return self.send(self.open_call(method, headers), data, end=True)

    def call(self, method, data, headers=None):
        return self.finish(self.start_call(method, data, headers))

    def finish(self, stream):
        self.wait(lambda: stream.is_over)
        return stream

    def cancel(self, stream):
        self.write(frames.RstStreamFrame(stream.id, error_code=CANCEL))

    def grant(self, stream, size):
        stream.may_receive += size
        self.write(frames.WindowUpdateFrame(stream.id, size))

    def sync(self):
        """On return, the server has read all that was sent."""
        pongs = self._pongs
        self.write(frames.PingFrame(opaque_data=b"portico!"))
        self.wait(lambda: self._pongs > pongs)

    def wait(self, condition):
        while not condition():
            self._read_frame()

    def _read_frame(self):
        assert not self.is_closed, f"the server hung up after {self.goaways}"
        header = self._input.read(9)
        if not header:
            self.is_closed = True
            return
        frame, size = frames.Frame.parse_frame_header(memoryview(header))
        assert size <= FRAME_SIZE
        frame.parse_body(memoryview(self._input.read(size)))
        self._handle(frame, self.streams.get(frame.stream_id, self.whole))

    def _handle(self, frame, stream):
        match frame:
            case frames.SettingsFrame() if "ACK" not in frame.flags:
                self.settings |= frame.settings
                self.write(Setting(flags=["ACK"]))
            case frames.PingFrame() if "ACK" in frame.flags:
                assert frame.opaque_data == b"portico!"
                self._pongs += 1
            case frames.PingFrame():
                self.write(frames.PingFrame(opaque_data=frame.opaque_data, flags=["ACK"]))
            case frames.WindowUpdateFrame():
                stream.may_send += frame.window_increment
            case frames.GoAwayFrame():
                self.goaways.append(frame)
            case frames.RstStreamFrame():
                stream.reset = frame.error_code
            case frames.HeadersFrame():
                assert "END_HEADERS" in frame.flags
                stream.headers |= dict(self._decoder.decode(frame.data))
            case frames.DataFrame():
                stream.data += frame.data
                for window in (stream, self.whole):
                    self._consume(window, frame.flow_controlled_length)
        stream.has_ended |= "END_STREAM" in frame.flags

    def _consume(self, stream, size):
        stream.may_receive -= size
        assert stream.may_receive >= 0, f"the server overstepped the window of stream {stream.id}"
        full = self._window if stream.id else DEFAULT_WINDOW
        if stream.is_read and stream.may_receive < full / 2:
            self.grant(stream, full - stream.may_receive)
