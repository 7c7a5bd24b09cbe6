"""Runs the program that PORTICO_BINARY names."""

import os
import re
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness import PATIENCE, ROOT

BINARY = Path(os.environ.get("PORTICO_BINARY", ROOT / "build/bin/portico")).absolute()
SANITIZER_REPORT = re.compile(r"(ERROR|SUMMARY): \w+Sanitizer|runtime error:")


def environment(**variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PORTICO_")}
    return inherited | {"PORTICO_COMPILE_CACHE": "off"} | variables


def empty_environment(**variables):
    """Empty but for the sanitizers' settings."""
    return {name: value for name, value in os.environ.items() if "SAN_" in name or "SANITIZER" in name} | variables


def run(*arguments, env=None):
    """Runs a command that ends by itself."""
    command = [BINARY, *map(str, arguments)]
    result = subprocess.run(command, env=env or environment(), capture_output=True, text=True, timeout=PATIENCE)
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    return result


def free_ports(count):
    """For commands whose port 0 means "off"."""
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Server:
    """`portico serve ARGUMENTS`, once its models are loaded. Leaving a `with` block checks that it stops cleanly.

    A peer's `command` takes its ports among the arguments, with `ports=()`.
    """

    def __init__(self, *arguments, command="serve", ports=(0,), env=None, cwd=None, program=BINARY):
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self.process = subprocess.Popen(
            [program, command, *map(str, arguments), *(f"--port={port}" for port in ports)],
            env=environment() if env is None else env,
            cwd=cwd,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )
        self._is_stopping = False
        self._expected_exit = 0
        try:
            self._read_summary()
        except BaseException:
            self.process.kill()
            raise

    def _read_summary(self):
        self.summary = ""
        while not self.summary.endswith("Try it:\n"):
            line = self.process.stdout.readline()
            assert line, f"the server ended with {self.process.wait()}:\n{self.log}"
            self.summary += line
        self.example = self.process.stdout.readline()
        addresses = re.findall(r"Serving .+ on https?://(\S+):(\d+)", self.summary)
        self.ports = [int(port) for _, port in addresses]
        self.host, self.port = addresses[0][0], self.ports[0]

    @property
    def address(self):
        return f"{self.host}:{self.port}"

    @property
    def url(self):
        return f"http://{self.address}"

    @property
    def log(self):
        descriptor = self._log.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def connect(self):
        connection = socket.create_connection((self.host, self.port), timeout=PATIENCE)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def ask_to_stop(self, number=signal.SIGTERM):
        self._is_stopping = True
        self.process.send_signal(number)

    def kill(self, number=signal.SIGKILL, expected_exit=-signal.SIGKILL):
        """For a server that was given work without end."""
        self._expected_exit = expected_exit
        self.ask_to_stop(number)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process, self._log:
            if not self._is_stopping:
                self.ask_to_stop()
            try:
                code = self.process.wait(PATIENCE)
            finally:
                self.process.kill()
            assert not SANITIZER_REPORT.search(self.log), self.log
            assert code == self._expected_exit, self.log
