"""The server logs each line that this process writes. A line may start with its level, as for systemd."""

import os


def info(text: str) -> None:
    _write("<6>", text)


def warning(text: str) -> None:
    _write("<4>", text)


def error(text: str) -> None:
    _write("<3>", text)


def _write(level: str, text: str) -> None:
    for line in text.splitlines():  # One write each, which keeps the lines of different threads apart.
        os.write(2, f"{level}{line}\n".encode(errors="backslashreplace"))
