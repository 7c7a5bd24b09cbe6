"""Runs programs pinned to a core, and reads what they use."""

import contextlib
import ctypes
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from bench.rounds import CannotRunError

type Command = Sequence[str | int | Path]

PATIENCE_SECONDS = 120

_libc = ctypes.CDLL(None)


def _pinned(command: Command, *cores: int) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, cores)), *map(str, command)]


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2] or "no output"


def run_to_end(command: Command, *cores: int) -> str:
    """Returns the program's standard output."""
    name = Path(str(command[0])).name
    try:
        done = subprocess.run(_pinned(command, *cores), capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        raise CannotRunError(f"{name} did not finish in {PATIENCE_SECONDS} s; lower --scale") from None
    if done.returncode != 0:
        raise CannotRunError(f"{name} exited with status {done.returncode}: {_last_line(done.stderr)}")
    return done.stdout


class Daemon:
    """A program that runs until it is stopped. Its figures cover all of its threads and child processes."""

    def __init__(self, command: Command, core: int, log: Path, environment: Mapping[str, str]) -> None:
        self._log = log
        with log.open("wb") as output:
            self._leader = subprocess.Popen(
                _pinned(command, core),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=log.parent,
                env={**os.environ, **environment},
                process_group=0,
            )

    def check_running(self) -> None:
        if (status := self._leader.poll()) is not None:
            last_words = _last_line(self._log.read_text(errors="replace"))
            raise CannotRunError(f"exited with status {status}: {last_words} (see {self._log})")

    def cpu_seconds(self) -> float:
        """From the scheduler's own clocks, which count nanoseconds where /proc/PID/stat counts ticks."""
        nanoseconds = 0
        for process in self._processes():
            clock = ctypes.c_int()
            if _libc.clock_getcpuclockid(process.pid, ctypes.byref(clock)) != 0:
                raise CannotRunError(f"its process {process.pid} ended during the measurement")
            nanoseconds += time.clock_gettime_ns(clock.value)
        return nanoseconds / 1e9

    def resident_bytes(self) -> int:
        return sum(process.memory_info().rss for process in self._processes())

    def peak_resident_bytes(self) -> int:
        """Of its first process."""
        self.check_running()
        status = dict(line.split(":", 1) for line in Path(f"/proc/{self._leader.pid}/status").read_text().splitlines())
        return int(status["VmHWM"].split()[0]) * 1024

    def stop(self) -> None:
        self._leader.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._leader.wait(timeout=15)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._leader.pid, signal.SIGKILL)
        self._leader.wait()

    def _processes(self) -> list[psutil.Process]:
        self.check_running()
        leader = psutil.Process(self._leader.pid)
        return [leader, *leader.children(recursive=True)]
