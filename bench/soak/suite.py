"""Measures the light model's capacity, offers three times that for a long while, and reports what held."""

import argparse
import asyncio
import gc
import multiprocessing
import random
import resource
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.machine import Cores
from bench.markdown import duration, number, table
from bench.process import Daemon
from bench.rounds import CannotRunError
from bench.serving.calls import HOST
from bench.serving.models import prepare
from bench.serving.servers import PORTICO, Running, start
from bench.soak.clients import Act, Clients, Outcome
from bench.soak.probe import PATIENCE_SECONDS, check_health
from bench.soak.versions import Versions

CONNECTIONS = 2000
OVERLOAD = 3
SWAP_SECONDS = 10
SAMPLE_SECONDS = 0.25
# Capacity is what this many callers get, who each wait for an answer.
CALLERS = 8

LEAST_OF_CAPACITY = 0.8
SLOWEST_HEALTH_SECONDS = 0.05
MOST_DRIFT = 0.1


@dataclass(frozen=True)
class Soaked:
    seconds: float
    # Rates are per second. Capacity is measured before and after, since a machine's speed drifts.
    capacities: tuple[float, float]
    offered: float
    answered: float
    outcomes: Counter[str]
    versions: int
    versions_seen: int
    health: list[float | None]
    resident: list[int]
    generator_share: float


