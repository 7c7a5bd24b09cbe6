"""Clients that behave and clients that do not. One core must send three times what another can answer."""

import asyncio
import json
import os
import random
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from enum import StrEnum

import grpc
from tritonclient.grpc.service_pb2 import ModelInferResponse

from bench.rounds import CannotRunError
from bench.serving import calls
from bench.serving.calls import HOST, Call, Reply
from bench.serving.workloads import Transport
from bench.soak.versions import Versions

PATIENCE_SECONDS = 60

type Act = Callable[[], Awaitable[str]]


class Outcome(StrEnum):
    """What may become of a request. Any other text is a fault."""

    RIGHT = "right answer"
    REFUSED = "refused, to be tried again"
    REJECTED = "bad request rejected"
    LEFT = "client left"
    NOT_SENT = "not sent, with every connection busy"


@dataclass(frozen=True)
class HttpReply:
    status: int
    headers: dict[str, str]
    body: bytes

    @property
    def is_refusal(self) -> bool:
        return self.status == 503 and "retry-after" in self.headers

    def __str__(self) -> str:
        return f"HTTP {self.status}: {self.body[:100]!r}"


class Request:
    """Encoded once, and kept as a file too, which the kernel sends without a copy."""

    def __init__(self, data: bytes) -> None:
        self.data = memoryview(data)
        self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.file.write(data)


@dataclass(frozen=True)
class Connection:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    def send(self, request: Request, size: int) -> None:
        """Nothing of an earlier request may be left in the writer."""
        if self.writer.is_closing():
            raise ConnectionResetError("the server closed an idle connection")
        sent = 0
        with suppress(BlockingIOError):
            sent = os.sendfile(self.writer.get_extra_info("socket").fileno(), request.file.fileno(), 0, size)
        self.writer.write(request.data[sent:size])

    async def exchange(self, request: Request) -> HttpReply:
        """A refusal may come before the request has all gone."""
        self.send(request, len(request.data))
        status, *lines = (await self.reader.readuntil(b"\r\n\r\n")).decode().lower().strip().split("\r\n")
        headers = dict(line.split(": ", 1) for line in lines)
        body = await self.reader.readexactly(int(headers["content-length"]))
        if headers.get("connection") == "close":
            self.hang_up()
        else:
            await self.writer.drain()
        return HttpReply(int(status.split()[1]), headers, body)

    def hang_up(self) -> None:
        self.writer.transport.abort()


def _as_http(call: Call) -> Request:
    headers = {"Host": HOST, "Content-Length": len(call.body), **call.headers}
    lines = [f"POST {call.path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    return Request("\r\n".join(lines).encode() + call.body)


class Clients:
    """Each act takes the connection that has been idle longest, so all of them stay in use."""

    def __init__(self, versions: Versions, port: int) -> None:
        self.outcomes = Counter[str]()
        self.versions_seen = set[int]()
        self._versions = versions
        self._port = port
        self._random = random.Random(0)
        self._idle = asyncio.Queue[Connection]()
        self._channel = grpc.aio.insecure_channel(f"{HOST}:{port}", [("grpc.enable_http_proxy", 0)])

        self._rest = [calls.encode(case, Transport.BINARY) for case in versions.cases]
        self._grpc = [calls.encode(case, Transport.GRPC) for case in versions.cases]
        self._requests = [_as_http(call) for call in self._rest]
        self._messages = [call.body[calls.GRPC_PREFIX_SIZE :] for call in self._grpc]
        good = self._rest[0]
        self._bad_requests = [
            _as_http(replace(good, body=good.body[:-1])),
            _as_http(replace(good, body=good.body.replace(b"224, 224", b"448, 112", 1))),
            _as_http(replace(good, path="/v2/models/absent/infer")),
            _as_http(replace(good, headers=calls.JSON_HEADERS, body=b'{"inputs": [{"name": "input", "data": [[1, 2')),
            Request(b"this is not HTTP\r\n\r\n"),
        ]

    async def open(self, connections: int) -> None:
        for _ in range(connections):
            self._idle.put_nowait(await self._connect())

    async def close(self) -> None:
        await self._channel.close()
        while not self._idle.empty():
            self._idle.get_nowait().hang_up()

    async def perform(self, act: Act) -> None:
        outcome: str
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                outcome = await act()
        except asyncio.QueueEmpty:
            outcome = Outcome.NOT_SENT
        except (OSError, EOFError, CannotRunError) as error:
            outcome = f"{act.__name__}: {error!r}"
        self.outcomes[outcome] += 1

    async def ask_by_rest(self) -> str:
        case = self._random.randrange(len(self._requests))
        async with self._connection() as connection:
            reply = await connection.exchange(self._requests[case])
        if reply.status != 200:
            return Outcome.REFUSED if reply.is_refusal else str(reply)
        length = int(reply.headers[calls.JSON_LENGTH.lower()])
        version = json.loads(reply.body[:length])["model_version"]
        return self._judge(case, int(version), Reply(reply.body, length), self._rest[case])

    async def ask_by_grpc(self) -> str:
        case = self._random.randrange(len(self._messages))
        try:
            body = await self._channel.unary_unary(self._grpc[case].path)(self._messages[case])
        except grpc.aio.AioRpcError as error:
            # The library gives this status for a lost connection too, but in words of its own.
            is_refusal = error.code() is grpc.StatusCode.UNAVAILABLE and "again" in error.details()
            return Outcome.REFUSED if is_refusal else f"gRPC {error.code().name}: {error.details()}"
        return self._judge(case, int(ModelInferResponse.FromString(body).model_version), Reply(body), self._grpc[case])

    async def ask_badly(self) -> str:
        async with self._connection() as connection:
            reply = await connection.exchange(self._random.choice(self._bad_requests))
        return Outcome.REJECTED if reply.status in (400, 404) or reply.is_refusal else f"bad request got {reply}"

    async def leave_while_sending(self) -> str:
        return await self._leave_after(self._random.randrange(1, len(self._requests[0].data)))

    async def leave_while_waiting(self) -> str:
        return await self._leave_after(len(self._requests[0].data))

    async def cancel_call(self) -> str:
        call = self._channel.unary_unary(self._grpc[0].path)(self._messages[0])
        await asyncio.sleep(self._random.uniform(0, 0.1))
        call.cancel()
        return Outcome.LEFT

    async def _leave_after(self, size: int) -> str:
        async with self._connection() as connection:
            connection.send(self._requests[0], size)
            await asyncio.sleep(self._random.uniform(0, 0.1))
            connection.hang_up()
        return Outcome.LEFT

    def _judge(self, case: int, version: int, reply: Reply, call: Call) -> str:
        self.versions_seen.add(version)
        return Outcome.RIGHT if self._versions.is_right(case, version, calls.decode(reply, call)) else "wrong answer"

    async def _connect(self) -> Connection:
        reader, writer = await asyncio.open_connection(HOST, self._port)
        writer.transport.set_write_buffer_limits(0)  # So that `drain` leaves nothing.
        return Connection(reader, writer)

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[Connection]:
        connection = self._idle.get_nowait()
        try:
            yield connection
        except BaseException:
            connection.hang_up()
            raise
        finally:
            self._idle.put_nowait(await self._connect() if connection.writer.is_closing() else connection)
