"""The checkout and the hardware that a benchmark runs on."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from bench.rounds import CannotRunError

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = Path(os.environ.get("PORTICO_BUILD", ROOT / "build")) / "bin"
CACHE = ROOT / "build" / "bench-cache"


@dataclass(frozen=True)
class Cores:
    contender: int
    load: int

    @classmethod
    def choose(cls) -> Self:
        """The last and the first core allowed, which are the least likely to be hyperthreads of each other."""
        allowed = os.sched_getaffinity(0)
        if len(allowed) < 2:
            raise CannotRunError(
                "Benchmarks need two cores, one for the contender and one for the load; one is allowed."
            )
        return cls(contender=max(allowed), load=min(allowed))


def describe_machine(cores: Cores) -> str:
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    features = [name for name in ("avx2", "avx512f", "amx_tile") if name in facts.get("flags", "").split()]
    processor = ", ".join([facts.get("model name", platform.machine()), *features])
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{processor}; {os.cpu_count()} cores; {memory:.0f} GiB; Linux {platform.release()}. "
        f"Contenders ran on core {cores.contender}, the load on core {cores.load}."
    )
