"""Contenders take turns, so that a machine's slow minute falls on all of them."""

import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field


class CannotRunError(Exception):
    """Something cannot be measured. The message says why, for the report."""


@dataclass
class Results[Sample]:
    """By contender. Each has either a sample for every round or a reason for having none."""

    samples: dict[str, list[Sample]] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)

    def median(self, contender: str, figure: Callable[[Sample], float | None]) -> float | None:
        values = [value for sample in self.samples.get(contender, []) if (value := figure(sample)) is not None]
        return statistics.median(values) if values else None

    def require_all(self) -> None:
        for contender, reason in self.reasons.items():
            raise CannotRunError(f"{contender}: {reason}")

    def ratio(self, above: str, below: Sequence[str], figure: Callable[[Sample], float]) -> float | None:
        """The median of each round's ratio, in which a drift in the machine's speed cancels. `below` are summed."""
        if not {above, *below} <= self.samples.keys():
            return None
        rounds = zip(*(map(figure, self.samples[contender]) for contender in (above, *below)), strict=True)
        ratios: list[float] = [first / sum(rest) for first, *rest in rounds]
        return statistics.median(ratios)


def take_turns[Sample](title: str, turns: Mapping[str, Callable[[], Sample]], rounds: int) -> Results[Sample]:
    print(f"==> {title}", file=sys.stderr)
    results = Results[Sample](samples={contender: [] for contender in turns})
    for _ in range(rounds):
        for contender in list(results.samples):
            try:
                results.samples[contender].append(turns[contender]())
            except CannotRunError as error:
                del results.samples[contender]
                results.reasons[contender] = str(error)
    return results
