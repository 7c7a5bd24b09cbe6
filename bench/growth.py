"""Time and memory at ten times the usual tensor, connections and models, and what an idle server uses."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np

from bench.machine import Cores
from bench.markdown import duration, number, table
from bench.rounds import take_turns
from bench.serving import calls
from bench.serving.load import Load
from bench.serving.models import Model, prepare
from bench.serving.servers import PORTICO, Running, start
from bench.serving.workloads import Transport

FACTOR = 10
IDLE_SECONDS = 5


@dataclass(frozen=True)
class Use:
    seconds: float
    peak_bytes: int


def add_arguments(_group: argparse._ArgumentGroup) -> None:
    """It has none."""


def run(arguments: argparse.Namespace, cores: Cores) -> str:
    tiny, wide = prepare("tiny"), prepare("wide")

    def larger_tensors(times: int) -> Use:
        requests = round(2_400 * arguments.scale / times)
        return _under_load(_with_rows(wide, times), Transport.BINARY, 8, requests, cores)

    def more_connections(times: int) -> Use:
        return _under_load(tiny, Transport.JSON, 32 * times, round(48_000 * arguments.scale), cores)

    def more_models(times: int) -> Use:
        with _serving([replace(tiny, name=f"tiny{index}") for index in range(50 * times)], cores) as (running, _):
            return Use(running.daemon.cpu_seconds(), running.daemon.peak_resident_bytes())

    rows = [
        _grow("A tensor of 602 KB: CPU per request", larger_tensors, arguments.rounds),
        _grow("32 connections: CPU per request", more_connections, arguments.rounds),
        _grow("50 models: CPU until ready", more_models, arguments.rounds),
    ]
    header = ["What grows", "Time", f"At {FACTOR} times", "Ratio", "Peak memory", f"At {FACTOR} times", "Ratio"]
    idle = _idle_share([tiny, wide, prepare("light")], cores, IDLE_SECONDS * arguments.scale)
    return f"## Growth\n\n{table(header, rows)}\n\nIdle with tiny, wide and light, it uses {idle:.3%} of a core."


def _grow(title: str, use_at: Callable[[int], Use], rounds: int) -> list[str]:
    results = take_turns(title, {"usual": partial(use_at, 1), "grown": partial(use_at, FACTOR)}, rounds)
    results.require_all()
    row = [title]
    for field, show in ("seconds", duration), ("peak_bytes", lambda size: number(size / 1e6, " MB")):
        figure = attrgetter(field)
        row += [show(statistics.median(map(figure, samples))) for samples in results.samples.values()]
        row.append(number(results.ratio("grown", ["usual"], figure), "x"))
    return row


@contextmanager
def _serving(models: Sequence[Model], cores: Cores) -> Iterator[tuple[Running, Path]]:
    with tempfile.TemporaryDirectory() as folder, start(PORTICO, models, cores.contender, Path(folder)) as running:
        yield running, Path(folder)


def _with_rows(model: Model, rows: int) -> Model:
    return replace(
        model,
        inputs={name: np.repeat(values, rows, 0) for name, values in model.inputs.items()},
        outputs={name: np.repeat(values, rows, 0) for name, values in model.outputs.items()},
    )


def _under_load(model: Model, transport: Transport, in_flight: int, requests: int, cores: Cores) -> Use:
    call = calls.encode(model, transport)
    requests = max(requests, in_flight)
    with _serving([model], cores) as (running, folder):
        reply = calls.send(call, running.ports.rest)
        model.check(calls.decode(reply, call))
        load = Load(call, reply, running.ports.rest, in_flight, cores.load, folder)
        load.run(max(in_flight, requests // 10))
        before = running.daemon.cpu_seconds()
        load.run(requests)
        return Use((running.daemon.cpu_seconds() - before) / requests, running.daemon.peak_resident_bytes())


def _idle_share(models: Sequence[Model], cores: Cores, seconds: float) -> float:
    with _serving(models, cores) as (running, _):
        time.sleep(1)  # It gives memory back a moment after loading.
        before = running.daemon.cpu_seconds()
        time.sleep(seconds)
        return (running.daemon.cpu_seconds() - before) / seconds
