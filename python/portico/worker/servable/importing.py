"""Runs a servable_config.py, with our modules in place of MindSpore Serving's."""

from __future__ import annotations

import importlib
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from ..errors import Failure, report
from . import register
from .declarations import declared

_PACKAGE = "mindspore_serving"


def run_config(path: Path) -> None:
    """Fills `declared`. The file may import its neighbours relatively, by their own names, or through its folder's."""
    path = path.absolute()
    _supply_modules()
    sys.path += [str(path.parent), str(path.parent.parent)]
    sys.dont_write_bytecode = True  # It goes by whole seconds, so a quick edit would be missed.
    package = _add_module("_servable", __path__=[str(path.parent)])
    try:
        importlib.import_module(f"{package.__name__}.{path.stem}")
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"'{path}', line {lines[-1]}" if lines else f"'{path}'"
        missing = isinstance(error, ModuleNotFoundError)
        remedy = f"; install it for {sys.executable}, or choose another interpreter with --python" if missing else ""
        raise Failure(f"{place}: {report(error).message}{remedy}") from None
    if not declared.methods:
        raise Failure(f"'{path}' has no method; declare one with @register.register_method")


def _supply_modules() -> None:
    # Where the real package is installed, its other parts, such as the client, can still be imported.
    real = importlib.util.find_spec(_PACKAGE)
    _add_module(_PACKAGE, __path__=list(real.submodule_search_locations or []) if real else [])
    exported = {name: getattr(register, name) for name in register.__all__}
    for home in ("server", "worker"):  # Before 1.3, it was the second.
        _add_module(f"{_PACKAGE}.{home}", __path__=[], **exported)
        _add_module(f"{_PACKAGE}.{home}.register", **exported)
        _add_module(f"{_PACKAGE}.{home}.distributed", declare_servable=_refuse_distributed)


def _add_module(name: str, **contents: Any) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(contents)
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
    return module


def _refuse_distributed(*_args: Any, **_keywords: Any) -> NoReturn:
    raise Failure("distributed servables are not supported; export the model as one file, and use declare_model")
