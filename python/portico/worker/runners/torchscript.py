"""TorchScript files. They say which values are tensors, but not their types or shapes.

The properties "inputs" and "outputs" may rename them, with a line of "TYPE NAME" for each. The names are matched as
Triton matches them.
"""

from __future__ import annotations

import importlib
import re
import warnings
from dataclasses import replace
from typing import Any

from ..arrays import Array
from ..errors import Failure
from ..runner import ArrayRunner, Runner, Settings, Signature
from . import pytorch
from .framework import TRAINING_NOTE, load_failure
from .nesting import Nesting, Path, Slot

_PLAIN_TYPES = {"BoolType": "BOOL", "IntType": "INT64", "FloatType": "FP64", "StringType": "BYTES"}
_WRAP = "wrap it in a module that takes tensors and returns a tuple of them"


def load(settings: Settings) -> Runner:
    device = pytorch.start(settings)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # That TorchScript is deprecated, which also took `load` out of torch.jit.
            module = importlib.import_module("torch.jit._serialization").load(str(settings.path), map_location=device)
    except pytorch.ERRORS as error:
        raise load_failure("PyTorch", pytorch.reason(error)) from None
    if not hasattr(module, "forward"):
        raise Failure(f"the TorchScript module has no method 'forward'; {_WRAP}")
    return TorchScript(module.eval(), device, *(_declared(settings, side) for side in ("inputs", "outputs")))


class TorchScript(ArrayRunner):
    def __init__(self, module: Any, device: Any, inputs: dict[str, str], outputs: dict[str, str]) -> None:
        self._module = module
        self._device = device

        arguments = module.forward.schema.arguments[1:]
        self._arguments = Nesting(_argument_tree(arguments, list(inputs)))
        self._plain = {path for path, slot in self._arguments.slots.items() if slot.type}
        _rename(self._arguments, inputs, "input", by_name=True)

        notes: list[str] = []
        graph = module.inlined_graph  # Its values do not keep it alive.
        (result,) = graph.outputs()
        self._results = Nesting(_result_tree(result.type(), result, notes))
        if not self._results.slots:
            raise Failure(f"nothing in the model's result, {result.type().annotation_str}, has a fixed place; {_WRAP}")
        _rename(self._results, outputs, "output", by_name=isinstance(self._results.tree, dict))

        if any(
            pytorch.is_training(node.kind(), list(map(_constant_or_value, node.inputs()))) for node in graph.nodes()
        ):
            notes.append(TRAINING_NOTE)
        self.notes = notes
        self.signature = Signature(self._arguments.specs, self._results.specs)

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        arguments = self._arguments.fill({name: self._to_argument(name, array) for name, array in inputs.items()})
        given = {name: argument for name, argument in arguments.items() if argument is not None}
        return pytorch.evaluate(lambda: self._module(**given), self._results, self._device)

    def _to_argument(self, name: str, array: Array) -> Any:
        if self._arguments.paths[name] not in self._plain:
            return pytorch.to_tensor(name, array, self._device)
        return array.item() if self._arguments.slot(name).shape == [] else array.ravel().tolist()


def _constant_or_value(value: Any) -> Any:
    return value.toIValue() if value.node().kind() == "prim::Constant" else value


def _plain_slot(kind: Any) -> Slot | None:
    """For a tensor, a number, a string, or a list of numbers or strings."""
    if kind.kind() == "TensorType":
        return Slot()
    if kind.kind() in _PLAIN_TYPES:
        return Slot(_PLAIN_TYPES[kind.kind()], [])
    if kind.kind() == "ListType" and kind.getElementType().kind() in _PLAIN_TYPES:
        return Slot(_PLAIN_TYPES[kind.getElementType().kind()], [-1])
    return None


def _argument_tree(arguments: list[Any], declared: list[str]) -> dict[str, Any]:
    if declared and [argument.type.annotation_str for argument in arguments] == ["Dict[str, Tensor]"]:
        return {arguments[0].name: dict.fromkeys(declared, Slot())}
    tree = {}
    for argument in arguments:
        branch = _argument_branch(argument.type)
        if isinstance(branch, Slot) and argument.has_default_value():
            branch = replace(branch, optional=True)
        if branch is None and not argument.has_default_value():
            raise Failure(f"the model's argument '{argument.name}' is a {argument.type.annotation_str}; {_WRAP}")
        tree[argument.name] = branch
    return tree


