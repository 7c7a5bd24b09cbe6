"""The part of `register` that declares models. The server loads and runs them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..errors import Failure
from .declarations import ModelFile, declared
from .values import to_tensors, to_value

# More would take too much of the model's queue.
_MOST_AT_ONCE = 64


class Options:
    """Settings for a runtime of MindSpore Serving's, which have no effect here."""

    def __init__(self, **_settings: Any) -> None:
        pass

    def append_device_info(self, _device_info: Options) -> None:
        pass


class CallError(Failure, RuntimeError):
    """Functions expect a RuntimeError of a model that fails."""


class Model:
    def __init__(self, files: list[str]) -> None:
        self.files = files  # One for each subgraph.

    def call(self, *args: Any, subgraph: int = 0) -> Any:
        """Takes one instance's inputs and gives its outputs, or takes a list of instances and gives a tuple of them."""
        if not 0 <= subgraph < len(self.files):
            raise CallError(f"there is no subgraph {subgraph} among the files {self.files}", "internal")
        file = self.files[subgraph]
        if len(args) != 1 or not isinstance(args[0], (list, tuple)):
            (outputs,) = _run(file, [args])
            return outputs[0] if len(outputs) == 1 else outputs

        instances = args[0]
        if not all(isinstance(instance, (list, tuple)) for instance in instances):
            raise CallError("call takes (x1, x2) for one instance, or ([[x1, x2], ...]) for several", "internal")
        starts = range(0, len(instances), _MOST_AT_ONCE)
        return tuple(outputs for start in starts for outputs in _run(file, instances[start : start + _MOST_AT_ONCE]))


def _run(file: str, instances: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    if declared.server is None:
        raise CallError("a model can be called only from a stage's function, not while the file is read")
    replies = [declared.server.call(file, to_tensors(instance)) for instance in instances]
    answers = {}
    for index, reply in enumerate(replies):
        try:
            answers[index] = tuple(map(to_value, next(reply).outputs.values()))
        except Failure as failure:
            if failure.code != "unavailable" or len(instances) == 1:
                raise CallError(failure.message, failure.code) from None
    # Those that found the queue full of their neighbours go again, one at a time.
    return [answers[index] if index in answers else _run(file, [one])[0] for index, one in enumerate(instances)]


def as_list(one_or_more: Any) -> list[Any]:
    return list(one_or_more) if isinstance(one_or_more, (list, tuple)) else [one_or_more]


def declare_model(
    model_file: str | Sequence[str],
    model_format: str,
    with_batch_dim: bool = True,
    options: Options | None = None,
    without_batch_dim_inputs: int | Sequence[int] | None = None,
    context: Options | None = None,
    config_file: str | None = None,
) -> Model:
    """The files themselves tell their format, which may be any that the server reads."""
    files = [str(file) for file in as_list(model_file)]
    whole_inputs = [] if without_batch_dim_inputs is None else as_list(without_batch_dim_inputs)
    if not files:
        raise Failure("declare_model has no model_file")
    if not all(isinstance(position, int) and position >= 0 for position in whole_inputs):
        raise Failure(f"without_batch_dim_inputs is {whole_inputs}, expected positions of inputs, from 0")
    for file in files:
        if file in declared.models:
            raise Failure(f"'{file}' is declared twice; use the model that the first declare_model returns")
        declared.models[file] = ModelFile(bool(with_batch_dim), whole_inputs)

    if options or context or config_file:
        declared.notes.append(f"the options, context and config_file of '{files[0]}' have no effect; see portico.yaml")
    if len(files) > 1:
        declared.notes.append(f"the subgraphs {files} run as separate models, so they share no weights or state")
    return Model(files)


def declare_servable(
    servable_file: str | Sequence[str],
    model_format: str,
    with_batch_dim: bool = True,
    options: Options | None = None,
    without_batch_dim_inputs: int | Sequence[int] | None = None,
) -> Model:
    return declare_model(servable_file, model_format, with_batch_dim, options, without_batch_dim_inputs)
