"""What a server must say about itself to take part, and how it is started."""

import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bench.machine import PROGRAMS
from bench.process import PATIENCE_SECONDS, Command, Daemon
from bench.rounds import CannotRunError
from bench.serving.calls import HOST, is_ok
from bench.serving.models import Model
from bench.serving.workloads import Transport


@dataclass(frozen=True)
class Ports:
    rest: int
    grpc: int


@dataclass(frozen=True)
class Launch:
    command: Command
    ports: Ports
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Server:
    label: str
    # Writes what the server needs for these models into an empty folder.
    configure: Callable[[Sequence[Model], Ports, Path], Launch]
    transports: frozenset[Transport] = frozenset(Transport)
    runs_models: bool = True
    is_peer: bool = False


@dataclass(frozen=True)
class Running:
    daemon: Daemon
    ports: Ports
    seconds_to_ready: float


def _configure_portico(models: Sequence[Model], ports: Ports, _: Path) -> Launch:
    sources = [f"{model.name}={model.path}" for model in models]
    command: Command = [PROGRAMS / "portico", "serve", "--host", HOST, "--port", ports.rest, "--threads", 1, *sources]
    return Launch(command, Ports(ports.rest, ports.rest))


def _configure_empty(_models: Sequence[Model], ports: Ports, _: Path) -> Launch:
    return Launch([PROGRAMS / "empty_server", ports.rest], Ports(ports.rest, ports.rest))


PORTICO = Server("Portico", _configure_portico)
EMPTY = Server("Empty request", _configure_empty, runs_models=False)


@contextmanager
def start(server: Server, models: Sequence[Model], core: int, folder: Path) -> Iterator[Running]:
    launch = server.configure(models, _free_ports(), folder)
    # MLServer calls itself ready before it has looked for models.
    checks = ["/v2/health/ready", *(f"/v2/models/{model.name}/ready" for model in models if server.runs_models)]
    started = time.perf_counter()
    daemon = Daemon(launch.command, core, folder / "server.log", launch.environment)
    try:
        for path in checks:
            while not is_ok(path, launch.ports.rest):
                daemon.check_running()
                waited = time.perf_counter() - started
                if waited > PATIENCE_SECONDS:
                    raise CannotRunError(f"{path} was not 200 in {PATIENCE_SECONDS} s (see {folder / 'server.log'})")
                # Errs by 1% at most, and leaves a slow starter its core.
                time.sleep(waited / 100)
        yield Running(daemon, launch.ports, time.perf_counter() - started)
    finally:
        daemon.stop()


def _free_ports() -> Ports:
    with socket.create_server((HOST, 0)) as rest, socket.create_server((HOST, 0)) as grpc:
        return Ports(rest.getsockname()[1], grpc.getsockname()[1])
