"""What each native step of a pipeline adds to a request for the tiny model."""

import argparse
import tempfile
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path

from bench.machine import Cores
from bench.markdown import duration, table
from bench.rounds import take_turns
from bench.serving import calls
from bench.serving.arena import Arena
from bench.serving.models import Model, prepare
from bench.serving.networks import Graph
from bench.serving.servers import PORTICO
from bench.serving.workloads import WORKLOADS, Workload

# An even number, so that the negations cancel and the tiny model's answer is still the right one.
MORE_STEPS = 8
MOST_SECONDS = 3e-6


def add_arguments(_group: argparse._ArgumentGroup) -> None:
    """It has none."""


def run(arguments: argparse.Namespace, cores: Cores) -> str:
    tiny = prepare("tiny")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        negate = _write_negate(tiny, folder)
        contenders = [tiny, _write_chain(tiny, 0, folder), _write_chain(tiny, MORE_STEPS, folder)]
        with Arena({"portico": PORTICO}, [negate, *contenders], cores, arguments.scale) as arena:
            workloads = [workload for workload in WORKLOADS if workload.model == tiny.name]
            rows = [_measure(arena, workload, contenders, arguments.rounds) for workload in workloads]
    header = ["Workload", "Tiny model", "As a pipeline", f"With {MORE_STEPS} more steps", "Each step", "Target"]
    method = "CPU time per request. Each further step is a model of one operator, and its own run is counted."
    return f"## Pipelines\n\n{method}\n\n{table(header, rows)}"


def _write_negate(tiny: Model, folder: Path) -> Model:
    values = tiny.outputs["output"]
    graph = Graph(values.shape[1])
    graph.apply("Neg", graph.input)
    path = folder / "negate.onnx"
    path.write_bytes(graph.finish().SerializeToString())
    return Model("negate", path, {"input": values}, {"output": -values})


def _write_chain(tiny: Model, more_steps: int, parent: Path) -> Model:
    folder = parent / f"chain{more_steps}"
    folder.mkdir()
    lines = [
        "pipeline:",
        "  inputs: [input]",
        "  steps:",
        f"    step0: {{model: {tiny.name}, inputs: input}}",
        *(f"    step{index + 1}: {{model: negate, inputs: step{index}}}" for index in range(more_steps)),
        f"  outputs: {{output: step{more_steps}}}",
    ]
    (folder / "portico.yaml").write_text("\n".join(lines))
    return replace(tiny, name=folder.name, path=folder)


def _measure(arena: Arena, workload: Workload, models: list[Model], rounds: int) -> list[str]:
    turns = {
        model.name: partial(arena.turn, "portico", workload, model, calls.encode(model, workload.transport))
        for model in models
    }
    results = take_turns(f"pipelines, {workload.name}", turns, rounds)
    alone, wrapped, chained = (results.median(model.name, attrgetter("cpu")) for model in models)
    if alone is None or wrapped is None or chained is None:
        return [workload.name, f"Not measured: {next(iter(results.reasons.values()))}", "", "", "", ""]
    each = max(0, chained - alone) / MORE_STEPS  # The pipeline's own cost is shared among them.
    verdict = "met" if each <= MOST_SECONDS else "**missed**"
    return [workload.name, *map(duration, (alone, wrapped, chained, each)), f"≤ {duration(MOST_SECONDS)}: {verdict}"]
