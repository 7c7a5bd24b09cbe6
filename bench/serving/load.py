"""The load generator, h2load."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.process import Command, run_to_end
from bench.rounds import CannotRunError
from bench.serving.calls import GRPC_PREFIX_SIZE, HOST, Call, Reply
from bench.serving.workloads import Transport


@dataclass(frozen=True)
class Timing:
    """Times are in seconds."""

    requests_per_second: float
    p50: float
    p99: float


def h2load_version(core: int) -> str:
    if not shutil.which("h2load"):
        raise CannotRunError(
            "The load generator, h2load, is not on the PATH. "
            "Install it with `apt-get install nghttp2-client` (Debian, Ubuntu) or `dnf install nghttp2` (Fedora)."
        )
    return run_to_end(["h2load", "--version"], core).strip().rpartition("/")[2]


class Load:
    """Repeats a call that is known to give `reply`. REST uses a connection per request in flight; gRPC shares one."""

    def __init__(self, call: Call, reply: Reply, port: int, in_flight: int, core: int, folder: Path) -> None:
        self._core = core
        self._log = folder / "h2load.tsv"
        self._grpc_reply_size = GRPC_PREFIX_SIZE + len(reply.body) if call.transport is Transport.GRPC else None
        body = folder / "request.bin"
        body.write_bytes(call.body)
        self._command: Command = [
            "h2load",
            *(
                [f"--max-concurrent-streams={in_flight}"]
                if self._grpc_reply_size
                else ["--h1", f"--clients={in_flight}"]
            ),
            *(f"--header={name}: {value}" for name, value in call.headers.items()),
            f"--data={body}",
            f"--log-file={self._log}",
            f"http://{HOST}:{port}{call.path}",
        ]

    def run(self, requests: int) -> Timing:
        """Fails unless every request succeeds, since a refusal is cheap and would flatter the server."""
        self._log.unlink(missing_ok=True)
        summary = run_to_end([*self._command, f"--requests={requests}"], self._core)
        log = [line.split("\t") for line in self._log.read_text().splitlines()]
        latencies = [int(microseconds) / 1e6 for _, status, microseconds, *_ in log if status == "200"]
        if len(latencies) != requests:
            raise CannotRunError(f"{requests - len(latencies)} of {requests} requests failed")
        # gRPC's errors also come as HTTP 200, and h2load does not read trailers. But an error carries no message.
        if self._grpc_reply_size:
            replies = _figure(r"\((\d+)\) data", summary) / self._grpc_reply_size
            if replies != requests:
                raise CannotRunError(f"{requests} gRPC calls brought the bytes of {replies:g} good replies")
        p50, p99 = np.percentile(latencies, [50, 99])
        return Timing(_figure(r"finished in \S+ ([\d.]+) req/s", summary), p50, p99)


def _figure(pattern: str, summary: str) -> float:
    found = re.search(pattern, summary)
    if not found:
        raise CannotRunError(f"h2load's summary has nothing that matches {pattern}")
    return float(found[1])
