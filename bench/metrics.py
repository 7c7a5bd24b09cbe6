"""What metrics cost: the tiny model, served with them and without."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path

from bench.machine import Cores
from bench.markdown import duration, number, table
from bench.rounds import take_turns
from bench.serving import calls
from bench.serving.arena import Arena
from bench.serving.models import Model, prepare
from bench.serving.report import verdict
from bench.serving.servers import PORTICO, Launch, Ports, Server
from bench.serving.workloads import WORKLOADS

CPU = attrgetter("cpu")
MOST_OF_UNMETERED = 1.05

# The difference sought is smaller than a machine's drift, so turns are many and short.
TURNS_PER_ROUND = 4


def _configure_unmetered(models: Sequence[Model], ports: Ports, folder: Path) -> Launch:
    launch = PORTICO.configure(models, ports, folder)
    return replace(launch, command=[*launch.command, "--no-metrics"])


UNMETERED = Server("Without metrics", _configure_unmetered)
# The second server without them shows what the same program differs by from itself.
SERVERS = {"unmetered": UNMETERED, "metered": PORTICO, "control": UNMETERED}


def add_arguments(_: argparse._ArgumentGroup) -> None:
    pass


def run(arguments: argparse.Namespace, cores: Cores) -> str:
    model = prepare("tiny")
    rows: list[Sequence[str]] = []
    with Arena(SERVERS, [model], cores, arguments.scale / TURNS_PER_ROUND) as arena:
        for workload in (workload for workload in WORKLOADS if workload.model == model.name):
            call = calls.encode(model, workload.transport)
            turns = {name: partial(arena.turn, name, workload, model, call) for name in SERVERS}
            results = take_turns(f"metrics, {workload.name}", turns, arguments.rounds * TURNS_PER_ROUND)
            times = [duration(results.median(name, CPU)) for name in ("unmetered", "metered")]
            ratio, control = (results.ratio(name, ["unmetered"], CPU) for name in ("metered", "control"))
            outcome = "; ".join(results.reasons.values()) or verdict(ratio, MOST_OF_UNMETERED, at_most=True)
            rows.append([workload.name, *times, number(ratio, "x"), outcome, number(control, "x")])
    about = (
        "The server's CPU time per request on the tiny model, with `--no-metrics` and as it is by default. "
        "The control is the ratio of two servers without metrics."
    )
    return f"## Metrics\n\n{about}\n\n{table(['Workload', 'Without', 'With', 'Ratio', 'Target', 'Control'], rows)}"
