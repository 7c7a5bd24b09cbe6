"""Figures and tables as Markdown that also lines up in a terminal. A figure that is None leaves its cell empty."""

import math
from collections.abc import Sequence


def number(value: float | None, unit: str = "") -> str:
    """To three significant digits, or to the unit if there are more."""
    if value is None:
        return ""
    decimals = max(0, 2 - math.floor(math.log10(value))) if value else 0
    return f"{value:,.{decimals}f}{unit}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds >= 1:
        return number(seconds, " s")
    return number(seconds * 1e3, " ms") if seconds >= 1e-3 else number(seconds * 1e6, " µs")


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Leaves out the columns that are empty in every row."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    padded = []
    for title, *cells in columns:
        width = max(map(len, [title, *cells]))
        padded.append([cell.ljust(width) for cell in (title, "-" * width, *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))
