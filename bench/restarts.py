"""What the cache of compiled models saves at a restart, and what filling it costs."""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench.machine import Cores
from bench.markdown import duration, number, table
from bench.rounds import CannotRunError, take_turns
from bench.serving import calls
from bench.serving.models import Model, prepare
from bench.serving.servers import PORTICO, Launch, Ports, start
from bench.serving.workloads import Transport

MODELS = ("light", "resnet", "minilm")


@dataclass(frozen=True)
class Start:
    seconds: float
    resident_bytes: int


def add_arguments(_group: argparse._ArgumentGroup) -> None:
    """It has none."""


def run(arguments: argparse.Namespace, cores: Cores) -> str:
    header = ["Model", "No cache", "Filling it", "Cached", "Cached / none", "Memory, cached / none"]
    rows = []
    for name in MODELS:
        try:
            rows.append([name, *_measure(prepare(name), cores, arguments.rounds)])
        except CannotRunError as error:
            rows.append([name, f"Not measured: {error}", "", "", "", ""])
    return "## Restarts\n\nThe time until a model is ready on OpenVINO, on one core.\n\n" + table(header, rows)


def _start(model: Model, cache: str | Path, cores: Cores, folder: Path) -> Start:
    def configure(ports: Ports) -> Launch:
        launch = PORTICO.configure([model], ports, folder)
        return replace(launch, command=[*launch.command, "--engine", "openvino", "--compile-cache", cache])

    server = replace(PORTICO, configure=lambda _models, ports, _folder: configure(ports))
    with start(server, [model], cores.contender, folder) as running:
        call = calls.encode(model, Transport.BINARY)
        model.check(calls.decode(calls.send(call, running.ports.rest), call))
        return Start(running.seconds_to_ready, running.daemon.resident_bytes())


def _measure(model: Model, cores: Cores, rounds: int) -> list[str]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        cache = folder / "compiled"
        with_cache = partial(_start, model, cache, cores, folder)

        def filling() -> Start:
            shutil.rmtree(cache, ignore_errors=True)
            return with_cache()

        without = partial(_start, model, "off", cores, folder)
        turns: dict[str, Callable[[], Start]] = {"none": without, "filling": filling, "cached": with_cache}
        results = take_turns(f"Restarts of {model.name}", turns, rounds)
    for reason in results.reasons.values():
        raise CannotRunError(reason)
    return [
        *(duration(results.median(turn, lambda each: each.seconds)) for turn in turns),
        number(results.ratio("cached", ["none"], lambda each: each.seconds), "x"),
        number(results.ratio("cached", ["none"], lambda each: each.resident_bytes), "x"),
    ]
