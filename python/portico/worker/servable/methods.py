"""The part of `register` that declares methods. Each runs once, on placeholders, and so records its stages."""

from __future__ import annotations

import ast
import functools
import inspect
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..errors import Failure
from .declarations import Function, Method, Source, Stage, declared, unused_name
from .models import Model, as_list

AnyFunction = Callable[..., Any]


class Placeholder:
    """Not a tuple, so that a method that returns one is told from a method that returns two."""

    def __init__(self, stage: str, position: int) -> None:
        self.source = Source(stage, position)


def argmax_cpp(scores: Any) -> Any:
    """MindSpore Serving's one built-in stage."""
    return np.int64(np.argmax(scores))


_being_declared: list[tuple[AnyFunction, Method]] = []


def _current() -> tuple[AnyFunction, Method]:
    if not _being_declared:
        raise Failure("a stage can be added only in a function that has @register_method")
    return _being_declared[-1]


def _sources(values: Sequence[Any], what: str) -> list[Source]:
    for value in values:
        if not isinstance(value, Placeholder):
            raise Failure(f"{what} a {type(value).__name__}, expected an input of the method or an output of a stage")
    return [value.source for value in values]


def register_method(output_names: str | Sequence[str]) -> Callable[[AnyFunction], AnyFunction]:
    names = as_list(output_names)
    if not names or not all(isinstance(name, str) and name for name in names) or len(set(names)) < len(names):
        raise Failure(f"output_names is {output_names!r}, expected one or more names that differ")

    def register(function: AnyFunction) -> AnyFunction:
        name = function.__name__
        if name in declared.methods:
            raise Failure(f"two methods are named '{name}'")
        parameters = inspect.signature(function).parameters.values()
        if any(each.kind not in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) for each in parameters):
            raise Failure(f"method '{name}' has a starred or keyword-only parameter; give it one for each input")

        method = Method([parameter.name for parameter in parameters])
        _being_declared.append((function, method))
        try:
            returned = as_list(function(*(Placeholder("", position) for position in range(len(parameters)))))
        finally:
            _being_declared.pop()
        if len(returned) != len(names):
            raise Failure(f"method '{name}' returns {len(returned)} values, but its output_names are {names}")
        method.outputs = dict(zip(names, _sources(returned, f"method '{name}' returns")))
        declared.methods[name] = method
        return function

    return register


def add_stage(
    stage: Model | AnyFunction | str,
    *args: Placeholder,
    outputs_count: int,
    batch_size: int | None = None,
    tag: str | None = None,
) -> Placeholder | tuple[Placeholder, ...]:
    _, method = _current()
    inputs = _sources(args, "add_stage is given")
    if not inputs or outputs_count < 1 or (batch_size or 0) < 0:
        raise Failure("add_stage needs an input, an outputs_count of 1 or more, and no batch_size below 0")
    if isinstance(stage, Model):
        kind, target = "model", stage.files[0]
    else:
        function = Function(_as_callable(stage), len(inputs), outputs_count, batch_size)
        _check_parameters(function)
        kind, target = "function", declared.add_function(function)

    name = unused_name(target, [earlier.name for earlier in method.stages])
    method.stages.append(Stage(name, kind, target, inputs))
    outputs = tuple(Placeholder(name, position) for position in range(outputs_count))
    return outputs[0] if outputs_count == 1 else outputs


def _as_callable(stage: AnyFunction | str) -> AnyFunction:
    if callable(stage):
        return stage
    if stage == argmax_cpp.__name__:
        return argmax_cpp
    raise Failure(f"the stage is {stage!r}, expected a function, a model from declare_model, or 'argmax_cpp'")


def _check_parameters(function: Function) -> None:
    count = function.inputs if function.batch_size is None else 1
    try:
        inspect.signature(function.run).bind(*range(count))
    except ValueError:
        pass  # Built-in functions have no signature.
    except TypeError as error:
        name = getattr(function.run, "__name__", function.run)
        raise Failure(f"the function '{name}' cannot take the {count} arguments of its stage: {error}") from None


def _assigned_count(call_name: str) -> int:
    """The older calls have no outputs_count: it is the number of names that the method assigns their result to."""
    function, _ = _current()
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))):
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
            called, target = node.value.func, node.targets[0]
            if call_name in (getattr(called, "attr", None), getattr(called, "id", None)):
                return len(target.elts) if isinstance(target, (ast.Tuple, ast.List)) else 1
    return 1


def _call_function(call_name: str, batch_size: int | None, function: AnyFunction, *args: Placeholder) -> Any:
    return add_stage(function, *args, outputs_count=_assigned_count(call_name), batch_size=batch_size)


call_preprocess = functools.partial(_call_function, "call_preprocess", None)
call_postprocess = functools.partial(_call_function, "call_postprocess", None)
call_preprocess_pipeline = functools.partial(_call_function, "call_preprocess_pipeline", 0)
call_postprocess_pipeline = functools.partial(_call_function, "call_postprocess_pipeline", 0)


def call_servable(*args: Placeholder) -> Any:
    if len(declared.models) != 1:
        raise Failure(f"call_servable needs one model declared before it, not {len(declared.models)}; use add_stage")
    return add_stage(Model(list(declared.models)), *args, outputs_count=_assigned_count("call_servable"))
