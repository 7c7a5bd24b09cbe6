"""What a format implements in order to run in a worker.

Its module in `runners` has a function `load(settings) -> Runner`. It may also have `describe(settings)`, which returns
anything that JSON can hold, for a server that must know about a file before it can load it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from .arrays import Array
from .errors import report

if TYPE_CHECKING:
    from .call import Call
    from .server import Server


@dataclass(frozen=True)
class Settings:
    path: Path
    name: str
    version: int
    instance: int  # Counts from 0.
    device: str  # "cpu", "cuda" or "cuda:N".
    threads: int  # The cores that one run may use.
    properties: Mapping[str, str]  # The runner's own settings.
    server: Server


@dataclass(frozen=True)
class TensorSpec:
    name: str
    type: str | None  # Such as "FP32". None if each tensor has its own.
    shape: Sequence[int] | None  # With -1 for a free size. None if even the rank is free.
    optional: bool = False


@dataclass(frozen=True)
class Signature:
    inputs: Sequence[TensorSpec]
    outputs: Sequence[TensorSpec]
    streams: bool = False


class Runner(ABC):
    """One instance of a model. The server checks each call's inputs against `signature` before it sends them."""

    signature: Signature

    # Those that have names. Each call says which one it is for.
    other_signatures: Mapping[str, Signature] = MappingProxyType({})

    # Why calls may not share a batch unless the settings vouch for it. None if their rows are known to stay apart.
    why_not_batch: str | None = "nothing shows that its rows stay apart"

    # Whether any calls may come together, whatever their signatures and shapes. It is for those that are never joined.
    takes_any_calls_together = False

    # The most rows in a call, or 0 if axis 0 holds none, for a model that has a say in that.
    max_rows: int | None = None

    # Asked on readiness checks, on a thread of its own.
    is_ready: Callable[[], bool] | None = None

    # Whether strings that came as text arrive as `str`. Otherwise all arrive as `bytes`.
    tells_text_apart = False

    # What the model's owner should know, one line each.
    notes: Sequence[str] = ()

    @abstractmethod
    def execute(self, calls: list[Call]) -> None:
        """Ends each call, now or later. An exception fails those that are still open."""

    def close(self) -> None:  # noqa: B027
        """Called once, before the process ends in good order."""


class ArrayRunner(Runner):
    """A model that is a function from arrays to arrays. Calls that come together run as one, joined along axis 0."""

    @abstractmethod
    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        """Returns every output. The inputs are in the signature's order."""

    def execute(self, calls: list[Call]) -> None:
        if len(calls) > 1 and self._run_together(calls):
            return
        for call in calls:
            try:
                call.answer(self.run(call.inputs))
            except Exception as error:
                call.fail(report(error))

    def _run_together(self, calls: list[Call]) -> bool:
        """If this fails, each call runs alone, so that none suffers for its neighbour."""
        ends = np.cumsum([len(next(iter(call.inputs.values()))) for call in calls])
        try:
            outputs = self.run({name: np.concatenate([c.inputs[name] for c in calls]) for name in calls[0].inputs})
        except Exception:
            return False
        if any(output.shape[:1] != (ends[-1],) for output in outputs.values()):
            return False
        for call, start, end in zip(calls, [0, *ends], ends):
            call.answer({name: output[start:end] for name, output in outputs.items()})
        return True
