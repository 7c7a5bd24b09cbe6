"""What metrics cost: the tiny model, served with them and without."""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.machine import Cores
from bench.markdown import duration, table
from bench.rounds import CannotRunError, take_turns
from bench.serving import calls
from bench.serving.arena import Arena
from bench.serving.models import Model, prepare
from bench.serving.report import verdict
from bench.serving.servers import PORTICO, Launch, Ports, Server
from bench.serving.workloads import TINY_WORKLOADS, Workload, chosen

MOST_OF_UNMETERED = 1.05

# The difference sought is smaller than a machine's drift within a second, so turns are short. It is also near that
# between two starts of one program, which lie differently in memory, so the servers start again and again.
STARTS_PER_ROUND = 4
TURNS_PER_START = 4
TURN_LENGTH = 1 / 16


def _configure_unmetered(models: Sequence[Model], ports: Ports, folder: Path) -> Launch:
    launch = PORTICO.configure(models, ports, folder)
    return replace(launch, command=[*launch.command, "--no-metrics"])


UNMETERED = Server("Without metrics", _configure_unmetered)
SERVERS = {"before": UNMETERED, "metered": PORTICO, "after": UNMETERED}


def add_arguments(_: argparse._ArgumentGroup) -> None:
    pass


def run(arguments: argparse.Namespace, cores: Cores) -> str:
    model = prepare("tiny")
    workloads = chosen(TINY_WORKLOADS, arguments)
    starts = defaultdict(list)
    for _ in range(arguments.rounds * STARTS_PER_ROUND):
        with Arena(SERVERS, [model], cores, arguments.scale * TURN_LENGTH) as arena:
            for workload in workloads:
                starts[workload].append(_measure(arena, workload, model))
    about = (
        "The server's CPU time per request on the tiny model, with `--no-metrics` and as it is by default. Each turn "
        "with metrics lies between those of two servers without, and the control is the ratio of those two. "
        "In brackets are 95% confidence intervals."
    )
    rows = [_row(workload, np.array(times)) for workload, times in starts.items()]
    return f"## Metrics\n\n{about}\n\n{table(['Workload', 'Without', 'With', 'Ratio', 'Target', 'Control'], rows)}"


def _measure(arena: Arena, workload: Workload, model: Model) -> list[list[float]]:
    """CPU times, by server and turn."""
    call = calls.encode(model, workload.transport)
    turns = {name: partial(arena.turn, name, workload, model, call) for name in SERVERS}
    results = take_turns(f"metrics, {workload.name}", turns, TURNS_PER_START)
    if results.reasons:
        raise CannotRunError("; ".join(results.reasons.values()))
    return [[cost.cpu for cost in results.samples[name]] for name in SERVERS]


def _row(workload: Workload, times: NDArray[np.float64]) -> list[str]:
    """`times` are by start, server and turn."""
    before, metered, after = times.swapaxes(0, 1)
    unmetered = (before + after) / 2
    ratios = metered / unmetered
    return [
        workload.name,
        *(duration(float(np.median(each))) for each in (unmetered, metered)),
        _median_and_interval(ratios),
        verdict(float(np.median(ratios)), MOST_OF_UNMETERED, at_most=True),
        _median_and_interval(after / before),
    ]


def _median_and_interval(ratios: NDArray[np.float64]) -> str:
    """By the bootstrap. It draws whole starts, since the turns of one share its luck."""
    drawn = np.random.default_rng(0).choice(ratios, (2000, len(ratios)))
    low, high = np.percentile(np.median(drawn, axis=(1, 2)), [2.5, 97.5])
    return f"{np.median(ratios):.3f}x ({low:.3f} to {high:.3f})"
