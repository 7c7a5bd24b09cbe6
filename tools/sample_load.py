"""Calls a server in the commonest ways, so that a build which counts its branches learns which ones matter."""

import argparse
import http.client
import json
import random
import shutil
import socket
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

HOST = "127.0.0.1"
DIGITS = Path(__file__).resolve().parent.parent / "examples/digits"
ROW_SHAPE = (1, 8, 8)
PIPELINE = """\
pipeline:
  inputs: [pixels]
  steps:
    read: {model: digits, inputs: pixels}
  outputs: {probabilities: read}
"""

# Model, rows in a request, requests in flight, and how often. Lone small requests have the most to gain.
MIX = [
    ("digits", 1, 1, 6000),
    ("digits", 1, 16, 100),
    ("chain", 1, 1, 2000),
    ("chain", 1, 16, 30),
    ("digits", 1000, 4, 5),
]

type Message = tuple[dict[str, str], bytes]


def pixels(rows: int) -> list[float]:
    return [random.gauss() for _ in range(rows * 64)]


def packed(values: list[float]) -> bytes:
    return struct.pack(f"<{len(values)}f", *values)


def as_json(rows: int, **fields: object) -> bytes:
    tensor = {"name": "pixels", "datatype": "FP32", "shape": [rows, *ROW_SHAPE], **fields}
    return json.dumps({"inputs": [tensor]}, separators=(",", ":")).encode()


def json_message(rows: int) -> Message:
    return {"Content-Type": "application/json"}, as_json(rows, data=pixels(rows))


def binary_message(rows: int) -> Message:
    data = packed(pixels(rows))
    head = as_json(rows, parameters={"binary_data_size": len(data)})
    return {"Inference-Header-Content-Length": str(len(head))}, head + data


def call_rest(port: int, model: str, message: Message, in_flight: int, rounds: int) -> None:
    headers, body = message
    fields = {"Host": HOST, "User-Agent": "sample", **headers, "Content-Length": len(body)}
    lines = [f"POST /v2/models/{model}/infer HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items())]
    request = "\r\n".join([*lines, "", ""]).encode() + body  # In one piece, as it reaches most servers.
    with ExitStack() as stack:
        connections = [stack.enter_context(socket.create_connection((HOST, port), 30)) for _ in range(in_flight)]
        for _ in range(rounds):
            for connection in connections:
                connection.sendall(request)
            for connection in connections:
                reply = http.client.HTTPResponse(connection)
                reply.begin()
                text = reply.read()
                if reply.status != 200:
                    raise SystemExit(f"the sample load was refused: {text!r}")


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def field(number: int, value: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(value)) + value


def grpc_message(model: str, rows: int) -> bytes:
    tensor = field(1, b"pixels") + field(2, b"FP32") + field(3, b"".join(map(varint, [rows, *ROW_SHAPE])))
    message = field(1, model.encode()) + field(5, tensor) + field(7, packed(pixels(rows)))
    return struct.pack(">BI", 0, len(message)) + message


class GrpcChannel:
    """Just enough HTTP/2 for unary calls to a server whose windows are larger than the calls in flight."""

    DATA, HEADERS, SETTINGS, WINDOW_UPDATE = 0, 1, 4, 8
    END_STREAM, END_HEADERS, ACKNOWLEDGES = 1, 4, 1
    LARGEST_FRAME = 1 << 14
    FIELDS = (
        (":method", "POST"),
        (":scheme", "http"),
        (":path", "/inference.GRPCInferenceService/ModelInfer"),
        (":authority", HOST),
        ("content-type", "application/grpc"),
        ("te", "trailers"),
    )

    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection((HOST, port), 30)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._reader = self._socket.makefile("rb")
        self._next_stream = 1
        wide_windows = self._frame(self.SETTINGS, 0, 0, struct.pack(">HI", 4, 1 << 30))
        wide_windows += self._frame(self.WINDOW_UPDATE, 0, 0, struct.pack(">I", 1 << 30))
        self._socket.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + wide_windows)
        self._read_frame()
        self._socket.sendall(self._frame(self.SETTINGS, self.ACKNOWLEDGES, 0, b""))

    def close(self) -> None:
        self._reader.close()
        self._socket.close()

    def call(self, message: bytes, times: int) -> None:
        self._socket.sendall(b"".join(self._request(message) for _ in range(times)))
        answered = set()
        while times > 0:
            kind, flags, stream = self._read_frame()
            if kind == self.DATA:
                answered.add(stream)
            elif kind == self.HEADERS and flags & self.END_STREAM:
                if stream not in answered:
                    raise SystemExit("a gRPC call of the sample load was refused")
                times -= 1

    def _request(self, message: bytes) -> bytes:
        stream, self._next_stream = self._next_stream, self._next_stream + 2
        frames = [self._frame(self.HEADERS, self.END_HEADERS, stream, self._header_block(is_first=stream == 1))]
        for start in range(0, len(message), self.LARGEST_FRAME):
            end = start + self.LARGEST_FRAME
            frames.append(self._frame(self.DATA, self.END_STREAM * (end >= len(message)), stream, message[start:end]))
        return b"".join(frames)

    def _header_block(self, is_first: bool) -> bytes:
        """The first call puts the fields in the server's table, whose newest entry is number 62."""
        if is_first:
            return b"".join(f"@{len(name):c}{name}{len(value):c}{value}".encode() for name, value in self.FIELDS)
        return bytes(0x80 | 62 + age for age in reversed(range(len(self.FIELDS))))

    @staticmethod
    def _frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
        return struct.pack(">IBI", len(payload) << 8 | kind, flags, stream) + payload

    def _read_frame(self) -> tuple[int, int, int]:
        size_and_kind, flags, stream = struct.unpack(">IBI", self._reader.read(9))
        self._reader.read(size_and_kind >> 8)
        return size_and_kind & 0xFF, flags, stream


def is_ready(port: int) -> bool:
    with suppress(ConnectionError), closing(http.client.HTTPConnection(HOST, port, timeout=30)) as connection:
        connection.request("GET", "/v2/models/chain/ready")
        return connection.getresponse().status == 200
    return False


@contextmanager
def serving(program: Path) -> Iterator[int]:
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as models:
        shutil.copytree(DIGITS, Path(models, "digits"))
        Path(models, "chain").mkdir()
        Path(models, "chain/portico.yaml").write_text(PIPELINE)
        command = [str(program), "serve", models, f"--host={HOST}", f"--port={port}"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, env={}) as server:
            try:
                deadline = time.monotonic() + 60
                while not is_ready(port):
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise SystemExit(f"{program} did not become ready for the sample load")
                    time.sleep(0.1)
                yield port
            finally:
                server.terminate()  # It writes its counts as it exits.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    random.seed(0)
    with serving(parser.parse_args().program) as port, closing(GrpcChannel(port)) as channel:
        for model, rows, in_flight, rounds in MIX:
            call_rest(port, model, json_message(rows), in_flight, rounds)
            call_rest(port, model, binary_message(rows), in_flight, 1 + rounds // 4)
            message = grpc_message(model, rows)
            for _ in range(rounds):
                channel.call(message, in_flight)


if __name__ == "__main__":
    main()
