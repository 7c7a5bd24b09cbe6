"""The server, as a worker sees it."""

from __future__ import annotations

import itertools
import json
import socket
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from queue import SimpleQueue
from typing import Any, NamedTuple

from . import records
from .arrays import Array
from .channel import Receiver, Sender
from .errors import Failure, report, vital


class Response(NamedTuple):
    outputs: dict[str, Array]
    parameters: dict[str, Any]


class Server:
    """For any thread. What the server says while the main one is executing comes on a side channel."""

    def __init__(self, sender: Sender, side: socket.socket) -> None:
        self.sender = sender
        self.states: dict[int, int] = {}  # Of the calls that are cancelled or held.
        self.is_executing = False
        self.tells_text_apart = False
        self.is_ready: Callable[[], bool] | None = None
        self._main_thread = threading.get_ident()
        self._state_changed = threading.Condition()
        self._ids = itertools.count(1)
        self._awaited: dict[int, SimpleQueue[records.Record]] = {}
        threading.Thread(target=self._listen, args=(Receiver(side),), name="portico", daemon=True).start()

    def is_executing_thread(self) -> bool:
        return self.is_executing and threading.get_ident() == self._main_thread

    def wait_while_held(self, id: int) -> None:
        if id in self.states:
            with self._state_changed:
                self._state_changed.wait_for(lambda: self.states.get(id) != records.HELD)

    def call(
        self,
        model: str,
        inputs: Mapping[str, Array],
        *,
        version: str = "",
        signature: str = "",
        outputs: Sequence[str] = (),
        parameters: Mapping[str, Any] | None = None,
        request_id: str = "",
        timeout: int = 0,
        takes_stream: bool = False,
        blocks: bool = True,
    ) -> Reply:
        """Starts a request to one of the server's models. `timeout` is in microseconds.

        `blocks` says that the batch being executed cannot end before this does.
        """
        details = {
            "model": model,
            "version": version,
            "signature": signature,
            "outputs": list(outputs),
            "parameters": dict(parameters or {}),
            "id": request_id,
            "timeout": timeout,
        }
        flags = (records.TAKES_STREAM if takes_stream else 0) | (records.BLOCKS if blocks else 0)
        return self._ask(records.CALL, flags, details, inputs)

    def control(self, action: str, model: str, version: str = "") -> None:
        """`action` is "load", "unload" or "check_ready". Raises its failure."""
        list(self._ask(records.CONTROL, 0, {"action": action, "model": model, "version": version}, {}))

    def _ask(self, kind: int, flags: int, details: Any, tensors: Mapping[str, Array]) -> Reply:
        id = next(self._ids)
        parts = records.encode(kind, flags, id, records.to_details(details), tensors)
        answers = self._awaited[id] = SimpleQueue()
        try:
            self.sender.send(parts)
        except BaseException:
            del self._awaited[id]
            raise
        return Reply(self.sender, id, answers)

    @vital()
    def _listen(self, receiver: Receiver) -> None:
        while True:
            self._handle(receiver.receive())

    def _handle(self, message: memoryview | None) -> None:
        if message is None:
            raise ConnectionError("the server has closed the side channel")
        for record in records.decode(message, self.tells_text_apart):
            kind, flags, id, _, _ = record
            if kind == records.ANSWER:
                (self._awaited.pop(id) if flags & records.ENDS else self._awaited[id]).put(record)
            elif kind == records.STATE:
                self._set_state(id, flags)
            else:
                threading.Thread(target=self._tell_readiness, daemon=True).start()

    def _set_state(self, id: int, state: int) -> None:
        with self._state_changed:
            if state:
                self.states[id] = state
            else:
                self.states.pop(id, None)
            self._state_changed.notify_all()

    def _tell_readiness(self) -> None:
        try:
            is_ready = self.is_ready is None or bool(self.is_ready())
        except BaseException as error:
            report(error)
            is_ready = False
        self.sender.send(records.encode(records.READY, is_ready, 0))


class Reply(Iterator[Response]):
    """The responses to a request, which raises its `Failure` after them. Dropping it cancels the request."""

    def __init__(self, sender: Sender, id: int, answers: SimpleQueue[records.Record]) -> None:
        self._sender = sender
        self._id = id
        self._answers = answers
        self._has_ended = False

    def __next__(self) -> Response:
        if self._has_ended:
            raise StopIteration
        _, flags, _, details, outputs = self._answers.get()
        self._has_ended = bool(flags & records.ENDS)
        if flags & records.FAILED:
            raise Failure(**json.loads(details))
        if not flags & records.HAS_RESPONSE:
            raise StopIteration
        if not self._has_ended:
            self._sender.send(records.encode(records.TAKEN, 0, self._id))
        return Response(outputs, json.loads(details) if details else {})

    def __del__(self) -> None:
        if not self._has_ended:
            self._sender.send_unordered(records.encode(records.CANCEL, 0, self._id))
