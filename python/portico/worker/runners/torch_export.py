"""The .pt2 files of torch.export.save."""

from __future__ import annotations

import importlib
import zipfile
from pathlib import Path
from typing import Any

from ..arrays import Array
from ..errors import Failure
from ..runner import ArrayRunner, Runner, Settings, Signature
from . import pytorch
from .framework import TRAINING_NOTE, load_failure
from .nesting import Nesting, Slot
from .pytorch import torch

pytree = importlib.import_module("torch.utils._pytree")

_TYPES = {
    **{name.lower(): name for name in ("BOOL", "INT8", "INT16", "INT32", "INT64")},
    **{name.lower(): name for name in ("UINT8", "UINT16", "UINT32", "UINT64")},
    **{"float16": "FP16", "bfloat16": "BF16", "float32": "FP32", "float64": "FP64"},
}
_NUMBERS = {"BOOL": (bool, torch.SymBool), "INT64": (int, torch.SymInt), "FP64": (float, torch.SymFloat)}


def load(settings: Settings) -> Runner:
    device = pytorch.start(settings)
    try:
        _refuse_compiled_package(settings.path)
        program = torch.export.load(settings.path)
        return ExportedProgram(_moved(program, device), device)
    except (*pytorch.ERRORS, zipfile.BadZipFile) as error:
        raise load_failure("PyTorch", pytorch.reason(error)) from None


class ExportedProgram(ArrayRunner):
    """Its module checks what a signature cannot say: the bounds of free sizes, and which of them must be equal."""

    def __init__(self, program: Any, device: Any) -> None:
        self._module = program.module()
        self._device = device
        self._call_spec = program.call_spec.in_spec

        examples = {node.name: node.meta.get("val") for node in program.graph.nodes}
        ports = program.graph_signature
        inputs = [port.arg for port in ports.input_specs if port.kind.name == "USER_INPUT"]
        outputs = [port.arg for port in ports.output_specs if port.kind.name == "USER_OUTPUT"]
        # A number or a flag that the export fixed is no input, but the module still expects it.
        self._arguments = Nesting({a.name: a.value if _is_constant(a) else _slot_of(examples[a.name]) for a in inputs})
        results = [_slot_of(a.value if _is_constant(a) else examples[a.name]) for a in outputs]
        self._results = Nesting(pytree.tree_unflatten(results, program.call_spec.out_spec))
        self._numbers = {a.name for a in inputs if not isinstance(examples.get(a.name), torch.Tensor)}
        self.signature = Signature(self._arguments.specs, self._results.specs)
        calls = (node for node in program.graph.nodes if node.op == "call_function")
        if any(pytorch.is_training(str(node.target), node.args) for node in calls):
            self.notes = [TRAINING_NOTE]

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        values = {
            name: array.item() if name in self._numbers else pytorch.to_tensor(name, array, self._device)
            for name, array in inputs.items()
        }
        args, kwargs = pytree.tree_unflatten(self._arguments.fill(values).values(), self._call_spec)
        return pytorch.evaluate(lambda: self._module(*args, **kwargs), self._results, self._device)


def _refuse_compiled_package(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    if any("/aotinductor/" in name for name in names) and not any(
        name.endswith("/models/model.json") for name in names
    ):
        raise Failure("the file is a package compiled by AOTInductor; save the program itself, with torch.export.save")


def _moved(program: Any, device: Any) -> Any:
    """Moving its module would miss the devices that are written into the graph."""
    return importlib.import_module("torch.export.passes").move_to_device_pass(program, device)


def _is_constant(argument: Any) -> bool:
    return isinstance(argument, torch.export.graph_signature.ConstantArgument)


def _slot_of(example: Any) -> Slot | None:
    if not isinstance(example, torch.Tensor):
        return next((Slot(name, []) for name, kinds in _NUMBERS.items() if isinstance(example, kinds)), None)
    name = str(example.dtype).removeprefix("torch.")
    if name not in _TYPES:
        raise Failure(f"the model takes or returns the type {name}; export it with a cast from or to float32")
    return Slot(_TYPES[name], [size if isinstance(size, int) else -1 for size in example.shape])
