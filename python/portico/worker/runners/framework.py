"""What the runners of frameworks' own formats share: importing one, choosing its device, and reporting its errors."""

from __future__ import annotations

import importlib
import os
import re
import shlex
import sys
import warnings
from collections.abc import Callable
from typing import Any

from ..errors import Failure

TRAINING_NOTE = (
    "it was exported in training mode, so dropout or batch normalisation makes its answers vary; export it again in "
    "evaluation mode"
)

_LONGEST_REASON = 600


def import_framework(module: str, package: str) -> Any:
    """`package` is its name for pip."""
    os.environ.setdefault("NVIDIA_TF32_OVERRIDE", "0")  # FP32 models run in FP32.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise Failure(
            f"this format runs on the Python package {package}, which {sys.executable} lacks. Name an interpreter that "
            f"has it with --python, or install it: {shlex.quote(sys.executable)} -m pip install {package}"
        ) from None


def gpu_index(device: str, framework: str, gpus: int | None) -> int:
    """Which GPU `device` names. `gpus` is how many the framework sees, or None if it was built without CUDA."""
    match = re.fullmatch(r"cuda(?::([0-9]+))?", device)
    if not match:
        raise Failure(f"{framework} has no device '{device}' here; use cpu, cuda or cuda:N")
    index = int(match[1] or 0)
    if gpus is None:
        lack = f"the {framework} of {sys.executable} was built without CUDA"
    elif index >= gpus:
        lack = f"{framework} finds {gpus} GPUs" if gpus else f"{framework} finds no GPU, or no NVIDIA driver for it"
    else:
        return index
    raise Failure(f"the device '{device}' is missing: {lack}; --device cpu runs it on the CPU")


def end_if_gpu_is_lost(synchronize: Callable[[], object], error: Exception) -> None:
    """After a failed assertion in a kernel, every CUDA call of the process fails. The server will start another."""
    try:
        synchronize()
    except (OSError, RuntimeError):
        print(f"CUDA cannot go on after this error: {error}", file=sys.stderr, flush=True)
        os._exit(1)


def load_failure(framework: str, reason: str) -> Failure:
    return Failure(f"{framework} cannot load the model: {_one_line(reason)}")


def run_failure(framework: str, reason: str) -> Failure:
    """A model that has loaded nearly always fails because of a size or a value that its signature cannot rule out."""
    if re.search(r"out of memory|can't allocate|bad_alloc|ResourceExhausted", reason, re.IGNORECASE):
        return Failure(f"{framework} ran out of memory: {_one_line(reason)}", "internal")
    return Failure(f"{framework} cannot run the model on these inputs: {_one_line(reason)}")


def _one_line(text: str) -> str:
    return " ".join(text.split())[:_LONGEST_REASON]
