"""How two cores are shared: by one caller, a crowd, and several models. Calls go through the C API, so that no load
generator needs a core."""

import argparse
import statistics
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.loops import check_raw_outputs
from bench.machine import PROGRAMS, Cores
from bench.markdown import duration, number, table
from bench.process import run_to_end
from bench.rounds import Results, take_turns
from bench.serving.models import Model, prepare
from bench.serving.report import verdict

SECONDS = 1.0
CROWD = 8
LEAST_SHARE = 0.9
DEFAULTS = "Defaults"
SETTINGS = {
    DEFAULTS: "{}",
    "2 replicas of 1 thread": "{replicas: 2, threads: 1}",
    "1 replica of 2 threads": "{replicas: 1, threads: 2}",
}


@dataclass(frozen=True)
class Crowd:
    cores: Sequence[int]
    seconds: float
    rounds: int

    def rates(self, models: Sequence[Model], callers: int, settings: str = "{}", cores: int = 2) -> list[float]:
        """Each model's calls a second, with `callers` threads for each. All must take the first one's input."""
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            sources = [folder / f"model{index}" for index in range(len(models))]
            for source, model in zip(sources, models, strict=True):
                source.mkdir()
                (source / "model.onnx").symlink_to(model.path)
                (source / "portico.yaml").write_text(settings)
            (values,) = models[0].inputs.values()
            values.tofile(folder / "input")
            command: list[str | int | Path] = [PROGRAMS / "crowd", "--models", *sources, "--outputs", folder]
            command += ["--input", folder / "input", "--shape", *values.shape]
            rates = run_to_end([*command, "--callers", callers, "--seconds", str(self.seconds)], *self.cores[:cores])
            for index, model in enumerate(models):
                for caller in range(callers):
                    check_raw_outputs(model, folder / f"{index}-{caller}")
        return [float(rate) for rate in rates.split()]

    def compare(self, title: str, turns: Mapping[str, Callable[[], list[float]]]) -> Results[list[float]]:
        results = take_turns(title, turns, self.rounds)
        results.require_all()
        return results


def add_arguments(_group: argparse._ArgumentGroup) -> None:
    """It has none."""


def run(arguments: argparse.Namespace, cores: Cores) -> str:
    crowd = Crowd([cores.contender, cores.load], SECONDS * arguments.scale, arguments.rounds)
    tiny, light, resnet = map(prepare, ["tiny", "light", "resnet"])
    against_settings = [_against_settings(crowd, model, callers) for model in (light, resnet) for callers in (1, CROWD)]
    on_two_cores = [_on_two_cores(crowd, tiny, 1), _on_two_cores(crowd, light, CROWD // 2)]
    return "\n\n".join(
        [
            "## Scaling",
            table(["Model", "Figure", *SETTINGS, "Of the best rate", "Target"], against_settings),
            table(["Model", "Calls/s on one core", "On two", "Ratio"], on_two_cores),
            _together(crowd, light, resnet),
        ]
    )


def _against_settings(crowd: Crowd, model: Model, callers: int) -> list[str]:
    turns = {name: partial(crowd.rates, [model], callers, settings) for name, settings in SETTINGS.items()}
    results = crowd.compare(f"{model.name}, {callers} calling", turns)
    rates = {name: statistics.median(map(sum, samples)) for name, samples in results.samples.items()}
    best = max(SETTINGS.keys() - {DEFAULTS}, key=rates.__getitem__)
    share = results.ratio(DEFAULTS, [best], sum)
    return [
        model.name,
        "One caller's latency" if callers == 1 else f"Calls/s of {callers} callers",
        *(duration(1 / rate) if callers == 1 else number(rate) for rate in rates.values()),
        number(share, "x"),
        verdict(share, LEAST_SHARE, at_most=False),
    ]


def _on_two_cores(crowd: Crowd, model: Model, callers_a_core: int) -> list[str]:
    turns = {str(cores): partial(crowd.rates, [model], callers_a_core * cores, cores=cores) for cores in (1, 2)}
    results = crowd.compare(f"{model.name}, on one core and two", turns)
    rates = [number(results.median(cores, sum)) for cores in turns]
    return [model.name, *rates, number(results.ratio("2", ["1"], sum), "x")]


def _together(crowd: Crowd, light: Model, heavy: Model) -> str:
    """A model's rate among others, over its rate alone, is the share of the machine that it turned into answers."""
    four = [light, light, heavy, heavy]
    turns = {model.name: partial(crowd.rates, [model], CROWD) for model in (light, heavy)}
    samples = crowd.compare("Four models", turns | {"together": partial(crowd.rates, four, CROWD // 2)}).samples
    kept = statistics.median(
        sum(rate / samples[model.name][turn][0] for model, rate in zip(four, rates, strict=True))
        for turn, rates in enumerate(samples["together"])
    )
    row = ["Two of light and two of resnet", number(kept, "x"), verdict(kept, LEAST_SHARE, at_most=False)]
    return table(["Four busy models", "Of what their shares give alone", "Target"], [row])
