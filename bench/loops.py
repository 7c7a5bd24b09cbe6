"""Times a program that runs a model in a loop, such as bare_engine, and checks its answer."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.machine import PROGRAMS
from bench.process import run_to_end
from bench.serving.models import Model


@dataclass(frozen=True)
class RunTime:
    """In seconds, for one run. The CPU time covers all of the program's threads."""

    cpu: float
    wall: float


def check_raw_outputs(model: Model, path: Path) -> None:
    with path.open("rb") as file:
        outputs = model.outputs.items()
        model.check({name: np.fromfile(file, like.dtype, like.size).reshape(like.shape) for name, like in outputs})


def time_loop(program: str, model: Model, warm_up: int, runs: int, core: int) -> RunTime:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        command: list[str | int | Path] = [PROGRAMS / program, "--model", model.path, "--output", folder / "out"]
        for name, values in model.inputs.items():
            values.tofile(folder / name)
            command += ["--input", folder / name, "--shape", *values.shape]
        times = run_to_end([*command, "--warm-up", warm_up, "--runs", runs], core)
        check_raw_outputs(model, folder / "out")
    return RunTime(*(int(nanoseconds) / 1e9 / runs for nanoseconds in times.split()))
