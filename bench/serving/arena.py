"""One contender's turn at one workload."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from bench.loops import time_loop
from bench.machine import CACHE, Cores
from bench.rounds import CannotRunError
from bench.serving import calls
from bench.serving.load import Load
from bench.serving.models import Model
from bench.serving.servers import Running, Server, start
from bench.serving.workloads import Transport, Workload

BARE_ENGINE = "engine"


@dataclass(frozen=True)
class Cost:
    """Times are in seconds, per request. The bare engine has no client to see a latency."""

    cpu: float
    requests_per_second: float
    p50: float | None = None
    p99: float | None = None


@dataclass(frozen=True)
class StartUp:
    seconds: float
    resident_bytes: int


class Arena(ExitStack):
    """Starts each server at its first turn, with all the models, and keeps it until the arena closes."""

    def __init__(self, servers: Mapping[str, Server], models: Sequence[Model], cores: Cores, scale: float) -> None:
        super().__init__()
        self._servers = servers
        self._models = models
        self._cores = cores
        self._scale = scale
        self._started: dict[str, Running | CannotRunError] = {}

    def turn(self, contender: str, workload: Workload, model: Model, call: calls.Call) -> Cost:
        if contender == BARE_ENGINE:
            return self._bare_engine_turn(workload, model)
        server = self._servers[contender]
        if workload.transport not in server.transports:
            raise CannotRunError("does not offer this transport")
        running = self._running(contender)
        try:
            return self._server_turn(server, running, workload, model, call)
        except CannotRunError:
            running.daemon.check_running()  # Its death would be the better reason.
            raise

    def _running(self, contender: str) -> Running:
        if contender not in self._started:
            starting = start(self._servers[contender], self._models, self._cores.contender, _empty_folder(contender))
            try:
                self._started[contender] = self.enter_context(starting)
            except CannotRunError as error:
                self._started[contender] = error
        outcome = self._started[contender]
        if isinstance(outcome, CannotRunError):
            raise outcome
        outcome.daemon.check_running()
        return outcome

    def _counts(self, requests: int, workload: Workload) -> tuple[int, int]:
        """How many requests warm up, and how many are timed."""
        timed = max(workload.in_flight, round(requests * self._scale))
        return max(workload.in_flight, timed // 10), timed

    def _server_turn(
        self, server: Server, running: Running, workload: Workload, model: Model, call: calls.Call
    ) -> Cost:
        port = running.ports.grpc if workload.transport is Transport.GRPC else running.ports.rest
        reply = calls.send(call, port)
        if server.runs_models:
            model.check(calls.decode(reply, call))
        load = Load(call, reply, port, workload.in_flight, self._cores.load, _empty_folder("load"))
        warm_up, timed = self._counts(workload.peer_requests if server.is_peer else workload.requests, workload)
        load.run(warm_up)
        cpu_before = running.daemon.cpu_seconds()
        timing = load.run(timed)
        cpu = running.daemon.cpu_seconds() - cpu_before
        return Cost(cpu / timed, timing.requests_per_second, timing.p50, timing.p99)

    def _bare_engine_turn(self, workload: Workload, model: Model) -> Cost:
        run = time_loop("bare_engine", model, *self._counts(workload.requests, workload), self._cores.contender)
        return Cost(run.cpu, 1 / run.wall)


def start_up_turn(contender: str, server: Server, models: Sequence[Model], core: int) -> StartUp:
    with start(server, models, core, _empty_folder(f"{contender}-ready")) as running:
        start_up = StartUp(running.seconds_to_ready, running.daemon.resident_bytes())
        for model in models:
            call = calls.encode(model, Transport.JSON)
            model.check(calls.decode(calls.send(call, running.ports.rest), call))
        return start_up


def _empty_folder(name: str) -> Path:
    """It outlives the run, so that a server's log can be read."""
    folder = CACHE / "run" / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
