"""Responses as model.py makes and sends them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from ..arrays import Array
from ..call import Call
from .errors import TritonError, TritonModelException, as_failure
from .tensor import Tensor

TRITONSERVER_RESPONSE_COMPLETE_FINAL = 1


def checked_parameters(parameters: Mapping[str, Any] | None) -> dict[str, Any]:
    for name, value in (parameters or {}).items():
        if not isinstance(name, str) or not isinstance(value, (bool, int, float, str)):
            raise TritonModelException(f"parameter {name!r} is {value!r}, expected a named bool, number or string")
    return dict(parameters or {})


def parameters_as_json(parameters: Mapping[str, Any]) -> str:
    return json.dumps(parameters, ensure_ascii=False, separators=(",", ":"))


def arrays_of(tensors: Iterable[Tensor]) -> dict[str, Array]:
    try:
        return {tensor._name: tensor._array for tensor in tensors}
    except AttributeError:
        raise TritonModelException("expected a list of Tensor objects") from None


class InferenceResponse:
    __slots__ = ("_error", "_parameters", "_tensors")

    def __init__(
        self,
        output_tensors: Iterable[Tensor] = (),
        error: TritonError | None = None,
        parameters: Mapping[str, Any] | None = None,
    ) -> None:
        if error is not None and not isinstance(error, TritonError):
            raise TypeError(f"error must be a TritonError, got {type(error).__name__}")
        self._tensors = list(output_tensors)
        self._error = error
        self._parameters = checked_parameters(parameters) if parameters else None

    def output_tensors(self) -> list[Tensor]:
        return list(self._tensors)

    def has_error(self) -> bool:
        return self._error is not None

    def error(self) -> TritonError | None:
        return self._error

    def parameters(self) -> str:
        return parameters_as_json(self._parameters) if self._parameters else ""


def answer(call: Call, response: InferenceResponse) -> None:
    if response._error is None:
        call.answer(arrays_of(response._tensors), response._parameters)
    else:
        call.fail(as_failure(response._error))


class InferenceResponseSender:
    """An error ends the request for its caller, so what is sent after one is dropped."""

    def __init__(self, call: Call, is_decoupled: bool) -> None:
        self._call = call
        self._is_decoupled = is_decoupled
        self._is_closed = False

    def send(self, response: InferenceResponse | None = None, flags: int = 0) -> None:
        if self._is_closed:
            raise TritonModelException("unable to send a response: the final flag has been sent")
        if flags not in (0, TRITONSERVER_RESPONSE_COMPLETE_FINAL):
            raise TritonModelException(f"unable to send a response: there is no flag {flags!r}")
        if response is None and not flags:
            raise TritonModelException("unable to send nothing: give a response or the final flag")
        if not self._is_decoupled:
            if response is None and not self._call.has_ended:
                raise TritonModelException("a model that is not decoupled must send a response before the final flag")
            if response is not None and self._call.has_ended:
                raise TritonModelException("a model that is not decoupled cannot send more than one response")

        if response is None:
            self._call.end()
        elif response._error is not None:
            self._call.fail(as_failure(response._error))
        else:
            self._call.send(arrays_of(response._tensors), response._parameters, bool(flags) or not self._is_decoupled)
        self._is_closed = bool(flags)

    def is_cancelled(self) -> bool:
        return self._call.is_cancelled() or (self._call.has_ended and self._is_decoupled and not self._is_closed)
