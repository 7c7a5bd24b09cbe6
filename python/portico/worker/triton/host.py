"""What model.py may ask of the server, apart from inference."""

from __future__ import annotations

import os
from enum import IntEnum
from typing import Any, ClassVar

from .. import log
from ..errors import Failure
from ..runner import Settings
from .errors import TritonModelException


class Host:
    """A process runs one model, whose code reaches these through plain functions."""

    settings: ClassVar[Settings]
    is_decoupled = False
    output_names: ClassVar[frozenset[str]] = frozenset()


def get_model_dir() -> str:
    return os.fspath(Host.settings.path.parent)


def load_model(model_name: str, config: str = "", files: Any = None) -> None:
    if config or files:
        raise TritonModelException("a model is loaded only from its folder; write the config and files there")
    _control("load", model_name)


def unload_model(model_name: str, unload_dependents: bool = False) -> None:
    _control("unload", model_name)


def is_model_ready(model_name: str, model_version: str = "") -> bool:
    try:
        Host.settings.server.control("check_ready", model_name, str(model_version))
    except Failure:
        return False
    return True


def _control(action: str, model: str) -> None:
    try:
        Host.settings.server.control(action, model)
    except Failure as failure:
        raise TritonModelException(failure.message) from None


class LogLevel(IntEnum):
    INFO = 0
    WARNING = 1
    ERROR = 2
    VERBOSE = 3


class Logger:
    INFO, WARNING, ERROR, VERBOSE = LogLevel

    @staticmethod
    def log(message: str, level: LogLevel = LogLevel.INFO) -> None:
        if level != LogLevel.VERBOSE:  # The server's log has no such level.
            (log.info, log.warning, log.error)[level](str(message))

    @staticmethod
    def log_info(message: str) -> None:
        Logger.log(message, LogLevel.INFO)

    @staticmethod
    def log_warn(message: str) -> None:
        Logger.log(message, LogLevel.WARNING)

    @staticmethod
    def log_error(message: str) -> None:
        Logger.log(message, LogLevel.ERROR)

    @staticmethod
    def log_verbose(message: str) -> None:
        Logger.log(message, LogLevel.VERBOSE)
