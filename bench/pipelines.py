"""What each native step of a pipeline adds to a request for the tiny model."""

import argparse
import statistics
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.machine import Cores
from bench.markdown import duration, table
from bench.rounds import take_turns
from bench.serving import calls
from bench.serving.arena import BARE_ENGINE, Arena
from bench.serving.models import Model, prepare
from bench.serving.networks import Graph
from bench.serving.servers import PORTICO
from bench.serving.workloads import TINY_WORKLOADS, Workload, chosen

# An even number, so that the negations cancel and the tiny model's answer is still the right one.
MORE_STEPS = 8
MOST_ADDED_SECONDS = 3e-6

# The difference sought is near a machine's drift within a second, so turns are short.
TURNS_PER_ROUND = 4


def add_arguments(_group: argparse._ArgumentGroup) -> None:
    """It has none."""


def run(arguments: argparse.Namespace, cores: Cores) -> str:
    tiny = prepare("tiny")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        negate = _write_negate(tiny, folder)
        contenders = [tiny, _write_chain(tiny, 0, folder), _write_chain(tiny, MORE_STEPS, folder)]
        scale = arguments.scale / TURNS_PER_ROUND
        with Arena({"portico": PORTICO}, [negate, *contenders], cores, scale) as arena:
            rows = [
                _measure(arena, workload, contenders, negate, arguments.rounds * TURNS_PER_ROUND)
                for workload in chosen(TINY_WORKLOADS, arguments)
            ]
    header = [
        "Workload",
        "Tiny model",
        "As a pipeline",
        f"With {MORE_STEPS} more steps",
        "A step in all",
        "Its bare engine",
        "A step less the engine",
        "Target",
    ]
    method = (
        "CPU time per request. Each further step is a model of one operator, and bears its share of the pipeline's "
        "fixed cost. The bare engine is ONNX Runtime alone on that model, divided by the requests in flight, since "
        "they may share one run. The target is for the last figure. Differences are taken between neighbouring turns."
    )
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


def _measure(arena: Arena, workload: Workload, models: list[Model], step: Model, rounds: int) -> list[str]:
    turns = {
        model.name: partial(arena.turn, "portico", workload, model, calls.encode(model, workload.transport))
        for model in models
    }
    turns[BARE_ENGINE] = partial(arena.turn, BARE_ENGINE, workload, step, calls.encode(step, workload.transport))
    results = take_turns(f"pipelines, {workload.name}", turns, rounds)
    for reason in results.reasons.values():
        return [workload.name, f"Not measured: {reason}", *[""] * 6]

    alone, wrapped, chained, bare = ([cost.cpu for cost in results.samples[name]] for name in turns)
    whole = [(long - short) / MORE_STEPS for short, long in zip(alone, chained, strict=True)]
    engine = [run / workload.in_flight for run in bare]
    added = [cost - run for cost, run in zip(whole, engine, strict=True)]
    totals = [duration(statistics.median(times)) for times in (alone, wrapped, chained)]
    shares = [f"{statistics.median(times) * 1e6:.2f} µs" for times in (whole, engine, added)]
    verdict = "met" if statistics.median(added) <= MOST_ADDED_SECONDS else "**missed**"
    return [workload.name, *totals, *shares, f"≤ {MOST_ADDED_SECONDS * 1e6:g} µs: {verdict}"]
