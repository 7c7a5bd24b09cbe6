"""Runs a model.py that was written for Triton's Python backend."""

from __future__ import annotations

import functools
import inspect
import json
import os
import sys
from pathlib import Path
from types import CoroutineType, ModuleType
from typing import TYPE_CHECKING, Any

from ..call import Call
from ..errors import Failure, report
from ..runner import Runner, Settings
from ..triton import utils
from ..triton.config import Config, ModelConfig, default_config, signature_of
from ..triton.errors import TritonModelException
from ..triton.host import Host
from ..triton.requests import request_of
from ..triton.responses import InferenceResponse, answer

if TYPE_CHECKING:
    from ..triton.event_loop import EventLoop


class PythonModel(Runner):
    """Its properties are "config", as JSON, and "auto_complete". Both may be absent."""

    def __init__(self, settings: Settings) -> None:
        Host.settings = settings
        model_class = _import_class(settings)
        config = _completed_config(model_class, settings)
        self.signature = signature_of(config)
        self.max_rows = int(config["max_batch_size"])
        is_batched = "dynamic_batching" in config and self.max_rows > 1
        self.why_not_batch = None if is_batched else "its config asks for no dynamic_batching"
        Host.is_decoupled = self.signature.streams
        Host.output_names = frozenset(output.name for output in self.signature.outputs)

        self._event_loop = _make_event_loop() if inspect.iscoroutinefunction(model_class.execute) else None
        self._model = model_class()
        if hasattr(self._model, "initialize"):
            self._model.initialize(_arguments(settings, config))
        self.is_ready = getattr(self._model, "is_ready", None)

    def execute(self, calls: list[Call]) -> None:
        returned = self._model.execute([request_of(call) for call in calls])
        if isinstance(returned, CoroutineType):
            loop = self._event_loop = self._event_loop or _make_event_loop()
            if self.signature.streams:
                loop.start(returned, functools.partial(self._answer, calls), functools.partial(_fail, calls))
                return
            returned = loop.run(returned)
        self._answer(calls, returned)

    def close(self) -> None:
        if hasattr(self._model, "finalize"):
            self._model.finalize()

    def _answer(self, calls: list[Call], responses: Any) -> None:
        """None, in place of the list or of a response, leaves the answer to a response sender."""
        if responses is None:
            return
        if self.signature.streams:
            raise TritonModelException("the execute of a decoupled model must return None, and use response senders")
        if not isinstance(responses, list):
            raise TritonModelException(f"execute returned a {type(responses).__name__}, expected a list of responses")
        if len(responses) != len(calls):
            raise TritonModelException(f"execute returned {len(responses)} responses for {len(calls)} requests")
        for call, response in zip(calls, responses):
            if isinstance(response, InferenceResponse):
                answer(call, response)
            elif response is not None:
                raise TritonModelException(f"execute's list holds a {type(response).__name__}, not a response")


def load(settings: Settings) -> Runner:
    return PythonModel(settings)


def _make_event_loop() -> EventLoop:
    from ..triton.event_loop import EventLoop  # asyncio is slow to import, and few models need it.

    return EventLoop()


def _fail(calls: list[Call], error: BaseException) -> None:
    failure = report(error)
    for call in calls:
        call.fail(failure)


def _model_folder(settings: Settings) -> Path:
    folder = settings.path.parent
    return folder.parent if folder.name == str(settings.version) else folder


def _import_class(settings: Settings) -> Any:
    """The file is a module of a package that is its version's folder, so that both kinds of import find its own."""
    sys.modules["triton_python_backend_utils"] = sys.modules["c_python_backend_utils"] = utils
    path = settings.path
    sys.path += dict.fromkeys([os.fspath(path.parent), os.fspath(_model_folder(settings))])
    package = ModuleType(str(settings.version))
    package.__path__ = [os.fspath(path.parent)]
    module = ModuleType(f"{package.__name__}.{path.stem}")
    module.__file__, module.__package__ = os.fspath(path), package.__name__
    sys.modules.update({package.__name__: package, module.__name__: module})
    # Not by import, whose cache would miss a change of the same length within one second.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))

    model_class = getattr(module, "TritonPythonModel", None)
    if not hasattr(model_class, "execute"):
        raise Failure(f"{os.fspath(path)!r} needs a class TritonPythonModel with a method execute")
    return model_class


def _completed_config(model_class: Any, settings: Settings) -> Config:
    written = settings.properties.get("config") or json.dumps(default_config(settings.name, settings.device))
    config = ModelConfig(written)
    if hasattr(model_class, "auto_complete_config") and settings.properties.get("auto_complete") != "false":
        config = model_class.auto_complete_config(config)
        if not isinstance(config, ModelConfig):
            raise Failure(
                f"auto_complete_config returned a {type(config).__name__}; return the config that it is given"
            )
    return config.as_dict()


def _arguments(settings: Settings, config: Config) -> dict[str, str]:
    names = [f"{group['name']}_{index}" for group in config["instance_group"] for index in range(group["count"])]
    is_on_gpu = settings.device.startswith("cuda")
    return {
        "model_config": json.dumps(config),
        "model_instance_kind": "GPU" if is_on_gpu else "CPU",
        "model_instance_name": names[settings.instance % len(names)],
        "model_instance_device_id": (is_on_gpu and settings.device.partition(":")[2]) or "0",
        "model_repository": os.fspath(_model_folder(settings)),
        "model_version": str(settings.version),
        "model_name": settings.name,
    }
