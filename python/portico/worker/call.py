"""One request, as a runner sees it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from .arrays import Array
from .errors import Failure, report
from .records import ANSWER, CANCELLED, ENDS, FAILED, HAS_RESPONSE, Part, encode, failure_details, to_details
from .server import Server


class Call:
    """Any thread may answer it. Once it has ended, whatever more is sent is dropped."""

    __slots__ = ("_details", "_id", "_server", "has_ended", "inputs")

    def __init__(self, server: Server, id: int, details: bytes, inputs: dict[str, Array]) -> None:
        self.inputs = inputs
        self.has_ended = False
        self._server = server
        self._id = id
        self._details = details

    @property
    def signature(self) -> str:
        """Empty for the default."""
        return str(self._detail("signature", ""))

    @property
    def request_id(self) -> str:
        return str(self._detail("id", ""))

    @property
    def outputs(self) -> list[str]:
        """Those that the caller wants. Empty for all."""
        return list(self._detail("outputs", ()))

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self._detail("parameters", {}))

    @property
    def timeout(self) -> int:
        """The microseconds that were left to its deadline as it was sent, or 0 if it has none."""
        return int(self._detail("timeout", 0))

    def is_cancelled(self) -> bool:
        return self._server.states.get(self._id) == CANCELLED

    def answer(self, outputs: Mapping[str, Array], parameters: Mapping[str, Any] | None = None) -> None:
        """Ends it with one response, which may wait for the rest of its batch."""
        self._send(HAS_RESPONSE | ENDS, outputs, parameters, self._server.is_executing_thread())

    def send(self, outputs: Mapping[str, Array], parameters: Mapping[str, Any] | None, is_last: bool) -> None:
        """Sends a response at once, unless the caller has yet to read many others: then it waits."""
        self._server.wait_while_held(self._id)
        if is_last or not self.is_cancelled():
            self._send(HAS_RESPONSE | (ENDS if is_last else 0), outputs, parameters, False)

    def end(self) -> None:
        """For a model that streams."""
        self._send(ENDS, {}, None, False)

    def fail(self, failure: Failure) -> None:
        if not self.has_ended:
            self.has_ended = True
            self._server.sender.send(self._encode_failure(failure))

    def __del__(self) -> None:
        if not self.has_ended:
            forgotten = Failure("the model let go of the request without ending it", "internal")
            self._server.sender.send_unordered(self._encode_failure(forgotten))

    def _detail(self, key: str, default: Any) -> Any:
        return json.loads(self._details).get(key, default) if self._details else default

    def _encode_failure(self, failure: Failure) -> list[Part]:
        return encode(ANSWER, FAILED | ENDS, self._id, failure_details(failure))

    def _send(
        self, flags: int, outputs: Mapping[str, Array], parameters: Mapping[str, Any] | None, may_wait: bool
    ) -> None:
        if self.has_ended:
            return
        try:
            details = to_details(parameters) if parameters else b""
            self._server.sender.send(encode(ANSWER, flags, self._id, details, outputs), may_wait)
        except Exception as error:
            self.fail(report(error))
            return
        if flags & ENDS:
            self.has_ended = True