def _argument_branch(kind: Any) -> Any:
    if kind.kind() == "OptionalType":
        return _argument_branch(kind.getElementType())
    if kind.kind() != "TupleType":
        return _plain_slot(kind)
    branches = tuple(map(_argument_branch, kind.elements()))
    return None if None in branches else branches


def _result_tree(kind: Any, value: Any, notes: list[str]) -> Any:
    """A dict's keys and a list's length are not in its type, so they come from `value`, if the graph builds it."""
    if slot := _plain_slot(kind):
        return slot
    maker = value.node().kind() if value else None
    parts = list(value.node().inputs()) if value else []
    if kind.kind() == "TupleType":
        values = parts if maker == "prim::TupleConstruct" else [None] * len(kind.elements())
        return tuple(_result_tree(element, part, notes) for element, part in zip(kind.elements(), values))
    if maker == "prim::ListConstruct" and not _is_rearranged(value):
        return [_result_tree(part.type(), part, notes) for part in parts]
    if (maker == "prim::DictConstruct" or (maker == "aten::dict" and not parts)) and not _is_rearranged(value):
        entries = _entries_of(value)
        if entries is not None:
            return {key: _result_tree(part.type(), part, notes) for key, part in entries.items()}
    if kind.kind() != "NoneType":
        notes.append(f"a {kind.annotation_str} in its result is left out, since what it holds may differ in each run")
    return None


def _is_rearranged(container: Any) -> bool:
    """By more than setting an item. A schema marks what its operator writes to, as in "t[](a!) self"."""
    methods = (use.user for use in container.uses() if use.offset == 0 and use.user.kind() != "aten::_set_item")
    return any(re.search(r"\(\w+!", method.schema()) for method in methods)


def _entries_of(dictionary: Any) -> dict[str, Any] | None:
    """None unless each key is a constant that is always set."""
    maker = dictionary.node()
    parts = list(maker.inputs())
    pairs = list(zip(parts[::2], parts[1::2]))
    for use in dictionary.uses():
        if use.user.kind() == "aten::_set_item" and use.offset == 0:
            if use.user.owningBlock() != maker.owningBlock():
                return None
            pairs.append((use.user.inputsAt(1), use.user.inputsAt(2)))
    entries = {key.toIValue(): part for key, part in pairs}
    return None if None in entries else entries


def _declared(settings: Settings, side: str) -> dict[str, str]:
    """Types by name."""
    lines = (line.partition(" ") for line in settings.properties.get(side, "").splitlines())
    return {name: type_name for type_name, _, name in lines}


def _rename(nesting: Nesting, declared: dict[str, str], side: str, *, by_name: bool) -> None:
    """Leaves only the declared tensors, under their declared names and with their types."""
    if not declared:
        return
    paths = _match(list(declared), nesting, side, by_name=by_name)
    needed = [name for name, path in nesting.paths.items() if path not in paths and not nesting.slots[path].optional]
    if side == "input" and needed:
        raise Failure(f"the model needs the input '{needed[0]}', but the settings declare only {list(declared)}")
    nesting.paths = dict(zip(declared, paths))
    for name, path in nesting.paths.items():
        slot = nesting.slots[path]
        # A list takes its elements from a tensor of any shape.
        nesting.slots[path] = Slot(slot.type or declared[name] or None, [] if slot.shape == [] else None, slot.optional)


def _match(names: list[str], nesting: Nesting, side: str, *, by_name: bool) -> list[Path]:
    """By the model's own names if all are, else by the N of NAME__N if all have one, else in order."""
    paths = list(nesting.leaves)
    by_key = {path[-1]: path for path in nesting.slots if path} | nesting.paths
    if by_name and all(name in by_key for name in names):
        return [by_key[name] for name in names]
    suffixes = [name.partition("__")[2] for name in names]
    numbered = all(re.fullmatch("[0-9]+", suffix) for suffix in suffixes)
    places = [int(suffix) for suffix in suffixes] if numbered else list(range(len(names)))
    for name, place in zip(names, places):
        if place >= len(paths):
            raise Failure(f"the settings make '{name}' {side} {place}, counting from 0, but the model has {len(paths)}")
        if paths[place] not in nesting.slots:
            raise Failure(f"the settings make '{name}' {side} {place}, counting from 0, which is no tensor; {_WRAP}")
    return [paths[place] for place in places]
