"""Requests as model.py gets them, and as it makes them of other models."""

from __future__ import annotations

from collections.abc import Awaitable, Iterable, Iterator, Mapping
from enum import IntEnum
from typing import Any, NamedTuple

from ..call import Call
from ..errors import Failure
from ..server import Reply
from .errors import TritonModelException, as_error
from .host import Host
from .responses import InferenceResponse, InferenceResponseSender, arrays_of, checked_parameters, parameters_as_json
from .tensor import Tensor

TRITONSERVER_REQUEST_FLAG_SEQUENCE_START = 1
TRITONSERVER_REQUEST_FLAG_SEQUENCE_END = 2
TRITONSERVER_REQUEST_RELEASE_ALL = 1
TRITONSERVER_REQUEST_RELEASE_RESCHEDULE = 2

# The protocol carries a request's flags and correlation id as parameters.
_FLAGS = {
    "sequence_start": TRITONSERVER_REQUEST_FLAG_SEQUENCE_START,
    "sequence_end": TRITONSERVER_REQUEST_FLAG_SEQUENCE_END,
}
_CORRELATION_ID = "sequence_id"


class MemoryType(IntEnum):
    TRITONSERVER_MEMORY_GPU = 0
    TRITONSERVER_MEMORY_CPU = 1


class PreferredMemory(NamedTuple):
    """Every tensor is in the CPU's memory, whatever is preferred."""

    preferred_memory_type: MemoryType
    preferred_device_id: int = 0


class InferenceTrace:
    """Requests are not traced."""

    def get_context(self) -> None:
        return None


class _Fields(NamedTuple):
    """What a `Call` has too."""

    request_id: str
    outputs: list[str]
    parameters: dict[str, Any]
    timeout: int


class InferenceRequest:
    _fields: _Fields | Call
    _sender: InferenceResponseSender | None = None
    _flags: int | None = None
    _model = ""
    _version = -1

    def __init__(
        self,
        request_id: str = "",
        correlation_id: int | str = 0,
        inputs: Iterable[Tensor] | None = None,
        requested_output_names: Iterable[str] = (),
        model_name: str | None = None,
        model_version: int = -1,
        flags: int = 0,
        timeout: int = 0,
        preferred_memory: PreferredMemory | None = None,
        trace: InferenceTrace | None = None,
        parameters: Mapping[str, Any] | None = None,
    ) -> None:
        if inputs is None or model_name is None:
            raise TypeError("an InferenceRequest needs a model_name and inputs")
        all_parameters = checked_parameters(parameters) | ({_CORRELATION_ID: correlation_id} if correlation_id else {})
        self._fields = _Fields(request_id, list(dict.fromkeys(requested_output_names)), all_parameters, int(timeout))
        self._tensors = list(inputs)
        self._flags = flags
        self._model = model_name
        self._version = int(model_version)

    def inputs(self) -> list[Tensor]:
        return list(self._tensors)

    def request_id(self) -> str:
        return self._fields.request_id

    def requested_output_names(self) -> set[str]:
        return set(self._fields.outputs or (Host.output_names if isinstance(self._fields, Call) else ()))

    def parameters(self) -> str:
        given = self._fields.parameters.items()
        return parameters_as_json({name: value for name, value in given if name not in (*_FLAGS, _CORRELATION_ID)})

    def correlation_id(self) -> Any:
        return self._fields.parameters.get(_CORRELATION_ID, 0)

    def flags(self) -> int:
        if self._flags is None:
            return sum(flag for name, flag in _FLAGS.items() if self._fields.parameters.get(name))
        return self._flags

    def set_flags(self, flags: int) -> None:
        self._flags = flags

    def timeout(self) -> int:
        return self._fields.timeout

    def trace(self) -> InferenceTrace:
        return InferenceTrace()

    def is_cancelled(self) -> bool:
        return isinstance(self._fields, Call) and self._fields.is_cancelled()

    def set_release_flags(self, flags: int) -> None:
        if flags != TRITONSERVER_REQUEST_RELEASE_ALL:
            raise TritonModelException("a request cannot be rescheduled; loop in a decoupled model instead")

    def get_response_sender(self) -> InferenceResponseSender:
        if not isinstance(self._fields, Call):
            raise TritonModelException("only a request that was given to execute has a response sender")
        if self._sender is None:
            self._sender = InferenceResponseSender(self._fields, Host.is_decoupled)
        return self._sender

    def exec(self, decoupled: bool = False) -> InferenceResponse | ResponseIterator:
        responses = self._start(decoupled)
        return responses if decoupled else next(responses)

    def async_exec(self, decoupled: bool = False) -> Awaitable[InferenceResponse | ResponseIterator]:
        import asyncio  # It is slow to import, and few models need it.

        loop = asyncio.get_running_loop()
        responses = self._start(decoupled)

        def wait() -> InferenceResponse | ResponseIterator:
            return responses if decoupled else next(responses)

        return loop.run_in_executor(None, wait)

    def _start(self, decoupled: bool) -> ResponseIterator:
        server = Host.settings.server
        flags = {name: True for name, flag in _FLAGS.items() if self.flags() & flag}
        reply = server.call(
            self._model or Host.settings.name,
            arrays_of(self._tensors),
            version=str(self._version) if self._version >= 0 else "",
            outputs=self._fields.outputs,
            parameters=self._fields.parameters | flags,
            request_id=self._fields.request_id,
            timeout=self._fields.timeout,
            takes_stream=decoupled,
            blocks=not Host.is_decoupled or server.is_executing_thread(),
        )
        return ResponseIterator(reply)


def request_of(call: Call) -> InferenceRequest:
    request = InferenceRequest.__new__(InferenceRequest)
    request._fields = call
    request._tensors = [Tensor(name, array) for name, array in call.inputs.items()]
    return request


class ResponseIterator(Iterator[InferenceResponse]):
    def __init__(self, reply: Reply) -> None:
        self._reply: Reply | None = reply

    def __next__(self) -> InferenceResponse:
        if self._reply is None:
            raise StopIteration
        try:
            outputs, parameters = next(self._reply)
        except Failure as failure:
            return InferenceResponse(error=as_error(failure))
        return InferenceResponse([Tensor(name, array) for name, array in outputs.items()], parameters=parameters)

    def cancel(self) -> None:
        self._reply = None


def get_input_tensor_by_name(inference_request: InferenceRequest, name: str) -> Tensor | None:
    return _find(inference_request.inputs(), name)


def get_output_tensor_by_name(inference_response: InferenceResponse, name: str) -> Tensor | None:
    return _find(inference_response.output_tensors(), name)


def _find(tensors: list[Tensor], name: str) -> Tensor | None:
    for tensor in tensors:
        if tensor._name == name:
            return tensor
    return None
