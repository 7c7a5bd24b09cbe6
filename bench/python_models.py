"""What a request costs on a Python model that does nothing, beside the same file on Triton."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np

from bench.machine import PROGRAMS, Cores
from bench.markdown import duration, number, table
from bench.process import Command
from bench.rounds import take_turns
from bench.serving import calls
from bench.serving.arena import Arena
from bench.serving.models import Model
from bench.serving.peers.triton import triton
from bench.serving.report import verdict
from bench.serving.servers import Launch, Ports, Server
from bench.serving.workloads import Transport, Workload, chosen

CPU = attrgetter("cpu")
MOST_OF_TRITON = 0.5

SHAPES = {"small": (1, 16), "picture": (1, 3, 224, 224)}
WORKLOADS = [
    Workload("small", Transport.JSON, 1, 10_000, 2_000),
    Workload("small", Transport.GRPC, 1, 10_000, 2_000),
    Workload("small", Transport.GRPC, 32, 48_000, 6_400),
    Workload("picture", Transport.GRPC, 8, 1_200, 400),
]

IDENTITY = """\
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests):
        inputs = [pb_utils.get_input_tensor_by_name(request, "x").as_numpy() for request in requests]
        return [pb_utils.InferenceResponse([pb_utils.Tensor("y", x)]) for x in inputs]
"""


def add_arguments(_: argparse._ArgumentGroup) -> None:
    pass


def run(arguments: argparse.Namespace, cores: Cores) -> str:
    models = {name: _identity(name, shape) for name, shape in SHAPES.items()}
    servers = {"portico": Server("Portico", _configure_portico), "triton": Server("Triton", _configure, is_peer=True)}
    rows = []
    with Arena(servers, list(models.values()), cores, arguments.scale) as arena:
        for workload in chosen(WORKLOADS, arguments):
            model = models[workload.model]
            call = calls.encode(model, workload.transport)
            turns = {name: partial(arena.turn, name, workload, model, call) for name in servers}
            results = take_turns(f"Python, {workload.name}", turns, arguments.rounds)
            ratio = results.ratio("portico", ["triton"], CPU)
            outcome = "; ".join(results.reasons.values()) or verdict(ratio, MOST_OF_TRITON, at_most=True)
            costs = (duration(results.median(name, CPU)) for name in servers)
            rows.append([workload.name, *costs, number(ratio, "x"), outcome])
    about = "CPU time per request, in all of a server's processes, on a model.py that returns its input."
    return f"## Python models\n\n{about}\n\n{table(['Workload', 'Portico', 'Triton', 'Of Triton', 'Target'], rows)}"


def _identity(name: str, shape: tuple[int, ...]) -> Model:
    values = np.random.default_rng(0).random(shape, np.float32)
    return Model(name, Path(__file__), {"x": values}, {"y": values})


def _configure(models: Sequence[Model], ports: Ports, folder: Path) -> Launch:
    launch = triton(None).configure(models, ports, folder)
    for version in folder.glob("models/*/1"):
        for link in list(version.iterdir()):
            link.unlink()
        (version / "model.py").write_text(IDENTITY)
    return launch


def _configure_portico(models: Sequence[Model], ports: Ports, folder: Path) -> Launch:
    """With Triton's repository and flags."""
    launch = _configure(models, ports, folder)
    program: Command = [PROGRAMS / "portico", "tritonserver", "--threads=1", f"--python={sys.executable}"]
    return replace(launch, command=[*program, *launch.command[1:]], environment={})
