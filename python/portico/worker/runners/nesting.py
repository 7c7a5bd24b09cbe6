"""Frameworks nest their tensors in tuples, lists and dicts. The server knows only a flat list of names."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Union

from ..errors import Failure
from ..runner import TensorSpec

Path = tuple[Union[str, int], ...]


@dataclass(frozen=True)
class Slot:
    """The place of one tensor. The fields are those of `TensorSpec`."""

    type: str | None = None
    shape: Sequence[int] | None = None
    optional: bool = False


class Nesting:
    """Names the slots of a tree by their paths: "mask", "boxes_1", and "output_0" where no dict gives a name.

    Leaves that are not slots, such as None, get no name, but they keep their place among the `leaves`.
    """

    def __init__(self, tree: Any) -> None:
        self.tree = tree
        self.leaves = dict(_walk(tree, ()))
        self.slots = {path: leaf for path, leaf in self.leaves.items() if isinstance(leaf, Slot)}
        self.paths: dict[str, Path] = {}
        for path in self.slots:
            name = _name_of(path)
            if self.paths.setdefault(name, path) != path:
                raise Failure(f"two of the model's tensors would be called '{name}'; export it with other names")

    @property
    def specs(self) -> list[TensorSpec]:
        slots = {name: self.slot(name) for name in self.paths}
        return [TensorSpec(name, slot.type, slot.shape, slot.optional) for name, slot in slots.items()]

    def slot(self, name: str) -> Slot:
        return self.slots[self.paths[name]]

    def fill(self, values: Mapping[str, Any]) -> Any:
        """The tree with the values in its slots. A dict loses the slots that got none."""
        return _fill(self.tree, (), {self.paths[name]: value for name, value in values.items()})

    def take(self, filled: Any) -> dict[str, Any]:
        """The values in the slots' places, by name."""
        values = {}
        for name, path in self.paths.items():
            value = filled
            for step in path:
                value = value[step]
            values[name] = value
        return values


def _name_of(path: Path) -> str:
    if not path or not isinstance(path[0], str):
        path = ("output", *(path or (0,)))
    return "_".join(map(str, path))


def _walk(tree: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(tree, (Mapping, tuple, list)):
        for step, branch in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
            yield from _walk(branch, (*path, step))
    else:
        yield path, tree


def _fill(tree: Any, path: Path, values: Mapping[Path, Any]) -> Any:
    if isinstance(tree, Slot):
        return values.get(path)
    if isinstance(tree, Mapping):
        given = [key for key, branch in tree.items() if not isinstance(branch, Slot) or (*path, key) in values]
        return {key: _fill(tree[key], (*path, key), values) for key in given}
    if isinstance(tree, (tuple, list)):
        return type(tree)(_fill(branch, (*path, index), values) for index, branch in enumerate(tree))
    return tree
