"""What loading and unloading cost: memory after many cycles, and the time to load many models."""

import argparse
import http.client
import shutil
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench.machine import Cores
from bench.markdown import duration, number, table
from bench.process import PATIENCE_SECONDS
from bench.rounds import CannotRunError, take_turns
from bench.serving import calls
from bench.serving.models import Model, prepare
from bench.serving.servers import PORTICO, Launch, Ports, Server, start
from bench.serving.workloads import Transport

CYCLES = 100
MOST_GROWTH = 1.2
MODELS = 500
MOST_SECONDS = 5

# The server gives memory back a moment after a model is freed.
RELEASE_SECONDS = 0.3


@dataclass(frozen=True)
class Resident:
    loaded: int
    unloaded: int


def add_arguments(_group: argparse._ArgumentGroup) -> None:
    """It has none."""


def run(arguments: argparse.Namespace, cores: Cores) -> str:
    rows = [_time_many_models(cores, arguments.rounds)]
    cycles = max(2, round(CYCLES * arguments.scale))
    try:
        rows += _cycle_minilm(cores, cycles)
    except CannotRunError as error:
        rows.append([f"{cycles} cycles of MiniLM", f"Not measured: {error}", ""])
    return "## Rollouts\n\n" + table(["What", "Portico", "Target"], rows)


def _with_flags(*flags: str | Path) -> Server:
    def configure(models: list[Model], ports: Ports, folder: Path) -> Launch:
        launch = PORTICO.configure(models, ports, folder)
        return replace(launch, command=[*launch.command, *flags])

    return Server(PORTICO.label, lambda models, ports, folder: configure(list(models), ports, folder))


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def _time_many_models(cores: Cores, rounds: int) -> list[str]:
    tiny = prepare("tiny")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for index in range(MODELS):
            version = folder / "models" / f"tiny{index}" / "1"
            version.mkdir(parents=True)
            shutil.copyfile(tiny.path, version / "model.onnx")

        def turn(server: Server) -> float:
            with start(server, [], cores.contender, folder) as running:
                for index in range(MODELS):
                    if not calls.is_ok(f"/v2/models/tiny{index}/ready", running.ports.rest):
                        raise CannotRunError(f"tiny{index} is not ready")
                return running.seconds_to_ready

        results = take_turns(f"{MODELS} models", {"portico": partial(turn, _with_flags(folder / "models"))}, rounds)
    title = f"Ready with {MODELS} tiny models, on one core"
    if (seconds := results.median("portico", float)) is None:
        return [title, f"Not measured: {results.reasons['portico']}", ""]
    return [title, duration(seconds), f"≤ {MOST_SECONDS} s: {_verdict(seconds <= MOST_SECONDS)}"]


def _post(path: str, port: int) -> None:
    with closing(http.client.HTTPConnection(calls.HOST, port, timeout=PATIENCE_SECONDS)) as connection:
        connection.request("POST", path, "{}")
        if (reply := connection.getresponse()).status != 200:
            raise CannotRunError(f"{path} answered {reply.status}: {reply.read().decode()}")


def _cycle_minilm(cores: Cores, cycles: int) -> list[list[str]]:
    model = prepare("minilm")
    call = calls.encode(model, Transport.BINARY)
    with (
        tempfile.TemporaryDirectory() as folder,
        start(_with_flags("--allow-admin"), [model], cores.contender, Path(folder)) as running,
    ):

        def cycle(pause: float) -> Resident:
            levels = []
            for action in "load", "unload":
                _post(f"/v2/repository/models/{model.name}/{action}", running.ports.rest)
                if action == "load":
                    calls.send(call, running.ports.rest)
                time.sleep(pause)
                levels.append(running.daemon.resident_bytes())
            return Resident(*levels)

        first = cycle(RELEASE_SECONDS)
        for _ in range(cycles - 2):
            cycle(0)
        last = cycle(RELEASE_SECONDS)

    def row(state: str, before: int, after: int) -> list[str]:
        levels = f"{number(after / 1e6, ' MB')}, {number(after / before, 'x')} the first cycle's"
        verdict = _verdict(after <= MOST_GROWTH * before)
        return [f"Resident after {cycles} cycles of MiniLM, {state}", levels, f"≤ {MOST_GROWTH}x: {verdict}"]

    return [row("unloaded", first.unloaded, last.unloaded), row("loaded", first.loaded, last.loaded)]