def add_arguments(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--soak-seconds", type=float, default=600, help="of overload (default: %(default)s)")


def run(arguments: argparse.Namespace, cores: Cores) -> str:
    if arguments.soak_seconds < SWAP_SECONDS:
        raise CannotRunError(f"--soak-seconds must be at least {SWAP_SECONDS}, to take in a version swap")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most_files < 2 * CONNECTIONS:
        raise CannotRunError(f"The soak needs {2 * CONNECTIONS} file descriptors, but `ulimit -Hn` is {most_files}.")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    print(f"==> soak, for {arguments.soak_seconds:g} s", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        versions = Versions(prepare("light"), Path(folder))
        with start(PORTICO, versions.cases[:1], cores.contender, Path(folder)) as running:
            return _report(asyncio.run(_soak(running, versions, arguments.soak_seconds)))


async def _soak(running: Running, versions: Versions, seconds: float) -> Soaked:
    port = running.ports.rest
    before = await _measure_capacity(Clients(versions, port), min(seconds / 5, 15))
    clients = Clients(versions, port)
    await clients.open(CONNECTIONS)
    gc.freeze()  # Or each full collection would pause the load, and then send it in a burst.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as prober:
        health = prober.submit(check_health, HOST, port, seconds)
        resident = asyncio.create_task(_sample_memory(running.daemon, seconds))
        started = time.process_time()
        async with asyncio.TaskGroup() as requests:
            requests.create_task(_keep_swapping(versions, seconds))
            offered = await _offer(clients, OVERLOAD * before, seconds, requests, running.daemon)
            # What is still queued will be answered in peace, and does not count.
            answered, busy = clients.outcomes[Outcome.RIGHT], time.process_time() - started
    await clients.close()
    after = await _measure_capacity(Clients(versions, port), min(seconds / 5, 15))
    return Soaked(
        seconds=seconds,
        capacities=(before, after),
        offered=(offered - clients.outcomes[Outcome.NOT_SENT]) / seconds,
        answered=answered / seconds,
        outcomes=clients.outcomes,
        versions=versions.latest,
        versions_seen=len(clients.versions_seen),
        health=health.result(),
        resident=await resident,
        generator_share=busy / seconds,
    )


async def _measure_capacity(clients: Clients, seconds: float) -> float:
    async def keep_asking() -> None:
        while time.monotonic() < started + seconds:
            await clients.perform(clients.ask_by_rest)

    await clients.open(CALLERS)
    started = time.monotonic()
    await asyncio.gather(*(keep_asking() for _ in range(CALLERS)))
    rate = clients.outcomes[Outcome.RIGHT] / (time.monotonic() - started)
    await clients.close()
    if others := clients.outcomes.keys() - {Outcome.RIGHT}:
        raise CannotRunError(f"With no overload, requests ended in: {'; '.join(others)}")
    return rate


async def _offer(clients: Clients, rate: float, seconds: float, requests: asyncio.TaskGroup, server: Daemon) -> int:
    """Starts `rate` good requests a second, at random moments, whatever became of earlier ones. Returns their count."""
    good: dict[Act, float] = {clients.ask_by_rest: 0.9, clients.ask_by_grpc: 0.1}
    shares = good | {
        clients.ask_badly: 0.03,
        clients.leave_while_sending: 0.01,
        clients.leave_while_waiting: 0.01,
        clients.cancel_call: 0.005,
    }
    acts, weights = list(shares), list(shares.values())
    chance = random.Random(0)
    offered = 0
    due = time.monotonic()
    end = due + seconds
    while (now := time.monotonic()) < end:
        server.check_running()
        while due <= now:
            [act] = chance.choices(acts, weights)
            requests.create_task(clients.perform(act))
            offered += act in good
            due += chance.expovariate(rate * sum(weights))
        await asyncio.sleep(due - now)
    return offered


async def _keep_swapping(versions: Versions, seconds: float) -> None:
    """Each version has half a period or more in which to answer."""
    started = time.monotonic()
    for period in range(int(seconds // SWAP_SECONDS)):
        await asyncio.sleep(started + (period + 0.5) * SWAP_SECONDS - time.monotonic())
        versions.swap()


async def _sample_memory(server: Daemon, seconds: float) -> list[int]:
    samples = []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        samples.append(server.resident_bytes())
        await asyncio.sleep(SAMPLE_SECONDS)
    return samples


def _report(soaked: Soaked) -> str:
    def target(text: str, is_met: bool) -> str:
        return f"{text}: {'met' if is_met else '**missed**'}"

    def rate(per_second: float, of: float) -> str:
        return f"{number(per_second)} a second, {number(per_second / of, 'x')} capacity"

    before, after = soaked.capacities
    capacity = (before + after) / 2
    faults = {text: count for text, count in soaked.outcomes.items() if text not in Outcome}
    answered = sorted(seconds for seconds in soaked.health if seconds is not None) or [float(PATIENCE_SECONDS)]
    failed_checks = soaked.health.count(None)
    if len(soaked.resident) < 10:
        raise CannotRunError("The load generator could not keep time; give the soak two cores to itself.")
    # In a full run a tenth is a minute. Queues swell and shrink with each swap, which a median leaves out.
    _, early, *later = (float(np.median(tenth)) for tenth in np.array_split(soaked.resident, 10))
    drift = max(abs(resident / early - 1) for resident in later)
    rows = [
        ["Capacity before and after", f"{number(before)} and {number(after)} a second", ""],
        # Random arrivals stray a little from their mean.
        ["Good requests sent", rate(soaked.offered, before), target("3x", soaked.offered >= 0.97 * OVERLOAD * before)],
        [
            "Right answers",
            rate(soaked.answered, capacity),
            target(f"≥ {LEAST_OF_CAPACITY}x", soaked.answered >= LEAST_OF_CAPACITY * capacity),
        ],
        ["Wrong answers and other faults", f"{sum(faults.values()):,}", target("0", not faults)],
        [
            f"{len(soaked.health):,} health checks",
            f"{failed_checks} failed; median {duration(statistics.median(answered))}, slowest {duration(answered[-1])}",
            target("≤ 50 ms", not failed_checks and answered[-1] <= SLOWEST_HEALTH_SECONDS),
        ],
        [
            "Resident, from the second tenth to the last",
            f"{' '.join(number(resident / 1e6) for resident in (early, *later))} MB; {drift:.1%} from the first",
            target(f"within {MOST_DRIFT:.0%}", drift <= MOST_DRIFT),
        ],
        ["Most resident", number(max(soaked.resident) / 1e6, " MB"), ""],
        [
            "Versions that answered",
            f"{soaked.versions_seen} of {soaked.versions}",
            target("all", soaked.versions_seen == soaked.versions),
        ],
        ["The load generator's share of its core", f"{soaked.generator_share:.0%}", ""],
    ]
    outcomes = [[text.replace("|", "/"), f"{count:,}"] for text, count in soaked.outcomes.most_common()]
    return "\n\n".join(
        [
            "## Soak",
            f"The light model on one core for {soaked.seconds:g} s, with {CONNECTIONS:,} connections.",
            table(["What", "Portico", "Target"], rows),
            table(["Outcome", "Requests"], outcomes),
        ]
    )
