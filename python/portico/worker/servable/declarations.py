"""What a servable_config.py has declared. A worker runs only one such file."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from ..server import Server


class Source(NamedTuple):
    """Stands for a tensor while a method is being declared."""

    stage: str  # Empty for an input of the method.
    position: int


@dataclass(frozen=True)
class ModelFile:
    has_rows: bool
    whole_inputs: list[int]


@dataclass(frozen=True)
class Function:
    run: Callable[..., Any]
    inputs: int
    outputs: int
    batch_size: int | None  # None if it takes one instance's values. 0 for a list of any number of instances.


@dataclass(frozen=True)
class Stage:
    name: str
    kind: str  # "model" or "function".
    target: str  # Its key among those.
    inputs: list[Source]


@dataclass
class Method:
    inputs: list[str]
    stages: list[Stage] = field(default_factory=list)
    outputs: dict[str, Source] = field(default_factory=dict)


@dataclass
class Declarations:
    models: dict[str, ModelFile] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    methods: dict[str, Method] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    server: Server | None = None  # Once the models can be called.

    def add_function(self, function: Function) -> str:
        """Gives its key, which is its own name unless another has that."""
        known = next((key for key, other in self.functions.items() if other == function), None)
        key = known or unused_name(getattr(function.run, "__name__", "function"), self.functions)
        self.functions[key] = function
        return key


def unused_name(name: str, taken: Collection[str]) -> str:
    candidates = [name, *(f"{name} #{number}" for number in range(2, len(taken) + 2))]
    return next(candidate for candidate in candidates if candidate not in taken)


declared = Declarations()
