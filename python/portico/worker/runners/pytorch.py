"""What TorchScript and exported programs share: PyTorch's device, its tensors and its errors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..arrays import BFLOAT16, DTYPES, Array
from ..errors import Failure
from ..runner import Settings
from .framework import end_if_gpu_is_lost, gpu_index, import_framework, run_failure
from .nesting import Nesting, Slot

torch = import_framework("torch", "torch")

ERRORS = (AssertionError, IndexError, RuntimeError, ValueError, torch.jit.Error)


def start(settings: Settings) -> Any:
    """Returns the device."""
    torch.set_num_threads(settings.threads)
    torch.set_num_interop_threads(1)
    if settings.device == "cpu":
        return torch.device("cpu")
    index = gpu_index(settings.device, "PyTorch", torch.cuda.device_count() if torch.backends.cuda.is_built() else None)
    torch.cuda.set_device(index)  # For the tensors that a model makes on plain "cuda".
    return torch.device("cuda", index)


def is_training(operator: str, arguments: Sequence[Any]) -> bool:
    """Whether an operator has training mode among its constants, where `eval` cannot reach it."""
    if "dropout" in operator and len(arguments) == 3:
        _, share, trains = arguments
        return trains is True and isinstance(share, float) and share > 0
    if "batch_norm" in operator and len(arguments) > 5:
        running_mean, _, trains = arguments[3:6]
        return trains is True and running_mean is not None
    return False


def to_tensor(name: str, array: Array, device: Any) -> Any:
    if array.dtype == object:
        raise Failure(f"input '{name}' has data type BYTES, expected numbers")
    if array.dtype == BFLOAT16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16).to(device)
    return torch.from_numpy(array).to(device)


def evaluate(call: Callable[[], Any], results: Nesting, device: Any) -> dict[str, Array]:
    try:
        with torch.inference_mode():
            values = results.take(call())
            return {name: _to_array(value, results.slot(name)) for name, value in values.items()}
    except ERRORS as error:
        if device.type == "cuda":
            end_if_gpu_is_lost(torch.cuda.synchronize, error)
        raise run_failure("PyTorch", reason(error)) from None


def reason(error: Exception) -> str:
    """TorchScript's interpreter puts its call stacks first."""
    text = str(error).strip()
    return text.rpartition("\n")[2] if "Traceback of TorchScript" in text else text


def _to_array(value: Any, slot: Slot) -> Array:
    if not isinstance(value, torch.Tensor):
        return np.array(value, DTYPES[str(slot.type)])
    tensor = value.detach().cpu()  # This waits for the GPU, so its errors show here.
    array: Array = tensor.view(torch.int16).numpy().view(BFLOAT16) if tensor.dtype == torch.bfloat16 else tensor.numpy()
    return array
