"""Errors as model.py knows them."""

from __future__ import annotations

from enum import IntEnum

from ..errors import Failure


class TritonModelException(Exception):
    def __init__(self, message: str = "") -> None:
        super().__init__(message)

    def message(self) -> str:
        return str(self)


class ErrorCode(IntEnum):
    UNKNOWN = 0
    INTERNAL = 1
    NOT_FOUND = 2
    INVALID_ARG = 3
    UNAVAILABLE = 4
    UNSUPPORTED = 5
    ALREADY_EXISTS = 6
    CANCELLED = 7


# The first pair that fits is used, in either direction.
_CODES = (
    (ErrorCode.INTERNAL, "internal"),
    (ErrorCode.NOT_FOUND, "not_found"),
    (ErrorCode.INVALID_ARG, "invalid_argument"),
    (ErrorCode.UNAVAILABLE, "unavailable"),
    (ErrorCode.UNSUPPORTED, "unsupported"),
    (ErrorCode.CANCELLED, "cancelled"),
    (ErrorCode.UNKNOWN, "internal"),
    (ErrorCode.ALREADY_EXISTS, "invalid_argument"),
    (ErrorCode.INVALID_ARG, "too_large"),
    (ErrorCode.UNAVAILABLE, "deadline_exceeded"),
    (ErrorCode.UNAVAILABLE, "permission_denied"),
)


class TritonError:
    UNKNOWN, INTERNAL, NOT_FOUND, INVALID_ARG, UNAVAILABLE, UNSUPPORTED, ALREADY_EXISTS, CANCELLED = ErrorCode

    def __init__(self, message: str, code: int = ErrorCode.INTERNAL) -> None:
        self._message = str(message)
        self._code = ErrorCode(code)

    def message(self) -> str:
        return self._message

    def code(self) -> ErrorCode:
        return self._code


def as_failure(error: TritonError) -> Failure:
    return Failure(error.message(), next(name for code, name in _CODES if code == error.code()))


def as_error(failure: Failure) -> TritonError:
    return TritonError(failure.message, next(code for code, name in _CODES if name == failure.code))
