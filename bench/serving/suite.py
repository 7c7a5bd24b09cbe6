"""Chooses workloads and contenders, and runs them."""

import argparse
from collections.abc import Mapping
from functools import partial
from importlib.metadata import version
from pathlib import Path

from bench.machine import Cores
from bench.rounds import CannotRunError, Results, take_turns
from bench.serving import calls
from bench.serving.arena import BARE_ENGINE, Arena, StartUp, start_up_turn
from bench.serving.load import h2load_version
from bench.serving.models import Model, prepare
from bench.serving.peers.mlserver import mlserver
from bench.serving.peers.triton import triton
from bench.serving.report import Report
from bench.serving.servers import EMPTY, PORTICO, Server
from bench.serving.workloads import READY, READY_MODELS, WORKLOADS, chosen, is_chosen

CONTENDERS = [BARE_ENGINE, "empty", "portico", "mlserver", "triton"]


def add_arguments(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "-c",
        "--contenders",
        nargs="+",
        choices=CONTENDERS,
        default=CONTENDERS,
        metavar="NAME",
        help=f"default: {', '.join(CONTENDERS)}",
    )
    group.add_argument(
        "--triton-backends",
        type=Path,
        metavar="DIR",
        help="a folder with Triton's onnxruntime/ backend, to use in place of its Python backend",
    )
    group.add_argument("--chart", type=Path, metavar="FILE", help="also draw the CPU time per request, as an SVG")


def run(arguments: argparse.Namespace, cores: Cores) -> str:
    tools = f"ONNX Runtime {version('onnxruntime')} on one thread; load from h2load {h2load_version(cores.load)}."
    contenders = [name for name in CONTENDERS if name in arguments.contenders]
    servers = {"empty": EMPTY, "portico": PORTICO, "mlserver": mlserver(), "triton": triton(arguments.triton_backends)}
    labels = {BARE_ENGINE: "Bare engine"} | {name: server.label for name, server in servers.items()}
    report = Report(labels, tools, native_triton=arguments.triton_backends is not None)

    workloads = chosen(WORKLOADS, arguments)
    models: dict[str, Model] = {}
    for name in dict.fromkeys(workload.model for workload in workloads):
        try:
            models[name] = prepare(name)
        except CannotRunError as error:
            report.skipped[name] = str(error)

    with Arena(servers, list(models.values()), cores, arguments.scale) as arena:
        for workload in workloads:
            if model := models.get(workload.model):
                call = calls.encode(model, workload.transport)
                turns = {name: partial(arena.turn, name, workload, model, call) for name in contenders}
                report.costs[workload] = take_turns(workload.name, turns, arguments.rounds)

    if is_chosen(READY, arguments):
        real = {name: server for name, server in servers.items() if name in contenders and server.runs_models}
        report.start_ups = _measure_start_ups(real, cores, arguments.rounds)
    if arguments.chart and report.costs:
        arguments.chart.write_text(report.svg(), encoding="utf-8")
    return report.markdown()


def _measure_start_ups(servers: Mapping[str, Server], cores: Cores, rounds: int) -> Results[StartUp]:
    models = [prepare(name) for name in READY_MODELS]
    turns = {name: partial(start_up_turn, name, server, models, cores.contender) for name, server in servers.items()}
    # An extra round comes first, to fill the page cache and compile the peers' Python.
    results = take_turns(READY, turns, 1 + rounds)
    for samples in results.samples.values():
        del samples[0]
    return results
