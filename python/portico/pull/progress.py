"""What a pull is doing: bars on a terminal, and a line now and then in a log."""

import sys
from typing import Any, TextIO

stream: TextIO = sys.stderr


def say(line: str) -> None:
    print(line, file=stream, flush=True)


class Lines:
    """Gives each state of a bar a line of its own."""

    def write(self, text: str) -> None:
        if text.strip():
            say(text.strip())


def bar_class(name: str) -> Any:
    """A tqdm for the bytes of `name`. One that ends within a second shows nothing."""
    from tqdm import tqdm

    style: dict[str, Any] = {"desc": f"  {printable(name)}", "unit": "B", "unit_scale": True, "delay": 1}
    if stream.isatty():
        style |= {"file": stream, "dynamic_ncols": True}
    else:
        style |= {"file": Lines(), "mininterval": 5, "position": 0, "bar_format": "{desc}: {n_fmt}B of {total_fmt}B"}

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | style)

    return Bar


def printable(text: str) -> str:
    """A remote name may hold a terminal's control codes."""
    return text if text.isprintable() else repr(text)


def describe_size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 100_000 else f"{size:,} bytes"
