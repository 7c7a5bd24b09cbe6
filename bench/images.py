"""From a JPEG photograph to ImageNet's normalised 224 x 224 tensor, on one core, beside OpenCV and Pillow."""

import argparse
import io
import itertools
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
import PIL
from numpy.typing import NDArray
from PIL import Image

from bench.machine import CACHE, PROGRAMS, Cores
from bench.markdown import duration, number, table
from bench.process import run_to_end
from bench.rounds import CannotRunError, take_turns

type Tensor = NDArray[np.float32]

TILES = ["motorcycle_left.png", "chelsea.png", "rocket.jpg", "coffee.png", "astronaut.png"]  # scikit-image's.
SIDE = 224
SHORT_SIDE = 256
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)
SCALE = (1 / (255 * STD)).reshape(3, 1, 1)
OFFSET = (-MEAN / STD).reshape(3, 1, 1)

# Leaves room for OpenCV's aliasing, but not for swapped channels or a wrong crop.
MAX_MEAN_LEVELS_FROM_PILLOW = 15


@dataclass(frozen=True)
class Workload:
    width: int
    height: int
    repeats: int
    target: float


WORKLOADS = [Workload(640, 480, 300, 1.5), Workload(1920, 1080, 60, 1.5), Workload(4032, 3024, 10, 3)]


def photograph(width: int, height: int) -> bytes:
    """Real photographs side by side at their own resolution: an enlarged one would be far too easy to decode."""
    tiles = itertools.cycle(Image.open(io.BytesIO((files("skimage.data") / name).read_bytes())) for name in TILES)
    canvas = Image.new("RGB", (width, height))
    for top in range(0, height, 300):
        left = 0
        while left < width:
            tile = next(tiles)
            canvas.paste(tile, (left, top))
            left += tile.width
    file = io.BytesIO()
    canvas.save(file, "JPEG", quality=90)
    return file.getvalue()


def resized_size(width: int, height: int) -> tuple[int, int]:
    return SHORT_SIDE * width // min(width, height), SHORT_SIDE * height // min(width, height)


def crop_and_normalize(pixels: NDArray[np.generic]) -> Tensor:
    """In place on whole planes, which is several times quicker than the usual `(pixels / 255 - mean) / std`."""
    top, left = (round((side - SIDE) / 2) for side in pixels.shape[:2])
    planes = pixels[top : top + SIDE, left : left + SIDE].transpose(2, 0, 1).astype(np.float32, order="C")
    planes *= SCALE
    planes += OFFSET
    return planes


def with_opencv(file: bytes) -> Tensor:
    pixels = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR)
    assert pixels is not None
    return crop_and_normalize(cv2.resize(pixels, resized_size(pixels.shape[1], pixels.shape[0]))[..., ::-1])


def with_pillow(file: bytes, *, draft: bool = False) -> Tensor:
    picture = Image.open(io.BytesIO(file))
    size = resized_size(*picture.size)
    if draft:
        picture.draft("RGB", size)
    return crop_and_normalize(np.asarray(picture.resize(size, Image.Resampling.BILINEAR)))


def check(tensor: Tensor, expected: Tensor) -> None:
    levels = float(np.mean(np.abs(tensor - expected) / SCALE))
    if not levels <= MAX_MEAN_LEVELS_FROM_PILLOW:
        raise CannotRunError(f"its tensor is {levels:.1f} levels from Pillow's on average")


def time_library(convert: Callable[[bytes], Tensor], file: bytes, expected: Tensor, repeats: int, core: int) -> float:
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        check(convert(file), expected)
        start = time.process_time()
        for _ in range(repeats):
            convert(file)
        return (time.process_time() - start) / repeats
    finally:
        os.sched_setaffinity(0, before)


def time_portico(flags: list[str], picture: Path, expected: Tensor, repeats: int, core: int) -> float:
    tensor = picture.with_suffix(".f32")
    seconds = float(run_to_end([PROGRAMS / "image_kernel", picture, tensor, "--repeats", repeats, *flags], core))
    check(np.fromfile(tensor, np.float32).reshape(expected.shape), expected)
    return seconds


def measure(workload: Workload, arguments: argparse.Namespace, core: int) -> dict[str, str]:
    """Returns a row of the report, by column."""
    name = f"{workload.width} x {workload.height}"
    file = photograph(workload.width, workload.height)
    picture = CACHE / f"photograph-{workload.width}.jpg"
    picture.write_bytes(file)
    turn = with_pillow(file), max(1, round(workload.repeats * arguments.scale)), core
    turns = {
        "Portico": partial(time_portico, [], picture, *turn),
        "Portico, `exact_decode`": partial(time_portico, ["--exact-decode"], picture, *turn),
        "OpenCV": partial(time_library, with_opencv, file, *turn),
        "Pillow": partial(time_library, with_pillow, file, *turn),
        "Pillow, `draft`": partial(time_library, partial(with_pillow, draft=True), file, *turn),
    }
    results = take_turns(f"JPEG, {name}", turns, arguments.rounds)
    for contender, reason in results.reasons.items():
        raise CannotRunError(f"{contender} failed on the {name} photograph: {reason}")

    seconds = {contender: duration(results.median(contender, float)) for contender in turns}
    ratios = {contender: results.ratio(contender, ["Portico"], float) or 0 for contender in turns}
    verdict = "met" if ratios["OpenCV"] >= workload.target else "**missed**"
    return {
        "Photograph": f"{name}, {number(len(file) / 1000, ' KB')}",
        "Portico": seconds.pop("Portico"),
        **{contender: f"{theirs} ({number(ratios[contender], 'x')})" for contender, theirs in seconds.items()},
        "Target against OpenCV": f"{workload.target:g}x, {verdict}",
    }


def add_arguments(group: argparse._ArgumentGroup) -> None:
    """This suite has no options of its own."""


def run(arguments: argparse.Namespace, cores: Cores) -> str:
    cv2.setNumThreads(1)
    CACHE.mkdir(parents=True, exist_ok=True)
    rows = [measure(workload, arguments, cores.contender) for workload in WORKLOADS]
    return "\n\n".join(
        [
            "## Images",
            "CPU time from a JPEG (quality 90, 4:2:0) to the `imagenet` preset's FP32 tensor, and its ratio to "
            f"Portico's. OpenCV {cv2.__version__} does not antialias; Portico and Pillow {PIL.__version__} do.",
            table(list(rows[0]), [list(row.values()) for row in rows]),
        ]
    )
