"""What is measured, and the targets."""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Transport(StrEnum):
    JSON = "json"
    BINARY = "binary"
    GRPC = "grpc"


@dataclass(frozen=True)
class Workload:
    model: str
    transport: Transport
    in_flight: int
    # Requests in a turn. Peers get fewer, so that every turn lasts about a second.
    requests: int
    peer_requests: int
    # Targets, as ratios of CPU time per request.
    most_of_limit: float | None = None
    ahead_of_mlserver: float | None = None

    @property
    def name(self) -> str:
        return f"{self.model}-{self.transport}-{self.in_flight}"


WORKLOADS = [
    Workload("tiny", Transport.JSON, 1, 15_000, 1_000, most_of_limit=1.3, ahead_of_mlserver=18),
    Workload("tiny", Transport.JSON, 32, 48_000, 1_600, most_of_limit=1.3, ahead_of_mlserver=28),
    Workload("tiny", Transport.GRPC, 1, 15_000, 1_000, most_of_limit=1.3, ahead_of_mlserver=18),
    Workload("tiny", Transport.GRPC, 32, 128_000, 1_600, most_of_limit=1.3, ahead_of_mlserver=70),
    Workload("wide", Transport.BINARY, 8, 2_400, 800, most_of_limit=1.15),
    Workload("wide", Transport.GRPC, 8, 2_400, 160, most_of_limit=1.15, ahead_of_mlserver=20),
    Workload("wide", Transport.JSON, 8, 240, 48, ahead_of_mlserver=4.5),
    Workload("light", Transport.BINARY, 8, 480, 240, most_of_limit=1.05),
    Workload("light", Transport.GRPC, 8, 480, 96, most_of_limit=1.05),
    Workload("resnet", Transport.GRPC, 8, 48, 24, most_of_limit=1.03),
    Workload("minilm", Transport.GRPC, 8, 240, 120, most_of_limit=1.03),
]
TINY_WORKLOADS = [workload for workload in WORKLOADS if workload.model == "tiny"]

# The time from starting a server until these models are ready, and its resident memory then.
READY = "ready"
READY_MODELS = ["tiny", "wide", "light"]
READY_TIME_AHEAD_OF_MLSERVER = 30
READY_MEMORY_AHEAD_OF_MLSERVER = 3


def is_chosen(name: str, arguments: argparse.Namespace) -> bool:
    return not arguments.workloads or any(has_part(name, part) for part in arguments.workloads)


def has_part(name: str, part: str) -> bool:
    return f"-{part}-" in f"-{name}-"


def chosen(workloads: Iterable[Workload], arguments: argparse.Namespace) -> list[Workload]:
    return [workload for workload in workloads if is_chosen(workload.name, arguments)]
