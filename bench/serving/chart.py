"""CPU time per request as an SVG: a row for each workload, and a mark for each contender on a logarithmic scale."""

import math
from collections.abc import Mapping, Sequence
from html import escape

WIDTH, LEFT, RIGHT, TOP, ROW = 760, 130, 30, 64, 28
# The shapes differ too, for readers who cannot tell the colours apart.
MARKS = [
    '<circle r="6" fill="#1f6feb"/>',
    '<rect x="-1.5" y="-10" width="3" height="20" fill="#24292f"/>',
    '<path d="M0-7L7 6H-7Z" fill="#d97706"/>',
    '<rect x="-5" y="-5" width="10" height="10" fill="#8c959f"/>',
]


def draw(contenders: Sequence[str], seconds: Mapping[str, Sequence[float | None]]) -> str:
    """`seconds` has each workload's times, in the order of `contenders`."""
    exponents = [math.log10(time) for times in seconds.values() for time in times if time]
    least, most = math.floor(min(exponents)), math.floor(max(exponents)) + 1
    bottom = TOP + ROW * len(seconds)

    def x_of(exponent: float) -> float:
        return round(LEFT + (WIDTH - LEFT - RIGHT) * (exponent - least) / (most - least), 1)

    parts = [_text(16, 24, "Server CPU time per request (further left is faster)", 'font-weight="600"')]
    for index, name in enumerate(contenders):
        parts += [_mark(index, LEFT + 120 * index, 44), _text(LEFT + 120 * index + 12, 48, name)]
    for exponent in range(least, most + 1):
        label = f"{10 ** (exponent % 3)} {['s', 'ms', 'µs', 'ns'][-(exponent // 3)]}"
        parts.append(f'<path d="M{x_of(exponent)} {TOP}V{bottom}" stroke="#d0d7de"/>')
        parts.append(_text(x_of(exponent), bottom + 18, label, 'text-anchor="middle"'))
    for row, (workload, times) in enumerate(seconds.items()):
        y = TOP + ROW * (row + 0.5)
        parts += [_text(16, y + 4, workload), f'<path d="M{LEFT} {y}H{WIDTH - RIGHT}" stroke="#eaeef2"/>']
        parts += reversed([_mark(index, x_of(math.log10(time)), y) for index, time in enumerate(times) if time])
    size = f'width="{WIDTH}" height="{bottom + 32}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])


def _mark(index: int, x: float, y: float) -> str:
    return f'<g transform="translate({x} {y})">{MARKS[index]}</g>'


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" fill="#24292f" {attributes}>{escape(text)}</text>'
