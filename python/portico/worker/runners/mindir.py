"""MindSpore's .mindir files."""

from __future__ import annotations

import importlib
import os
import re
from typing import Any

import numpy as np

from ..arrays import DTYPES, Array
from ..errors import Failure
from ..runner import ArrayRunner, Runner, Settings, Signature, TensorSpec
from .framework import TRAINING_NOTE, import_framework, load_failure, run_failure
from .nesting import Nesting, Slot

os.environ.setdefault("GLOG_v", "3")  # Errors only.
os.environ.setdefault("MS_OM_PATH", os.devnull)  # Or each failed run would leave a report in the working folder.
mindspore = import_framework("mindspore", "mindspore")
schema = importlib.import_module("mindspore.train.mind_ir_pb2")

_TYPES = {
    **{name: name for name in ("BOOL", "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64")},
    **{"FLOAT16": "FP16", "FLOAT": "FP32", "DOUBLE": "FP64", "FLOAT64": "FP64"},
}
_ANY_RANK = [-2]


def load(settings: Settings) -> Runner:
    if settings.device != "cpu":
        raise Failure(f"MindIR models run only on the CPU here, not on '{settings.device}'; use --device cpu")
    mindspore.set_context(mode=mindspore.GRAPH_MODE, device_target="CPU", runtime_num_threads=settings.threads)
    try:
        return MindIr(settings)
    except (RuntimeError, ValueError) as error:
        raise load_failure("MindSpore", _reason(error)) from None


class MindIr(ArrayRunner):
    def __init__(self, settings: Settings) -> None:
        self._graph = mindspore.load(str(settings.path))

        # That graph tells nothing of its tensors, and would run a fixed shape at any size.
        model = schema.ModelProto.FromString(settings.path.read_bytes())
        graph = model.graph
        self._arguments = Nesting({value.name.rpartition(":")[2]: _tree_of(value) for value in graph.input})
        results = [_tree_of(value) for value in graph.output]
        self._results = Nesting(results[0] if len(results) == 1 else results)
        self.signature = Signature(self._arguments.specs, self._results.specs)
        if any(map(_is_training, model.primitives)):
            self.notes = [TRAINING_NOTE]
        self._cell = self._make_cell()

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        arguments = self._arrange({name: mindspore.Tensor(array) for name, array in inputs.items()})
        try:
            values = self._results.take(self._cell(*arguments))
            return {name: _to_array(value, self._results.slot(name)) for name, value in values.items()}
        except (IndexError, RuntimeError, TypeError, ValueError) as error:
            self._cell = self._make_cell()  # One that has failed refuses every later run.
            raise run_failure("MindSpore", _reason(error)) from None

    def _make_cell(self) -> Any:
        cell = mindspore.nn.GraphCell(self._graph)
        inputs = self.signature.inputs
        if any(spec.shape is None or -1 in spec.shape for spec in inputs):
            # Otherwise each new shape is compiled, which takes a tenth of a second or more, and is kept for ever.
            cell.set_inputs(*self._arrange({spec.name: _placeholder(spec) for spec in inputs}))
        return cell

    def _arrange(self, tensors: dict[str, Any]) -> list[Any]:
        """MindSpore takes a plain tuple for a constant."""
        arguments = self._arguments.fill(tensors).values()
        return [each if isinstance(each, mindspore.Tensor) else mindspore.mutable(each) for each in arguments]


def _is_training(primitive: Any) -> bool:
    """In evaluation mode, an export has no dropout, and its batch normalisation writes to no weights."""
    writes = any(attribute.name == "side_effect_mem" and attribute.i for attribute in primitive.attribute)
    return bool(primitive.name.startswith("Dropout") or (primitive.name.startswith("BatchNorm") and writes))


def _placeholder(spec: TensorSpec) -> Any:
    dtype = DTYPES[str(spec.type)]
    if spec.shape is not None and -1 not in spec.shape:
        return mindspore.Tensor(np.zeros(spec.shape, dtype))
    shape = None if spec.shape is None else [None if size == -1 else size for size in spec.shape]
    return mindspore.Tensor(shape=shape, dtype=mindspore.Tensor(np.zeros(1, dtype)).dtype)


def _tree_of(value: Any) -> Any:
    return _slot_of(value.tensor[0]) if value.tensor else _tree_of_attribute(value.attr_info)


def _tree_of_attribute(attribute: Any) -> Any:
    kind = schema.AttributeProto.AttributeType.Name(attribute.type)
    if kind in ("TUPLE", "LIST"):
        branches = [_tree_of_attribute(value) for value in attribute.values]
        return branches if kind == "LIST" else tuple(branches)
    if kind == "TENSORS":
        return _slot_of(attribute.tensors[0])
    if kind == "SCALAR":
        return Slot(_slot_of(attribute.tensors[0]).type, [])
    if kind == "NONE":
        return None
    raise Failure(f"the model takes or returns a value of kind {kind}; export it again with only tensors and tuples")


def _slot_of(tensor: Any) -> Slot:
    name = schema.TensorProto.DataType.Name(tensor.data_type)
    if name not in _TYPES:
        raise Failure(f"the model takes or returns the type {name}; export it with a cast from or to float32")
    shape = list(tensor.dims)
    return Slot(_TYPES[name], None if shape == _ANY_RANK else shape)


def _to_array(value: Any, slot: Slot) -> Array:
    if isinstance(value, mindspore.Tensor):
        return np.asarray(value.asnumpy())
    return np.array(value, DTYPES[str(slot.type)])


def _reason(error: Exception) -> str:
    """Without the call stacks that follow it, or the rules between its sections."""
    return re.sub(r"-{5,}\n(- )?", "", re.split(r"\n- (?:C\+\+ Call Stack|The Traceback)", str(error))[0] + "\n")
