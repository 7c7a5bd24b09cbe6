"""The results as Markdown: ratios against their targets first, then the figures behind them."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter

from bench.markdown import duration, number, table
from bench.rounds import Results
from bench.serving import chart
from bench.serving.arena import BARE_ENGINE, Cost, StartUp
from bench.serving.workloads import READY, READY_MEMORY_AHEAD_OF_MLSERVER, READY_TIME_AHEAD_OF_MLSERVER, Workload

CPU = attrgetter("cpu")
SECONDS = attrgetter("seconds")
RESIDENT_BYTES = attrgetter("resident_bytes")
PEERS = ["mlserver", "triton"]


def _megabytes(size: float | None) -> str:
    return "" if size is None else number(size / 1e6, " MB")


def _cpu_times(results: Results[Cost]) -> list[float | None]:
    """Portico's, the limit's and each peer's."""
    engine, empty = results.median(BARE_ENGINE, CPU), results.median("empty", CPU)
    limit = engine + empty if engine and empty else None
    return [results.median("portico", CPU), limit, *(results.median(peer, CPU) for peer in PEERS)]


def verdict(ratio: float | None, target: float | None, *, at_most: bool) -> str:
    if target is None:
        return ""
    if ratio is None:
        outcome = "not measured"
    else:
        shortfall = ratio / target - 1 if at_most else 1 - ratio / target
        outcome = "met" if shortfall <= 0 else f"**missed** by {shortfall:.1%}"
    return f"{'≤' if at_most else '≥'} {target:g}x: {outcome}"


@dataclass
class Report:
    labels: dict[str, str]
    tools: str
    native_triton: bool
    costs: dict[Workload, Results[Cost]] = field(default_factory=dict)
    start_ups: Results[StartUp] = field(default_factory=Results)
    # Why a model's workloads did not run, by model.
    skipped: dict[str, str] = field(default_factory=dict)

    def markdown(self) -> str:
        about = (
            "Ratios compare the server's CPU time per request within each round. "
            "A workload's name ends in its requests in flight. "
            f"Its limit is the bare engine plus an empty request of the same size. {self.tools}"
        )
        measured = {name for results in self.costs.values() for name in results.samples} | set(self.start_ups.samples)
        if "triton" in measured and not self.native_triton:
            about += " Triton ran its Python backend, which is slower than its native one, so it is given no ratio."
        sections = {
            "Serving": f"{about}\n\n{self._ratios()}".strip(),
            "Requests": self._requests(),
            "Not measured": self._reasons(),
        }
        return "\n\n".join(f"## {title}\n\n{text}" for title, text in sections.items() if text)

    def svg(self) -> str:
        times = {workload.name: _cpu_times(results) for workload, results in self.costs.items()}
        return chart.draw(self._contenders(), times)

    def _contenders(self) -> list[str]:
        return ["Portico", "Limit", *(self.labels[peer] for peer in PEERS)]

    def _ratios(self) -> str:
        rows = []
        for workload, results in self.costs.items():
            of_limit = results.ratio("portico", [BARE_ENGINE, "empty"], CPU)
            rows.append(
                [
                    workload.name,
                    *map(duration, _cpu_times(results)),
                    number(of_limit, "x"),
                    verdict(of_limit, workload.most_of_limit, at_most=True),
                    *self._leads(results, CPU, workload.ahead_of_mlserver),
                ]
            )
        if self.start_ups.samples:
            for title, figure, show, target in (
                ("time", SECONDS, duration, READY_TIME_AHEAD_OF_MLSERVER),
                ("memory", RESIDENT_BYTES, _megabytes, READY_MEMORY_AHEAD_OF_MLSERVER),
            ):
                portico, *peers = (show(self.start_ups.median(name, figure)) for name in ["portico", *PEERS])
                leads = self._leads(self.start_ups, figure, target)
                rows.append([f"{READY}: {title}", portico, "", *peers, "", "", *leads])
        header = [*self._contenders(), "Of the limit", "Target", "Ahead of MLServer", "Target", "Ahead of Triton"]
        return table(["Workload", *header], rows)

    def _leads[Sample](
        self, results: Results[Sample], figure: Callable[[Sample], float], mlserver_target: float | None
    ) -> list[str]:
        mlserver = results.ratio("mlserver", ["portico"], figure)
        triton = results.ratio("triton", ["portico"], figure) if self.native_triton else None
        return [number(mlserver, "x"), verdict(mlserver, mlserver_target, at_most=False), number(triton, "x")]

    def _requests(self) -> str:
        rows = [
            [
                workload.name,
                self.labels[name],
                duration(results.median(name, CPU)),
                f"{duration(min(map(CPU, samples)))} to {duration(max(map(CPU, samples)))}" if samples[1:] else "",
                number(results.median(name, attrgetter("requests_per_second"))),
                duration(results.median(name, attrgetter("p50"))),
                duration(results.median(name, attrgetter("p99"))),
            ]
            for workload, results in self.costs.items()
            for name, samples in results.samples.items()
        ]
        return table(["Workload", "Contender", "CPU per request", "Its range", "Requests/s", "p50", "p99"], rows)

    def _reasons(self) -> str:
        reasons = {workload.name: results.reasons for workload, results in self.costs.items()}
        workloads = defaultdict(list)
        for workload, by_contender in (reasons | {READY: self.start_ups.reasons}).items():
            for name, reason in by_contender.items():
                workloads[self.labels[name], reason].append(workload)
        lines = [f"- {label} on {', '.join(names)}: {reason}" for (label, reason), names in workloads.items()]
        return "\n".join(lines + [f"- {model}: {reason}" for model, reason in self.skipped.items()])
