"""Runs the functions of a servable_config.py, each as a signature. The server runs its models, and links the stages."""

from __future__ import annotations

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ..arrays import Array
from ..call import Call
from ..errors import Failure, report
from ..runner import Runner, Settings, Signature, TensorSpec
from ..servable.declarations import Function, declared
from ..servable.importing import run_config
from ..servable.models import as_list
from ..servable.values import to_tensors, to_value


def describe(settings: Settings) -> dict[str, Any]:
    run_config(settings.path)
    return {
        "models": {file: dataclasses.asdict(model) for file, model in declared.models.items()},
        "methods": {name: dataclasses.asdict(method) for name, method in declared.methods.items()},
        "notes": declared.notes,
    }


def load(settings: Settings) -> Runner:
    run_config(settings.path)
    declared.server = settings.server
    return Functions()


class Functions(Runner):
    signature = Signature([], [])
    takes_any_calls_together = True
    tells_text_apart = True

    def __init__(self) -> None:
        self.other_signatures = {
            key: Signature(_any_tensors(function.inputs), _any_tensors(function.outputs))
            for key, function in declared.functions.items()
        }

    def execute(self, calls: list[Call]) -> None:
        by_function = defaultdict(list)
        for call in calls:
            by_function[call.signature].append(call)
        for key, waiting in by_function.items():
            function = declared.functions[key]
            size = 1 if function.batch_size is None else function.batch_size or len(waiting)
            for start in range(0, len(waiting), size):
                _run(function, waiting[start : start + size])


def _any_tensors(count: int) -> list[TensorSpec]:
    return [TensorSpec(str(position), None, None) for position in range(count)]


def _run(function: Function, calls: list[Call]) -> None:
    """Those that a failed batch leaves unanswered run again alone, so that none suffers for its neighbour."""
    answers: list[dict[str, Array]] = []
    try:
        results = iter(_results(function, calls))
        for result in itertools.islice(results, len(calls)):
            answers.append(_outputs(function, result))
            if len(calls) > 1:  # A generator may fill the same arrays again.
                answers[-1] = {name: array.copy() for name, array in answers[-1].items()}
        if len(answers) < len(calls) or (len(calls) > 1 and any(True for _ in results)):
            answers.clear()  # Nothing tells whose results they are.
            raise Failure("the function gave no result; it must give one for each instance", "internal")
    except Exception as error:
        if len(calls) == 1:
            calls[0].fail(report(error))
            return
    for call, outputs in zip(calls, answers):
        call.answer(outputs)
    for call in calls[len(answers) :]:
        _run(function, [call])


def _results(function: Function, calls: list[Call]) -> Iterable[Any]:
    if function.batch_size is None:
        return [function.run(*map(to_value, calls[0].inputs.values()))]
    # A function may write to its inputs, which a second run must not see.
    instances = [tuple(to_value(array.copy()) for array in call.inputs.values()) for call in calls]
    results: Iterable[Any] = function.run(instances)
    return results


def _outputs(function: Function, result: Any) -> dict[str, Array]:
    values = as_list(result)
    if len(values) != function.outputs:
        raise Failure(
            f"the function gave {len(values)} values, but its outputs_count is {function.outputs}", "internal"
        )
    return to_tensors(values)
