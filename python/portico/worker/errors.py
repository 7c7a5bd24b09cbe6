"""Failures as the server knows them."""

from __future__ import annotations

import contextlib
import os
import traceback
from collections.abc import Iterator

from . import log


class Failure(Exception):
    """A failure whose message says it all, so that no traceback is logged. `code` names one of the server's `Errc`."""

    def __init__(self, message: str, code: str = "invalid_argument") -> None:
        super().__init__(message)
        self.message = message
        self.code = code


def report(error: BaseException) -> Failure:
    """What a caller is told of an exception. Its traceback goes to the log."""
    if isinstance(error, Failure):
        return error
    log.error("".join(traceback.format_exception(type(error), error, error.__traceback__)))
    try:
        return Failure(f"{type(error).__name__}: {error}", "internal")
    except Exception:
        return Failure(type(error).__name__, "internal")


@contextlib.contextmanager
def vital() -> Iterator[None]:
    """Ends the process on an exception. Python would wait for the model's threads, and the server for an answer."""
    try:
        yield
    except BaseException as error:
        try:
            report(error)
        finally:
            os._exit(1)
