"""Replicas behind a real Traefik, which retries nothing: all that protects its clients is the drain."""

import itertools
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

import numpy as np
import pytest
from harness import PATIENCE, eventually
from harness.clients import CLIENTS
from harness.daemon import daemon
from harness.environments import programs
from harness.http1 import Http1
from harness.program import Server, free_ports
from harness.tensors import assert_same

pytestmark = pytest.mark.full

# A replica must answer this many requests before the other is stopped.
WARM = 100


@dataclass
class Proxy:
    port: int

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE)


@pytest.fixture(scope="module")
def traefik():
    return programs("traefik") / "traefik"


@contextmanager
def start_proxy(traefik, folder, port, replica_ports, scheme):
    balancer = {
        "servers": [{"url": f"{scheme}://127.0.0.1:{replica}"} for replica in replica_ports],
        "healthCheck": {"path": "/v2/health/ready", "interval": "100ms", "timeout": f"{PATIENCE}s"},
    }
    router = {"rule": "PathPrefix(`/`)", "service": "portico"}
    routes = {"http": {"routers": {"all": router}, "services": {"portico": {"loadBalancer": balancer}}}}
    (folder / "routes.yaml").write_text(json.dumps(routes))
    settings = {
        "global": {"checkNewVersion": False, "sendAnonymousUsage": False},
        "entryPoints": {"web": {"address": f"127.0.0.1:{port}"}},
        "providers": {"file": {"filename": "routes.yaml", "watch": False}},
    }
    (folder / "settings.yaml").write_text(json.dumps(settings))
    proxy = Proxy(port)

    def routes_requests():
        with closing(Http1(proxy)) as connection:
            return connection.get("/v2/health/ready").status == 200

    with daemon([traefik, "--configFile=settings.yaml"], folder, routes_requests):
        yield proxy


def keep_asking(client, first, stop):
    """Each answer belongs to one request, and takes long enough that a stop always meets some at work."""
    with closing(client):
        for turns in itertools.takewhile(lambda _: not stop.wait(0.01), range(first, first + 10_000)):
            assert_same(client.infer("count", {"turns": np.int64(turns)}), {"total": np.int64(turns)})


def answered_by(replica):
    with closing(Http1(replica)) as connection:
        return connection.get("/v2/models/count/stats").json["model_stats"][0]["inference_stats"]["success"]["count"]


@pytest.mark.parametrize(
    ("scheme", "kinds"), [("http", ["rest-json", "rest-binary"]), ("h2c", ["rest-json", "grpc-raw", "grpc-stream"])]
)
def test_replicas_restart_in_turn_and_no_request_fails(traefik, models, tmp_path, scheme, kinds):
    port, *replica_ports = free_ports(3)
    stop = threading.Event()
    with ExitStack() as stack:
        lives = [stack.enter_context(ExitStack()) for _ in replica_ports]

        def restart(index):
            lives[index].close()  # Sends SIGTERM, and checks that it exits with 0.
            flags = "--threads=1", "--drain-delay=2s"
            return lives[index].enter_context(Server(models["count"], *flags, ports=[replica_ports[index]]))

        def wait_until_warm(replica):
            eventually(lambda: any(load.done() for load in loads) or answered_by(replica) >= WARM)

        replicas = [restart(0), restart(1)]
        proxy = stack.enter_context(start_proxy(traefik, tmp_path, port, replica_ports, scheme))
        threads = stack.enter_context(ThreadPoolExecutor(2 * len(kinds)))
        stack.callback(stop.set)
        loads = [
            threads.submit(keep_asking, CLIENTS[kind](proxy), 1000 + index, stop)
            for index, kind in enumerate(2 * kinds)
        ]
        for replica in replicas:
            wait_until_warm(replica)
        for index in 0, 1, 0, 1:
            wait_until_warm(restart(index))

        for load in loads:
            assert not load.done(), load.exception()
        stop.set()
        for load in loads:
            load.result()
