"""What a blocking call through libportico adds to the bare engine's run of the tiny model."""

import argparse
import statistics
from functools import partial
from operator import attrgetter

from bench.loops import time_loop
from bench.machine import Cores
from bench.markdown import duration, table
from bench.rounds import CannotRunError, take_turns
from bench.serving.models import prepare

ENGINE = "bare_engine"
LIBRARY = "embedded_call"
CALLS = 200_000
MOST_ADDED_SECONDS = 2e-6


def add_arguments(_group: argparse._ArgumentGroup) -> None:
    """It has none."""


def run(arguments: argparse.Namespace, cores: Cores) -> str:
    calls = max(1, round(CALLS * arguments.scale))
    turn = prepare("tiny"), calls // 10, calls, cores.contender
    turns = {program: partial(time_loop, program, *turn) for program in (ENGINE, LIBRARY)}
    results = take_turns("Embedding, tiny", turns, arguments.rounds)
    for program, reason in results.reasons.items():
        raise CannotRunError(f"{program} failed on the tiny model: {reason}")

    def row(title: str, clock: str) -> list[str]:
        figure = attrgetter(clock)
        rounds = zip(results.samples[ENGINE], results.samples[LIBRARY], strict=True)
        added = statistics.median(figure(library) - figure(engine) for engine, library in rounds)
        verdict = "met" if added <= MOST_ADDED_SECONDS else "**missed**"
        medians = [duration(results.median(program, figure)) for program in turns]
        return [title, *medians, f"{added * 1e6:.2f} µs", f"≤ {MOST_ADDED_SECONDS * 1e6:g} µs: {verdict}"]

    header = ["Tiny model, per call", "Bare engine", "`portico_infer`", "Added", "Target"]
    return "\n\n".join(
        [
            "## Embedding",
            "Blocking calls from one thread, each with a new response, beside ONNX Runtime alone with its inputs and "
            "outputs bound once. What is added is the median of each round's difference.",
            table(header, [row("CPU time", "cpu"), row("Wall time", "wall")]),
        ]
    )
