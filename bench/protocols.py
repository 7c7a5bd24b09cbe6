"""What each protocol costs on the tiny model, beside KServe's on the same transport."""

import argparse
from collections.abc import Sequence
from functools import partial
from operator import attrgetter

from bench.machine import Cores
from bench.markdown import duration, number, table
from bench.rounds import Results, take_turns
from bench.serving.arena import Arena, Cost
from bench.serving.forms import FORMS, KSERVE
from bench.serving.models import prepare
from bench.serving.report import verdict
from bench.serving.servers import PORTICO
from bench.serving.workloads import TINY_WORKLOADS, Workload, chosen

CPU = attrgetter("cpu")
MOST_OF_KSERVE = 1.5


def add_arguments(_: argparse._ArgumentGroup) -> None:
    pass


def run(arguments: argparse.Namespace, cores: Cores) -> str:
    model = prepare("tiny")
    rows: list[Sequence[str]] = []
    with Arena({"portico": PORTICO}, [model], cores, arguments.scale) as arena:
        for workload in chosen(TINY_WORKLOADS, arguments):
            turns = {
                name: partial(arena.turn, "portico", workload, model, encode(model))
                for name, encode in FORMS[workload.transport].items()
            }
            rows += _rows(workload, list(turns), take_turns(f"protocols, {workload.name}", turns, arguments.rounds))
    about = "The server's CPU time per request on the tiny model. A workload's name ends in its requests in flight."
    return f"## Protocols\n\n{about}\n\n{table(['Workload', 'Protocol', 'CPU', 'Of KServe', 'Target'], rows)}"


def _rows(workload: Workload, names: Sequence[str], results: Results[Cost]) -> list[Sequence[str]]:
    rows: list[Sequence[str]] = []
    for name in names:
        ratio = None if name == KSERVE else results.ratio(name, [KSERVE], CPU)
        outcome = results.reasons.get(name) or verdict(ratio, None if name == KSERVE else MOST_OF_KSERVE, at_most=True)
        rows.append([workload.name, name, duration(results.median(name, CPU)), number(ratio, "x"), outcome])
    return rows
